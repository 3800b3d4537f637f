//! Keeps users from deleting an object, or holding up the deletion of one, by way of the garbage collector.

use std::collections::HashSet;

use async_trait::async_trait;
use wherry_auth::Attributes;
use wherry_object::gofmt::Quoted;
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};

pub(crate) struct OwnerReferencesPermissionEnforcement;

fn owners(object: &Value) -> &[Value] {
    object.metadata()["ownerReferences"].items()
}

fn blocking(owners: &[Value]) -> impl Iterator<Item = &Value> {
    owners.iter().filter(|owner| owner["blockOwnerDeletion"].as_bool() == Some(true))
}

async fn require(attempt: &Attempt<'_>, permission: Attributes<'_>, complaint: &str) -> Result<(), String> {
    let decision = attempt.call.registry.authorizer.authorize(&permission).await;
    if decision.is_allowed() { Ok(()) } else { Err(format!("{complaint}: {}, <nil>", decision.reason())) }
}

async fn check(attempt: &Attempt<'_>, new: &[Value], old: &[Value]) -> Result<(), String> {
    let call = &attempt.call;
    if attempt.operation == Operation::Update {
        require(attempt, call.attributes("delete"), "cannot set an ownerRef on a resource you can't delete").await?;
    }
    let known: HashSet<_> = blocking(old).map(|owner| owner["uid"].text()).collect();
    let added = Vec::from_iter(blocking(new).filter(|owner| !known.contains(owner["uid"].text())));
    let finalize = |group, version, resource, name| Attributes {
        version,
        name,
        subresource: "finalizers",
        ..Attributes::for_resource(call.user, "update", group, resource)
    };
    let catalog = call.registry.catalog.snapshot();
    // Whoever may finalize anything may also name a kind that is not served yet.
    if added.is_empty() || call.registry.authorizer.authorize(&finalize("*", "*", "*", "*")).await.is_allowed() {
        return Ok(());
    }
    for owner in added {
        let (api_version, kind) = (owner.api_version(), owner.kind());
        let resource = catalog.by_kind(api_version, kind).ok_or_else(|| {
            let cause = format!("no matches for kind {} in version {}", Quoted(kind), Quoted(api_version));
            format!("cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion {api_version} Kind {kind}: {cause}")
        })?;
        let permission = Attributes {
            namespace: if resource.namespaced { call.namespace } else { "" },
            ..finalize(&resource.id.group, resource.kind.version(), &resource.id.resource, owner["name"].text())
        };
        let complaint =
            "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on";
        require(attempt, permission, complaint).await?;
    }
    Ok(())
}

#[async_trait]
impl Plugin for OwnerReferencesPermissionEnforcement {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        // Nodes write this subresource, and it cannot change owners.
        let is_pod_status = attempt.concerns("", "pods") && attempt.call.subresource_name() == "status";
        matches!(attempt.operation, Operation::Create | Operation::Update) && !is_pod_status
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let (new, old) = (owners(object), attempt.old.map(owners).unwrap_or_default());
        if new == old {
            return Ok(());
        }
        check(attempt, new, old).await.map_err(|cause| attempt.forbidden(object, cause))
    }
}
