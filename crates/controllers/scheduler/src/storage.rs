//! Where a pod's claims let it run.

use wherry_cache::{Collection, Key};
use wherry_cluster::Cluster;
use wherry_cluster::placement::NodeAffinity;
use wherry_cluster::resources::{PERSISTENT_VOLUME_CLAIMS, STORAGE_CLASSES};
use wherry_object::{Map, Str, Value};
use wherry_views::View;
use wherry_views::core_v1::{PersistentVolumeClaim, Pod};
use wherry_volumes::{BIND_COMPLETED, NO_PROVISIONER, Pool, SELECTED_NODE, annotation, foreign_claim};

use crate::fit::Obstacle;

/// Each with the name that it had before.
const ZONE_LABELS: [[&str; 2]; 2] = [
    ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"],
    ["topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"],
];

#[derive(Default)]
pub(crate) struct Storage {
    bound: Vec<(NodeAffinity, Map)>,
    lacks_volume: bool,
    pub unbound: Vec<Unbound>,
    /// The claims that only one pod may use.
    pub exclusive: Vec<Key>,
}

/// A claim that waits for its first consumer.
pub(crate) struct Unbound {
    pub claim: Value,
    class: Value,
    /// Where each of the volumes that suit it can be reached.
    volumes: Vec<(Str, NodeAffinity)>,
    has_promise: bool,
}

fn reach(volume: &Value) -> NodeAffinity {
    NodeAffinity::of_selector(&volume["spec"]["nodeAffinity"]["required"])
}

impl Storage {
    /// Fails with the reason why no node will do.
    pub fn of(pod: Pod<'_>, cluster: &dyn Cluster, pool: &Pool) -> Result<Storage, String> {
        let mut storage = Storage::default();
        for volume in pod.spec().volumes().iter() {
            let Some(name) = wherry_volumes::claim_name(pod, volume) else { continue };
            let claim = usable_claim(&cluster.cache(&PERSISTENT_VOLUME_CLAIMS), pod.raw().namespace(), &name)?;
            if let Some(cause) = volume.ephemeral().is_set().then(|| foreign_claim(pod.raw(), &claim)).flatten() {
                return Err(cause);
            }
            storage.add(claim, cluster, pool)?;
        }
        Ok(storage)
    }

    fn add(&mut self, claim: Value, cluster: &dyn Cluster, pool: &Pool) -> Result<(), String> {
        let view = PersistentVolumeClaim::of(&claim);
        if view.spec().access_modes().contains("ReadWriteOncePod") {
            self.exclusive.push(Key::of(&claim));
        }
        if annotation(&claim, BIND_COMPLETED).is_some() {
            let volume = pool.get(view.spec().volume_name().get());
            self.lacks_volume |= volume.is_none();
            self.bound.extend(volume.map(|volume| (reach(&volume), volume.labels().clone())));
            return Ok(());
        }
        let class = cluster.cache(&STORAGE_CLASSES).get("", view.storage_class().unwrap_or_default());
        let promised = pool.promised_to(&claim);
        let may_wait = view.spec().volume_name().is_empty() || promised.is_some();
        let class = class.map(|class| class.tree()).filter(|it| wherry_volumes::waits_for_consumer(it) && may_wait);
        let class = class.ok_or("pod has unbound immediate PersistentVolumeClaims")?;
        if self.unbound.iter().all(|known| known.claim.name() != claim.name()) {
            let has_promise = promised.is_some();
            let volumes = promised.map_or_else(|| pool.free_for(&claim, usize::MAX), |volume| vec![volume]);
            let volumes = volumes.iter().map(|volume| (volume.name().into(), reach(volume))).collect();
            self.unbound.push(Unbound { claim, class, volumes, has_promise });
        }
        Ok(())
    }

    pub fn check(&self, node: &str, labels: &Map) -> Result<(), Obstacle> {
        if self.lacks_volume {
            return Err(Obstacle::MissingVolume);
        }
        if !self.bound.iter().all(|(reach, _)| reach.matches(node, labels)) {
            return Err(Obstacle::VolumeAffinity);
        }
        let mut taken = Vec::new();
        for unbound in &self.unbound {
            let mut free = unbound.volumes.iter().filter(|(name, _)| !taken.contains(&name));
            match free.find(|(_, reach)| reach.matches(node, labels)) {
                Some((name, _)) => taken.push(name),
                None if unbound.can_be_provisioned(node, labels) => {}
                None => return Err(Obstacle::NoVolume),
            }
        }
        if self.bound.iter().all(|(_, volume)| is_in_zone(volume, labels)) { Ok(()) } else { Err(Obstacle::VolumeZone) }
    }
}

impl Unbound {
    pub fn can_be_provisioned(&self, node: &str, labels: &Map) -> bool {
        let holds = |requirement: &Value| {
            labels.get(requirement["key"].text()).is_some_and(|label| requirement["values"].items().contains(label))
        };
        let topologies = self.class["allowedTopologies"].items();
        !self.has_promise
            && self.class["provisioner"] != NO_PROVISIONER
            && annotation(&self.claim, SELECTED_NODE).is_none_or(|selected| selected == node)
            && (topologies.is_empty()
                || topologies.iter().any(|it| it["matchLabelExpressions"].items().iter().all(holds)))
    }
}

fn usable_claim(claims: &Collection, namespace: &str, name: &str) -> Result<Value, String> {
    let claim = claims.get(namespace, name).ok_or_else(|| format!("persistentvolumeclaim {name:?} not found"))?.parse();
    if claim["status"]["phase"] == "Lost" {
        let volume = claim["spec"]["volumeName"].text();
        Err(format!("persistentvolumeclaim {name:?} bound to non-existent persistentvolume {volume:?}"))
    } else if claim.is_deleting() {
        Err(format!("persistentvolumeclaim {name:?} is being deleted"))
    } else {
        Ok(claim)
    }
}

/// A node without any such label is in every zone.
fn is_in_zone(volume: &Map, node: &Map) -> bool {
    let read = |labels: &Map, names: &[&str; 2]| names.iter().find_map(|name| labels.get(name)).cloned();
    ZONE_LABELS.iter().all(|names| read(node, names).is_none())
        || ZONE_LABELS.iter().all(|names| {
            let own = read(node, names).unwrap_or_default();
            read(volume, names).is_none_or(|listed| listed.text().split("__").any(|zone| zone == own.text()))
        })
}
