//! Answers the functions that verify, and remembers what they have found.

use std::cell::RefCell;

use wherry_cel::library::Host;
use wherry_object::{Value, value};
use wherry_policy_engine::{ImageQuery, ImageReference, Outcome, Query, RuleResult, wildcard};

use super::ImageProgram;
use super::attestors::check_for;
use crate::CelCase;

pub(crate) struct ImageHost<'a> {
    program: &'a ImageProgram,
    case: &'a CelCase<'a>,
    home: &'a str,
    /// Answers the other functions.
    inner: &'a dyn Host,
    /// By image and name of the attestation. Only what has been verified can be extracted.
    payloads: RefCell<Value>,
    /// Whether it has verified an image, of those that it has tried.
    verifications: RefCell<Value>,
}

impl<'a> ImageHost<'a> {
    pub fn new(program: &'a ImageProgram, case: &'a CelCase<'a>, home: &'a str, inner: &'a dyn Host) -> ImageHost<'a> {
        ImageHost { program, case, home, inner, payloads: RefCell::default(), verifications: RefCell::default() }
    }

    fn ask(&self, image: &str, check: Value) -> Result<Value, String> {
        let mut credentials = self.program.spec["credentials"].clone();
        for secret in check["pullSecrets"].items() {
            credentials.entry("secrets").make_list().push(secret["name"].clone());
        }
        let query = Query::Image(ImageQuery::of_request(self.case.request, image.into(), credentials, check));
        self.case.session.ask(query, self.home).map_err(|cause| format!("failed to get imagedata: {cause}"))
    }

    /// The image with its digest, or why its registry refuses to name one.
    pub fn pin(&self, image: &str) -> Result<Result<String, String>, String> {
        if !ImageReference::parse(image).map_err(|cause| format!("bad image {image:?}: {cause}"))?.digest.is_empty() {
            return Ok(Ok(image.into()));
        }
        let found = self.ask(image, value!({"format": "Digest"}))?;
        Ok(found["digest"]
            .as_str()
            .map(|digest| format!("{image}@{digest}"))
            .ok_or_else(|| found["refusal"].text().into()))
    }

    /// A namespaced policy vouches for an image to no other policy.
    fn note(&self, image: &str, is_verified: bool) {
        let mut verifications = self.verifications.borrow_mut();
        if is_verified || verifications.get(image).is_none() {
            verifications.set(image, is_verified);
        }
        if self.home.is_empty() {
            self.case.session.note_verification(image, is_verified);
        }
    }

    /// Under `required`, a pass holds only if each of `images` has been verified or is allowed by an exception.
    pub fn enforce_required(&self, result: RuleResult, images: &Value, allowances: &Value) -> RuleResult {
        if result.outcome != Outcome::Pass || !self.program.is_on("required") {
            return result;
        }
        let allowed = allowances["allowedImages"].items();
        for image in images.entries().values().flat_map(Value::items).map(Value::text) {
            let own = self.verifications.borrow()[image].as_bool();
            let problem = match own.max(self.case.session.verification_of(image)) {
                Some(true) => continue,
                _ if allowed.iter().any(|pattern| wildcard::matches(pattern.text(), image)) => continue,
                Some(false) => "failed signature or attestation verification",
                None => "is not verified: no policy performed a signature or attestation check on it",
            };
            return RuleResult { outcome: Outcome::Fail, message: format!("image {image} {problem}").into(), ..result };
        }
        result
    }

    /// How many of `attestors` have signed the image, or the attestation with that name.
    fn count(&self, image: &str, attestation: Option<&str>, attestors: &[Value]) -> Result<Value, String> {
        let declared = |name| self.program.spec["attestations"].items().iter().find(|it| it["name"] == name);
        let declared = attestation
            .map(|name| declared(name).ok_or_else(|| format!("attestation not found in policy: {name}")))
            .transpose()?;
        if !self.program.covers(image)? {
            return Ok(Value::Int(0));
        }
        // So that all checks are about the same image.
        let pinned = self.pin(image)?.map_err(|cause| format!("failed to get imagedata: {cause}"))?;
        let mut count = 0;
        for attestor in attestors {
            let mut check = check_for(attestor)?;
            if let Some(declared) = declared {
                let sort = if check["format"] == "Notary" { "referrer" } else { "intoto" };
                let wanted = declared[sort]
                    .get("type")
                    .ok_or_else(|| format!("attestor {} verifies only {sort} attestations", attestor["name"]))?;
                check.set("predicateType", wanted);
            }
            let answer = self.ask(&pinned, check)?;
            if answer.get("refusal").is_none() {
                count += 1;
                let statement = &answer["statements"][0];
                let payload = if attestor.get("notary").is_some() { &statement["predicate"] } else { statement };
                if let Some(name) = attestation {
                    self.payloads.borrow_mut().entry(image).set(name, payload);
                }
            }
        }
        if !attestors.is_empty() {
            self.note(image, count > 0);
        }
        Ok(Value::Int(count))
    }
}

impl Host for ImageHost<'_> {
    fn call(&self, function: &str, args: &[Value]) -> Result<Value, String> {
        match (function, args) {
            ("verifyImageSignatures", [image, attestors]) => self.count(image.text(), None, attestors.items()),
            ("verifyAttestationSignatures", [image, name, attestors]) => {
                self.count(image.text(), Some(name.text()), attestors.items())
            }
            ("getImageData" | "image.GetMetadata", [image]) => self.ask(image.text(), Value::Null),
            ("extractPayload", [image, name]) => {
                let payload = self.payloads.borrow()[image.text()].get(name.text()).cloned();
                payload
                    .ok_or_else(|| format!("the payload of {name} cannot be read before its signatures are verified"))
            }
            _ => self.inner.call(function, args),
        }
    }
}
