//! Registers the nodes, loses them on request, and keeps their taints in step with their conditions.

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashSet;
use parking_lot::Mutex;
use wherry_cache::{Event, Key};
use wherry_cluster::resources::NODES;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::time::{SignedDuration, Timestamp, format_seconds};
use wherry_object::{Reason, Status, Str, Value, value};

use crate::fleet::{Fleet, KUBELET, node_index, node_name, node_user};
use crate::registration::{CONDITIONS, condition, new_node, sound_condition};
use crate::{done, script};

pub(crate) const NODE_CONTROLLER: &str = "node-controller";
const UNKNOWN: &str = "NodeStatusUnknown";

/// A condition's type and status, the taint that it brings, and that taint's effect.
const TAINTS: [[&str; 4]; 8] = [
    ["Ready", "False", "node.kubernetes.io/not-ready", "NoSchedule"],
    ["Ready", "False", "node.kubernetes.io/not-ready", "NoExecute"],
    ["Ready", "Unknown", "node.kubernetes.io/unreachable", "NoSchedule"],
    ["Ready", "Unknown", "node.kubernetes.io/unreachable", "NoExecute"],
    ["MemoryPressure", "True", "node.kubernetes.io/memory-pressure", "NoSchedule"],
    ["DiskPressure", "True", "node.kubernetes.io/disk-pressure", "NoSchedule"],
    ["PIDPressure", "True", "node.kubernetes.io/pid-pressure", "NoSchedule"],
    ["NetworkUnavailable", "True", "node.kubernetes.io/network-unavailable", "NoSchedule"],
];

pub(crate) struct NodeController {
    fleet: Arc<Fleet>,
    /// Like a kubelet, a node registers once. If it is deleted, it stays away until the next start.
    unregistered: Mutex<HashSet<Str>>,
}

impl NodeController {
    pub fn new(fleet: &Arc<Fleet>) -> NodeController {
        let names = (0..fleet.settings.count).map(|index| Str::from(node_name(index)));
        let unregistered = names.filter(|name| fleet.nodes.get("", name).is_none()).collect();
        NodeController { fleet: Arc::clone(fleet), unregistered: Mutex::new(unregistered) }
    }

    async fn register(&self, own: &Client<'_>, index: u16) -> Result<(), Status> {
        let version = own.cluster.version().await?;
        let node = new_node(index, &self.fleet.settings, version["gitVersion"].text(), own.cluster.clock().now());
        match own.create(&NODES, node).await {
            Err(failure) if !failure.is(Reason::AlreadyExists) => Err(failure),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Controller for NodeController {
    type Key = Str;

    fn name(&self) -> &'static str {
        NODE_CONTROLLER
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&NODES])
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Str>) {
        queue.extend((0..self.fleet.settings.count).map(|index| node_name(index).into()));
        queue.extend(self.fleet.nodes.snapshot().range(None, None).map(|node| node.key().name.clone()));
    }

    fn react(&self, _: &ApiResource, event: &Event, queue: &Queue<Str>) {
        queue.add(event.object.key().name.clone());
    }

    async fn reconcile(&self, client: &Client<'_>, name: &Str) -> Result<Progress, Status> {
        let Some(index) = node_index(name) else { return Ok(Progress::Done) };
        let (user, now) = (node_user(name), client.cluster.clock().now());
        let own = Client::new(client.cluster, &user, KUBELET);
        if self.unregistered.lock().contains(name) {
            self.register(&own, index).await?;
            self.unregistered.lock().remove(name);
        }
        let Some(mut node) = self.fleet.node(name) else { return Ok(Progress::Done) };
        if index >= self.fleet.settings.count {
            let options = value!({"preconditions": {"uid": node.uid()}});
            return done(client.delete(&NODES, Key::new("", name.clone()), options).await);
        }
        let lost_for = script::lost_for(&node).unwrap_or_default();
        let conditions = conditions(&node, lost_for, now);
        if conditions != node["status"]["conditions"] {
            node.entry("status").set("conditions", conditions);
            node = if lost_for.is_some() { client } else { &own }.update_status(&NODES, node).await?;
        }
        let taints = taints(&node, lost_for, now);
        if taints != node["spec"]["taints"].items() {
            node.entry("spec").set("taints", taints);
            return done(client.update(&NODES, node).await);
        }
        Ok(Progress::Done)
    }
}

fn before(now: Timestamp, span: Option<SignedDuration>) -> Timestamp {
    now.checked_sub(span.unwrap_or_default()).map_or(Timestamp::UNIX_EPOCH, |it| it.max(Timestamp::UNIX_EPOCH))
}

/// A condition that a test has written stays, unless the node is lost.
fn conditions(node: &Value, lost_for: Option<SignedDuration>, now: Timestamp) -> Value {
    let mut conditions = node["status"]["conditions"].items().to_vec();
    for sound @ [kind, ..] in CONDITIONS {
        let at = conditions.iter().position(|known| known["type"] == kind);
        let is_unknown = at.map(|at| conditions[at]["reason"] == UNKNOWN);
        let next = match lost_for {
            _ if is_unknown == Some(lost_for.is_some()) => continue,
            Some(_) => {
                condition([kind, "Unknown", UNKNOWN], "Kubelet stopped posting node status.", before(now, lost_for))
            }
            None => sound_condition(sound, now),
        };
        match at {
            Some(at) => conditions[at] = next,
            None => conditions.push(next),
        }
    }
    conditions.into()
}

fn taints(node: &Value, lost_for: Option<SignedDuration>, now: Timestamp) -> Vec<Value> {
    let mut taints = node["spec"]["taints"].items().to_vec();
    let since = format_seconds(before(now, lost_for));
    let mut set = |key: &str, effect: &str, is_wanted: bool| {
        match taints.iter().position(|taint| taint["key"] == key && taint["effect"] == effect) {
            Some(at) if !is_wanted => _ = taints.remove(at),
            // A script may say that the node was lost earlier than was known.
            Some(at) if lost_for.is_some() && taints[at]["timeAdded"].text() > since.as_str() => {
                taints[at].set("timeAdded", &since);
            }
            None if is_wanted => taints.push(value!({"key": key, "effect": effect, "timeAdded": &since})),
            _ => {}
        }
    };
    let conditions = node["status"]["conditions"].items();
    for [kind, status, key, effect] in TAINTS {
        set(key, effect, conditions.iter().any(|known| known["type"] == kind && known["status"] == status));
    }
    set("node.kubernetes.io/unschedulable", "NoSchedule", !node["spec"]["unschedulable"].is_zero());
    taints
}
