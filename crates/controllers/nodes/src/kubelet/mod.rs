//! What the kubelets of all simulated nodes do about their pods. Each write is made as the pod's node.

mod container;
mod room;
mod status;
mod timing;

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::Mutex;
use room::Room;
use status::Containers;
use timing::{Marks, Timing};
use wherry_access::User;
use wherry_cache::{Event, EventKind, Index, Key, Mirror, Object};
use wherry_cluster::conditions::set_pod_condition;
use wherry_cluster::events::{self, Recorder};
use wherry_cluster::resources::{NAMESPACES, NODES, PODS};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Runner, Sources};
use wherry_object::{Status, Str, Value, value};
use wherry_views::View;
use wherry_views::core_v1::Pod;

use crate::addresses::PodAddresses;
use crate::fleet::{Fleet, KUBELET, has_ended, node_index, node_user};
use crate::health::NODE_CONTROLLER;
use crate::script::{self, ANNOTATION, CLUSTER_NAMESPACE, Script};
use crate::{done, until};

pub(crate) struct Kubelet {
    fleet: Arc<Fleet>,
    events: Recorder,
    scripts: Mirror<NamespaceScripts>,
    addresses: PodAddresses,
    /// With the UID, for each pod that has a change due.
    marks: Mutex<HashMap<Key, (Str, Marks)>>,
}

#[derive(Default)]
struct NamespaceScripts(HashMap<Str, Result<Arc<Script>, String>>);

impl Index for NamespaceScripts {
    fn apply(&mut self, key: &Key, namespace: Option<&Arc<Object>>) {
        match namespace.filter(|namespace| namespace.mentions(ANNOTATION)) {
            Some(namespace) => self.0.insert(key.name.clone(), Script::of(&namespace.parse()).map(Arc::new)),
            None => self.0.remove(&key.name),
        };
    }
}

#[async_trait]
impl Controller for Kubelet {
    type Key = Key;

    fn name(&self) -> &'static str {
        KUBELET
    }

    fn concurrency(&self) -> usize {
        128
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&PODS, &NODES, &NAMESPACES])
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Key>) {
        queue.extend(self.fleet.placed_keys(None));
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        let key = event.object.key();
        if resource.is(&PODS) {
            queue.extend(event.object.field("spec.nodeName").is_some_and(|node| !node.is_empty()).then(|| key.clone()));
        } else if resource.is(&NODES) {
            queue.extend(self.fleet.keys_on(&key.name));
        } else if event.kind == EventKind::Modified && event.states().any(|namespace| namespace.mentions(ANNOTATION)) {
            queue.extend(self.fleet.placed_keys((key.name != CLUSTER_NAMESPACE).then_some(key.name.as_str())));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let marks = self.marks.lock().remove(key);
        let Some(stored) = self.fleet.pods.get(&key.namespace, &key.name) else { return Ok(Progress::Done) };
        let Some(node) = self.fleet.node_of(&stored) else { return Ok(Progress::Done) };
        let (pod, cluster) = (stored.parse(), client.cluster);
        let marks = marks.filter(|(uid, _)| uid == pod.uid()).map(|(_, marks)| marks).unwrap_or_default();
        let mut timing = Timing::new(cluster.clock().now(), marks);
        if script::lost_for(&node).is_ok_and(|lost_for| lost_for.is_some()) {
            return mark_unready(cluster, pod, &timing).await;
        }
        let user = node_user(node.name());
        let own = Client::new(cluster, &user, KUBELET);
        if has_ended(&stored) {
            if Pod::of(&pod).metadata().deletion_grace_period_seconds().get() == 0 {
                return Ok(Progress::Done);
            }
            let options = value!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
            return done(own.delete(&PODS, key.clone(), options).await);
        }
        let next = self.next(&pod, &Room { fleet: &self.fleet, node: &node, stored: &stored }, &mut timing);
        if timing.next.is_some() {
            self.marks.lock().insert(key.clone(), (pod.uid().into(), timing.marks));
        }
        match next {
            Ok(next) if next["status"] == pod["status"] => {}
            Ok(next) => _ = done(own.update_status(&PODS, next).await)?,
            Err((reason, note)) => {
                self.warn(&pod, reason, "", note);
                return Ok(Progress::Waiting);
            }
        }
        Ok(timing.next.map_or(Progress::Done, |due| until(due, cluster.clock().now())))
    }
}

impl Kubelet {
    pub fn new(runner: &Runner, fleet: &Arc<Fleet>) -> Kubelet {
        let events = Recorder::new(10_000);
        events.start(&runner.cluster, User::system("system:controller:kubelet"), KUBELET, 2000);
        Kubelet {
            fleet: Arc::clone(fleet),
            events,
            scripts: Mirror::new(runner.cluster.cache(&NAMESPACES)),
            addresses: PodAddresses::default(),
            marks: Mutex::default(),
        }
    }

    fn warn(&self, pod: &Value, reason: &str, container: &str, note: String) {
        let event = events::Event {
            controller: KUBELET,
            is_warning: true,
            reason,
            action: "Running",
            regarding: pod,
            related: Value::null(),
            topic: &[container],
            tenant: pod.namespace(),
        };
        _ = self.events.record(&event, || note);
    }

    /// The pod's own, its namespace's and the cluster's. One can be bad if it was stored while nothing was simulated.
    fn scripts_for(&self, pod: &Value) -> Result<Vec<Arc<Script>>, String> {
        let known = self.scripts.read();
        let shared = [pod.namespace(), CLUSTER_NAMESPACE].into_iter().filter_map(|name| known.0.get(name).cloned());
        pod.annotations()
            .contains_key(ANNOTATION)
            .then(|| Script::of(pod).map(Arc::new))
            .into_iter()
            .chain(shared)
            .collect()
    }

    /// The pod with its next status. Fails with the reason and the note of an event.
    fn next(&self, pod: &Value, room: &Room<'_>, timing: &mut Timing) -> Result<Value, (&'static str, String)> {
        let (view, mut next) = (Pod::of(pod), pod.clone());
        let scripts = match self.scripts_for(pod) {
            Err(cause) if !pod.is_deleting() => return Err(("InvalidScript", format!("{ANNOTATION}: {cause}"))),
            scripts => scripts.unwrap_or_default(),
        };
        if pod.generation() > 0 {
            next.entry("status").set("observedGeneration", pod.generation());
        }
        if !view.status().start_time().is_set() {
            next.entry("status").set("startTime", &timing.stamp);
            let is_scheduled = view.status().conditions().iter().any(|condition| condition.type_() == "PodScheduled");
            if let Some((reason, cause)) = (!is_scheduled).then(|| room.rejection(view)).flatten() {
                let status = next.entry("status");
                status.set("phase", "Failed");
                status.set("reason", &reason);
                status.set("message", format!("Pod was rejected: {cause}"));
                self.warn(pod, &reason, "", cause);
                return Ok(next);
            }
        }
        if view.status().pod_ip().is_empty() && !pod.is_deleting() {
            let is_addressed = self.address(view, room.node, next.entry("status"));
            is_addressed.ok_or(("FailedCreatePodSandBox", "the node has no free address".into()))?;
        }
        let scripts = Vec::from_iter(scripts.iter().map(Arc::as_ref));
        let mut containers = Containers::new(view, &scripts);
        room.resize(view, &mut containers.lives, &mut next, timing);
        containers.advance(&mut next, timing);
        for life in containers.lives {
            if let Some((reason, note)) = life.warning {
                self.warn(pod, reason, life.spec.name().get(), note);
            }
        }
        Ok(next)
    }

    fn address(&self, pod: Pod<'_>, node: &Value, status: &mut Value) -> Option<()> {
        let (index, families) = (node_index(node.name())?, &self.fleet.settings.families);
        let of_node = Value::from_iter(families.iter().map(|family| value!({"ip": family.node(index)})));
        let own = if pod.spec().host_network().get() {
            of_node.clone()
        } else {
            let host = self.addresses.lease(&self.fleet, index, &Key::of(pod.raw()))?;
            families.iter().map(|family| value!({"ip": family.pod(index, host)})).collect()
        };
        status.set("hostIP", &of_node[0]["ip"]);
        status.set("hostIPs", of_node);
        status.set("podIP", &own[0]["ip"]);
        status.set("podIPs", own);
        Some(())
    }
}

/// All that happens to the pods of a lost node, until they are evicted.
async fn mark_unready(cluster: &dyn Cluster, mut pod: Value, timing: &Timing) -> Result<Progress, Status> {
    if !Pod::of(&pod).status().conditions().iter().any(|it| it.type_() == "Ready" && it.status() == "True") {
        return Ok(Progress::Done);
    }
    set_pod_condition(&mut pod, value!({"type": "Ready", "status": "False"}), timing.now);
    let user = User::system(format!("system:controller:{NODE_CONTROLLER}"));
    done(Client::new(cluster, &user, NODE_CONTROLLER).update_status(&PODS, pod).await)
}
