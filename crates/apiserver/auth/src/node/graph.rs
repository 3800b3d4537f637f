//! Which objects a node is related to: through its pods, and through the volumes bound to their claims.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use wherry_object::Str;
use wherry_store::{Index, Key, Mirror, Object, Store};

use super::references::{self, Kind};

/// Objects grouped by something that they point at.
struct Grouped<G, T> {
    members: HashMap<G, HashMap<Key, T>>,
    group_of: HashMap<Key, G>,
}

impl<G, T> Default for Grouped<G, T> {
    fn default() -> Self {
        Grouped { members: HashMap::default(), group_of: HashMap::default() }
    }
}

impl<G: Clone + Eq + std::hash::Hash, T> Grouped<G, T> {
    fn set(&mut self, key: &Key, entry: Option<(G, T)>) {
        if let Some(old) = self.group_of.remove(key)
            && self.members.get_mut(&old).is_some_and(|members| members.remove(key).is_some() && members.is_empty())
        {
            self.members.remove(&old);
        }
        if let Some((group, member)) = entry {
            self.group_of.insert(key.clone(), group.clone());
            self.members.entry(group).or_default().insert(key.clone(), member);
        }
    }
}

/// Parsed only when its own node asks.
struct Pod {
    object: Arc<Object>,
    references: OnceLock<Vec<(Kind, Str)>>,
}

type PodsByNode = Grouped<Str, Pod>;
type VolumesByClaim = Grouped<Key, Vec<(Kind, Key)>>;

impl Index for PodsByNode {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        let entry = object.map(|object| (node_of(object), Pod { object: object.clone(), references: OnceLock::new() }));
        self.set(key, entry.filter(|(node, _)| !node.is_empty()));
    }
}

impl Index for VolumesByClaim {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        let entry = object.and_then(|object| {
            let volume = object.parse();
            let claim = &volume["spec"]["claimRef"];
            Some((Key::new(claim["namespace"].text(), claim["name"].as_str()?), references::of_volume(&volume)))
        });
        self.set(key, entry);
    }
}

/// The node that a pod, VolumeAttachment or ResourceSlice belongs to.
pub(super) fn node_of(object: &Object) -> Str {
    object.field("spec.nodeName").map_or_else(|| object.parse()["spec"]["nodeName"].text().into(), Str::from)
}

pub(super) struct Graph {
    pods: Mirror<PodsByNode>,
    volumes: Mirror<VolumesByClaim>,
}

impl Graph {
    pub fn new(store: &Store) -> Graph {
        Graph {
            pods: Mirror::new(store.collection("pods")),
            volumes: Mirror::new(store.collection("persistentvolumes")),
        }
    }

    pub fn relates(&self, node: &str, kind: Kind, namespace: &str, name: &str) -> bool {
        let pods = self.pods.read();
        let references = pods.members.get(node).into_iter().flatten().flat_map(|(key, pod)| {
            let references = pod.references.get_or_init(|| references::of_pod(&pod.object.parse()));
            references.iter().map(move |(kind, name)| (*kind, key.namespace.as_str(), name.as_str()))
        });
        let wanted = (kind, namespace, name);
        if references.clone().any(|reference| reference == wanted) {
            return true;
        }
        let volumes = self.volumes.read();
        references
            .filter(|(kind, ..)| *kind == Kind::Claim)
            .filter_map(|(_, namespace, claim)| volumes.members.get(&Key::new(namespace, claim)))
            .flat_map(|bound| bound.values().flatten())
            .any(|(kind, key)| (*kind, key.namespace.as_str(), key.name.as_str()) == wanted)
    }
}
