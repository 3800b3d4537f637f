//! The nodes and the pods on them, with the counts that spare a look at every pod.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use wherry_cache::Key;
use wherry_object::{Map, Str, Value};
use wherry_views::View;
use wherry_views::core_v1::Node;

use crate::pod::{Namespaces, PodInfo, PodSelector, Term};
use crate::resources::{Resources, Usage};

/// Each pod that comes or goes is tried against this many selectors at most.
const MOST_TALLIES: usize = 256;

#[derive(PartialEq)]
pub(crate) struct NodeInfo {
    pub name: Str,
    pub labels: Map,
    pub taints: Vec<Value>,
    pub is_unschedulable: bool,
    pub allocatable: Resources,
}

impl NodeInfo {
    pub fn new(object: &Value) -> NodeInfo {
        let node = Node::of(object);
        let allocatable = node.status().allocatable().iter().map(|(name, amount)| (name.into(), amount.get()));
        NodeInfo {
            name: object.name().into(),
            labels: object.labels().clone(),
            taints: node.spec().taints().raw().items().to_vec(),
            is_unschedulable: node.spec().unschedulable().get(),
            allocatable: allocatable.collect(),
        }
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(Value::text)
    }
}

/// What is known under a node's name. Pods may name a node that does not exist.
#[derive(Default)]
pub(crate) struct Host {
    pub node: Option<NodeInfo>,
    pub pods: HashMap<Key, Arc<PodInfo>>,
    pub usage: Usage,
    pub by_owner: Counts<Str>,
    /// The pods for which others are being preempted here.
    pub nominees: HashMap<Key, Arc<PodInfo>>,
}

/// None is zero.
pub(crate) type Counts<K> = HashMap<K, i64>;

pub(crate) fn count<K: Clone + Eq + Hash>(counts: &mut Counts<K>, key: &K, change: i64) {
    let total = counts.entry(key.clone()).or_default();
    *total += change;
    if *total == 0 {
        counts.remove(key);
    }
}

/// The pods that match all of some selectors.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Group {
    pub selectors: Vec<PodSelector>,
    pub counts_terminating: bool,
}

impl Group {
    pub fn has(&self, pod: &PodInfo, namespaces: &Namespaces) -> bool {
        (self.counts_terminating || !pod.is_deleting) && self.selectors.iter().all(|it| it.matches(pod, namespaces))
    }
}

#[derive(Default)]
pub(crate) struct Layout {
    pub hosts: BTreeMap<Str, Host>,
    pub node_count: usize,
    pub namespaces: Namespaces,
    /// For each term of a placed pod, how many on each node have it.
    pub terms: HashMap<Term, Counts<Str>>,
    pub priorities: Counts<i64>,
    pub claims: Counts<Key>,
    node_of: HashMap<Key, Str>,
    nominated_for: HashMap<Key, Str>,
    /// For the groups that pods have asked about lately, how many of each are on each node.
    tallies: RefCell<HashMap<Group, Counts<Str>>>,
}

impl Layout {
    pub fn node(&self, name: &str) -> Option<(&NodeInfo, &Host)> {
        self.hosts.get(name).and_then(Host::with_node)
    }

    pub fn nodes(&self) -> impl Iterator<Item = (&NodeInfo, &Host)> {
        self.hosts.values().filter_map(Host::with_node)
    }

    pub fn placed(&self, key: &Key) -> Option<(&Str, &Arc<PodInfo>)> {
        let node = self.node_of.get(key)?;
        Some((node, self.hosts.get(node)?.pods.get(key)?))
    }

    pub fn placed_keys(&self) -> impl Iterator<Item = &Key> {
        self.node_of.keys()
    }

    pub fn nomination(&self, key: &Key) -> Option<&Str> {
        self.nominated_for.get(key)
    }

    fn edit<T>(&mut self, name: &Str, edit: impl FnOnce(&mut Host) -> T) -> T {
        let host = self.hosts.entry(name.clone()).or_default();
        let result = edit(host);
        if host.node.is_none() && host.pods.is_empty() && host.nominees.is_empty() {
            self.hosts.remove(name);
        }
        result
    }

    /// Returns whether anything has changed.
    pub fn set_node(&mut self, name: &Str, node: Option<NodeInfo>) -> bool {
        self.node_count += usize::from(node.is_some());
        let (earlier, has_changed) = self.edit(name, |host| {
            let earlier = std::mem::replace(&mut host.node, node);
            (earlier.is_some(), earlier != host.node)
        });
        self.node_count -= usize::from(earlier);
        has_changed
    }

    /// Returns whether anything has changed.
    pub fn set_namespace(&mut self, name: &Str, labels: Option<Map>) -> bool {
        let earlier = match labels.clone() {
            Some(labels) => self.namespaces.insert(name.clone(), labels),
            None => self.namespaces.remove(name),
        };
        let has_changed = earlier != labels;
        if has_changed {
            self.tallies.get_mut().clear();
        }
        has_changed
    }

    pub fn place(&mut self, pod: Arc<PodInfo>, node: &Str) {
        self.remove(&pod.key);
        self.node_of.insert(pod.key.clone(), node.clone());
        self.account(&pod, node, 1);
        self.edit(node, |host| host.pods.insert(pod.key.clone(), Arc::clone(&pod)));
    }

    /// Returns whether the pod had room, or a promise of it.
    pub fn remove(&mut self, key: &Key) -> bool {
        let was_nominated = self.withdraw_nomination(key);
        let Some((node, pod)) = self.placed(key).map(|(node, pod)| (node.clone(), Arc::clone(pod))) else {
            return was_nominated;
        };
        self.node_of.remove(key);
        self.account(&pod, &node, -1);
        self.edit(&node, |host| host.pods.remove(key));
        true
    }

    fn account(&mut self, pod: &PodInfo, node: &Str, sign: i64) {
        let host = self.hosts.entry(node.clone()).or_default();
        host.usage.add(pod, sign);
        count(&mut host.by_owner, &pod.owner, sign);
        count(&mut self.priorities, &pod.priority, sign);
        for claim in &pod.claims {
            count(&mut self.claims, &Key::new(pod.key.namespace.clone(), claim.clone()), sign);
        }
        for term in &pod.terms {
            let holders = self.terms.entry(term.clone()).or_default();
            count(holders, node, sign);
            if holders.is_empty() {
                self.terms.remove(term);
            }
        }
        for (group, members) in self.tallies.get_mut() {
            if group.has(pod, &self.namespaces) {
                count(members, node, sign);
            }
        }
    }

    pub fn nominate(&mut self, pod: &Arc<PodInfo>, node: &Str) {
        self.withdraw_nomination(&pod.key);
        self.nominated_for.insert(pod.key.clone(), node.clone());
        self.edit(node, |host| host.nominees.insert(pod.key.clone(), Arc::clone(pod)));
    }

    pub fn withdraw_nomination(&mut self, key: &Key) -> bool {
        let node = self.nominated_for.remove(key);
        node.inspect(|node| _ = self.edit(node, |host| host.nominees.remove(key))).is_some()
    }

    /// Visits each node that has members of the group, with their number.
    pub fn tally<'a>(&'a self, group: &Group, mut visit: impl FnMut(&'a NodeInfo, i64)) {
        let mut tallies = self.tallies.borrow_mut();
        if !tallies.contains_key(group) {
            if tallies.len() >= MOST_TALLIES {
                tallies.clear();
            }
            let members = |host: &Host| host.pods.values().filter(|pod| group.has(pod, &self.namespaces)).count();
            let counts = self.hosts.iter().map(|(name, host)| (name.clone(), members(host) as i64));
            tallies.insert(group.clone(), counts.filter(|(_, members)| *members > 0).collect());
        }
        for (name, members) in tallies.get(group).into_iter().flatten() {
            if let Some((node, _)) = self.node(name) {
                visit(node, *members);
            }
        }
    }
}

impl Host {
    pub fn with_node(&self) -> Option<(&NodeInfo, &Host)> {
        Some((self.node.as_ref()?, self))
    }
}
