//! Puts a request to the criteria of a webhook, a policy or a binding.

use wherry_cel_admission::{Criteria, Matched};
use wherry_object::{Status, Value};
use wherry_registry::admission::Attempt;
use wherry_store::Collection;

use super::target::{Target, endpoint, equivalents, namespace_of};
use crate::namespace_lifecycle::find_namespace;

/// The version in which the rules want to see the request, if they want to.
pub(super) fn target(criteria: &Criteria, attempt: &Attempt<'_>) -> Option<Target> {
    let others = || equivalents(&attempt.call);
    Some(match criteria.target(&endpoint(attempt), others, |it| (&it.id.group, it.kind.version()))? {
        Matched::Requested => Target::Requested,
        Matched::Equivalent(resource) => Target::Equivalent(resource),
    })
}

pub(super) fn selects(
    criteria: &Criteria,
    namespaces: &Collection,
    attempt: &Attempt<'_>,
    object: &Value,
) -> Result<bool, Status> {
    let labels = || Ok(find_namespace(namespaces, namespace_of(attempt))?.tree().labels().clone());
    criteria.selects(&endpoint(attempt), [object, attempt.old.unwrap_or(Value::null())], labels)
}
