//! Removes the pods that no kubelet will: those of a node that is gone or out of service, and too many ended ones.

use std::time::Duration;

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::Mutex;
use wherry_cache::{Collection, Event, EventKind, Filter, Key, Object};
use wherry_cluster::conditions::set_pod_condition;
use wherry_cluster::resources::{NODES, PODS};
use wherry_cluster::simulated::is_simulated;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::selector::FieldSelector;
use wherry_object::time::{SignedDuration, Timestamp, parse_rfc3339};
use wherry_object::{Status, Str, Value, value};

use crate::{Setup, done, survey_with};

/// How long a kubelet has to register its node, or to register it again.
const QUARANTINE: SignedDuration = SignedDuration::from_secs(40);
const MOST_ENDED: usize = 12_500;
const COUNTING_PAUSE: Duration = Duration::from_secs(20);
const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";

pub(crate) struct PodCollector {
    nodes: Collection,
    pods: Collection,
    /// For each pod whose node is missing, with its UID: when it is collected.
    due: Mutex<HashMap<Key, (Str, Timestamp)>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    Pod(Key),
    Ended,
}

fn has_ended(pod: &Object) -> bool {
    matches!(pod.field("status.phase"), Some("Succeeded" | "Failed"))
}

fn is_out_of_service(node: &Object) -> bool {
    node.mentions(OUT_OF_SERVICE) && {
        let node = node.parse();
        node["spec"]["taints"].items().iter().any(|taint| taint["key"] == OUT_OF_SERVICE)
            && !node["status"]["conditions"].items().iter().any(|it| it["type"] == "Ready" && it["status"] == "True")
    }
}

impl PodCollector {
    pub fn new(setup: &Setup) -> PodCollector {
        let cluster = &setup.runner.cluster;
        PodCollector { nodes: cluster.cache(&NODES), pods: cluster.cache(&PODS), due: Mutex::default() }
    }

    fn work_for(&self, pod: &Object) -> Option<Work> {
        let node = pod.field("spec.nodeName").filter(|node| !node.is_empty());
        let is_deleting = || pod.mentions("\"deletionTimestamp\"");
        let is_stranded = match node.map(|node| self.nodes.get("", node)) {
            None => is_deleting(),
            Some(None) => true,
            Some(Some(node)) => is_deleting() && is_out_of_service(&node),
        };
        is_stranded.then(|| Work::Pod(pod.key().clone()))
    }

    async fn collect(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let stored = self.pods.get(&key.namespace, &key.name).filter(|pod| self.work_for(pod).is_some());
        let Some(pod) = stored.map(|pod| pod.parse()) else {
            self.due.lock().remove(key);
            return Ok(Progress::Done);
        };
        let (node, now) = (pod["spec"]["nodeName"].text(), client.cluster.clock().now());
        if node.is_empty() {
            return remove(client, pod, None).await;
        }
        if let Some(present) = client.cluster.latest(&NODES, "", Some(node)).await?.get("", node) {
            let is_stranded = pod.is_deleting() && is_out_of_service(present);
            return if is_stranded { remove(client, pod, None).await } else { Ok(Progress::Done) };
        }
        let mut due = self.quarantine_end(&pod, now);
        if let Ok(grace_end) = parse_rfc3339(pod.metadata()["deletionTimestamp"].text()) {
            due = due.min(grace_end);
        }
        if let Ok(left) = due.duration_since(now).try_into() {
            return Ok(Progress::After(left));
        }
        let condition = value!({
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "DeletionByPodGC",
            "message": "PodGC: node no longer exists",
        });
        remove(client, pod, Some(condition)).await
    }

    fn quarantine_end(&self, pod: &Value, now: Timestamp) -> Timestamp {
        let fresh = (Str::new(pod.uid()), now.checked_add(QUARANTINE).unwrap_or(now));
        let mut due = self.due.lock();
        let known = due.entry(Key::of(pod)).or_insert_with(|| fresh.clone());
        if known.0 != fresh.0 {
            *known = fresh;
        }
        known.1
    }

    /// The evicted go first, and then the oldest.
    async fn thin_out(&self, client: &Client<'_>) -> Result<Progress, Status> {
        let pods = self.pods.snapshot();
        let mut ended = Vec::from_iter(pods.range(None, None).filter(|pod| has_ended(pod)));
        let surplus = ended.len().saturating_sub(MOST_ENDED);
        if surplus > 0 {
            ended.sort_by_cached_key(|pod| {
                wherry_budget::pace();
                let pod = pod.parse();
                (pod["status"]["reason"] != "Evicted", Str::new(pod.metadata()["creationTimestamp"].text()))
            });
        }
        for pod in ended.into_iter().take(surplus) {
            remove(client, pod.parse(), None).await?;
        }
        Ok(Progress::Done)
    }
}

/// A pod fails first, so that its controller knows what became of it.
async fn remove(client: &Client<'_>, mut pod: Value, condition: Option<Value>) -> Result<Progress, Status> {
    let (key, uid) = (Key::of(&pod), Str::new(pod.uid()));
    let is_let_go = pod.metadata()["deletionGracePeriodSeconds"].as_int() == Some(0);
    if is_let_go && pod.finalizers().is_empty() {
        return Ok(Progress::Done);
    }
    if !matches!(pod["status"]["phase"].text(), "Succeeded" | "Failed") {
        pod.entry("status").set("phase", "Failed");
        if let Some(condition) = condition {
            set_pod_condition(&mut pod, condition, client.cluster.clock().now());
        }
        done(client.update_status(&PODS, pod).await)?;
    }
    if is_let_go {
        return Ok(Progress::Done);
    }
    done(client.delete(&PODS, key, value!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})).await)
}

#[async_trait]
impl Controller for PodCollector {
    type Key = Work;

    fn name(&self) -> &'static str {
        "pod-garbage-collector"
    }

    fn namespace(work: &Work) -> &str {
        match work {
            Work::Pod(key) => &key.namespace,
            Work::Ended => "",
        }
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&PODS, &NODES])
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Work>) {
        survey_with(&self.pods, queue, |pod| self.work_for(pod));
        queue.extend(self.due.lock().keys().cloned().map(Work::Pod));
        queue.add(Work::Ended);
    }

    fn react(&self, resource: &ApiResource, Event { kind, object, .. }: &Event, queue: &Queue<Work>) {
        if resource.is(&PODS) {
            if *kind == EventKind::Deleted {
                self.due.lock().remove(object.key());
                return;
            }
            queue.extend(self.work_for(object));
            if has_ended(object) {
                queue.add_after(Work::Ended, COUNTING_PAUSE);
            }
        } else if *kind != EventKind::Modified || is_out_of_service(object) {
            let Ok(fields) = FieldSelector::parse(&format!("spec.nodeName={}", object.key().name)) else { return };
            for pod in self.pods.snapshot_for(&Filter { fields, ..Filter::default() }).range(None, None) {
                if *kind == EventKind::Added {
                    self.due.lock().remove(pod.key());
                } else if *kind == EventKind::Deleted && is_simulated(object) {
                    // It has no kubelet that could register it again.
                    self.due.lock().insert(pod.key().clone(), (pod.parse().uid().into(), Timestamp::UNIX_EPOCH));
                }
                queue.extend(self.work_for(pod));
            }
        }
    }

    async fn reconcile(&self, client: &Client<'_>, work: &Work) -> Result<Progress, Status> {
        match work {
            Work::Pod(key) => self.collect(client, key).await,
            Work::Ended => self.thin_out(client).await,
        }
    }
}
