//! Objects live only in namespaces that exist, and none is added to one that is being deleted.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_object::{Cause, GroupResource, Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_registry::{Call, Closed};
use wherry_store::{Collection, Object, Store};

const IMMORTAL: [&str; 3] = ["default", "kube-system", "kube-public"];

pub(crate) struct NamespaceLifecycle {
    namespaces: Collection,
}

impl NamespaceLifecycle {
    pub fn new(store: &Store) -> NamespaceLifecycle {
        NamespaceLifecycle { namespaces: store.collection("namespaces") }
    }
}

pub fn find_namespace(namespaces: &Collection, name: &str) -> Result<Arc<Object>, Status> {
    namespaces.get("", name).ok_or_else(|| not_found(name))
}

#[async_trait]
impl Plugin for NamespaceLifecycle {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        match attempt.operation {
            Operation::Delete => attempt.is_for("", "namespaces"),
            // A review must not reveal whether the namespace exists.
            _ if attempt.concerns("authorization.k8s.io", "localsubjectaccessreviews") => false,
            Operation::Update if attempt.call.release().is_at_least(wherry_release::Version::V1_37) => false,
            Operation::Create | Operation::Update => attempt.call.resource.namespaced,
            Operation::Connect => false,
        }
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        if attempt.operation == Operation::Delete {
            let refusal = || attempt.forbidden(object, "this namespace may not be deleted");
            return if IMMORTAL.contains(&attempt.name) { Err(refusal()) } else { Ok(()) };
        }
        let namespace = find_namespace(&self.namespaces, attempt.call.namespace)?;
        if attempt.operation != Operation::Create {
            return Ok(());
        }
        if namespace.field("status.phase") == Some("Terminating") {
            return Err(terminating(attempt.call.namespace, |cause| attempt.forbidden(object, cause)));
        }
        attempt.call.require_namespace(&self.namespaces, namespace, refuse_commit);
        Ok(())
    }
}

fn refuse_commit(call: &Call<'_>, name: &str, closed: Closed) -> Status {
    match closed {
        Closed::Terminating => terminating(call.namespace, |cause| Status::forbidden(&call.resource.id, name, cause)),
        Closed::Gone => not_found(call.namespace),
    }
}

fn terminating(name: &str, forbidden: impl FnOnce(String) -> Status) -> Status {
    let cause = Cause {
        reason: "NamespaceTerminating".into(),
        message: format!("namespace {name} is being terminated"),
        field: "metadata.namespace".into(),
    };
    forbidden(format!("unable to create new content in namespace {name} because it is being terminated"))
        .with_cause(cause)
}

fn not_found(name: &str) -> Status {
    Status::not_found(&GroupResource::new("", "namespaces"), name)
}
