//! What an ImageValidatingPolicy adds to a ValidatingPolicy: the variables `images`, `attestors` and `attestations`,
//! and the functions that verify.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use wherry_cel::library::{Host, Library};
use wherry_cel::{Env, Price, Type};
use wherry_cel_admission::{Expression, Inputs};
use wherry_object::{Map, Value, value};
use wherry_policy_engine::{ImageQuery, ImageReference, Query, Session, pod_template_path, wildcard};

use crate::expressions::{CONDITION, TEXT};
use crate::kyverno_scope;

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];
/// Where in an attestor an `expression` may stand in for a field.
const COMPUTED: [(&str, &str); 5] = [
    ("cosign.key", "data"),
    ("cosign.certificate.cert", "value"),
    ("cosign.certificate.certChain", "value"),
    ("notary.certs", "value"),
    ("notary.tsaCerts", "value"),
];

/// Only the kinds that verify images have attestors.
pub(crate) fn extend_scope(scope: Env, spec: &Value) -> Env {
    static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
        let mut library = Library::default();
        library.function("verifyImageSignatures", "string, list(dyn) -> int", Price::UNIT, |call| {
            call.ask_host("verifyImageSignatures")
        });
        library.function("verifyAttestationSignatures", "string, string, list(dyn) -> int", Price::UNIT, |call| {
            call.ask_host("verifyAttestationSignatures")
        });
        library.function("getImageData", "string -> dyn", Price::UNIT, |call| call.ask_host("getImageData"));
        library
            .function("extractPayload", "string, string -> dyn", Price::UNIT, |call| call.ask_host("extractPayload"));
        library
    });
    if spec.get("attestors").is_none() {
        return scope;
    }
    let by_name = |member| Type::map(Type::String, member);
    scope
        .with_input("images", by_name(Type::list(Type::String)))
        .with_input("attestors", by_name(Type::Dyn))
        .with_input("attestations", by_name(Type::String))
        .with_library(&LIBRARY)
}

/// For `matchImageReferences`, whose one input takes the place of `images`.
pub(crate) fn reference_scope() -> Env {
    kyverno_scope(false).with_input("ref", Type::String)
}

pub(crate) struct ImageProgram {
    spec: Value,
    extractors: Vec<Expression>,
    /// For each of `matchImageReferences`, unless it is a glob.
    matchers: Vec<Option<Expression>>,
    /// By the index of the attestor and the entry of [`COMPUTED`].
    computed: Vec<(usize, (&'static str, &'static str), Expression)>,
}

/// The way to each container of a pod or of a controller's template, and its image.
fn container_images(object: &Value) -> Vec<(String, &'static str, &str)> {
    let Some(path) = pod_template_path(object.kind()) else { return Vec::new() };
    let spec = &path.iter().fold(object, |value, key| &value[*key])["spec"];
    let prefix: String = path.iter().map(|key| format!("/{key}")).collect();
    let of_list = |list: &'static str| {
        let images = spec[list].items().iter().enumerate();
        images
            .map(|(at, container)| (format!("{prefix}/spec/{list}/{at}/image"), list, container["image"].text()))
            .collect::<Vec<_>>()
    };
    CONTAINER_LISTS.into_iter().flat_map(of_list).collect()
}

impl ImageProgram {
    pub fn compile(scope: &Env, spec: &Value) -> Option<ImageProgram> {
        let mut computed = Vec::new();
        for (index, attestor) in spec.get("attestors")?.items().iter().enumerate() {
            for place in COMPUTED {
                let source = place.0.split('.').fold(attestor, |value, key| &value[key])["expression"].text();
                computed.extend((!source.is_empty()).then(|| (index, place, Expression::compile(scope, source, TEXT))));
            }
        }
        let extractor = |it: &Value| Expression::compile(scope, it["expression"].text(), &[]);
        let matcher = |it: &Value| {
            it["expression"].as_str().map(|source| Expression::compile(&reference_scope(), source, CONDITION))
        };
        Some(ImageProgram {
            spec: spec.clone(),
            extractors: spec["images"].items().iter().map(extractor).collect(),
            matchers: spec["matchImageReferences"].items().iter().map(matcher).collect(),
            computed,
        })
    }

    /// The values of `exceptions`, `images`, `attestors` and `attestations`.
    pub fn inputs(&self, allowances: &Value, inputs: Inputs<'_>) -> Result<[Value; 4], String> {
        let subject = if inputs.object.is_null() { inputs.old_object } else { inputs.object };
        let mut images: Map = pod_template_path(subject.kind())
            .iter()
            .flat_map(|_| CONTAINER_LISTS)
            .map(|list| (list, value!([])))
            .collect();
        for (_, list, image) in container_images(subject) {
            images.entry(list).make_list().push(image.into());
        }
        let mut attestors = self.spec["attestors"].items().to_vec();
        inputs.with_evaluator(|evaluator| {
            let run = |expression| evaluator.run(expression).0?.to_value().map_err(|cause| cause.to_string());
            for (extractor, expression) in self.spec["images"].items().iter().zip(&self.extractors) {
                images.insert(extractor["name"].text(), run(expression)?);
            }
            self.computed.iter().try_for_each(|(index, (path, field), expression)| {
                path.split('.')
                    .fold(&mut attestors[*index], |value, key| value.entry(key))
                    .set(*field, run(expression)?);
                Ok::<_, String>(())
            })
        })?;
        let attestors: Map = attestors.iter().map(|attestor| (attestor["name"].text(), attestor)).collect();
        let attestations: Map =
            self.spec["attestations"].items().iter().map(|it| (it["name"].text(), &it["name"])).collect();
        Ok([allowances.clone(), images.into(), attestors.into(), attestations.into()])
    }

    /// Without `matchImageReferences` it covers every image.
    fn covers(&self, image: &str) -> Result<bool, String> {
        let nothing = || Value::Null;
        let more = [Value::Null, image.into()];
        let inputs = Inputs { more: &more, ..Inputs::new(Value::null(), Value::null(), &nothing) };
        for (rule, matcher) in self.spec["matchImageReferences"].items().iter().zip(&self.matchers) {
            let matches = match matcher {
                Some(expression) => inputs
                    .with_evaluator(|evaluator| evaluator.run(expression).0.map(|it| it.as_bool() == Some(true)))?,
                None => wildcard::matches(rule["glob"].text(), image),
            };
            if matches {
                return Ok(true);
            }
        }
        Ok(self.matchers.is_empty())
    }

    fn is_on(&self, setting: &str) -> bool {
        self.spec["validationConfigurations"][setting] != Value::Bool(false)
    }

    /// The containers' images that it covers and that have no digest, unless an update leaves them as they were.
    fn unpinned<'v>(&self, object: &'v Value, old: &Value) -> Result<Vec<(String, &'v str)>, String> {
        let before = HashSet::<_>::from_iter(container_images(old));
        let mut unpinned = Vec::new();
        for found in
            container_images(object).into_iter().filter(|found| !found.2.contains('@') && !before.contains(found))
        {
            unpinned.extend(self.covers(found.2)?.then_some((found.0, found.2)));
        }
        Ok(unpinned)
    }

    /// What `verifyDigest` holds against the object.
    pub fn missing_digest(&self, inputs: Inputs<'_>) -> Result<Option<String>, String> {
        let unpinned =
            if self.is_on("verifyDigest") { self.unpinned(inputs.object, inputs.old_object)? } else { Vec::new() };
        Ok(unpinned.first().map(|(_, image)| format!("missing digest for {image}")))
    }

    /// The object with the digests that `mutateDigest` adds.
    pub fn pinned(&self, inputs: Inputs<'_>, host: &ImageHost<'_>) -> Result<Value, String> {
        let unpinned =
            if self.is_on("mutateDigest") { self.unpinned(inputs.object, inputs.old_object)? } else { Vec::new() };
        let pin =
            |(path, image): (String, &str)| Ok(value!({"op": "replace", "path": path, "value": host.pin(image)?}));
        let patch = unpinned.into_iter().map(pin).collect::<Result<Value, String>>()?;
        wherry_patch::json_patch(inputs.object, &patch).map_err(|cause| cause.to_string())
    }
}

pub(crate) struct ImageHost<'a> {
    program: &'a ImageProgram,
    session: &'a Session,
    home: &'a str,
    /// Answers the other functions.
    inner: &'a dyn Host,
    /// By image and name of the attestation. Only what has been verified can be extracted.
    payloads: RefCell<Value>,
}

impl<'a> ImageHost<'a> {
    pub fn new(program: &'a ImageProgram, session: &'a Session, home: &'a str, inner: &'a dyn Host) -> ImageHost<'a> {
        ImageHost { program, session, home, inner, payloads: RefCell::default() }
    }

    fn ask(&self, image: &str, check: Value) -> Result<Value, String> {
        let mut credentials = self.program.spec["credentials"].clone();
        for secret in check["pullSecrets"].items() {
            credentials.entry("secrets").make_list().push(secret["name"].clone());
        }
        let query = Query::Image(ImageQuery { reference: image.into(), credentials, check });
        self.session.ask(query, self.home).map_err(|cause| format!("failed to get imagedata: {cause}"))
    }

    /// The image with its digest, so that all checks are about the same one.
    fn pin(&self, image: &str) -> Result<String, String> {
        if !ImageReference::parse(image).map_err(|cause| format!("bad image {image:?}: {cause}"))?.digest.is_empty() {
            return Ok(image.into());
        }
        let found = self.ask(image, value!({"format": "Digest"}))?;
        let digest =
            found["digest"].as_str().ok_or_else(|| format!("failed to get imagedata: {}", found["refusal"].text()))?;
        Ok(format!("{image}@{digest}"))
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
        let pinned = self.pin(image)?;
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
        Ok(Value::Int(count))
    }
}

/// In the words of classic policies, which is how the registry client takes it.
fn check_for(attestor: &Value) -> Result<Value, String> {
    if let Some(notary) = attestor.get("notary") {
        return Ok(value!({"format": "Notary", "attestor": {"certificates": {"cert": &notary["certs"]["value"]}}}));
    }
    let cosign = &attestor["cosign"];
    let log = &attestor["cosign"]["ctlog"];
    if !cosign["tuf"].is_zero() {
        return Err("cosign.tuf is not supported: give the server a Sigstore trusted root".into());
    }
    let key = &cosign["key"];
    let certificate = &cosign["certificate"];
    let (sort, mut terms) = match cosign.get("keyless") {
        _ if !key.is_zero() => (
            "keys",
            value!({"publicKeys": &key["data"], "kms": &key["kms"], "signatureAlgorithm": &key["hashAlgorithm"]}),
        ),
        _ if !certificate.is_zero() => (
            "certificates",
            value!({"cert": &certificate["cert"]["value"], "certChain": &certificate["certChain"]["value"]}),
        ),
        Some(keyless) => ("keyless", keyless.clone()),
        None => return Err(format!("attestor {} has no key, certificate or keyless identity", attestor["name"])),
    };
    terms.set("rekor", value!({"pubkey": &log["rekorPubKey"], "ignoreTlog": &log["insecureIgnoreTlog"]}));
    terms.set("ctlog", value!({"pubkey": &log["ctLogPubKey"], "ignoreSCT": &log["insecureIgnoreSCT"], "tsaCertChain": &log["tsaCertChain"]}));
    let source = &cosign["source"];
    Ok(value!({
        "format": "Cosign", "attestor": {(sort): terms}, "annotations": &cosign["annotations"],
        "repository": &source["repository"], "tagPrefix": &source["tagPrefix"], "pullSecrets": &source["PullSecrets"],
    }))
}

impl Host for ImageHost<'_> {
    fn call(&self, function: &str, args: &[Value]) -> Result<Value, String> {
        match (function, args) {
            ("verifyImageSignatures", [image, attestors]) => self.count(image.text(), None, attestors.items()),
            ("verifyAttestationSignatures", [image, name, attestors]) => {
                self.count(image.text(), Some(name.text()), attestors.items())
            }
            ("getImageData", [image]) => self.ask(image.text(), Value::Null),
            ("extractPayload", [image, name]) => {
                let payload = self.payloads.borrow()[image.text()].get(name.text()).cloned();
                payload
                    .ok_or_else(|| format!("the payload of {name} cannot be read before its signatures are verified"))
            }
            _ => self.inner.call(function, args),
        }
    }
}
