//! The simulated nodes and their pods, as the controllers here look them up.

use wherry_access::User;
use wherry_cache::{Collection, Filter, Key, Object, Snapshot};
use wherry_cluster::Cluster;
use wherry_cluster::resources::{NODES, PODS};
use wherry_cluster::simulated::{NAME_PREFIX, is_simulated};
use wherry_object::Value;
use wherry_object::selector::FieldSelector;

use crate::Settings;

pub(crate) const KUBELET: &str = "kubelet";

pub(crate) struct Fleet {
    pub settings: Settings,
    pub nodes: Collection,
    pub pods: Collection,
}

pub(crate) fn node_name(index: u16) -> String {
    format!("{NAME_PREFIX}{index}")
}

pub(crate) fn node_index(name: &str) -> Option<u16> {
    name.strip_prefix(NAME_PREFIX)?.parse().ok()
}

/// It needs no Node authorizer, which envtest leaves out. NodeRestriction still applies.
pub(crate) fn node_user(node: &str) -> User {
    let mut user = User::system(format!("system:node:{node}"));
    user.groups.insert(0, "system:nodes".into());
    user
}

pub(crate) fn has_ended(pod: &Object) -> bool {
    matches!(pod.field("status.phase"), Some("Succeeded" | "Failed"))
}

impl Fleet {
    pub fn new(cluster: &dyn Cluster, settings: Settings) -> Fleet {
        Fleet { settings, nodes: cluster.cache(&NODES), pods: cluster.cache(&PODS) }
    }

    pub fn node(&self, name: &str) -> Option<Value> {
        self.nodes.get("", name).filter(|node| is_simulated(node)).map(|node| node.tree())
    }

    pub fn node_of(&self, pod: &Object) -> Option<Value> {
        self.node(pod.field("spec.nodeName")?)
    }

    pub fn pods_on(&self, node: &str) -> Snapshot {
        let Ok(fields) = FieldSelector::parse(&format!("spec.nodeName={node}")) else {
            return Snapshot::of(Default::default());
        };
        self.pods.snapshot_for(&Filter { fields, ..Filter::default() })
    }

    pub fn keys_on(&self, node: &str) -> Vec<Key> {
        self.pods_on(node).range(None, None).map(|pod| pod.key().clone()).collect()
    }

    /// The pods that have a node, in one namespace or in all.
    pub fn placed_keys(&self, namespace: Option<&str>) -> Vec<Key> {
        let pods = self.pods.snapshot();
        let placed =
            pods.range(namespace, None).filter(|pod| pod.field("spec.nodeName").is_some_and(|it| !it.is_empty()));
        placed.map(|pod| pod.key().clone()).collect()
    }
}
