//! Kyverno for one [`Cluster`]: admission, and the controllers for its background work.
//! What a policy makes of a request is for `policy/pipeline` to say.
//!
//! Invariant: a policy applies to every request that starts once the cache has it.
//! Invariant: what a rule reads, writes or deletes passes authorization as one of Kyverno's four identities.
//! Invariant: a namespaced policy does only what its author could, and only in its namespace.
//! Invariant: background work is committed together with the write that causes it, and never ends undone without an event.

mod actor;
mod admission;
mod author;
mod cleanup;
mod configuration;
mod events;
mod identity;
mod kinds;
mod lookups;
mod metrics;
mod native;
mod policies;
mod preview;
mod reports;
mod resources;
mod secrecy;
mod settings;
mod status;
mod stock;
mod storage;
mod work;

use std::sync::Arc;

pub use admission::{AdmissionRequest, ApiServer, Mutation, TracedPolicy};
pub use lookups::HttpRule;
pub use reports::Findings;
pub use settings::{OFFLINE, ReportedWork, Settings};
pub use stock::stock_objects;
pub use storage::{ReportStorage, WorkStorage};
use wherry_cache::Collection;
use wherry_cluster::{ApiResource, Cluster, Runner};
pub use wherry_policy_engine::Operation;
pub use work::Reservation;

/// Holds the ConfigMap, the identities and the UpdateRequests.
const NAMESPACE: &str = "kyverno";

pub struct Engine {
    settings: Settings,
    cluster: Arc<dyn Cluster>,
    storage: Box<dyn WorkStorage>,
    policies: policies::Policies,
    configuration: configuration::Live,
    backlog: work::Backlog,
    downstream: work::Downstream,
    reports: reports::Reports,
    events: events::Events,
    outside: lookups::Outside,
}

impl Engine {
    pub fn new(
        cluster: Arc<dyn Cluster>,
        storage: Box<dyn WorkStorage>,
        reports: Arc<dyn ReportStorage>,
        settings: Settings,
    ) -> Arc<Engine> {
        Arc::new(Engine {
            policies: policies::Policies::new(&*cluster, &settings),
            configuration: configuration::Live::new(&*cluster),
            backlog: work::Backlog::new(&*cluster),
            downstream: work::Downstream::new(&cluster),
            reports: reports::Reports::new(reports),
            events: events::Events::new(&settings),
            outside: lookups::Outside::new(&settings),
            settings,
            cluster,
            storage,
        })
    }

    pub fn start(self: &Arc<Self>, runner: &Runner) {
        self.events.start(&self.cluster, &self.settings);
        runner.start(Arc::new(status::StatusWriter(self.clone())));
        work::Worker::start(self, runner);
        // Each replica has entries of its own.
        runner.on_every_replica().start(Arc::new(lookups::Refresher(self.clone())));
        runner.start(Arc::new(cleanup::Scheduled(self.clone())));
        runner.start(Arc::new(cleanup::TimeToLive));
        reports::start(self, runner);
    }

    /// Unlike the cluster's, it also has the engine's own reports.
    fn cache(&self, resource: &ApiResource) -> Collection {
        if self.settings.has_reports_in(resource.group()) {
            return self.reports.storage.collection(&resource.name);
        }
        self.cluster.cache(resource)
    }
}
