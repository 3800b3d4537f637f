//! Scans with the admission policies of Kubernetes itself that ask for reports.

use std::sync::Arc;

use wherry_cel_admission::{Binding, Head, Inputs, MutatingPolicy, ValidatingPolicy};
use wherry_object::Value;
use wherry_policy_cel::{CelCase, matches_request};
use wherry_policy_engine::{Outcome, RuleKind, RuleResult};
use wherry_registry::Registry;

use super::Heading;
use crate::Settings;

/// The policies and the bindings of each sort.
pub(super) const COLLECTIONS: [[&str; 2]; 2] = [
    [
        "validatingadmissionpolicies.admissionregistration.k8s.io",
        "validatingadmissionpolicybindings.admissionregistration.k8s.io",
    ],
    [
        "mutatingadmissionpolicies.admissionregistration.k8s.io",
        "mutatingadmissionpolicybindings.admissionregistration.k8s.io",
    ],
];

enum Compiled {
    Validating(ValidatingPolicy),
    Mutating(MutatingPolicy),
}

pub(super) struct NativePolicy {
    source: Value,
    pub heading: Arc<Heading>,
    compiled: Compiled,
    bindings: Vec<Binding>,
}

impl NativePolicy {
    pub fn all(registry: &Registry, settings: &Settings) -> Vec<NativePolicy> {
        let mut all = Vec::new();
        let switches = [settings.reports_validating_policies, settings.reports_mutating_policies];
        for (collections, _) in COLLECTIONS.into_iter().zip(switches).filter(|(_, is_on)| *is_on) {
            let [policies, bindings] = collections.map(|name| registry.store.collection(name).snapshot());
            for stored in
                policies.range(None, None).filter(|it| it.attributes().label("reports.kyverno.io/enabled").is_some())
            {
                let source = stored.parse();
                let compiled = match source.kind() {
                    "ValidatingAdmissionPolicy" => {
                        Compiled::Validating(ValidatingPolicy::compile(source.name(), &source["spec"]))
                    }
                    _ => Compiled::Mutating(MutatingPolicy::compile(source.name(), &source["spec"])),
                };
                let bindings = bindings
                    .range(None, None)
                    .map(|it| Binding::compile(&it.parse()))
                    .filter(|it| it.policy == source.name());
                let heading = Heading::new(&source, source.kind().into(), true);
                all.push(NativePolicy { bindings: bindings.collect(), heading, compiled, source });
            }
        }
        all
    }

    pub fn head(&self) -> &Head {
        match &self.compiled {
            Compiled::Validating(policy) => &policy.head,
            Compiled::Mutating(policy) => &policy.head,
        }
    }

    /// A result for each binding that matches, or one if the policy has no binding yet.
    pub fn scan(&self, registry: &Registry, case: &CelCase<'_>) -> Vec<RuleResult> {
        let matches = |criteria| matches_request(criteria, case) == Ok(true);
        if !matches(&self.head().criteria) {
            return Vec::new();
        }
        let bindings = self
            .bindings
            .iter()
            .filter(|it| matches(&it.criteria))
            .map(Some)
            .chain(self.bindings.is_empty().then_some(None));
        let line = |binding: Option<&Binding>| {
            let all_params = self.params(registry, binding, &case.request.namespace);
            let outcomes =
                all_params.map(|all| Vec::from_iter(all.iter().filter_map(|params| self.judge(case, params))));
            let outcomes = outcomes.unwrap_or_else(|cause| vec![(Outcome::Error, cause)]);
            let (outcome, message) =
                outcomes.iter().find(|(outcome, _)| *outcome != Outcome::Pass).or(outcomes.first())?;
            let mut result = RuleResult::new(self.source.name(), RuleKind::Validate, *outcome, message);
            let property = if matches!(self.compiled, Compiled::Mutating(_)) { "mapBinding" } else { "binding" };
            binding.inspect(|binding| _ = result.properties.insert(property, &binding.name));
            Some(result)
        };
        bindings.filter_map(line).collect()
    }

    fn params(&self, registry: &Registry, binding: Option<&Binding>, requested: &str) -> Result<Vec<Value>, String> {
        let Some(((api_version, kind), reference)) =
            self.head().param_kind.as_ref().zip(binding.and_then(|it| it.param_ref.as_ref()))
        else {
            return Ok(vec![Value::Null]);
        };
        let resource = crate::resources::of_kind(registry, api_version, kind).map_err(|cause| cause.to_string())?;
        let all = resource.storage().map_err(|cause| cause.to_string())?.collection.snapshot();
        let in_scope = all.range(Some(reference.namespace(resource.namespaced, requested)?), None);
        reference.choose(
            in_scope.filter(|it| reference.name.is_empty() || it.key().name == reference.name).map(|it| it.parse()),
        )
    }

    fn judge(&self, case: &CelCase<'_>, params: &Value) -> Option<(Outcome, String)> {
        let (request, as_value) = (case.request, || case.request.to_value());
        let inputs = Inputs {
            params,
            namespace: &request.namespace_object,
            ..Inputs::new(&request.object, Value::null(), &as_value)
        };
        Some(match &self.compiled {
            Compiled::Validating(policy) => {
                match Some(policy.examine(inputs)).filter(|it| !it.is_skipped)?.violations.first() {
                    Some(violation) => {
                        (if violation.is_error { Outcome::Error } else { Outcome::Fail }, violation.message.clone())
                    }
                    None => (Outcome::Pass, String::new()),
                }
            }
            Compiled::Mutating(policy) => match policy.mutate(inputs, case.schema).transpose()? {
                Ok(patched) if patched == request.object => (Outcome::Pass, "mutation is successfully applied".into()),
                Ok(_) => (Outcome::Fail, "mutation is not applied".into()),
                Err(cause) => (Outcome::Error, cause),
            },
        })
    }
}
