//! The requests that carry a choice out.

use std::sync::Arc;

use wherry_cluster::conditions::set_pod_condition;
use wherry_cluster::events::{Event, Recorder};
use wherry_cluster::resources::{NODES, PERSISTENT_VOLUME_CLAIMS, PODS};
use wherry_cluster::{Client, PatchType, WriteRequest};
use wherry_object::{Reason, Status, Value, value};
use wherry_volumes::{Pool, SELECTED_NODE, annotate, annotation};

use crate::NAME;
use crate::pod::{PREEMPTION, PodInfo, Request};
use crate::storage::Storage;

pub(crate) struct Writer<'a> {
    pub client: &'a Client<'a>,
    pub events: &'a Recorder,
    pub pool: &'a Pool,
    pub request: &'a Request,
}

pub(crate) enum Binding {
    Done,
    AwaitsVolumes,
    Failed,
}

impl Writer<'_> {
    /// The pod as it is now, unless another has taken its name.
    fn current(&self, pod: &PodInfo) -> Option<Value> {
        self.client.cached(&PODS, &pod.key).filter(|current| current.uid() == pod.uid.as_str())
    }

    fn tell(&self, regarding: &Value, related: &Value, reason: &str, action: &str, note: impl FnOnce() -> String) {
        let is_warning = reason == "FailedScheduling";
        let tenant = regarding.namespace();
        let event = Event { controller: NAME, is_warning, reason, action, regarding, related, topic: &[], tenant };
        _ = self.events.record(&event, note);
    }

    pub async fn bind(&self, node: &str) -> Binding {
        match self.try_to_bind(node).await {
            Ok(binding) => binding,
            Err(failure) => {
                if !failure.is(Reason::Conflict) && !failure.is(Reason::NotFound) {
                    let message = format!("running Bind plugin \"DefaultBinder\": {}", failure.message);
                    // The next attempt reports it again.
                    _ = self.report("SchedulerError", &message, None).await;
                }
                Binding::Failed
            }
        }
    }

    async fn try_to_bind(&self, node: &str) -> Result<Binding, Status> {
        let (pod, key) = (&self.request.object, &self.request.info.key);
        if !self.request.info.claims.is_empty()
            && let Some(outcome) = self.claim_volumes(node).await?
        {
            return Ok(outcome);
        }
        let metadata = value!({"namespace": &key.namespace, "name": &key.name, "uid": pod.uid()});
        let binding = value!({"metadata": metadata, "target": {"kind": "Node", "name": node}});
        self.client.write(PODS.at("binding"), WriteRequest::Create(binding)).await?;
        self.tell(pod, Value::null(), "Scheduled", "Binding", || format!("Successfully assigned {key} to {node}"));
        Ok(Binding::Done)
    }

    /// Returns nothing once all claims are bound.
    async fn claim_volumes(&self, node: &str) -> Result<Option<Binding>, Status> {
        let node = self.client.cluster.cache(&NODES).get("", node).map(|node| node.tree());
        let storage = Storage::of(self.request.pod(), self.client.cluster, self.pool).ok();
        let (Some(node), Some(storage), Some(_)) = (node, storage, self.current(&self.request.info)) else {
            return Ok(Some(Binding::Failed));
        };
        if storage.check(node.name(), node.labels()).is_err() {
            return Ok(Some(Binding::Failed));
        }
        for unbound in &storage.unbound {
            if annotation(&unbound.claim, SELECTED_NODE).is_some()
                || self.pool.reserve(self.client, &unbound.claim, Some(&node)).await?.is_some()
            {
                continue;
            }
            if !unbound.can_be_provisioned(node.name(), node.labels()) {
                return Ok(Some(Binding::Failed));
            }
            let mut claim = unbound.claim.clone();
            annotate(&mut claim, SELECTED_NODE, node.name());
            self.client.update(&PERSISTENT_VOLUME_CLAIMS, claim).await?;
        }
        Ok((!storage.unbound.is_empty()).then_some(Binding::AwaitsVolumes))
    }

    /// Says why the pod has no node.
    pub async fn report(&self, reason: &str, message: &str, nominated: Option<&str>) -> Result<(), Status> {
        let Some(before) = self.current(&self.request.info).filter(|pod| pod["spec"]["nodeName"].is_zero()) else {
            return Ok(());
        };
        let mut pod = before.clone();
        let condition = value!({"type": "PodScheduled", "status": "False", "reason": reason, "message": message});
        set_pod_condition(&mut pod, condition, self.client.cluster.clock().now());
        match nominated {
            Some(node) => pod.entry("status").set("nominatedNodeName", node),
            None => _ = pod.entry("status").remove("nominatedNodeName"),
        }
        if pod != before {
            self.client.update_status(&PODS, pod).await?;
            self.tell(&before, Value::null(), "FailedScheduling", "Scheduling", || message.into());
        }
        Ok(())
    }

    pub async fn preempt(&self, victims: &[Arc<PodInfo>], node: &str) -> Result<(), Status> {
        for info in victims {
            let is_wanted = self.current(&self.request.info).is_some_and(|pod| pod["spec"]["nodeName"].is_zero());
            let Some(mut victim) = self.current(info).filter(|victim| is_wanted && !victim.is_deleting()) else {
                continue;
            };
            let message = format!("{NAME}: preempting to accommodate a higher priority pod");
            let condition =
                value!({"type": "DisruptionTarget", "status": "True", "reason": PREEMPTION, "message": message});
            set_pod_condition(&mut victim, condition, self.client.cluster.clock().now());
            // A patch, since a conflict with the victim's node would leave the others unpreempted.
            let mut conditions = victim["status"]["conditions"].items().iter();
            let marked = conditions.find(|condition| condition["reason"] == PREEMPTION);
            let patch = value!({"metadata": {"uid": &info.uid}, "status": {"conditions": [marked]}});
            let request = WriteRequest::Patch { key: info.key.clone(), patch_type: PatchType::Strategic, patch };
            let victim = self.client.write(PODS.at("status"), request).await?;
            self.client.delete(&PODS, info.key.clone(), value!({"preconditions": {"uid": &info.uid}})).await?;
            let preemptor = &self.request.object;
            self.tell(&victim, preemptor, "Preempted", "Preempting", || {
                format!("Preempted by pod {} on node {node}", preemptor.uid())
            });
        }
        Ok(())
    }
}
