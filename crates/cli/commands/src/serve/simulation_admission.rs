//! While nodes are simulated, refuses a bad script and a real kubelet.

use async_trait::async_trait;
use wherry_cluster::simulated::is_simulated_tree;
use wherry_nodes::script::{self, ANNOTATION};
use wherry_object::{FieldErrors, FieldPath, GroupResource, Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};

pub struct Simulation;

/// The way to the metadata that may hold a script.
fn script_holder(attempt: &Attempt<'_>) -> Option<&'static [&'static str]> {
    let id = &attempt.call.resource.id;
    match (id.group.as_str(), id.resource.as_str()) {
        ("", "pods" | "namespaces" | "nodes") => Some(&[]),
        ("", "replicationcontrollers")
        | ("apps", "deployments" | "replicasets" | "statefulsets" | "daemonsets")
        | ("batch", "jobs") => Some(&["spec", "template"]),
        ("batch", "cronjobs") => Some(&["spec", "jobTemplate", "spec", "template"]),
        _ => None,
    }
}

#[async_trait]
impl Plugin for Simulation {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        matches!(attempt.operation, Operation::Create | Operation::Update)
            && attempt.call.subresource.is_none()
            && script_holder(attempt).is_some()
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let is_node = attempt.concerns("", "nodes");
        if is_node && attempt.old.is_none() && attempt.call.user.node_name().is_some() && !is_simulated_tree(object) {
            return Err(attempt.forbidden(object, "a kubelet cannot join a cluster that runs with --simulate-nodes"));
        }
        let steps = script_holder(attempt).unwrap_or_default();
        let holder = steps.iter().fold(object, |value, step| &value[*step]);
        let earlier = attempt.old.map(|old| steps.iter().fold(old, |value, step| &value[*step]));
        let script = holder.annotations().get(ANNOTATION);
        if script == earlier.and_then(|earlier| earlier.annotations().get(ANNOTATION)) {
            return Ok(());
        }
        script::check(holder, is_node).map_err(|cause| {
            let path = FieldPath::new([steps, &["metadata", "annotations"]].concat().join(".")).key(ANNOTATION);
            let mut errors = FieldErrors::new();
            errors.invalid((path, script.map_or("", Value::text)), cause);
            Status::invalid(
                &GroupResource::new(attempt.call.resource.id.group.clone(), object.kind()),
                object.name(),
                &errors,
            )
        })
    }
}
