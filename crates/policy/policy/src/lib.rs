//! Kyverno inside the server: its kinds, an admission plugin, and the controllers for its background work.
//! What a policy makes of a request is for `policy-engine` and `policy-cel` to say.
//!
//! Invariant: a policy applies to every request that starts after its write was answered.
//! Invariant: what a rule reads, writes or deletes passes authorization as one of Kyverno's four identities.
//! Invariant: a namespaced policy does only what its author could, and only in its namespace.
//! Invariant: background work is committed together with the write that causes it, and never ends undone without an event.
//! Invariant: the engine's own reports live in memory alone.

mod actor;
mod admission;
mod author;
mod changes;
mod cleanup;
mod configuration;
mod events;
mod identity;
mod lookups;
mod metrics;
mod native;
mod policies;
mod preview;
mod records;
mod reports;
mod resources;
mod secrecy;
mod settings;
mod status;
mod stock;
mod work;

use std::sync::{Arc, OnceLock, Weak};

pub use lookups::HttpRule;
pub use settings::{OFFLINE, ReportedWork, Settings};
use wherry_object::Status;

use wherry_reconcile::{Leadership, Runner};
use wherry_registry::admission::Plugin;
use wherry_registry::{Registry, Resource, Seed};
use wherry_store::Store;

/// Holds the ConfigMap, the identities and the UpdateRequests.
const NAMESPACE: &str = "kyverno";

pub struct Engine {
    settings: Settings,
    store: Store,
    /// Weak, since the registry holds the plugin.
    registry: OnceLock<Weak<Registry>>,
    policies: policies::Policies,
    configuration: configuration::Live,
    backlog: work::Backlog,
    downstream: work::Downstream,
    reports: reports::Reports,
    events: events::Events,
    outside: lookups::Outside,
}

impl Engine {
    pub fn new(store: &Store, settings: Settings) -> Arc<Engine> {
        Arc::new(Engine {
            store: store.clone(),
            registry: OnceLock::new(),
            policies: policies::Policies::new(store, &settings),
            configuration: configuration::Live::new(store),
            backlog: work::Backlog::new(store),
            downstream: work::Downstream::new(store),
            reports: reports::Reports::new(store),
            events: events::Events::new(&settings),
            outside: lookups::Outside::new(&settings),
            settings,
        })
    }

    pub fn resources(&self) -> Vec<Resource> {
        let resources = wherry_policy_kinds::kinds().flat_map(|kind| match kind.group {
            "wgpolicyk8s.io" | "reports.kyverno.io" => {
                self.reports.serve(wherry_extensions::bundled_resources(kind, &self.reports.store))
            }
            _ => wherry_extensions::bundled_resources(kind, &self.store),
        });
        resources.collect()
    }

    pub fn plugin(self: &Arc<Self>) -> Arc<dyn Plugin> {
        Arc::new(admission::Kyverno(self.clone()))
    }

    /// The namespace, the ConfigMap and the roles, to be stored with the server's other bootstrap objects.
    pub fn seeds(&self) -> Vec<Seed> {
        stock::seeds()
    }

    pub fn start(self: &Arc<Self>, runner: &Runner) {
        self.registry.get_or_init(|| Arc::downgrade(&runner.registry));
        self.events.start(&runner.registry);
        runner.start(Arc::new(status::StatusWriter(self.clone())));
        work::Worker::start(self, runner);
        // Each replica has entries of its own.
        Runner { leadership: Leadership::sole(), ..runner.clone() }.start(Arc::new(lookups::Refresher(self.clone())));
        runner.start(Arc::new(cleanup::Scheduled(self.clone())));
        runner.start(Arc::new(cleanup::TimeToLive));
        reports::start(self, runner);
    }

    fn registry(&self) -> Result<Arc<Registry>, Status> {
        self.registry.get().and_then(Weak::upgrade).ok_or_else(|| Status::internal("the policy engine is not running"))
    }
}
