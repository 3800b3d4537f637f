//! The stored policies and exceptions, compiled.
//!
//! Invariant: a change costs the same however many policies there are.
//! Invariant: a namespace's policies are compiled only for whoever asks about that namespace, so nobody else waits.

mod id;
mod policy;
mod set;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;
use wherry_cluster::{ApiResource, Cluster};

use foldhash::HashMap;
pub(crate) use id::PolicyId;
use parking_lot::{Mutex, RwLock};
pub(crate) use policy::{ANY_SUBJECT, Body, Policy, RESUME};
pub(crate) use set::{Applicable, Exceptions, PolicySet};
use set::{Compiled, Members};
use wherry_cache::{Feed, Key, Object};
use wherry_object::{Str, Value};
use wherry_policy_cel::CelException;
use wherry_policy_engine::Exception;

use crate::Settings;
use crate::author::CONFINED;
use crate::kinds;
use crate::metrics::Listed;

/// The policies that judge requests, in the order in which they run, and then the exceptions.
pub(crate) static RESOURCES: [&ApiResource; 12] = [
    &kinds::CLUSTER_POLICIES,
    &kinds::POLICIES,
    &kinds::VALIDATING_POLICIES,
    &kinds::NAMESPACED_VALIDATING_POLICIES,
    &kinds::MUTATING_POLICIES,
    &kinds::NAMESPACED_MUTATING_POLICIES,
    &kinds::GENERATING_POLICIES,
    &kinds::NAMESPACED_GENERATING_POLICIES,
    &kinds::IMAGE_VALIDATING_POLICIES,
    &kinds::NAMESPACED_IMAGE_VALIDATING_POLICIES,
    &kinds::POLICY_EXCEPTIONS,
    &kinds::CEL_POLICY_EXCEPTIONS,
];

pub(crate) fn is_exception(resource: &ApiResource) -> bool {
    resource.kind == "PolicyException"
}

/// How long a worker of the runtime may wait for another to finish compiling.
const BRIEF_WAIT: Duration = Duration::from_millis(1);

/// An index into [`RESOURCES`], and a key in that collection.
type Place = (usize, Key);

pub(crate) struct Policies {
    /// Each with the last change that has been routed. Collections may have the revisions of different etcds.
    feeds: Vec<(Feed, AtomicU64)>,
    settings: Settings,
    routes: Mutex<Routes>,
    cluster: Scope,
    namespaces: RwLock<HashMap<Str, Arc<Scope>>>,
    versions: AtomicU64,
}

#[derive(Default)]
struct Routes {
    /// By collection: the scope that each object is in, which is empty for the cluster.
    scopes: HashMap<usize, HashMap<Key, Str>>,
    sizes: HashMap<Str, usize>,
}

/// The policies and exceptions of one namespace, or those that hold everywhere.
#[derive(Default)]
struct Scope {
    changes: Mutex<HashMap<Place, Option<Arc<Object>>>>,
    /// Set until all of `changes` are in `members`.
    is_behind: AtomicBool,
    /// Locked by whoever compiles.
    sources: Mutex<HashMap<Place, (Value, Listed)>>,
    members: RwLock<Arc<Members>>,
}

impl Scope {
    fn tell(&self, place: Place, object: Option<Arc<Object>>) {
        let mut changes = self.changes.lock();
        changes.insert(place, object);
        self.is_behind.store(true, Ordering::Release);
    }
}

/// What decides how a policy behaves.
fn essence(mut object: Value) -> Value {
    object.remove("status");
    object.metadata_mut().retain(|key, _| !matches!(key.as_str(), "resourceVersion" | "managedFields"));
    object
}

impl Policies {
    pub fn new(cluster: &dyn Cluster, settings: &Settings) -> Policies {
        Policies {
            feeds: RESOURCES.iter().map(|it| (Feed::new(cluster.cache(it)), AtomicU64::new(0))).collect(),
            settings: settings.clone(),
            routes: Mutex::default(),
            cluster: Scope::default(),
            namespaces: RwLock::default(),
            versions: AtomicU64::new(0),
        }
    }

    /// Those that have a say in the namespace, which is empty for a cluster-scoped object.
    pub fn of(&self, namespace: &str) -> PolicySet {
        self.route();
        let own = self.namespaces.read().get(namespace).cloned();
        PolicySet::new(self.members(&self.cluster), own.map(|scope| self.members(&scope)))
    }

    pub fn get(&self, id: &PolicyId) -> Option<Arc<Policy>> {
        self.of(&id.namespace).get(id).cloned()
    }

    /// Compiles those of every namespace.
    pub fn all(&self) -> Vec<Arc<Policy>> {
        let mut all = Vec::new();
        for namespace in [Str::default()].into_iter().chain(self.namespaces()) {
            all.extend(self.of(&namespace).own_policies().filter(|it| it.id.namespace == namespace).cloned());
        }
        all
    }

    /// Those that have policies of their own.
    pub fn namespaces(&self) -> Vec<Str> {
        self.route();
        self.namespaces.read().keys().cloned().collect()
    }

    /// Hands each change to its scope, and reads none of them.
    fn route(&self) {
        for (index, (feed, routed)) in self.feeds.iter().enumerate() {
            if routed.load(Ordering::Acquire) == feed.collection.last_change() {
                continue;
            }
            let mut routes = self.routes.lock();
            let last_change = feed.collection.last_change();
            let mut changes = feed.take();
            if !changes.follows_on {
                for key in routes.scopes.entry(index).or_default().keys() {
                    changes.objects.entry(key.clone()).or_default();
                }
            }
            for (key, object) in changes.objects {
                self.route_one(&mut routes, (index, key), object);
            }
            routed.store(last_change, Ordering::Release);
        }
    }

    fn route_one(&self, routes: &mut Routes, place: Place, object: Option<Arc<Object>>) {
        let scope = object.as_ref().and_then(|object| self.scope_of(RESOURCES[place.0], object));
        let scopes = routes.scopes.entry(place.0).or_default();
        let earlier = match &scope {
            Some(scope) => scopes.insert(place.1.clone(), scope.clone()),
            None => scopes.remove(&place.1),
        };
        if let Some(scope) = &scope {
            *routes.sizes.entry(scope.clone()).or_default() += 1;
            self.tell(scope, place.clone(), object);
        }
        let Some(earlier) = earlier else { return };
        let size = routes.sizes.entry(earlier.clone()).or_default();
        *size -= 1;
        if *size == 0 && !earlier.is_empty() {
            routes.sizes.remove(&earlier);
            let gone = self.namespaces.write().remove(&earlier);
            // Freed here, outside the lock.
            drop(gone);
        } else if scope.as_ref() != Some(&earlier) {
            self.tell(&earlier, place, None);
        }
    }

    fn tell(&self, scope: &Str, place: Place, object: Option<Arc<Object>>) {
        if scope.is_empty() {
            self.cluster.tell(place, object);
        } else {
            self.namespaces.write().entry(scope.clone()).or_default().tell(place, object);
        }
    }

    /// The namespace in which a policy or an exception holds, which is empty for all. None if it does not count.
    pub fn scope_of(&self, resource: &ApiResource, object: &Object) -> Option<Str> {
        let namespace = &object.key().namespace;
        if !is_exception(resource) {
            return Some(namespace.clone());
        }
        // One namespace that is named for exceptions is there to hold those of all others.
        let is_confined = self.settings.exception_namespace == "*" && object.attributes().label(CONFINED).is_some();
        let scope = if is_confined { namespace.clone() } else { Str::default() };
        self.settings.honours_exceptions_in(namespace).then_some(scope)
    }

    fn members(&self, scope: &Scope) -> Arc<Members> {
        if scope.is_behind.load(Ordering::Acquire) {
            wherry_budget::unmetered(|| self.catch_up(scope));
        }
        scope.members.read().clone()
    }

    fn catch_up(&self, scope: &Scope) {
        let mut sources = scope.sources.try_lock_for(BRIEF_WAIT).unwrap_or_else(|| {
            wherry_budget::leave_worker();
            scope.sources.lock()
        });
        let changes = std::mem::take(&mut *scope.changes.lock());
        let mut members = None;
        for (place, object) in changes {
            wherry_budget::expect_bytes(object.as_ref().map_or(0, |object| object.json().len()));
            let source = object.map(|object| essence(object.parse()));
            if source.as_ref() == sources.get(&place).map(|(known, _)| known) {
                continue;
            }
            let compiled = source.as_ref().and_then(|source| self.compile(source));
            let listed =
                if let Some(Compiled::Policy(policy)) = &compiled { Listed::new(policy) } else { Listed::default() };
            let next = || scope.members.read().successor(self.versions.fetch_add(1, Ordering::Relaxed) + 1);
            members.get_or_insert_with(next).put(&place, compiled);
            match source {
                Some(source) => sources.insert(place, (source, listed)),
                None => sources.remove(&place),
            };
        }
        if let Some(members) = members {
            *scope.members.write() = Arc::new(members);
        }
        let changes = scope.changes.lock();
        scope.is_behind.store(!changes.is_empty(), Ordering::Release);
    }

    fn compile(&self, source: &Value) -> Option<Compiled> {
        if source.kind() != "PolicyException" {
            // A finalizer of its author's must not keep a policy in force that an administrator has deleted.
            if source.is_deleting() && !source.namespace().is_empty() {
                return None;
            }
            return Some(Compiled::Policy(Arc::new(Policy::compile(source, &self.settings)?)));
        }
        if source.api_version().starts_with("kyverno.io/") {
            return Some(Compiled::Exception(Arc::new(Exception::compile(source)), source.clone()));
        }
        let exception = CelException::compile(source);
        let is_confined = source.labels().contains_key(CONFINED);
        Some(Compiled::CelException(Arc::new(if is_confined { exception.without_lookups() } else { exception })))
    }
}
