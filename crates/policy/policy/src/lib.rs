//! Kyverno for one [`Cluster`]: admission, and the controllers for its background work.
//! What a policy makes of a request is for `policy/pipeline` to say.
//!
//! Invariant: a policy applies to every request that starts once the cache has it.
//! Invariant: what a rule reads, writes or deletes passes authorization as one of Kyverno's four identities.
//! Invariant: a namespaced policy does only what its author could, and only in its namespace.
//! Invariant: background work never ends undone without an event. Inside a server, it is committed together with the write
//! that causes it.

mod actor;
mod admission;
mod author;
mod cleanup;
mod configuration;
mod digest;
mod events;
mod identity;
mod kinds;
mod lookups;
mod metrics;
mod native;
mod policies;
mod preview;
mod remote;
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
pub use digest::digest;
pub use identity::bookkeeper;
pub use lookups::HttpRule;
pub use remote::{Duty, Route, Routes, Selection, accounts, own_resources};
pub use reports::Findings;
pub use settings::{OFFLINE, ReportedWork, Settings};
pub use stock::stock_objects;
pub use storage::{ReportStorage, WorkStorage};
use wherry_cache::{Collection, Revision, Snapshot};
use wherry_cluster::{ApiResource, CacheScope, Cluster, Runner};
use wherry_object::Status;
pub use wherry_policy_engine::Operation;
pub use work::Reservation;

/// Holds the ConfigMap, the identities and the UpdateRequests.
pub const NAMESPACE: &str = "kyverno";

/// Where the engine runs, which decides how background work is kept.
enum Placement {
    /// Inside the API server, with its store.
    Server(Arc<dyn WorkStorage>),
    Webhook(Arc<remote::Remote>),
}

pub struct Engine {
    settings: Settings,
    cluster: Arc<dyn Cluster>,
    placement: Placement,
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
        Engine::placed(cluster, Placement::Server(storage.into()), reports, settings)
    }

    fn placed(
        cluster: Arc<dyn Cluster>,
        placement: Placement,
        reports: Arc<dyn ReportStorage>,
        settings: Settings,
    ) -> Arc<Engine> {
        Arc::new(Engine {
            policies: policies::Policies::new(&*cluster, &settings),
            configuration: configuration::Live::new(&*cluster),
            backlog: work::Backlog::new(&*cluster),
            downstream: work::Downstream::new(&cluster, matches!(placement, Placement::Webhook(_))),
            reports: reports::Reports::new(reports),
            events: events::Events::new(&settings),
            outside: lookups::Outside::new(&settings),
            settings,
            cluster,
            placement,
        })
    }

    pub fn start(self: &Arc<Self>, runner: &Runner) {
        self.events.start(&self.cluster, &self.settings);
        let statuses = self.remote().map(|remote| remote.statuses.clone()).unwrap_or_default();
        runner.start_on(Arc::new(status::StatusWriter(self.clone())), statuses);
        match &self.placement {
            Placement::Server(storage) => work::Worker::start(self, storage, runner),
            Placement::Webhook(remote) => work::start_remotely(self, remote, runner),
        }
        // Each replica has entries of its own.
        runner.on_every_replica().start(Arc::new(lookups::Refresher(self.clone())));
        runner.start(Arc::new(cleanup::Scheduled(self.clone())));
        cleanup::TimeToLive::start(self, runner);
        reports::start(self, runner);
    }

    fn remote(&self) -> Option<&Arc<remote::Remote>> {
        if let Placement::Webhook(remote) = &self.placement { Some(remote) } else { None }
    }

    fn storage(&self) -> Option<&dyn WorkStorage> {
        if let Placement::Server(storage) = &self.placement { Some(&**storage) } else { None }
    }

    /// At least those in the namespace, or the one with the name. Those of another server are not cached.
    async fn objects(&self, resource: &ApiResource, namespace: &str, name: Option<&str>) -> Result<Snapshot, Status> {
        match self.placement {
            Placement::Server(_) => Ok(self.cache(resource).snapshot()),
            Placement::Webhook(_) => self.cluster.latest(resource, namespace, name).await,
        }
    }

    /// Differs once an object in the namespace has changed.
    fn last_change(&self, resource: &ApiResource, namespace: &str) -> Revision {
        let scope = CacheScope { namespace: namespace.into(), ..CacheScope::metadata() };
        match self.placement {
            Placement::Server(_) => self.cache(resource).last_change(),
            Placement::Webhook(_) => self.cluster.scoped_cache(resource, &scope).last_change(),
        }
    }

    /// Unlike the cluster's, it also has the engine's own reports.
    fn cache(&self, resource: &ApiResource) -> Collection {
        if self.settings.has_reports_in(resource.group()) {
            return self.reports.storage.collection(&resource.name);
        }
        self.cluster.cache(resource)
    }
}
