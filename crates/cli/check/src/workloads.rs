//! Which objects have pods, and what their controllers would create.

use wherry_object::Value;
use wherry_openshift::{is_deployment_config, with_triggered_images};
use wherry_release::Version;
use wherry_workloads::children;

/// Where a workload has its pod. Empty for anything else.
pub(crate) fn template_of(object: &Value) -> &'static str {
    match children::account_for(object) {
        Some("cronjob-controller") => "spec.jobTemplate.spec.template",
        None if !is_deployment_config(object) => "",
        _ => "spec.template",
    }
}

/// The account of the workload's controller, and what that creates first, with up to `most_pods` pods.
pub fn children_of(workload: &Value, version: Version, most_pods: i64) -> Option<(&'static str, Vec<Value>)> {
    let mut workload = with_triggered_images(workload);
    // Its rollouts are ReplicationControllers with its own template.
    if is_deployment_config(&workload) {
        workload.set("apiVersion", "v1");
        workload.set("kind", "ReplicationController");
    }
    children::of(&workload, version, most_pods)
}
