//! ValidatingAdmissionPolicy: runs each matching policy for each of its bindings and their parameters.

mod binding;
mod policy;
mod report;

use std::sync::Arc;

use async_trait::async_trait;
use wherry_object::{Status, Value};
use wherry_registry::Resource;
use wherry_registry::admission::{Attempt, Plugin};
use wherry_store::{Collection, Mirror, Store};

use self::binding::{Binding, Bindings};
use self::policy::Policy;
use self::report::Report;
use super::GROUP;
use super::access::Access;
use super::compiled::{ByName, mirror};
use super::expressions::Inputs;
use super::target::{Target, namespace_of};
use crate::namespace_lifecycle::find_namespace;

pub(crate) struct ValidatingPolicies {
    policies: Mirror<ByName<Policy>>,
    bindings: Mirror<Bindings>,
    namespaces: Collection,
}

/// A bound policy whose rules match a request.
struct Candidate {
    policy: Arc<Policy>,
    target: Target,
    bindings: Vec<Arc<Binding>>,
}

/// No policy may lock itself in, or break the reviews that authentication and authorization rest on.
fn is_exempt(attempt: &Attempt<'_>) -> bool {
    let id = &attempt.call.resource.id;
    match id.group.as_str() {
        GROUP => id.resource.contains("admissionpolic"),
        group => matches!(group, "authentication.k8s.io" | "authorization.k8s.io"),
    }
}

fn param_resource(policy: &Policy, attempt: &Attempt<'_>) -> Result<Option<Arc<Resource>>, String> {
    let Some((api_version, kind)) = &policy.param_kind else { return Ok(None) };
    attempt.call.registry.catalog.snapshot().by_kind(api_version, kind).cloned().map(Some).ok_or_else(|| {
        let no_group = if api_version.contains('/') { "" } else { "/" };
        format!("failed to find resource referenced by paramKind: '{no_group}{api_version}, Kind={kind}'")
    })
}

impl ValidatingPolicies {
    pub fn new(store: &Store) -> ValidatingPolicies {
        ValidatingPolicies {
            policies: mirror(store, "validatingadmissionpolicies"),
            bindings: mirror(store, "validatingadmissionpolicybindings"),
            namespaces: store.collection("namespaces"),
        }
    }

    fn candidates(&self, attempt: &Attempt<'_>) -> Vec<Candidate> {
        let (policies, bindings) = (self.policies.read(), self.bindings.read());
        let candidate = |policy: &Arc<Policy>| {
            let target = policy.criteria.target(attempt)?;
            let bindings = Vec::from_iter(bindings.of(&policy.name).cloned());
            (!bindings.is_empty()).then(|| Candidate { policy: policy.clone(), target, bindings })
        };
        policies.0.values().filter_map(candidate).collect()
    }

    /// The input `namespaceObject`.
    fn namespace(&self, attempt: &Attempt<'_>) -> Result<Value, Status> {
        match attempt.call.namespace {
            "" => Ok(Value::Null),
            name => Ok(find_namespace(&self.namespaces, name)?.tree()),
        }
    }

    /// The parameters to run the policy with: none if the binding is not about this request.
    async fn params(
        &self,
        binding: &Binding,
        resource: Option<&Resource>,
        attempt: &Attempt<'_>,
        object: &Value,
    ) -> Result<Vec<Value>, String> {
        let is_selected = || binding.criteria.selects(&self.namespaces, attempt, object).map_err(|it| it.to_string());
        if binding.criteria.target(attempt).is_none() || !is_selected()? {
            return Ok(Vec::new());
        }
        binding.params(resource, namespace_of(attempt)).await
    }

    async fn run(
        &self,
        Candidate { policy, target, bindings }: &Candidate,
        attempt: &Attempt<'_>,
        object: &Value,
        access: &Access<'_>,
        report: &mut Report<'_>,
    ) -> Result<(), Status> {
        let is_selected = policy.criteria.selects(&self.namespaces, attempt, object).map_err(|it| it.to_string());
        if is_selected == Ok(false) {
            return Ok(());
        }
        let resource = match is_selected.and_then(|_| param_resource(policy, attempt)) {
            Ok(resource) => resource,
            Err(cause) => {
                report.misconfigured(policy, None, cause);
                return Ok(());
            }
        };
        let mut converted = None;
        for binding in bindings {
            let all_params = self.params(binding, resource.as_deref(), attempt, object).await.unwrap_or_else(|cause| {
                report.misconfigured(policy, Some(binding), cause);
                Vec::new()
            });
            for params in &all_params {
                let objects = match &converted {
                    Some(objects) => objects,
                    None => &*converted.insert(target.objects(attempt, object).await),
                };
                match objects {
                    Ok(objects) => {
                        let namespace = &self.namespace(attempt)?;
                        let inputs = Inputs { params, namespace, ..Inputs::new(attempt, target, objects, access) };
                        report.add(policy, binding, access.settle(|| policy.examine(inputs)).await);
                    }
                    Err(cause) => report.misconfigured(
                        policy,
                        Some(binding),
                        format!("failed to convert object version: {cause}"),
                    ),
                }
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Plugin for ValidatingPolicies {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        !is_exempt(attempt) && self.policies.read().0.values().any(|policy| policy.criteria.target(attempt).is_some())
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let (access, mut report) = (Access::new(&attempt.call), Report::new(attempt));
        for candidate in self.candidates(attempt) {
            self.run(&candidate, attempt, object, &access, &mut report).await?;
        }
        report.conclude(object)
    }
}
