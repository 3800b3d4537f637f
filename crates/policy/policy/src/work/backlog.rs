//! The pending UpdateRequests, and the bound on them.
//!
//! Invariant: work that is not queued is told in an event, and a stored [`Stop`] says from where to catch up.

use crate::kinds::UPDATE_REQUESTS;
use std::collections::BTreeMap;
use std::sync::Arc;
use wherry_cluster::Cluster;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use wherry_cache::{Index, Key, Mirror, Object, Write, WriteError};
use wherry_object::{Status, Str};

use super::held::Held;
use super::task::Stop;
use super::{Job, Task};
use crate::policies::{Policy, PolicyId, RESUME};
use crate::{Engine, NAMESPACE, WorkStorage, storage};

/// For one cluster-wide policy in one namespace, and for all of a namespace's own policies together.
const MOST_IN_NAMESPACE: usize = 8_000;
/// For one policy's cluster-scoped triggers, such as the Namespaces of all tenants.
const MOST_IN_CLUSTER: usize = 100_000;

/// What a bound is about: a namespace, and a policy unless it is one of the namespace's own.
type Account = (Str, Option<PolicyId>);

fn account(task: &Task) -> Account {
    (task.namespace(), task.policy.namespace.is_empty().then(|| task.policy.clone()))
}

fn bound(namespace: &str) -> usize {
    if namespace.is_empty() { MOST_IN_CLUSTER } else { MOST_IN_NAMESPACE }
}

#[derive(Default)]
struct Pending {
    tasks: HashMap<Key, (Account, Option<Held>)>,
    counts: HashMap<Account, usize>,
    holders: HashMap<Held, usize>,
    stops: BTreeMap<(PolicyId, Str), Stop>,
    stop_of: HashMap<Key, (PolicyId, Str)>,
}

pub(super) fn count_down<K: Eq + std::hash::Hash>(counts: &mut HashMap<K, usize>, key: &K, by: usize) {
    let Some(count) = counts.get_mut(key) else { return };
    *count = count.saturating_sub(by);
    if *count == 0 {
        counts.remove(key);
    }
}

impl Index for Pending {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        if let Some((account, held)) = self.tasks.remove(key) {
            count_down(&mut self.counts, &account, 1);
            if let Some(held) = held {
                count_down(&mut self.holders, &held, 1);
            }
        }
        if let Some(stopped) = self.stop_of.remove(key) {
            self.stops.remove(&stopped);
        }
        let Some(object) = object.filter(|_| key.namespace == NAMESPACE) else { return };
        let task = Task::from_value(&object.parse());
        if let Job::Stop(stop) = task.job {
            let stopped = (task.policy, stop.namespace.clone());
            self.stop_of.insert(key.clone(), stopped.clone());
            self.stops.insert(stopped, stop);
            return;
        }
        *self.counts.entry(account(&task)).or_default() += 1;
        if let Some(held) = &task.held {
            *self.holders.entry(held.clone()).or_default() += 1;
        }
        self.tasks.insert(key.clone(), (account(&task), task.held));
    }
}

pub(crate) struct Backlog {
    pending: Mirror<Pending>,
    /// Tasks that are on their way to the store.
    reserved: Arc<Mutex<HashMap<Account, usize>>>,
}

/// Room under the bounds, to be held until the tasks are committed.
pub struct Reservation {
    reserved: Arc<Mutex<HashMap<Account, usize>>>,
    counts: HashMap<Account, usize>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        for (account, count) in &self.counts {
            count_down(&mut self.reserved.lock(), account, *count);
        }
    }
}

impl Backlog {
    pub fn new(cluster: &dyn Cluster) -> Backlog {
        Backlog { pending: Mirror::new(cluster.cache(&UPDATE_REQUESTS)), reserved: Arc::default() }
    }

    pub(super) fn is_needed(&self, held: &Held) -> bool {
        self.pending.read().holders.contains_key(held)
    }

    /// Also those that the policy has been resumed from, until they are caught up on.
    pub(super) fn stops(&self, policy: &PolicyId) -> Vec<Stop> {
        let pending = self.pending.read();
        let own = pending.stops.range((policy.clone(), Str::default())..).take_while(|((id, _), _)| id == policy);
        own.map(|(_, stop)| stop.clone()).collect()
    }

    /// What the status of a policy says, if it is stopped anywhere.
    pub fn complaint(&self, policy: &Policy) -> Option<String> {
        let stops = Vec::from_iter(self.stops(&policy.id).into_iter().filter(|stop| stop.stamp == policy.stamp));
        let first = explain(&stops.first()?.namespace);
        Some(match stops.len() - 1 {
            0 => first,
            others => format!("{first}; it is also stopped in {others} other namespaces"),
        })
    }

    /// The bound, if there is no room for the task under it.
    pub(super) fn limit_reached(&self, task: &Task) -> Option<usize> {
        let account = account(task);
        let stored = self.pending.read().counts.get(&account).copied().unwrap_or(0);
        (task.is_bounded && stored >= bound(&account.0)).then(|| bound(&account.0))
    }

    fn reserve(&self, task: &Task, reservation: &mut Reservation) -> bool {
        let account = account(task);
        let stored = self.pending.read().counts.get(&account).copied().unwrap_or(0);
        let mut reserved = self.reserved.lock();
        if stored + reserved.get(&account).unwrap_or(&0) >= bound(&account.0) {
            return false;
        }
        *reserved.entry(account.clone()).or_default() += 1;
        *reservation.counts.entry(account).or_default() += 1;
        true
    }
}

pub(super) fn explain(namespace: &str) -> String {
    let place =
        if namespace.is_empty() { "for cluster-scoped triggers".into() } else { format!("in namespace {namespace}") };
    format!(
        "background work is stopped {place}, where the limit of {} pending UpdateRequests was reached; to resume and \
         catch up, change the policy's spec or give its annotation {RESUME} a new value",
        bound(namespace)
    )
}

/// A task takes the place of an earlier one with the same name. One that would pass the bound stops its policy.
pub(crate) fn writes(engine: &Engine, storage: &dyn WorkStorage, tasks: &[Task]) -> (Vec<Write>, Reservation) {
    let backlog = &engine.backlog;
    let mut reservation = Reservation { reserved: backlog.reserved.clone(), counts: HashMap::default() };
    let mut writes = Vec::new();
    if tasks.is_empty() {
        return (writes, reservation);
    }
    let requests = engine.cluster.cache(&UPDATE_REQUESTS);
    let put = |task: &Task| storage::put(&requests, task.to_value(), requests.get(NAMESPACE, &task.name()).as_ref());
    let mut names = HashSet::default();
    let mut held = HashSet::default();
    let mut stopped = HashSet::default();
    for task in tasks.iter().rev() {
        wherry_budget::pace();
        let name = task.name();
        if !names.insert(name.clone()) {
            continue;
        }
        if task.is_bounded && requests.get(NAMESPACE, &name).is_none() {
            let place = (task.policy.clone(), task.namespace());
            let Some(policy) = engine.policies.get(&task.policy).filter(|_| !stopped.contains(&place)) else {
                continue;
            };
            let earlier = backlog.pending.read().stops.get(&place).cloned();
            let is_stopped = earlier.as_ref().is_some_and(|stop| stop.stamp == policy.stamp);
            if is_stopped || !backlog.reserve(task, &mut reservation) {
                let events = engine.reporter(task.controller()).about("stopped").on_behalf_of(&place.1);
                events.failure(&policy.source, "", wherry_object::Value::null(), &explain(&place.1));
                if !is_stopped {
                    let since = earlier.map_or_else(|| storage.revision(), |stop| stop.since);
                    let stop = Stop { namespace: place.1.clone(), stamp: policy.stamp.clone(), since };
                    writes.push(put(&Task::stopping(&policy.id, stop)));
                }
                stopped.insert(place);
                continue;
            }
        }
        if let (Job::Trigger(_, request), Some(place)) = (&task.job, &task.held)
            && held.insert(place)
        {
            writes.push(place.write(storage, request));
        }
        writes.push(put(task));
    }
    (writes, reservation)
}

/// For work that no commit carries.
pub(crate) async fn enqueue(engine: &Engine, tasks: &[Task]) -> Result<(), Status> {
    let Some(storage) = engine.storage() else { return super::remote::record_all(engine, tasks).await };
    loop {
        let (writes, _reservation) = writes(engine, storage, tasks);
        if writes.is_empty() {
            return Ok(());
        }
        match storage.write_each(writes).await {
            Ok(()) => return Ok(()),
            Err(WriteError::Unavailable(cause)) => return Err(Status::internal(cause)),
            Err(_) => {}
        }
    }
}
