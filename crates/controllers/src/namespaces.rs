use async_trait::async_trait;
use wherry_object::{Status, Value, value};
use wherry_registry::options::DeleteOptions;
use wherry_registry::{Client, Registry, Resource};
use wherry_store::Key;

use crate::queue::{Controller, Progress, Source};

const FINALIZER: &str = "kubernetes";

/// Empties a namespace that is being deleted, and then lets it go.
pub(crate) struct NamespaceDeletion;

#[async_trait]
impl Controller for NamespaceDeletion {
    fn name(&self) -> &'static str {
        "namespace-controller"
    }

    fn sources(&self) -> Vec<Source> {
        vec![("namespaces", |namespace| {
            (namespace.field("status.phase") == Some("Terminating")).then(|| namespace.key().clone())
        })]
    }

    async fn reconcile(&self, registry: &Registry, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let Some(mut namespace) =
            registry.store.collection("namespaces").get("", &key.name).map(|stored| stored.parse())
        else {
            return Ok(Progress::Done);
        };
        let finalizers = namespace["spec"]["finalizers"].items();
        if !namespace.is_deleting() || !finalizers.iter().any(|finalizer| *finalizer == FINALIZER) {
            return Ok(Progress::Done);
        }
        let has_content = |resource: &Resource| {
            resource.namespaced
                && resource
                    .storage()
                    .is_ok_and(|stored| stored.collection.snapshot().range(Some(&key.name), None).next().is_some())
        };
        let (catalog, options) =
            (registry.catalog.snapshot(), DeleteOptions::new(value!({"propagationPolicy": "Background"}))?);
        // One resource that refuses must not shield the others.
        let mut outcome = Ok(());
        for resource in catalog.iter() {
            if has_content(resource) {
                outcome = outcome.and(
                    client
                        .delete_collection((&resource.kind.api_version, &resource.id.resource), &key.name, &options)
                        .await,
                );
            }
        }
        if catalog.iter().any(|resource| has_content(resource)) {
            return outcome.map(|()| Progress::Waiting);
        }
        let others: Value = finalizers.iter().filter(|finalizer| **finalizer != FINALIZER).collect();
        namespace.entry("spec").set("finalizers", others);
        client.update(("v1", "namespaces/finalize"), namespace).await.map(|_| Progress::Done)
    }
}
