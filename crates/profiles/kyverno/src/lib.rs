//! Puts the policy engine into this server: its kinds, its admission plugin and its storage.
//!
//! Invariant: a policy applies to every request that starts after its write was answered.
//! Invariant: the engine's own reports live in memory alone.

mod foreign;
mod plugin;
mod storage;

use std::sync::Arc;

use wherry_cluster::{Cluster, Runner};
use wherry_policy::{Engine, Settings};
use wherry_registry::admission::Plugin;
use wherry_registry::{Resource, Seed};
use wherry_store::Store;

pub struct Kyverno {
    pub engine: Arc<Engine>,
    cluster: Arc<dyn Cluster>,
    store: Store,
    reports: Arc<storage::Reports>,
}

impl Kyverno {
    /// `cluster` is the server that has `store`.
    pub fn new(cluster: &Arc<dyn Cluster>, store: &Store, settings: Settings) -> Kyverno {
        let reports = Arc::new(storage::Reports::new(store, settings.served_reports().collect()));
        let engine = Engine::new(cluster.clone(), Box::new(storage::Durable(store.clone())), reports.clone(), settings);
        Kyverno { engine, cluster: cluster.clone(), store: store.clone(), reports }
    }

    pub fn resources(&self) -> Vec<Resource> {
        let is_report = |group: &str| self.reports.resources.iter().any(|it| it.group() == group);
        let optional = wherry_policy_kinds::OPEN_REPORTS.iter().filter(|kind| is_report(kind.group));
        let resources = wherry_policy_kinds::kinds().chain(optional).flat_map(|kind| {
            if is_report(kind.group) {
                self.reports.serve(wherry_extensions::bundled_resources(kind, &self.reports.store))
            } else {
                wherry_extensions::bundled_resources(kind, &self.store)
            }
        });
        resources.collect()
    }

    pub fn plugin(&self) -> Arc<dyn Plugin> {
        Arc::new(plugin::Kyverno { engine: self.engine.clone(), cluster: self.cluster.clone() })
    }

    /// To be stored with the server's other bootstrap objects.
    pub fn seeds(&self) -> Vec<Seed> {
        wherry_policy::stock_objects().into_iter().map(Seed::if_absent).collect()
    }

    pub fn start(&self, runner: &Runner) {
        self.engine.start(runner);
        // Each replica serves reports from its own memory.
        runner.on_every_replica().start(Arc::new(foreign::Copier(self.reports.clone())));
    }
}
