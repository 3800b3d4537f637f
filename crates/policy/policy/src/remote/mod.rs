//! The engine as the webhook of another API server, where no write can be committed together with its work.
//!
//! Invariant: a request is put to every policy that it would meet, whether this replica or the registered webhooks are
//! ahead.
//! Invariant: a policy is Ready only once the API server calls a webhook that has it.

mod commit;
mod rights;
mod router;
mod routes;
mod rules;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

pub(crate) use commit::{Awaited, Fate};
use foldhash::HashMap;
use parking_lot::Mutex;
pub(crate) use rights::Rights;
pub use routes::{Duty, Route, Routes, Selection};
use tokio::sync::watch;
use wherry_access::User;
use wherry_cache::Collection;
use wherry_cluster::resources::NAMESPACES;
use wherry_cluster::{ApiResource, Cluster, ObjectRef, Queue, Runner};
use wherry_object::{Status, Str};

use crate::identity::Identity;
use crate::policies::{self, Policy, PolicyId};
use crate::{Engine, Placement, Settings, cleanup, kinds, reports, work};

pub(crate) struct Remote {
    pub inbox: work::Inbox,
    pub agenda: work::Agenda,
    pub statuses: Queue<ObjectRef>,
    pub recent_rights: rights::Recent,
    routes: watch::Sender<Option<Arc<Routes>>>,
    registration: Mutex<Registration>,
    /// What admission reads without waiting.
    loaded: OnceLock<Vec<Collection>>,
}

#[derive(Default)]
struct Registration {
    /// The stamp of each policy that the API server was last seen to enforce.
    enforced: HashMap<PolicyId, Str>,
    computed_sources: BTreeSet<(Str, Str)>,
    problem: Option<String>,
}

pub(crate) enum Enforcement {
    InForce,
    Pending,
    Failed(String),
}

/// The accounts that rules act as. A cache is best filled by the first that may.
pub fn accounts() -> Vec<User> {
    let in_order = [Identity::Reports, Identity::Background, Identity::Admission, Identity::Cleanup];
    in_order.map(|identity| identity.user().clone()).into()
}

/// The custom resources that the engine needs.
pub fn own_resources(settings: &Settings) -> Vec<&'static ApiResource> {
    let mut all = Vec::from_iter(policies::RESOURCES.into_iter().chain(cleanup::POLICIES));
    all.extend([&kinds::GLOBAL_CONTEXT_ENTRIES, &kinds::UPDATE_REQUESTS]);
    all.extend(settings.report_resources().iter().filter(|_| settings.keeps_reports));
    all
}

impl Engine {
    pub fn for_webhook(cluster: Arc<dyn Cluster>, settings: Settings) -> Arc<Engine> {
        let remote = Remote {
            inbox: work::Inbox::default(),
            agenda: work::Agenda::default(),
            statuses: Queue::default(),
            recent_rights: rights::Recent::default(),
            routes: watch::Sender::default(),
            registration: Mutex::default(),
            loaded: OnceLock::new(),
        };
        let reports = Arc::new(reports::InCluster(cluster.clone()));
        Engine::placed(cluster, Placement::Webhook(Arc::new(remote)), reports, settings)
    }

    /// Returns once a request would meet every policy. May be called again after an error.
    pub async fn load(&self) -> Result<(), Status> {
        let resources = policies::RESOURCES.into_iter().chain([&kinds::GLOBAL_CONTEXT_ENTRIES, &NAMESPACES]);
        let mut caches = Vec::from_iter(resources.map(|resource| self.cluster.cache(resource)));
        caches.push(self.configuration.config_maps.clone());
        for cache in &caches {
            self.cluster.wait_for_sync(cache).await?;
        }
        if let Some(remote) = self.remote() {
            remote.loaded.get_or_init(|| caches);
        }
        Ok(())
    }

    /// For after [`Engine::load`]. Gives the webhooks that the policies need, as they change.
    pub fn start_routing(self: &Arc<Self>, runner: &Runner) -> watch::Receiver<Option<Arc<Routes>>> {
        let Some(remote) = self.remote() else { return watch::channel(None).1 };
        router::Router::start(self, remote, &runner.on_every_replica());
        remote.routes.subscribe()
    }

    /// Tells which routes the API server now calls, or why it does not.
    pub fn note_registration(&self, outcome: Result<&Routes, String>) {
        let Some(remote) = self.remote() else { return };
        let mut registration = remote.registration.lock();
        match outcome {
            Ok(routes) => {
                let is_new = |(id, stamp): &(&PolicyId, &Str)| registration.enforced.get(*id) != Some(stamp);
                let places = Vec::from_iter(routes.stamps.iter().filter(is_new).filter_map(|(id, _)| id.stored_at()));
                for (resource, _) in routes.computed_sources.difference(&registration.computed_sources) {
                    remote.agenda.check_sources(resource);
                }
                let computed_sources = routes.computed_sources.clone();
                *registration = Registration { enforced: routes.stamps.clone(), computed_sources, problem: None };
                remote.statuses.extend(places.iter().map(|(resource, key)| ObjectRef::new(resource, key)));
            }
            Err(problem) if registration.problem.as_ref() == Some(&problem) => {}
            Err(problem) => {
                registration.problem = Some(problem);
                remote.statuses.resurvey();
            }
        }
    }

    pub(crate) fn enforcement(&self, policy: &Policy) -> Enforcement {
        let Some(remote) = self.remote().filter(|_| policy.runs_at_admission()) else { return Enforcement::InForce };
        let registration = remote.registration.lock();
        if registration.enforced.get(&policy.id) == Some(&policy.stamp) {
            return Enforcement::InForce;
        }
        registration.problem.clone().map_or(Enforcement::Pending, Enforcement::Failed)
    }
}

impl Remote {
    pub fn routes(&self) -> watch::Receiver<Option<Arc<Routes>>> {
        self.routes.subscribe()
    }
}
