//! ReplicaSets and ReplicationControllers, which keep a number of equal pods.

use std::cmp::Reverse;
use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashMap;
use wherry_cache::Key;
use wherry_cluster::resources::{DEPLOYMENTS, REPLICA_SETS, REPLICATION_CONTROLLERS};
use wherry_cluster::{Queue, Runner};
use wherry_object::selector::LabelSelector;
use wherry_object::time::Timestamp;
use wherry_object::{Status, Str, Value, value};
use wherry_release::Gate;
use wherry_views::View;
use wherry_views::apps_v1::ReplicaSet;

use crate::adoption::Claim;
use crate::brake::Brake;
use crate::conditions::{Conditions, condition};
use crate::driver::{self, Identity, Workload};
use crate::index::ControllerRef;
use crate::pass::{Pass, is_namespace_terminating};
use crate::pod::Pod;
use crate::pod_control::MOST_PER_PASS;
use crate::{Shared, template};

pub(crate) const REPLICA_FAILURE: &str = "ReplicaFailure";

struct Replicas {
    deployments: Queue<Key>,
}

pub(crate) fn start(runner: &Runner, shared: &Arc<Shared>, deployments: Queue<Key>) {
    let kinds = [(&REPLICA_SETS, "replicaset-controller"), (&REPLICATION_CONTROLLERS, "replication-controller")];
    for (resource, account) in kinds {
        let identity = Identity { resource, account, component: account };
        let queue = driver::start(runner, shared, identity, Replicas { deployments: deployments.clone() });
        shared.pods.route_to(&*runner.cluster, resource, &queue);
    }
}

#[async_trait]
impl Workload for Replicas {
    type Memory = Brake;

    async fn reconcile(&self, pass: &Pass<'_>, mut workload: Value, brake: &mut Brake) -> Result<(), Status> {
        let claim = Claim::among(&pass.shared.pods);
        let mut pods = claim.settle(pass, &workload).await?;
        let active = Vec::from_iter(pods.iter().filter(|pod| pod.is_active()).cloned());
        let wanted = usize::try_from(ReplicaSet::of(&workload).spec().replicas().get()).unwrap_or(0);
        let reason = if active.len() < wanted { "FailedCreate" } else { "FailedDelete" };
        let mut outcome = Ok(());
        if active.len() != wanted && !workload.is_deleting() {
            outcome = match wanted.checked_sub(active.len()) {
                Some(missing) => grow(pass, &workload, missing, brake).await,
                None => shrink(pass, &workload, active, wanted).await,
            };
            pods = claim.settle(pass, &workload).await?;
        }

        let mut conditions = Conditions::of(&workload);
        match &outcome {
            Err(error) if is_namespace_terminating(error) => {}
            // The message names the pod, which differs on each try.
            Err(_) if conditions.is_true(REPLICA_FAILURE) => {}
            Err(error) => conditions.put(condition(REPLICA_FAILURE, "True", reason, &error.message, pass.now)),
            Ok(()) => conditions.remove(REPLICA_FAILURE),
        }
        let status = status(pass, &workload, &pods, &conditions);
        pass.write_status(&mut workload, status).await?;

        // A Deployment that recreates its pods waits for this, which need not show in the status.
        if pods.is_empty()
            && let Some(controller) = ControllerRef::of(&workload).filter(|it| it.is_a(&DEPLOYMENTS))
        {
            self.deployments.add(Key::new(workload.namespace(), controller.name));
        }
        outcome
    }
}

async fn grow(pass: &Pass<'_>, workload: &Value, missing: usize, brake: &mut Brake) -> Result<(), Status> {
    if brake.allows(pass, workload) {
        pass.create_pods(workload.namespace(), std::iter::repeat_n(template::replica(workload), missing)).await?;
        brake.charge(pass, missing.min(MOST_PER_PASS));
    }
    Ok(())
}

async fn shrink(pass: &Pass<'_>, workload: &Value, mut active: Vec<Pod>, wanted: usize) -> Result<(), Status> {
    if wanted > 0 {
        let neighbours = pods_by_node(pass.shared, workload);
        active.sort_by_cached_key(|pod| worth(pod, neighbours.get(&pod.node).copied().unwrap_or(0), pass.now));
        active.truncate(active.len() - wanted);
    }
    pass.delete_pods(&active).await
}

/// The active pods of all ReplicaSets that have the same controller.
fn pods_by_node(shared: &Shared, workload: &Value) -> HashMap<Str, usize> {
    let mut counts = HashMap::default();
    let Some(controller) = ControllerRef::of(workload) else { return counts };
    for sibling in shared.replica_sets.controlled_by(workload.namespace(), &controller.uid) {
        for pod in shared.pods.controlled_by(workload.namespace(), &sibling.uid) {
            *counts.entry(pod.node.clone()).or_default() += usize::from(pod.is_active());
        }
    }
    counts
}

/// The pod of least worth is deleted first. Ages count only by their magnitude, so that pods of about one age are
/// picked at random.
fn worth(pod: &Pod, neighbours: usize, now: Timestamp) -> impl Ord + use<> {
    let magnitude = |since: Timestamp| now.duration_since(since).as_nanos().checked_ilog2();
    let age = (pod.ready_since.map(magnitude), Reverse(pod.most_restarts), magnitude(pod.created));
    (pod.progress(), pod.deletion_cost, Reverse(neighbours), age, pod.uid.clone())
}

fn status(pass: &Pass<'_>, workload: &Value, pods: &[Pod], conditions: &Conditions) -> Value {
    let spec = ReplicaSet::of(workload).spec();
    let min_ready_seconds = spec.min_ready_seconds().get();
    let all_labels = LabelSelector::from_labels(spec.template().raw().labels());
    let active = pods.iter().filter(|pod| pod.is_active());
    let mut status = value!({
        "observedGeneration": workload.generation(),
        "replicas": active.clone().count(),
        "fullyLabeledReplicas": active.clone().filter(|pod| all_labels.matches(&pod.labels)).count(),
        "readyReplicas": active.clone().filter(|pod| pod.is_ready()).count(),
        "availableReplicas": active.filter(|pod| pod.is_available(min_ready_seconds, pass)).count(),
        "conditions": conditions.to_value(),
    });
    if pass.resource.is(&REPLICA_SETS) && pass.shared.release.has(Gate::DeploymentReplicaSetTerminatingReplicas) {
        status.set("terminatingReplicas", pods.iter().filter(|pod| pod.is_terminating()).count());
    }
    status
}
