//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy, with their bindings.

use wherry_cel_admission::{Binding, Criteria, Endpoint, Head, Inputs, MutatingPolicy, ValidatingPolicy};
use wherry_object::{Str, Value, value};
use wherry_policy_cel::CelCase;
use wherry_policy_engine::{FailureAction, Gvk, Mutated, Outcome, Request, RuleKind, RuleResult};

use crate::Step;
use crate::rules::fail_as_not_applied;

/// Who asks in a scan. These policies are written for requests, which always have a user.
const NOBODY: &str = "system:kyverno:background-scan";

/// The objects that bindings may refer to.
pub trait Parameters: Sync {
    /// Fails for a kind that is not served.
    fn is_namespaced(&self, kind: &Gvk) -> Result<bool, String>;

    /// May leave out those of another name, unless `name` is empty.
    fn candidates(&self, kind: &Gvk, namespace: &str, name: &str) -> Vec<Value>;
}

enum Compiled {
    Validating(ValidatingPolicy),
    Mutating(MutatingPolicy),
}

pub struct NativePolicy {
    compiled: Compiled,
    /// Without any, the policy applies by itself.
    bindings: Vec<Binding>,
}

impl NativePolicy {
    /// Takes its own bindings from among `neighbours`.
    pub fn compile<'a>(source: &Value, neighbours: impl IntoIterator<Item = &'a Value>) -> NativePolicy {
        let name = source.name();
        let compiled = match source.kind() {
            "ValidatingAdmissionPolicy" => Compiled::Validating(ValidatingPolicy::compile(name, &source["spec"])),
            _ => Compiled::Mutating(MutatingPolicy::compile(name, &source["spec"])),
        };
        let is_binding =
            |it: &&Value| it.kind().strip_suffix("Binding") == Some(source.kind()) && it["spec"]["policyName"] == name;
        NativePolicy { compiled, bindings: neighbours.into_iter().filter(is_binding).map(Binding::compile).collect() }
    }

    pub fn kind(&self) -> RuleKind {
        match self.compiled {
            Compiled::Validating(_) => RuleKind::Validate,
            Compiled::Mutating(_) => RuleKind::Mutate,
        }
    }

    pub fn head(&self) -> &Head {
        match &self.compiled {
            Compiled::Validating(policy) => &policy.head,
            Compiled::Mutating(policy) => &policy.head,
        }
    }

    /// One result for each binding that matches: the worst over its parameters.
    pub(crate) fn apply(&self, step: Step, case: &CelCase<'_>, parameters: &dyn Parameters) -> Mutated {
        let request = case.request;
        let mut applied = Mutated { object: request.object.clone(), results: Vec::new() };
        let is_namespaced = parameters.is_namespaced(&request.parent_kind).unwrap_or(true);
        if !matches(&self.head().criteria, request, is_namespaced) {
            return applied;
        }
        let bound = self.bindings.iter().filter(|binding| matches(&binding.criteria, request, is_namespaced)).map(Some);
        for binding in bound.chain(self.bindings.is_empty().then_some(None)) {
            let (outcome, message) = match self.params(binding, request, parameters) {
                Ok(all_params) => self.evaluate(&all_params, case, &mut applied.object),
                Err(cause) => (Outcome::Error, cause),
            };
            let mut result = RuleResult::new(self.head().name.clone(), self.kind(), outcome, message);
            if binding.is_none_or(|binding| binding.actions.items().contains(&"Deny".into())) {
                result.action = FailureAction::Enforce;
            }
            result.properties = binding.map(|binding| ("binding", &binding.name)).into_iter().collect();
            if step == Step::Scan && applied.object != request.object {
                fail_as_not_applied(&mut result);
                applied.object = request.object.clone();
            }
            applied.results.push(result);
        }
        applied
    }

    fn params(
        &self,
        binding: Option<&Binding>,
        request: &Request,
        parameters: &dyn Parameters,
    ) -> Result<Vec<Value>, String> {
        let reference = binding.and_then(|binding| binding.param_ref.as_ref());
        let Some(((api_version, kind), reference)) = self.head().param_kind.as_ref().zip(reference) else {
            return Ok(vec![Value::Null]);
        };
        let kind = Gvk::new(api_version, kind);
        let namespace = reference.namespace(parameters.is_namespaced(&kind)?, &request.namespace)?;
        reference.choose(parameters.candidates(&kind, namespace, &reference.name))
    }

    fn evaluate(&self, all_params: &[Value], case: &CelCase<'_>, object: &mut Value) -> (Outcome, String) {
        let request = case.request;
        let as_value = || {
            let mut value = request.to_value();
            if request.user_info.is_null() {
                value.set("userInfo", wherry_object::value!({"username": NOBODY, "uid": NOBODY, "groups": [NOBODY]}));
            }
            value
        };
        let bare = value!({"metadata": {"name": &request.namespace}});
        let is_unknown = request.namespace_object.is_null() && !request.namespace.is_empty();
        let namespace = if is_unknown { &bare } else { &request.namespace_object };
        let mut verdict = (Outcome::Skip, "match conditions aren't met".to_owned());
        for params in all_params {
            let current = object.clone();
            let inputs = Inputs { namespace, params, ..Inputs::new(&current, &request.old_object, &as_value) };
            match &self.compiled {
                Compiled::Validating(policy) => {
                    let findings = policy.examine(inputs);
                    match findings.violations.into_iter().next() {
                        Some(first) if first.is_error => return (Outcome::Error, first.message),
                        Some(first) => return (Outcome::Fail, first.message),
                        None if findings.is_skipped => {}
                        None => verdict = (Outcome::Pass, String::new()),
                    }
                }
                Compiled::Mutating(policy) => match policy.mutate(inputs, case.schema) {
                    Err(cause) => return (Outcome::Error, cause),
                    Ok(None) => {}
                    Ok(Some(patched)) => {
                        *object = patched;
                        verdict = (Outcome::Pass, "mutation is successfully applied".to_owned());
                    }
                },
            }
        }
        verdict
    }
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
