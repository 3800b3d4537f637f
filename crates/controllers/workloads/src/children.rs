//! The objects that the controllers would create first for a stored workload.

use wherry_object::Value;
use wherry_object::time::Timestamp;
use wherry_release::Version;
use wherry_views::View;
use wherry_views::core_v1::PodTemplateSpec;

pub use crate::cron_job::scheduled_job;
pub use crate::daemon_set::daemon_pod;
pub use crate::deployment::replica_set;
pub use crate::job::job_pod;
pub use crate::stateful_set::{stateful_claims, stateful_pod};
pub use crate::template::replica;
use crate::{hash, history};

/// The node that a DaemonSet's pod is for.
const SOME_NODE: &str = "node";

/// The service account of the workload's controller in `kube-system`.
pub fn account_for(workload: &Value) -> Option<&'static str> {
    Some(match (workload.api_version(), workload.kind()) {
        ("batch/v1", "CronJob") => "cronjob-controller",
        ("batch/v1", "Job") => "job-controller",
        ("apps/v1", "Deployment") => "deployment-controller",
        ("apps/v1", "ReplicaSet") => "replicaset-controller",
        ("apps/v1", "StatefulSet") => "statefulset-controller",
        ("apps/v1", "DaemonSet") => "daemon-set-controller",
        ("v1", "ReplicationController") => "replication-controller",
        _ => return None,
    })
}

/// The account of its controller, and the objects. There are up to `most_pods` pods, and one even if the workload wants
/// none for now.
pub fn of(workload: &Value, version: Version, most_pods: i64) -> Option<(&'static str, Vec<Value>)> {
    Some((account_for(workload)?, objects_of(workload, version, most_pods)))
}

fn objects_of(workload: &Value, version: Version, most_pods: i64) -> Vec<Value> {
    let spec = &workload["spec"];
    let at_once = [&spec["replicas"], &spec["parallelism"], &spec["completions"]];
    let count = at_once.into_iter().filter_map(Value::as_int).min().unwrap_or(1).min(most_pods).max(1);
    let template = &spec["template"];
    match workload.kind() {
        "Deployment" => vec![replica_set(workload, version)],
        "CronJob" => vec![scheduled_job(workload, Timestamp::now())],
        "Job" => (0..count).map(|index| job_pod(workload, index)).collect(),
        "DaemonSet" => {
            vec![daemon_pod(workload, &hash::of_template(PodTemplateSpec::of(template), None, version), SOME_NODE)]
        }
        "StatefulSet" => {
            let revision = history::name_of(workload, &hash::of_patch(&history::patch_of(workload), 0));
            let first = spec["ordinals"]["start"].as_int().unwrap_or(0);
            let member = |ordinal| {
                stateful_claims(workload, ordinal)
                    .into_iter()
                    .chain([stateful_pod(workload, template, &revision, ordinal)])
            };
            (first..first + count).flat_map(member).collect()
        }
        _ => (0..count).map(|_| replica(workload)).collect(),
    }
}
