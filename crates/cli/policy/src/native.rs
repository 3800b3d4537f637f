//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy, with their bindings.

use anyhow::Result;
use wherry_cel_admission::{Binding, Criteria, Endpoint, Head, Inputs, MutatingPolicy, ValidatingPolicy};
use wherry_manifests::Document;
use wherry_object::{Str, Value, value};
use wherry_policy_engine::{FailureAction, Gvk, Mutated, Outcome, Request, RuleKind, RuleResult};

use crate::cluster::Cluster;

enum Work {
    Validate(ValidatingPolicy),
    Mutate(MutatingPolicy),
}

pub struct Native {
    work: Work,
    /// Without any, the policy applies by itself.
    bindings: Vec<Binding>,
}

impl Native {
    pub fn compile(document: &Document, neighbours: &[Document]) -> Result<Native> {
        let (name, spec, kind) =
            (document.value.name(), &with_operations(&document.value["spec"]), document.value.kind());
        if let Some(schema) = wherry_schema::builtin::by_kind(document.value.api_version(), kind) {
            let checked =
                wherry_schema::normalize(schema, &mut document.value.clone(), wherry_schema::Numbers::Lenient);
            if let Some(field) = checked.map_err(|cause| document.error("", cause))?.first() {
                return Err(document.error(field, format_args!("unknown field {field:?}")));
            }
        }
        let work = match kind {
            "ValidatingAdmissionPolicy" => Work::Validate(ValidatingPolicy::compile(name, spec)),
            _ => Work::Mutate(MutatingPolicy::compile(name, spec)),
        };
        let is_binding =
            |it: &&Value| it.kind().strip_suffix("Binding") == Some(kind) && it["spec"]["policyName"] == name;
        Ok(Native {
            work,
            bindings: neighbours.iter().map(|it| &it.value).filter(is_binding).map(Binding::compile).collect(),
        })
    }

    pub fn mutates(&self) -> bool {
        matches!(self.work, Work::Mutate(_))
    }

    fn head(&self) -> &Head {
        match &self.work {
            Work::Validate(policy) => &policy.head,
            Work::Mutate(policy) => &policy.head,
        }
    }

    /// One result for each binding that matches: the worst over its parameters.
    pub fn apply(&self, request: &Request, cluster: &Cluster) -> Mutated {
        let mut applied = Mutated { object: request.object.clone(), results: Vec::new() };
        let is_namespaced = cluster.resource_of(&request.parent_kind).1;
        if !matches(&self.head().criteria, request, is_namespaced) {
            return applied;
        }
        let bound = self.bindings.iter().filter(|binding| matches(&binding.criteria, request, is_namespaced)).map(Some);
        for binding in bound.chain(self.bindings.is_empty().then_some(None)) {
            let (outcome, message) = match self.params(binding, request, cluster) {
                Ok(all_params) => self.evaluate(&all_params, request, &mut applied.object),
                Err(cause) => (Outcome::Error, cause),
            };
            let kind = if self.mutates() { RuleKind::Mutate } else { RuleKind::Validate };
            let mut result = RuleResult::new(self.head().name.clone(), kind, outcome, message);
            if binding.is_none_or(|binding| binding.actions.items().contains(&"Deny".into())) {
                result.action = FailureAction::Enforce;
            }
            result.properties = binding.map(|binding| ("binding", &binding.name)).into_iter().collect();
            applied.results.push(result);
        }
        applied
    }

    fn params(&self, binding: Option<&Binding>, request: &Request, cluster: &Cluster) -> Result<Vec<Value>, String> {
        let Some(((api_version, kind), reference)) =
            self.head().param_kind.as_ref().zip(binding.and_then(|it| it.param_ref.as_ref()))
        else {
            return Ok(vec![Value::Null]);
        };
        let namespace = reference.namespace(cluster.resource_of(&Gvk::new(api_version, kind)).1, &request.namespace)?;
        let is_candidate = |it: &&Value| it.kind() == kind && (namespace.is_empty() || it.namespace() == namespace);
        reference.choose(cluster.objects.iter().filter(is_candidate).cloned())
    }

    fn evaluate(&self, all_params: &[Value], request: &Request, object: &mut Value) -> (Outcome, String) {
        let as_value = || request.to_value();
        let bare = value!({"metadata": {"name": &request.namespace}});
        let namespace = if request.namespace_object.is_null() { &bare } else { &request.namespace_object };
        let mut verdict = (Outcome::Skip, "match conditions aren't met".to_owned());
        for params in all_params {
            let current = object.clone();
            let inputs = Inputs { namespace, params, ..Inputs::new(&current, &request.old_object, &as_value) };
            match &self.work {
                Work::Validate(policy) => {
                    let findings = policy.examine(inputs);
                    match findings.violations.into_iter().next() {
                        Some(first) => {
                            return (if first.is_error { Outcome::Error } else { Outcome::Fail }, first.message);
                        }
                        None if findings.is_skipped => {}
                        None => verdict = (Outcome::Pass, String::new()),
                    }
                }
                Work::Mutate(policy) => match policy.mutate(inputs, None) {
                    Err(cause) => return (Outcome::Error, cause),
                    Ok(None) => {}
                    Ok(Some(patched)) => {
                        (*object, verdict) = (patched, (Outcome::Pass, "mutation is successfully applied".to_owned()))
                    }
                },
            }
        }
        verdict
    }
}

/// A server refuses a rule without operations. The kyverno CLI takes it for all of them.
fn with_operations(spec: &Value) -> Value {
    let mut spec = spec.clone();
    for rule in spec.entry("matchConstraints").entry("resourceRules").make_list().make_mut() {
        if rule["operations"].is_zero() {
            rule.set("operations", value!(["*"]));
        }
    }
    spec
}

fn matches(criteria: &Criteria, request: &Request, is_namespaced: bool) -> bool {
    let endpoint = Endpoint {
        operation: request.operation.as_str(),
        group: &request.resource.group,
        version: &request.resource.version,
        resource: &request.resource.resource,
        subresource: &request.subresource,
        is_namespaced,
        name: &request.name,
    };
    let labels = || {
        let mut labels = request.namespace_labels().clone();
        labels.insert(Str::new_static("kubernetes.io/metadata.name"), &request.namespace);
        Ok(labels)
    };
    criteria.covers(&endpoint)
        && criteria.selects(&endpoint, [&request.object, &request.old_object], labels).unwrap_or(false)
}
