//! OpenShift's kinds, admission plugins, authorizer and controllers. Knows nothing of HTTP routing.
//!
//! Invariant: the kinds are built in, and the first objects pass no admission, so start-up waits on nothing that a
//! user could delete.
//! Invariant: rules reach fields through typed views, so a misspelt one fails to compile. The outlines name them.
//! Invariant: a namespace is stored with its ranges, and a range or an SCC that cannot be read admits no pod.

mod access_reviews;
mod allocation;
mod api;
mod authorizer;
mod autoscaling;
mod bindings;
mod builds;
mod cluster_quota;
mod config;
mod containers;
mod deployments;
mod images;
mod inline_volumes;
mod kinds;
mod label_sync;
mod namespace_defaults;
mod network;
mod plugins;
mod projects;
mod routes;
mod scc;
mod scheduling;
mod seeds;
mod settings;
mod templates;
mod users;

use std::sync::Arc;

pub use authorizer::{BrowserSafe, ProjectRoles, Scope};
pub use deployments::is_deployment_config;
pub use images::with_triggered_images;
pub use scc::narrowest_constraint;
pub use settings::{Settings, read_openshift_config};
pub use templates::{is_template, process_template};
use wherry_cluster::Runner;
use wherry_object::{Status, Value};
use wherry_quota::Turns;
use wherry_registry::{Resource, Seed};
use wherry_store::Store;

/// The profile's parts, for the binary to wire in the order of these methods.
pub struct OpenShift {
    store: Store,
    settings: Arc<Settings>,
    constraints: Arc<scc::Constraints>,
    cluster_quotas: Arc<cluster_quota::Quotas>,
}

impl OpenShift {
    pub fn new(store: &Store, settings: Settings) -> OpenShift {
        OpenShift {
            store: store.clone(),
            settings: Arc::new(settings),
            constraints: Arc::new(scc::Constraints::new(store)),
            cluster_quotas: Arc::new(cluster_quota::Quotas::new(store, Turns::default())),
        }
    }

    /// Adds its resources to the stock ones, and has namespaces get their ranges.
    pub fn add_resources(&self, resources: &mut Vec<Resource>) {
        let at = resources.iter().position(|it| it.id.resource == "namespaces" && it.id.group.is_empty());
        if let Some(at) = at {
            let namespaces = resources.remove(at);
            resources.insert(0, namespaces.with_hooks(allocation::Allocator::new(&self.store)));
        }
        resources.extend(kinds::resources(self));
    }

    pub fn seeds(&self) -> Vec<Seed> {
        seeds::all(&self.settings)
    }

    /// Gives their ranges to the namespaces that were stored without, then starts the controllers. Pods get
    /// `service_ca` as the authority of the cluster's services.
    pub async fn start(
        &self,
        registry: &wherry_registry::Registry,
        runner: &Runner,
        service_ca: &str,
    ) -> Result<(), Status> {
        allocation::complete_stored(registry).await?;
        runner.start(Arc::new(cluster_quota::Recount(Arc::clone(&self.cluster_quotas))));
        runner.start(Arc::new(label_sync::LabelSync(Arc::clone(&self.constraints))));
        runner.start(Arc::new(namespace_defaults::NamespaceDefaults::new(service_ca)));
        runner.start(Arc::new(images::ImageTriggers));
        Ok(())
    }
}

/// A cluster-scoped object that is read often, or null.
fn find(store: &Store, collection: &str, name: &str) -> Value {
    store.collection(collection).get("", name).map(|stored| stored.tree()).unwrap_or_default()
}
