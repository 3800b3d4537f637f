//! The volumes, as claims look for one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use wherry_cache::{Index, Key, Mirror, Object};
use wherry_cluster::placement::NodeAffinity;
use wherry_cluster::resources::PERSISTENT_VOLUMES;
use wherry_cluster::{Client, Cluster, events};
use wherry_object::selector::LabelSelector;
use wherry_object::{Quantity, Status, Str, Value};
use wherry_views::View;
use wherry_views::core_v1::{PersistentVolume, PersistentVolumeClaim};
use wherry_views::pod_totals::ResourceList;

use crate::{BOUND_BY_CONTROLLER, annotate, class_of};

pub struct Pool {
    volumes: Mirror<Volumes>,
    /// Claims that choose together would all choose the same volume.
    choosing: tokio::sync::Mutex<()>,
}

/// The fewest access modes come first, and of those the smallest.
type Rank = (usize, Quantity, Str);

#[derive(Default)]
struct Volumes {
    by_name: HashMap<Str, Value>,
    by_claim: HashMap<Key, BTreeSet<Str>>,
    free_by_class: HashMap<Str, BTreeMap<Rank, Value>>,
}

fn storage(resources: ResourceList<'_>) -> Quantity {
    resources.get("storage").map(|amount| amount.get()).unwrap_or_default()
}

fn rank(volume: PersistentVolume<'_>) -> Rank {
    (volume.spec().access_modes().len(), storage(volume.spec().capacity()), volume.raw().name().into())
}

pub(crate) fn claim_of(volume: PersistentVolume<'_>) -> Option<Key> {
    volume.spec().claim_ref().if_set().map(|claim| Key::new(claim.namespace().get(), claim.name().get()))
}

impl Index for Volumes {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        if let Some(earlier) = self.by_name.remove(&key.name) {
            let earlier = PersistentVolume::of(&earlier);
            if let Some(free) = self.free_by_class.get_mut(class_of(earlier)) {
                free.remove(&rank(earlier));
            }
            if let Some(claim) = claim_of(earlier)
                && let Some(names) = self.by_claim.get_mut(&claim)
                && names.remove(&key.name)
                && names.is_empty()
            {
                self.by_claim.remove(&claim);
            }
        }
        let Some(stored) = object.map(|object| object.tree()) else { return };
        let volume = PersistentVolume::of(&stored);
        match claim_of(volume) {
            Some(claim) => _ = self.by_claim.entry(claim).or_default().insert(key.name.clone()),
            None if volume.status().phase() == "Available" => {
                self.free_by_class.entry(class_of(volume).into()).or_default().insert(rank(volume), stored.clone());
            }
            None => {}
        }
        self.by_name.insert(key.name.clone(), stored);
    }
}

/// Whether the volume names this very claim.
pub(crate) fn is_promised(volume: &Value, claim: &Value) -> bool {
    let named = PersistentVolume::of(volume).spec().claim_ref();
    named.namespace() == claim.namespace()
        && named.name() == claim.name()
        && (named.uid().is_empty() || named.uid() == claim.uid())
}

/// Why the volume will not do, even if one names the other.
fn shortcoming(volume: PersistentVolume<'_>, claim: PersistentVolumeClaim<'_>) -> Option<&'static str> {
    let (offered, wanted) = (volume.spec(), claim.spec());
    if volume.raw().is_deleting() {
        Some("the volume is marked for deletion")
    } else if storage(offered.capacity()) < storage(wanted.resources().requests()) {
        Some("requested PV is too small")
    } else if offered.volume_attributes_class_name().get() != wanted.volume_attributes_class_name().get() {
        Some("volumeAttributesClassName does not match")
    } else if offered.volume_mode().get() != wanted.volume_mode().get() {
        Some("incompatible volumeMode")
    } else if !wanted.access_modes().texts().all(|mode| offered.access_modes().contains(mode)) {
        Some("incompatible accessMode")
    } else {
        None
    }
}

/// Why a claim may not have the free volume that it names.
pub(crate) fn mismatch(volume: &Value, claim: &Value) -> Option<&'static str> {
    let (volume, claim) = (PersistentVolume::of(volume), PersistentVolumeClaim::of(claim));
    let has_other_class = class_of(volume) != claim.storage_class().unwrap_or_default();
    shortcoming(volume, claim).or(has_other_class.then_some("storageClassName does not match"))
}

/// Has the volume name the claim, by its UID too.
pub(crate) async fn promise(client: &Client<'_>, mut volume: Value, claim: &Value) -> Result<Value, Status> {
    if volume["spec"]["claimRef"]["uid"] == claim.uid() {
        return Ok(volume);
    }
    if volume["spec"]["claimRef"].is_null() {
        annotate(&mut volume, BOUND_BY_CONTROLLER, "yes");
    }
    let mut reference = events::reference(claim);
    reference.set("resourceVersion", claim.resource_version());
    volume.entry("spec").set("claimRef", reference);
    client.update(&PERSISTENT_VOLUMES, volume).await
}

impl Pool {
    pub(crate) fn new(cluster: &dyn Cluster) -> Pool {
        Pool { volumes: Mirror::new(cluster.cache(&PERSISTENT_VOLUMES)), choosing: tokio::sync::Mutex::default() }
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.volumes.read().by_name.get(name).cloned()
    }

    /// The names of the volumes that name a claim with this key.
    pub(crate) fn naming(&self, claim: &Key) -> Vec<Str> {
        self.volumes.read().by_claim.get(claim).into_iter().flatten().cloned().collect()
    }

    /// The volume that is set aside for the claim.
    pub fn promised_to(&self, claim: &Value) -> Option<Value> {
        let mut named = self.naming(&Key::of(claim)).into_iter().filter_map(|name| self.get(&name));
        named.find(|volume| {
            is_promised(volume, claim)
                && shortcoming(PersistentVolume::of(volume), PersistentVolumeClaim::of(claim)).is_none()
        })
    }

    /// At most so many of the free volumes that suit the claim, the best first.
    pub fn free_for(&self, claim: &Value, most: usize) -> Vec<Value> {
        let claim = PersistentVolumeClaim::of(claim);
        let selector = claim.spec().selector().if_set().map(|it| LabelSelector::from_value(it.raw()));
        let selector = selector.transpose().unwrap_or_else(|_| Some(LabelSelector::nothing())).unwrap_or_default();
        let volumes = self.volumes.read();
        let free = volumes.free_by_class.get(claim.storage_class().unwrap_or_default());
        let suits = |volume: &&Value| {
            selector.matches(volume.labels()) && shortcoming(PersistentVolume::of(volume), claim).is_none()
        };
        free.into_iter().flat_map(BTreeMap::values).filter(suits).take(most).cloned().collect()
    }

    /// Sets a volume aside for the claim, unless one is already. With a node, it is one that the node can reach.
    pub async fn reserve(
        &self,
        client: &Client<'_>,
        claim: &Value,
        node: Option<&Value>,
    ) -> Result<Option<Value>, Status> {
        let _turn = self.choosing.lock().await;
        if let Some(promised) = self.promised_to(claim) {
            return Ok(Some(promised));
        }
        let is_in_reach = |volume: &Value| {
            let reach = NodeAffinity::of_selector(&volume["spec"]["nodeAffinity"]["required"]);
            node.is_none_or(|node| reach.matches(node.name(), node.labels()))
        };
        let most = if node.is_some() { usize::MAX } else { 1 };
        let Some(best) = self.free_for(claim, most).into_iter().find(is_in_reach) else { return Ok(None) };
        promise(client, best, claim).await.map(Some)
    }
}
