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
use wherry_store::{Collection, Filter, WatchEnd};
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
        self.follow(&services, None, &weak);
        tokio::spawn(on_change(services.clone(), move |name| aggregator.follow(&services, name, &weak)));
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

    /// Brings the backend of the `changed` APIService in step, or else all of them.
    fn follow(self: &Arc<Self>, services: &Collection, changed: Option<&Str>, registry: &Weak<Registry>) {
        let (stored, mut backends) = (services.snapshot(), self.backends.write());
        let all = || backends.keys().chain(stored.range(None, None).map(|it| &it.key().name)).cloned().collect();
        for name in changed.map_or_else(all, |name| vec![name.clone()]) {
            match (stored.get("", &name).map(|it| it.tree()).filter(is_remote), backends.get(&name)) {
                (None, None) => continue,
                (Some(service), Some(known)) if known.is_for(&service) => continue,
                (None, Some(_)) => drop(backends.remove(&name)),
                (Some(service), _) => {
                    let backend = Arc::new(Backend::new(&service, self.identity.clone(), self.routes_to_endpoints));
                    tokio::spawn(availability::monitor(Arc::downgrade(&backend), self.clone(), registry.clone()));
                    backends.insert(name, backend);
                }
            }
            self.generation.fetch_add(1, Relaxed);
        }
    }
}

/// The core group and this one's own cannot be handed to another server.
fn is_remote(service: &Value) -> bool {
    !service["spec"]["service"].is_null() && !["", "apiregistration.k8s.io"].contains(&service["spec"]["group"].text())
}

/// Until the store closes, calls `changed` with the name of each object that changes, and with none when any may have.
async fn on_change(collection: Collection, mut changed: impl FnMut(Option<&Str>)) {
    loop {
        let (_, mut watch) = collection.snapshot_and_watch(Filter::default());
        changed(None);
        loop {
            match watch.next().await {
                Ok(event) => changed(Some(&event.object.key().name)),
                Err(WatchEnd::Closed) => return,
                Err(WatchEnd::TooSlow) => break,
            }
        }
    }
}
