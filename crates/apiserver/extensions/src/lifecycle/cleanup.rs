//! Deletes the instances of a definition that is being deleted, and then lets it go.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use wherry_auth::User;
use wherry_budget::{Budget, Tenant};
use wherry_object::{Reason, Status, Str, Value};
use wherry_registry::options::{DeleteOptions, ListOptions};
use wherry_registry::{Call, Client, Registry, Resource};
use wherry_store::Filter;

use super::{API_VERSION, MANAGER, PLURAL, write_status};
use crate::custom::Gate;
use crate::definition::{CLEANUP_FINALIZER, condition, set_condition};

const RETRY_DELAY: Duration = Duration::from_secs(2);
/// A webhook on definitions can answer with a conflict every time.
const CONFLICT_DELAY: Duration = Duration::from_millis(20);

/// `instances` is absent for a definition that was never in use.
pub(super) async fn run(registry: Arc<Registry>, name: Str, gate: Gate, instances: Option<Resource>) {
    gate.close().await;
    loop {
        match finalize(&registry, &name, instances.as_ref()).await {
            Err(error) if error.is(Reason::Conflict) => tokio::time::sleep(CONFLICT_DELAY).await,
            Err(error) if !error.is(Reason::NotFound) => {
                let message = format!("could not issue all deletes: {error}");
                let _ =
                    report(&registry, &name, condition("Terminating", true, "InstanceDeletionFailed", &message)).await;
                tokio::time::sleep(RETRY_DELAY).await;
            }
            _ => return,
        }
    }
}

async fn finalize(registry: &Registry, name: &str, instances: Option<&Resource>) -> Result<(), Status> {
    if let Some(resource) = instances {
        let started =
            condition("Terminating", true, "InstanceDeletionInProgress", "CustomResource deletion is in progress");
        report(registry, name, started).await?;
        delete_instances(registry, resource).await?;
        registry.catalog.prepare_removal().await;
    }
    let mut definition =
        report(registry, name, condition("Terminating", false, "InstanceDeletionCompleted", "removed all instances"))
            .await?;
    let others: Value = definition.finalizers().iter().filter(|finalizer| **finalizer != CLEANUP_FINALIZER).collect();
    definition.metadata_mut().insert("finalizers", others);
    Client::new(registry, &User::server(), MANAGER).update((API_VERSION, PLURAL), definition).await.map(drop)
}

/// Returns once they are gone, which their own finalizers may put off.
async fn delete_instances(registry: &Registry, resource: &Resource) -> Result<(), Status> {
    let (collection, user) = (&resource.storage()?.collection, User::server());
    let namespaces: BTreeSet<Str> =
        collection.snapshot().range(None, None).map(|object| object.key().namespace.clone()).collect();
    let (options, notes) = Default::default();
    for namespace in &namespaces {
        let call = Call {
            registry,
            resource,
            subresource: None,
            namespace,
            name: "",
            user: &user,
            options: &options,
            notes: &notes,
            // A webhook may have gone with the operator that the definition came with.
            admits: false,
        };
        let budget = Budget::new(Tenant::new(&user.name, namespace));
        budget.run(call.delete_collection(&DeleteOptions::new(Value::Null)?, &ListOptions::default())).await?;
    }
    let (_, mut changes) = collection.snapshot_and_watch(Filter::default());
    while !collection.snapshot().is_empty() {
        changes.next().await.map_err(Status::unclassified)?;
    }
    Ok(())
}

/// Returns the definition as it is then.
async fn report(registry: &Registry, name: &str, condition: Value) -> Result<Value, Status> {
    let definition = Client::new(registry, &User::server(), MANAGER).get((API_VERSION, PLURAL), "", name).await?;
    let mut status = definition["status"].clone();
    set_condition(&mut status, condition);
    write_status(registry, &definition, status).await
}
