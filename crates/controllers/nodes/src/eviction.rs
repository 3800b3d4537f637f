//! Evicts the pods that do not tolerate a `NoExecute` taint of their node, or no longer do.

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::Mutex;
use wherry_access::User;
use wherry_cache::{Event, Key};
use wherry_cluster::conditions::set_pod_condition;
use wherry_cluster::events::{self, Recorder};
use wherry_cluster::placement::tolerates;
use wherry_cluster::resources::{NODES, PODS};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Runner, Sources};
use wherry_object::time::{SignedDuration, Timestamp, parse_rfc3339};
use wherry_object::{Status, Str, Value, value};
use wherry_views::View;
use wherry_views::core_v1::Pod;

use crate::fleet::Fleet;
use crate::health::NODE_CONTROLLER;
use crate::{done, until};

const NAME: &str = "taint-eviction-controller";

pub(crate) struct TaintEviction {
    fleet: Arc<Fleet>,
    events: Recorder,
    /// For the taints of each node, by key, since kubectl adds one without a time.
    first_seen: Mutex<HashMap<Str, HashMap<Str, Timestamp>>>,
}

fn evicting(node: &Value) -> impl Iterator<Item = &Value> {
    node["spec"]["taints"].items().iter().filter(|taint| taint["effect"] == "NoExecute")
}

impl TaintEviction {
    pub fn new(runner: &Runner, fleet: &Arc<Fleet>) -> TaintEviction {
        let events = Recorder::new(1000);
        events.start(&runner.cluster, User::system(format!("system:controller:{NODE_CONTROLLER}")), NAME, 1000);
        TaintEviction { fleet: Arc::clone(fleet), events, first_seen: Mutex::default() }
    }

    /// When the pod has to go, if ever.
    fn deadline(&self, pod: Pod<'_>, node: &Value, now: Timestamp) -> Option<Timestamp> {
        let mut first_seen = self.first_seen.lock();
        let first_seen = first_seen.entry(node.name().into()).or_default();
        let arrival = pod.metadata().creation_timestamp().opt().unwrap_or(now);
        let ends = evicting(node).filter_map(|taint| {
            let mut tolerations = pod.spec().tolerations().iter();
            let Some(toleration) = tolerations.find(|it| tolerates(it.raw(), taint)) else { return Some(now) };
            let since = parse_rfc3339(taint["timeAdded"].text())
                .unwrap_or_else(|_| arrival.max(*first_seen.entry(taint["key"].text().into()).or_insert(now)));
            since.checked_add(SignedDuration::from_secs(toleration.toleration_seconds().opt()?.max(0))).ok()
        });
        ends.min()
    }
}

#[async_trait]
impl Controller for TaintEviction {
    type Key = Key;

    fn name(&self) -> &'static str {
        NAME
    }

    fn user(&self) -> User {
        User::system(format!("system:controller:{NODE_CONTROLLER}"))
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&NODES, &PODS])
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Key>) {
        for node in self.fleet.nodes.snapshot().range(None, None).filter(|node| node.mentions("NoExecute")) {
            queue.extend(self.fleet.keys_on(&node.key().name));
        }
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        let key = event.object.key();
        if resource.is(&PODS) {
            let is_tainted = self.fleet.node_of(&event.object).is_some_and(|node| evicting(&node).next().is_some());
            queue.extend(is_tainted.then(|| key.clone()));
        } else if event.states().any(|node| node.mentions("NoExecute")) {
            let node = event.object.tree();
            if let Some(seen) = self.first_seen.lock().get_mut(&key.name) {
                seen.retain(|known, _| evicting(&node).any(|taint| taint["key"] == known.as_str()));
            }
            queue.extend(self.fleet.keys_on(&key.name));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let Some(stored) = self.fleet.pods.get(&key.namespace, &key.name) else { return Ok(Progress::Done) };
        let (mut pod, now) = (stored.parse(), client.cluster.clock().now());
        let node = self.fleet.node_of(&stored).filter(|_| !pod.is_deleting());
        match node.and_then(|node| self.deadline(Pod::of(&pod), &node, now)) {
            None => return Ok(Progress::Done),
            Some(deadline) if deadline > now => return Ok(until(deadline, now)),
            Some(_) => {}
        }
        let condition = value!({
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "DeletionByTaintManager",
            "message": "Taint manager: deleting due to NoExecute taint",
        });
        set_pod_condition(&mut pod, condition, now);
        let pod = client.update_status(&PODS, pod).await?;
        let event = events::Event {
            controller: NAME,
            is_warning: false,
            reason: "TaintManagerEviction",
            action: "Evicting",
            regarding: &pod,
            related: Value::null(),
            topic: &[],
            tenant: &key.namespace,
        };
        _ = self.events.record(&event, || format!("Marking for deletion Pod {key}"));
        done(client.delete(&PODS, key.clone(), value!({"preconditions": {"uid": pod.uid()}})).await)
    }
}
