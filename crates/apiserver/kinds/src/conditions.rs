//! Conditions that the server itself adds to an object.

use wherry_auth::User;
use wherry_registry::{Client, Patch, PatchType, Registry};

use crate::prelude::*;

/// Applies `condition` to the status of `object`. The write that caused it has succeeded, so a failure is only logged.
pub(crate) async fn publish(registry: &Registry, manager: &str, subresource: &str, object: &Value, condition: Value) {
    let (api_version, name) = (object.api_version(), object.name());
    let applied = value!({"apiVersion": api_version, "kind": object.kind(), "metadata": {"name": name}, "status": {"conditions": [condition]}});
    let user = User::server();
    let mut client = Client::new(registry, &user, manager);
    client.options.force = true;
    if let Err(error) =
        client.patch((api_version, subresource), object.namespace(), name, &Patch::new(PatchType::Apply, applied)).await
    {
        tracing::warn!(kind = object.kind(), ?name, error = ?error.message, "cannot set a condition");
    }
}
