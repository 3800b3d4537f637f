//! Loads policies and exceptions, and checks them as the server would.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use wherry_manifests::Document;
use wherry_object::{Str, Value, value};
use wherry_policy_cel::{CelException, CelPolicy};
use wherry_policy_engine::{
    CleanupPolicy, Exception, Gvk, Policy, check_cleanup_policy, check_exception, check_policy,
};
use wherry_policy_pipeline::NativePolicy;
use wherry_structural::SchemaChecker;

use crate::belongs_to_authz;

pub enum Compiled {
    Classic(Policy),
    Cleanup(Box<CleanupPolicy>),
    Cel(Box<CelPolicy>),
    Native(Box<NativePolicy>),
    /// With the reason, which starts with its place.
    Invalid(String),
}

pub struct Loaded {
    pub document: Document,
    pub compiled: Compiled,
}

#[derive(Default)]
pub struct Policies {
    pub all: Vec<Loaded>,
    pub exceptions: Vec<Arc<Exception>>,
    pub cel_exceptions: Vec<Arc<CelException>>,
    /// About documents and fields that were left aside.
    pub notes: Vec<String>,
}

/// The schemas that have been needed so far.
#[derive(Default)]
pub struct Schemas(HashMap<Gvk, Option<SchemaChecker>>);

impl Schemas {
    /// Defaults the document. An unknown field is an error, and another fault is returned.
    fn adopt(&mut self, document: &mut Document) -> Result<Option<String>> {
        let kind = Gvk::of(&document.value);
        let bundled = wherry_policy_kinds::kinds().find(|it| it.group == kind.group && it.kind == kind.kind);
        let checker = self.0.entry(kind.clone()).or_insert_with(|| bundled?.checker(&kind.version));
        let Some(checker) = checker else {
            return Err(
                document.error("apiVersion", format_args!("there is no {} in {}", kind.kind, kind.api_version()))
            );
        };
        if bundled.is_some_and(|it| it.namespaced) && document.value.namespace().is_empty() {
            document.value.metadata_mut().insert("namespace", "default");
        }
        if document.value.name().is_empty() && document.value.metadata()["generateName"].is_zero() {
            return Err(document.error("metadata", format_args!("this {} has no name", kind.kind)));
        }
        document.value.remove("status");
        let (unknown, errors) = checker.adopt(&mut document.value).map_err(|cause| document.error("", cause))?;
        if let Some(field) = unknown.first() {
            return Err(document.error(field, format_args!("unknown field {field:?}")));
        }
        Ok(errors
            .iter()
            .next()
            .map(|first| format!("{}: {errors}", document.place_of(first.to_string().split(':').next().unwrap_or("")))))
    }
}

/// Puts the place of the first field that `problem` names in front of it.
fn placed(document: &Document, problem: &str) -> String {
    let field = problem.find("spec.").and_then(|start| problem[start..].split([':', ' ']).next());
    format!("{}: {problem}", document.place_of(field.unwrap_or("")))
}

fn compile_native(document: &Document, neighbours: &[Document]) -> Result<NativePolicy> {
    let mut source = document.value.clone();
    if let Some(schema) = wherry_schema::builtin::by_kind(source.api_version(), source.kind()) {
        let checked = wherry_schema::normalize(schema, &mut source.clone(), wherry_schema::Numbers::Lenient);
        if let Some(field) = checked.map_err(|cause| document.error("", cause))?.first() {
            return Err(document.error(field, format_args!("unknown field {field:?}")));
        }
    }
    // A server refuses a rule without operations. The kyverno CLI takes it for all of them.
    for rule in source.entry("spec").entry("matchConstraints").entry("resourceRules").make_list().make_mut() {
        if rule["operations"].is_zero() {
            rule.set("operations", value!(["*"]));
        }
    }
    Ok(NativePolicy::compile(&source, neighbours.iter().map(|neighbour| &neighbour.value)))
}

impl Policies {
    pub fn load(documents: &[Document], exceptions: &[Document], schemas: &mut Schemas) -> Result<Policies> {
        let mut policies = Policies::default();
        for document in exceptions {
            policies.add_exception(document.clone(), schemas)?;
        }
        for mut document in documents.iter().cloned() {
            let repeated = |field| format!("{field} stands twice, and only the last counts");
            policies.notes.extend(document.repeated_fields().into_iter().map(|it| placed(&document, &repeated(it))));
            let kind = Gvk::of(&document.value);
            let compiled = match (kind.group.as_str(), kind.kind.as_str()) {
                ("kyverno.io", "ClusterPolicy" | "Policy") => {
                    let fault = schemas.adopt(&mut document)?;
                    let refusal = || check_policy(&document.value, Value::null(), None).refusal();
                    let fault = fault.or_else(|| refusal().map(|problem| placed(&document, &problem)));
                    fault.map_or_else(|| Compiled::Classic(Policy::compile(&document.value)), Compiled::Invalid)
                }
                ("kyverno.io", "ClusterCleanupPolicy" | "CleanupPolicy") => {
                    let fault = schemas.adopt(&mut document)?;
                    let refusal = || check_cleanup_policy(&document.value, None).refusal();
                    let fault = fault.or_else(|| refusal().map(|problem| placed(&document, &problem)));
                    fault.map_or_else(
                        || Compiled::Cleanup(CleanupPolicy::compile(&document.value).into()),
                        Compiled::Invalid,
                    )
                }
                ("policies.kyverno.io", name) if name.ends_with("Policy") => {
                    if let mode @ ("Envoy" | "HTTP") = document.value["spec"]["evaluation"]["mode"].text() {
                        return Err(
                            document.error("spec.evaluation.mode", belongs_to_authz(format_args!("the mode {mode}")))
                        );
                    }
                    let fault = schemas.adopt(&mut document)?;
                    // Without constraints a DeletingPolicy can only be meant for JSON payloads.
                    if name == "DeletingPolicy" && document.value["spec"]["matchConstraints"].is_null() {
                        document.value.entry("spec").entry("evaluation").set("mode", "JSON");
                    }
                    let warnings = wherry_policy_cel::warnings(&document.value);
                    policies.notes.extend(warnings.iter().map(|warning| placed(&document, warning)));
                    let errors = wherry_policy_cel::check_policy(&document.value);
                    match (
                        fault.or_else(|| (!errors.is_empty()).then(|| placed(&document, &errors.to_string()))),
                        CelPolicy::compile(&document.value),
                    ) {
                        (Some(fault), _) => Compiled::Invalid(fault),
                        (None, Some(policy)) => Compiled::Cel(policy.into()),
                        (None, None) => {
                            return Err(document.error("kind", format_args!("a {name} cannot be applied here")));
                        }
                    }
                }
                ("admissionregistration.k8s.io", "ValidatingAdmissionPolicy" | "MutatingAdmissionPolicy") => {
                    Compiled::Native(compile_native(&document, documents)?.into())
                }
                ("admissionregistration.k8s.io", binding) if binding.ends_with("PolicyBinding") => continue,
                (_, "PolicyException") => {
                    let place = document.place();
                    policies
                        .notes
                        .push(format!("{place}: this exception is among the policies, where it has no effect"));
                    continue;
                }
                (_, other) => {
                    policies
                        .notes
                        .push(format!("{}: a {other} is no policy that can be applied here", document.place()));
                    continue;
                }
            };
            policies.all.push(Loaded { document, compiled });
        }
        Ok(policies)
    }

    fn add_exception(&mut self, mut document: Document, schemas: &mut Schemas) -> Result<()> {
        if document.value.kind() != "PolicyException" {
            return Err(document
                .error("kind", format_args!("a PolicyException is needed here, not a {}", document.value.kind())));
        }
        if let Some(fault) = schemas.adopt(&mut document)? {
            anyhow::bail!(fault);
        }
        if document.value.api_version().starts_with("policies.kyverno.io/") {
            self.cel_exceptions.push(CelException::compile(&document.value).into());
            return Ok(());
        }
        if let Some(problem) = check_exception(&document.value).refusal() {
            self.notes.push(placed(&document, &format!("a server would refuse this exception: {problem}")));
        }
        self.exceptions.push(Exception::compile(&document.value).into());
        Ok(())
    }

    pub fn exception_count(&self) -> usize {
        self.exceptions.len() + self.cel_exceptions.len()
    }
}

impl Loaded {
    pub fn name(&self) -> &str {
        self.document.value.name()
    }

    /// The name, or `namespace/name`.
    pub fn key(&self) -> Str {
        match self.document.value.namespace() {
            "" => self.name().into(),
            namespace => format!("{namespace}/{}", self.name()).into(),
        }
    }

    pub fn annotation(&self, name: &str) -> &str {
        self.document.value.annotations().get(&format!("policies.kyverno.io/{name}")).map_or("", Value::text)
    }

    pub fn classic(&self) -> Option<&Policy> {
        if let Compiled::Classic(policy) = &self.compiled { Some(policy) } else { None }
    }

    /// Whether a policy of `kyverno.io` may look up objects.
    pub fn reads_other_objects(&self) -> bool {
        fn looks_up(part: &Value) -> bool {
            let is_look_up = |key: &str| matches!(key, "apiCall" | "clone" | "cloneList" | "paramRef" | "targets");
            part.items().iter().any(looks_up)
                || part.entries().iter().any(|(key, item)| is_look_up(key) || looks_up(item))
        }
        matches!(self.compiled, Compiled::Classic(_) | Compiled::Cleanup(_)) && looks_up(&self.document.value["spec"])
    }

    /// Where a rule, or the one that autogen derived it from, is written.
    pub fn place_of_rule(&self, rule: &str) -> String {
        let rules = self.document.value["spec"]["rules"].items();
        let index = rules.iter().position(|written| names_rule(written["name"].text(), rule));
        index.map_or(self.document.place(), |index| self.document.place_of(&format!("spec.rules[{index}]"))).to_string()
    }
}

/// Whether `found` is the rule `written`, or one that autogen derived from it.
pub fn names_rule(written: &str, found: &str) -> bool {
    const LONGEST_NAME: usize = 63;
    let is_derived = |prefix| {
        found
            .strip_prefix(prefix)
            .is_some_and(|rest| rest == written || found.len() == LONGEST_NAME && written.starts_with(rest))
    };
    found == written || is_derived("autogen-") || is_derived("autogen-cronjob-")
}
