//! APIServices: those of the local APIs, and the availability and documents of aggregated servers.
//!
//! Invariant: each aggregated server is watched by a task of its own, and discovery is served from memory, so one that
//! is dead stalls only the requests that are meant for it.
//! Invariant: without an aggregated server, no timer runs.

mod availability;
mod backend;
mod documents;
mod local;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

pub use backend::{Backend, IDENTITY_PREFIX};
pub use documents::Documents;
use foldhash::HashMap;
pub use local::{local_priority, seeds};
use parking_lot::RwLock;
use wherry_object::{Str, Value};
use wherry_registry::Registry;
use wherry_store::{Collection, Filter};
use wherry_transport::ClientIdentity;

const API_SERVICES: &str = "apiservices.apiregistration.k8s.io";
const PATH: (&str, &str) = ("apiregistration.k8s.io/v1", "apiservices");

#[derive(Default)]
pub struct Aggregator {
    identity: Option<ClientIdentity>,
    /// Whether endpoints are dialled in place of cluster IPs.
    routes_to_endpoints: bool,
    /// By the names of their APIServices.
    backends: RwLock<HashMap<Str, Arc<Backend>>>,
    generation: AtomicU64,
}

impl Aggregator {
    pub fn new(identity: Option<ClientIdentity>, routes_to_endpoints: bool) -> Arc<Aggregator> {
        Arc::new(Aggregator { identity, routes_to_endpoints, ..Aggregator::default() })
    }

    /// Follows the APIServices and the definitions of custom resources from now on.
    pub fn start(self: &Arc<Self>, registry: &Arc<Registry>) {
        let (aggregator, weak) = (self.clone(), Arc::downgrade(registry));
        let services = registry.store.collection(API_SERVICES);
        self.follow(&services, &weak);
        tokio::spawn(on_change(services.clone(), move || aggregator.follow(&services, &weak)));
        local::keep_registered(registry);
    }

    pub fn find(&self, group: &str, version: &str) -> Option<Arc<Backend>> {
        self.backends.read().values().find(|backend| backend.group() == group && backend.version() == version).cloned()
    }

    pub fn backends(&self) -> Vec<Arc<Backend>> {
        self.backends.read().values().cloned().collect()
    }

    /// Changes whenever the backends or their documents do.
    pub fn generation(&self) -> u64 {
        self.generation.load(Relaxed)
    }

    fn follow(self: &Arc<Self>, services: &Collection, registry: &Weak<Registry>) {
        let stored = Vec::from_iter(services.snapshot().range(None, None).map(|service| service.tree()));
        let mut backends = self.backends.write();
        let mut earlier = std::mem::take(&mut *backends);
        let mut has_changed = false;
        // The core group and this one's own cannot be handed to another server.
        let is_remote = |it: &&Value| {
            !it["spec"]["service"].is_null() && !["", "apiregistration.k8s.io"].contains(&it["spec"]["group"].text())
        };
        for service in stored.iter().filter(is_remote) {
            let known = earlier.remove(service.name()).filter(|backend| backend.is_for(service));
            let backend = known.unwrap_or_else(|| {
                let backend = Arc::new(Backend::new(service, self.identity.clone(), self.routes_to_endpoints));
                tokio::spawn(availability::monitor(Arc::downgrade(&backend), self.clone(), registry.clone()));
                has_changed = true;
                backend
            });
            backends.insert(service.name().into(), backend);
        }
        self.generation.fetch_add(u64::from(has_changed || !earlier.is_empty()), Relaxed);
    }
}

/// Calls `changed` now and after each change to the collection, until the store closes.
async fn on_change(collection: Collection, mut changed: impl FnMut()) {
    loop {
        let (_, mut watch) = collection.snapshot_and_watch(Filter::default());
        loop {
            changed();
            match watch.next().await {
                Ok(_) => {}
                Err(wherry_store::WatchEnd::Closed) => return,
                Err(_) => break,
            }
        }
    }
}
