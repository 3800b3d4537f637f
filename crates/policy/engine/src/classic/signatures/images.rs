//! `verifyImages`. Images are verified and pinned while an object is mutated, and checked again once it is final.

use wherry_object::{Map, Str, Value, format_str, json, value};

use super::{Unverified, ask, satisfy};
use crate::classic::conditions::Conditions;
use crate::classic::images::{self, Extractor, FoundImage};
use crate::classic::variables::{Scope, Template};
use crate::classic::{Fault, Rule, RuleResponse, case, join_present, printed, strings};
use crate::{FailureAction, ImageReference, Outcome, RuleResult, wildcard};

const ANNOTATION: &str = "kyverno.io/verify-images";

pub struct ImageRule {
    extractors: Vec<Extractor>,
    requirements: Vec<Requirement>,
}

/// One entry of `verifyImages`.
struct Requirement {
    source: Value,
    references: Vec<Str>,
    skipped: Template,
    /// All of it but the parts that speak of attestations' contents.
    terms: Template,
    /// For each attestation.
    conditions: Vec<Vec<Conditions>>,
    deny: Option<Conditions>,
}

/// With the deprecated `image`, `key`, `issuer` and their like moved to where they are written now.
pub fn modernized(entry: &Value) -> Value {
    let mut entry = entry.clone();
    let [image, key, issuer, subject, roots, extensions] =
        ["image", "key", "issuer", "subject", "roots", "additionalExtensions"]
            .map(|field| entry.remove(field).unwrap_or_default());
    let references = entry.entry("imageReferences").make_list();
    if !image.is_zero() {
        references.push(image);
    }
    let attestor = match (key.is_zero(), issuer.is_zero()) {
        (false, _) => value!({"keys": {"publicKeys": key}}),
        (_, false) => {
            value!({"keyless": {"issuer": issuer, "subject": subject, "roots": roots, "additionalExtensions": extensions}})
        }
        _ => return entry,
    };
    let add = |holder: &mut Value| holder.entry("attestors").make_list().push(value!({"entries": [&attestor]}));
    if entry["attestations"].is_zero() {
        add(&mut entry);
    } else {
        for attestation in entry.entry("attestations").make_list().make_mut() {
            add(attestation);
        }
    }
    entry
}

impl ImageRule {
    pub fn compile(rule: &Value) -> ImageRule {
        let requirements =
            rule["verifyImages"].items().iter().map(|entry| Requirement::compile(modernized(entry))).collect();
        ImageRule { extractors: Extractor::compile_all(&rule["imageExtractors"]), requirements }
    }

    /// Each image that a requirement names, unless an update leaves it as it was. None if the rule has nothing to do.
    pub fn concerned(&self, scope: &Scope<'_>, object: &Value) -> Option<Result<Vec<FoundImage>, Fault>> {
        let case = scope.case();
        let old = images::extract(&case.request.old_object, &self.extractors, case).unwrap_or_default();
        let is_concerned = |found: &FoundImage| {
            self.requirements.iter().any(|it| it.covers(&found.image))
                && !old.iter().any(|old| old.pointer == found.pointer && old.image == found.image)
        };
        let found = images::extract(object, &self.extractors, case);
        Some(found.map(|found| found.into_iter().filter(is_concerned).collect()))
            .filter(|found| !found.as_ref().is_ok_and(Vec::is_empty))
    }

    /// One result for each image and requirement. Adds digests, and says in an annotation what was verified.
    pub fn verify_and_pin(
        &self,
        rule: &Rule,
        scope: &mut Scope<'_>,
        images: Vec<FoundImage>,
        object: &mut Value,
    ) -> Vec<RuleResult> {
        let session = scope.case().session;
        let is_namespaced = !scope.evaluation.namespace.is_empty();
        let mut results = Vec::new();
        for FoundImage { pointer, mut image, .. } in images {
            // Otherwise a tenant could meet the cluster's requirement with a policy and a key of their own.
            if !is_namespaced && self.requirements.iter().any(|it| it.relies_on_others() && it.covers(&image)) {
                session.reserve_image(&pointer);
            }
            for requirement in &self.requirements {
                let Some(response) = requirement.apply(scope, &mut image, &pointer, object).transpose() else {
                    continue;
                };
                let result = requirement.result(rule, scope, response);
                if requirement.has_attestors() && !(is_namespaced && session.is_image_reserved(&pointer)) {
                    let status = if result.outcome == Outcome::Error { Outcome::Fail } else { result.outcome };
                    session.note_image(format_str!("{image}"), status);
                }
                results.push(result);
            }
            session.note_new_image(format_str!("{image}"));
        }
        annotate(scope, object);
        results
    }

    /// One result for the rule: the image that falls shortest, or else a pass.
    pub fn validate(&self, rule: &Rule, scope: &mut Scope<'_>, images: &[FoundImage]) -> RuleResult {
        let mut worst: Option<RuleResult> = None;
        let mut response = (Outcome::Skip, Str::new_static("image skipped"));
        for (requirement, found) in self.requirements.iter().flat_map(|it| images.iter().map(move |found| (it, found)))
        {
            match requirement.check_final(scope, &found.image) {
                Ok(None) => {}
                Ok(Some(pass @ (Outcome::Pass, _))) => response = pass,
                failure => {
                    let result = requirement.result(rule, scope, failure.map(|it| it.unwrap_or(response.clone())));
                    worst = worst.filter(|it| gravity(it) >= gravity(&result)).or(Some(result));
                }
            }
        }
        worst.unwrap_or_else(|| rule.result(scope, Ok(response)))
    }
}

/// A requirement that only audits must not hide one that is enforced, nor an error that may be ignored a failure.
fn gravity(result: &RuleResult) -> (bool, bool) {
    (result.action == FailureAction::Enforce, result.outcome == Outcome::Fail)
}

fn recorded(object: &Value) -> Map {
    let text = object.annotations().get(ANNOTATION).map_or("", Value::text);
    json::parse(text.as_bytes()).unwrap_or_default().entries().clone()
}

/// Whatever the requester wrote there is replaced.
fn annotate(scope: &Scope<'_>, object: &mut Value) {
    let mut statuses = recorded(&scope.case().request.old_object);
    for (image, status) in scope.case().session.noted_images() {
        if status.is_null() {
            statuses.remove(&image);
        } else {
            statuses.insert(image, status);
        }
    }
    if !statuses.is_empty() {
        object.entry("metadata").entry("annotations").set(ANNOTATION, Value::Map(statuses).to_string());
    } else if object.annotations().contains_key(ANNOTATION) {
        object.entry("metadata").entry("annotations").remove(ANNOTATION);
    }
}

impl Requirement {
    fn compile(source: Value) -> Requirement {
        let mut terms = source.clone();
        terms.remove("validate");
        let take_conditions = |attestation: &mut Value| {
            attestation.remove("conditions").unwrap_or_default().items().iter().map(Conditions::compile).collect()
        };
        let conditions = terms.entry("attestations").make_list().make_mut().iter_mut().map(take_conditions).collect();
        Requirement {
            references: strings(&source["imageReferences"]),
            skipped: Template::compile(&source["skipImageReferences"]),
            terms: Template::compile(&terms),
            conditions,
            deny: source["validate"].get("deny").map(|deny| Conditions::compile(&deny["conditions"])),
            source,
        }
    }

    fn is_on(&self, field: &str) -> bool {
        self.source[field] != Value::Bool(false)
    }

    fn has_attestors(&self) -> bool {
        !self.source["attestors"].is_zero() || !self.source["attestations"].is_zero()
    }

    /// Without attestors of its own, it asks that some other rule has verified the image.
    fn relies_on_others(&self) -> bool {
        self.is_on("required") && !self.has_attestors()
    }

    fn covers(&self, image: &ImageReference) -> bool {
        wildcard::any_matches(&self.references, &image.to_string())
    }

    fn skips(&self, scope: &mut Scope<'_>, image: &ImageReference) -> Result<bool, Fault> {
        Ok(wildcard::any_matches(&strings(&*self.skipped.render(scope)?), &image.to_string()))
    }

    fn result(&self, rule: &Rule, scope: &mut Scope<'_>, response: Result<RuleResponse, Fault>) -> RuleResult {
        let result = rule.result(scope, response);
        RuleResult {
            action: FailureAction::parse(self.source["failureAction"].text()).unwrap_or(result.action),
            ..result
        }
    }

    fn apply(
        &self,
        scope: &mut Scope<'_>,
        image: &mut ImageReference,
        pointer: &str,
        object: &mut Value,
    ) -> Result<Option<RuleResponse>, Fault> {
        let needs_pin = self.is_on("mutateDigest") && image.digest.is_empty();
        if !self.covers(image) || !needs_pin && !self.has_attestors() {
            return Ok(None);
        }
        if self.skips(scope, image)? {
            return Ok(Some((Outcome::Skip, format_str!("skipping image reference image {image}"))));
        }
        let (response, digest) = self.verify(scope, image)?;
        if needs_pin && response.0 == Outcome::Pass {
            let pin = value!([{"op": "replace", "path": pointer, "value": format!("{image}@{digest}")}]);
            *object = wherry_patch::json_patch(object, &pin).map_err(Fault::grave)?;
            image.digest = digest;
        }
        Ok(Some(response))
    }

    /// None if the image is none of this requirement's.
    fn check_final(&self, scope: &mut Scope<'_>, image: &ImageReference) -> Result<Option<RuleResponse>, Fault> {
        if !self.covers(image) || self.skips(scope, image)? {
            return Ok(None);
        }
        if self.is_on("verifyDigest") && image.digest.is_empty() {
            return Ok(Some((Outcome::Fail, format_str!("missing digest for {image}"))));
        }
        let is_recorded = || {
            recorded(&scope.case().request.object)
                .get(&image.to_string())
                .is_some_and(|it| *it == "pass" || *it == "skip")
        };
        Ok(Some(match (self.is_on("required"), self.has_attestors()) {
            (true, false) if !is_recorded() => (Outcome::Fail, format_str!("unverified image {image}")),
            (true, true) => Some(self.verify(scope, image)?.0)
                .filter(|it| it.0 != Outcome::Pass)
                .unwrap_or((Outcome::Pass, "image verified".into())),
            _ => (Outcome::Pass, Str::new_static("image verified")),
        }))
    }

    /// Also gives the digest that was verified.
    fn verify(&self, scope: &Scope<'_>, image: &ImageReference) -> Result<(RuleResponse, Str), Fault> {
        let mut scope = scope.clone();
        scope.variables_mut().set("image", image.to_value());
        let terms = self.terms.render(&mut scope).map_err(|fault| fault.during("failed to substitute variables"))?;
        let mut pinned = image.clone();
        let outcome =
            self.pin(&scope, &terms, &mut pinned).and_then(|()| self.verify_pinned(&mut scope, &terms, &pinned));
        let response = match outcome {
            Ok(()) if !self.conditions.is_empty() => {
                (Outcome::Pass, format_str!("verified image attestations for {image}"))
            }
            Ok(()) if self.has_attestors() => (Outcome::Pass, format_str!("verified image signatures for {image}")),
            Ok(()) => (Outcome::Pass, Str::new_static("mutated image digest")),
            Err(Unverified::Refused(reason)) => {
                (Outcome::Fail, format_str!("failed to verify image {image}: {reason}"))
            }
            Err(Unverified::Unknown(fault)) => return Err(fault.during(format_args!("failed to verify image {image}"))),
        };
        Ok((response, pinned.digest))
    }

    /// A tag is resolved once, so that all signatures are checked for the same image.
    fn pin(&self, scope: &Scope<'_>, terms: &Value, image: &mut ImageReference) -> Result<(), Unverified> {
        if image.digest.is_empty() {
            let found = ask(
                scope,
                self.located(scope, image),
                &terms["imageRegistryCredentials"],
                value!({"format": "Digest", "useCache": &terms["useCache"]}),
            )?;
            image.digest = found["digest"].text().into();
        }
        Ok(())
    }

    fn located(&self, scope: &Scope<'_>, image: &ImageReference) -> Str {
        format_str!("{}", image.clone().completed(&scope.case().configuration.default_registry))
    }

    fn verify_pinned(&self, scope: &mut Scope<'_>, terms: &Value, image: &ImageReference) -> Result<(), Unverified> {
        let reference = self.located(scope, image);
        let check = |scope: &Scope<'_>, attestor: &Value, predicate_type: &Value| {
            let mut check = value!({"format": terms["type"].as_str().unwrap_or("Cosign"), "attestor": attestor, "predicateType": predicate_type});
            for field in ["repository", "annotations", "cosignOCI11", "useCache"] {
                check.copy_from(terms, field);
            }
            ask(scope, reference.clone(), &terms["imageRegistryCredentials"], check)
        };
        satisfy(terms["attestors"].items(), "", &mut |attestor| check(scope, attestor, Value::null()).map(drop))?;
        let anyone = [value!({"entries": [{}]})];
        for (index, (attestation, conditions)) in terms["attestations"].items().iter().zip(&self.conditions).enumerate()
        {
            let path = format!(".attestations[{index}]");
            let wanted = [&attestation["type"], &attestation["predicateType"]].into_iter().find(|it| !it.is_zero());
            let wanted = wanted.ok_or_else(|| Unverified::Refused(format!("{path}: missing type")))?;
            let sets = attestation["attestors"].as_list().filter(|sets| !sets.is_empty()).unwrap_or(&anyone);
            satisfy(sets, &path, &mut |attestor| {
                let statements = &check(scope, attestor, wanted)?["statements"];
                statements.items().iter().try_for_each(|statement| check_statement(scope, statement, conditions))?;
                if let Some(name) = attestation["name"].as_str() {
                    scope.variables_mut().set(name, &statements[0]["predicate"]);
                }
                Ok(())
            })?;
        }
        match self.deny.as_ref().map(|deny| deny.evaluate(scope)).transpose()? {
            Some(answer) if answer.holds => {
                let message =
                    Value::from(join_present([self.source["validate"]["message"].text(), &answer.message], "; "));
                let message = Template::compile(&message).render(scope).map_or(printed(&message), |it| printed(&it));
                Err(Unverified::Refused(format!("validation in verifyImages failed: {message}")))
            }
            _ => Ok(()),
        }
    }
}

/// The fields of the predicate are variables.
fn check_statement(scope: &Scope<'_>, statement: &Value, conditions: &[Conditions]) -> Result<(), Unverified> {
    let mut scope = scope.clone();
    case::merge(scope.variables_mut(), &statement["predicate"].entries().clone().into());
    let refused = |cause: &str| {
        Unverified::Refused(format!(
            "attestation checks failed for predicate {}: {cause}",
            statement["predicateType"].text()
        ))
    };
    conditions.iter().try_for_each(|conditions| match conditions.evaluate(&mut scope) {
        Ok(answer) if answer.holds => Ok(()),
        Ok(answer) => Err(refused(&answer.message)),
        Err(fault) if fault.is_grave => Err(fault.into()),
        Err(fault) => Err(refused(&fault.message)),
    })
}
