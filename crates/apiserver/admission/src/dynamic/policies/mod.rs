//! Admission policies: each matching one runs for each of its bindings and their parameters.

mod binding;
mod mutating;
mod report;
mod validating;

use std::sync::Arc;

pub(crate) use mutating::MutatingPolicies;
pub(crate) use validating::ValidatingPolicies;
use wherry_cel_admission::{Binding, Head};
use wherry_object::{Status, Value};
use wherry_registry::Resource;
use wherry_registry::admission::Attempt;
use wherry_store::{Collection, Mirror, Store};

use self::binding::Bindings;
use super::compiled::{ByName, Compile, mirror};
use super::target::{Target, namespace_of};
use super::{GROUP, matching};
use crate::namespace_lifecycle::find_namespace;

trait Policy: Compile + Send + Sync + 'static {
    fn head(&self) -> &Head;
}

/// All mutating policies, or all validating ones.
struct Policies<P> {
    policies: Mirror<ByName<P>>,
    bindings: Mirror<Bindings>,
    namespaces: Collection,
}

/// A policy that matches a request, in the order in which it is to be dealt with.
struct Step<P> {
    policy: Arc<P>,
    target: Target,
    task: Task,
}

enum Task {
    Run { binding: Arc<Binding>, params: Value },
    Misconfigured { binding: Option<Arc<Binding>>, cause: String },
}

/// No policy may lock itself in, or break the reviews that authentication and authorization rest on.
fn is_exempt(attempt: &Attempt<'_>) -> bool {
    let id = &attempt.call.resource.id;
    match id.group.as_str() {
        GROUP => id.resource.contains("admissionpolic"),
        group => matches!(group, "authentication.k8s.io" | "authorization.k8s.io"),
    }
}

fn param_resource(policy: &Head, attempt: &Attempt<'_>) -> Result<Option<Arc<Resource>>, String> {
    let Some((api_version, kind)) = &policy.param_kind else { return Ok(None) };
    attempt.call.registry.catalog.snapshot().by_kind(api_version, kind).cloned().map(Some).ok_or_else(|| {
        let no_group = if api_version.contains('/') { "" } else { "/" };
        format!("failed to find resource referenced by paramKind: '{no_group}{api_version}, Kind={kind}'")
    })
}

fn configuration_error(binding: Option<&Binding>, cause: impl std::fmt::Display) -> String {
    format!("failed to configure {}: {cause}", if binding.is_some() { "binding" } else { "policy" })
}

impl<P: Policy> Policies<P> {
    /// `sort` is `mutating` or `validating`.
    fn new(store: &Store, sort: &str) -> Policies<P> {
        Policies {
            policies: mirror(store, &format!("{sort}admissionpolicies")),
            bindings: mirror(store, &format!("{sort}admissionpolicybindings")),
            namespaces: store.collection("namespaces"),
        }
    }

    fn any_matches(&self, attempt: &Attempt<'_>) -> bool {
        let matches = |policy: &Arc<P>| matching::target(&policy.head().criteria, attempt).is_some();
        !is_exempt(attempt) && self.policies.read().0.values().any(matches)
    }

    /// The bound policies whose rules match.
    fn candidates(&self, attempt: &Attempt<'_>) -> Vec<(Arc<P>, Target, Vec<Arc<Binding>>)> {
        let (policies, bindings) = (self.policies.read(), self.bindings.read());
        let candidate = |policy: &Arc<P>| {
            let target = matching::target(&policy.head().criteria, attempt)?;
            let bindings = Vec::from_iter(bindings.of(&policy.head().name).cloned());
            (!bindings.is_empty()).then(|| (policy.clone(), target, bindings))
        };
        policies.0.values().filter_map(candidate).collect()
    }

    async fn steps(&self, attempt: &Attempt<'_>, object: &Value) -> Vec<Step<P>> {
        let selects =
            |criteria: &_| matching::selects(criteria, &self.namespaces, attempt, object).map_err(|it| it.to_string());
        let mut steps = Vec::new();
        for (policy, target, bindings) in self.candidates(attempt) {
            let mut add = |task| steps.push(Step { policy: policy.clone(), target: target.clone(), task });
            let is_selected = selects(&policy.head().criteria);
            if is_selected == Ok(false) {
                continue;
            }
            let resource = match is_selected.and_then(|_| param_resource(policy.head(), attempt)) {
                Ok(resource) => resource,
                Err(cause) => {
                    add(Task::Misconfigured { binding: None, cause });
                    continue;
                }
            };
            for binding in bindings.into_iter().filter(|it| matching::target(&it.criteria, attempt).is_some()) {
                let all_params = match selects(&binding.criteria) {
                    Ok(true) => binding::params(&binding, resource.as_deref(), namespace_of(attempt)).await,
                    other => other.map(|_| Vec::new()),
                };
                match all_params {
                    Ok(all) => all.into_iter().for_each(|params| add(Task::Run { binding: binding.clone(), params })),
                    Err(cause) => add(Task::Misconfigured { binding: Some(binding), cause }),
                }
            }
        }
        steps
    }

    /// The input `namespaceObject`.
    fn namespace(&self, attempt: &Attempt<'_>) -> Result<Value, Status> {
        match attempt.call.namespace {
            "" => Ok(Value::Null),
            name => Ok(find_namespace(&self.namespaces, name)?.tree()),
        }
    }
}
