//! The pods that have no node: those whose turn is to come, the most important first, and those that fit nowhere.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use wherry_cache::Key;

use crate::pod::{Request, Role};

/// What has happened that could let a pod fit.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Openings {
    /// A node has changed, or a pod has left one.
    pub room: bool,
    pub new_pods: bool,
    pub storage: bool,
}

impl Openings {
    fn may_help(self, request: &Request) -> bool {
        let follows_others = || {
            request.info.terms.iter().any(|term| term.role == Role::Affinity)
                || !request.pod().spec().topology_spread_constraints().is_empty()
        };
        self.room || self.storage && !request.info.claims.is_empty() || self.new_pods && follows_others()
    }
}

type Turn = (Reverse<i64>, u64);

struct Entry {
    request: Arc<Request>,
    turn: Turn,
    failures: u32,
}

/// A pod that is in neither `ready` nor `unfit` is being bound, or rests after a failure.
#[derive(Default)]
pub(crate) struct Backlog {
    entries: HashMap<Key, Entry>,
    ready: BTreeMap<Turn, Arc<Request>>,
    unfit: HashSet<Key>,
    arrivals: u64,
}

impl Backlog {
    pub fn get(&self, key: &Key) -> Option<&Arc<Request>> {
        self.entries.get(key).map(|entry| &entry.request)
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.entries.keys()
    }

    pub fn add(&mut self, request: Arc<Request>) {
        let key = request.info.key.clone();
        self.remove(&key);
        self.arrivals += 1;
        let turn = (Reverse(request.info.priority), self.arrivals);
        self.ready.insert(turn, Arc::clone(&request));
        self.entries.insert(key, Entry { request, turn, failures: 0 });
    }

    pub fn remove(&mut self, key: &Key) {
        if let Some(entry) = self.entries.remove(key) {
            self.ready.remove(&entry.turn);
            self.unfit.remove(key);
        }
    }

    pub fn pop(&mut self) -> Option<Arc<Request>> {
        self.ready.pop_first().map(|(_, request)| request)
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn has_unfit(&self) -> bool {
        !self.unfit.is_empty()
    }

    pub fn set_aside(&mut self, key: &Key) {
        self.unfit.insert(key.clone());
    }

    /// Returns how often the pod has failed now.
    pub fn count_failure(&mut self, key: &Key) -> Option<u32> {
        let entry = self.entries.get_mut(key)?;
        entry.failures += 1;
        Some(entry.failures)
    }

    /// It keeps its place in the line.
    pub fn retry(&mut self, key: &Key) {
        if let Some(entry) = self.entries.get(key) {
            self.unfit.remove(key);
            self.ready.insert(entry.turn, Arc::clone(&entry.request));
        }
    }

    pub fn reconsider(&mut self, openings: Openings) {
        let helped = |key: &&Key| self.get(key).is_some_and(|request| openings.may_help(request));
        for key in Vec::from_iter(self.unfit.iter().filter(helped).cloned()) {
            self.retry(&key);
        }
    }
}
