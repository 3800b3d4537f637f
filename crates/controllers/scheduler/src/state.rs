//! Keeps the layout and the backlog in step with the cluster, and works through the backlog.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use wherry_cache::Key;
use wherry_cluster::Cluster;
use wherry_cluster::resources::{NAMESPACES, NODES, PODS};
use wherry_object::{Str, Value};
use wherry_views::View;
use wherry_views::core_v1::Pod;
use wherry_volumes::Pool;

use crate::NAME;
use crate::backlog::{Backlog, Openings};
use crate::choice::{Choice, Chooser};
use crate::layout::{Layout, NodeInfo};
use crate::pod::{PodInfo, Request};

/// Pods that fit nowhere get about a tenth of a core.
const REST_FACTOR: u32 = 10;

/// What has to be read again.
#[derive(Default)]
pub(crate) struct Changes {
    pub everything: bool,
    pub nodes: HashSet<Str>,
    pub namespaces: HashSet<Str>,
    pub pods: HashSet<Key>,
    pub storage: bool,
}

#[derive(Default)]
pub(crate) struct State {
    layout: Layout,
    pub backlog: Backlog,
    openings: Openings,
    cursor: Str,
    /// Until when the pods that fit nowhere are left alone.
    rest: Option<Instant>,
}

impl State {
    pub fn catch_up(&mut self, cluster: &dyn Cluster, mut changes: Changes) {
        let [nodes, namespaces, pods] = [&NODES, &NAMESPACES, &PODS].map(|resource| cluster.cache(resource).snapshot());
        if changes.everything {
            changes.nodes.extend(self.layout.hosts.keys().cloned());
            changes.nodes.extend(nodes.range(None, None).map(|node| node.key().name.clone()));
            changes.namespaces.extend(self.layout.namespaces.keys().cloned());
            changes.namespaces.extend(namespaces.range(None, None).map(|it| it.key().name.clone()));
            changes.pods.extend(self.layout.placed_keys().chain(self.backlog.keys()).cloned());
            changes.pods.extend(pods.range(None, None).map(|pod| pod.key().clone()));
        }
        self.openings.storage |= changes.storage || changes.everything;
        for name in changes.nodes {
            let node = nodes.get("", &name).map(|node| NodeInfo::new(&node.tree()));
            self.openings.room |= self.layout.set_node(&name, node);
        }
        for name in changes.namespaces {
            let labels = namespaces.get("", &name).map(|namespace| namespace.parse().labels().clone());
            self.openings.room |= self.layout.set_namespace(&name, labels);
        }
        let mut changed =
            Vec::from_iter(changes.pods.into_iter().map(|key| (pods.get(&key.namespace, &key.name), key)));
        // Pods join the line in the order in which they were written.
        changed.sort_unstable_by_key(|(pod, _)| pod.map(|pod| pod.revision()));
        for (pod, key) in changed {
            let pod = pod.filter(|pod| !matches!(pod.field("status.phase"), Some("Succeeded" | "Failed")));
            self.set_pod(&key, pod.map(|pod| pod.parse()).unwrap_or_default());
            wherry_budget::pace();
        }
    }

    /// The `object` is null if the pod is gone or has ended.
    fn set_pod(&mut self, key: &Key, object: Value) {
        let spec = Pod::of(&object).spec();
        if !spec.node_name().is_empty() {
            self.backlog.remove(key);
            return self.set_placed(PodInfo::new(&object), &spec.node_name().get().into());
        }
        let is_same = |known: &Value| {
            known.uid() == object.uid() && known["spec"] == object["spec"] && known.labels() == object.labels()
        };
        let is_ours = spec.scheduler_name() == NAME && spec.scheduling_gates().is_empty() && !object.is_deleting();
        if is_ours && self.backlog.get(key).is_some_and(|known| is_same(&known.object)) {
            return;
        }
        self.openings.room |= self.layout.remove(key);
        self.backlog.remove(key);
        if is_ours {
            let request = Arc::new(Request::new(object));
            if let Some(node) = request.pod().status().nominated_node_name().opt() {
                self.layout.nominate(&request.info, &node.into());
            }
            self.backlog.add(request);
        }
    }

    fn set_placed(&mut self, pod: PodInfo, node: &Str) {
        match self.layout.placed(&pod.key) {
            Some((known_node, known)) if known_node == node && **known == pod => return,
            Some(_) => self.openings.room = true,
            None => self.openings.new_pods = true,
        }
        self.layout.place(Arc::new(pod), node);
    }

    /// Gives back the room of a pod whose binding has failed. Returns how often it has.
    pub fn undo(&mut self, request: &Arc<Request>) -> Option<u32> {
        let key = &request.info.key;
        self.backlog.get(key).filter(|known| Arc::ptr_eq(known, request))?;
        self.openings.room |= self.layout.remove(key);
        self.backlog.count_failure(key)
    }

    pub fn retry(&mut self, key: &Key) {
        if self.layout.placed(key).is_none() {
            self.backlog.retry(key);
        }
    }

    /// Lines up the pods that may fit now, or says how long they still have to rest.
    pub fn reconsider(&mut self) -> Option<Duration> {
        if self.openings == Openings::default() {
            return None;
        }
        let left = self.rest.and_then(|until| until.checked_duration_since(Instant::now()));
        if left.is_some() && self.backlog.has_unfit() {
            return left;
        }
        self.backlog.reconsider(std::mem::take(&mut self.openings));
        None
    }

    pub fn choose_next(&mut self, cluster: &dyn Cluster, pool: &Pool) -> Option<(Arc<Request>, Choice)> {
        let (request, start) = (self.backlog.pop()?, Instant::now());
        let choice = Chooser { layout: &self.layout, cluster, pool, cursor: &mut self.cursor }.choose(&request);
        let pod = &request.info;
        match &choice {
            Choice::Node(node) => {
                self.layout.place(Arc::clone(pod), node);
                self.openings.new_pods = true;
            }
            Choice::Nowhere { nominated, .. } => {
                match nominated {
                    Some(node) => self.layout.nominate(pod, node),
                    None => self.openings.room |= self.layout.withdraw_nomination(&pod.key),
                }
                self.backlog.set_aside(&pod.key);
                self.rest = Some(self.rest.map_or(start, |until| until.max(start)) + start.elapsed() * REST_FACTOR);
            }
        }
        Some((request, choice))
    }
}
