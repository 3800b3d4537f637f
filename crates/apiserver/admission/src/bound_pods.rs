//! The changes to a running pod that its node cannot carry out.

use async_trait::async_trait;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Cause, Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_views::View;
use wherry_views::core_v1::{Node, Pod};
use wherry_views::pod_totals::{Side, asked};

fn is_resize(attempt: &Attempt<'_>) -> bool {
    attempt.operation == Operation::Update
        && attempt.concerns("", "pods")
        && attempt.call.subresource_name() == "resize"
}

/// The old pod, if the pod is on a node and its spec has changed.
fn changed_from<'a>(attempt: &Attempt<'a>, pod: Pod<'_>) -> Option<Pod<'a>> {
    let is_changed = |old: &&Value| old.generation() != pod.raw().generation();
    attempt.old.filter(is_changed).filter(|_| !pod.spec().node_name().is_empty()).map(Pod::of)
}

fn node_of(attempt: &Attempt<'_>, pod: Pod<'_>) -> Result<Value, Status> {
    let name = pod.spec().node_name().get();
    let node = attempt.call.registry.store.collection("nodes").get("", name);
    node.map(|node| node.parse())
        .ok_or_else(|| attempt.forbidden(pod.raw(), format_args!("node {} not found", Quoted(name))))
}

pub(crate) struct NodeDeclaredFeatureValidator;

#[async_trait]
impl Plugin for NodeDeclaredFeatureValidator {
    /// Only a resize can change what the declared features are about.
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        is_resize(attempt)
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let pod = Pod::of(object);
        let Some(old) = changed_from(attempt, pod) else { return Ok(()) };
        let mut init_containers = pod.spec().init_containers().iter().zip(old.spec().init_containers().iter());
        let resizes_init_container = init_containers.any(|(container, old)| {
            old.restart_policy() != "Always" && !container.resources().same_as(old.resources())
        });
        let mut needed = Vec::new();
        if !pod.spec().resources().same_as(old.spec().resources()) {
            needed.push("InPlacePodLevelResourcesVerticalScaling");
        }
        if resizes_init_container {
            needed.push("InPlacePodVerticalScalingInitContainers");
        }
        if needed.is_empty() {
            return Ok(());
        }
        let node = node_of(attempt, pod)?;
        needed.retain(|feature| !Node::of(&node).status().declared_features().contains(feature));
        if needed.is_empty() {
            return Ok(());
        }
        let (features, node) = (gofmt::join(needed, ", "), Quoted(node.name()));
        let cause = format_args!("pod update requires features {features} which are not available on node {node}");
        Err(attempt.forbidden(object, cause))
    }
}

pub(crate) struct PodResizeValidator;

#[async_trait]
impl Plugin for PodResizeValidator {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        is_resize(attempt)
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let pod = Pod::of(object);
        if changed_from(attempt, pod).is_none() {
            return Ok(());
        }
        let node = node_of(attempt, pod)?;
        let refuse = |reason: &'static str, cause: String| {
            Err(attempt.forbidden(object, cause).with_cause(Cause {
                reason: reason.into(),
                message: String::new(),
                field: String::new(),
            }))
        };
        if let Some(system) = node.labels().get("kubernetes.io/os").filter(|system| **system != "linux") {
            let (name, system) = (Quoted(node.name()), Quoted(system.text()));
            return refuse(
                "UnsupportedPlatform",
                format!("pod resize is only supported on linux nodes, node {name} is {system}"),
            );
        }
        let (requests, allocatable) = (asked(pod.spec(), Side::Requests), Node::of(&node).status().allocatable());
        let mut shortages = Vec::new();
        for name in ["cpu", "memory"] {
            let available = allocatable.get(name).map(|amount| amount.get()).unwrap_or_default();
            if let Some(wanted) = requests.get(name).filter(|wanted| **wanted > available) {
                let [wanted, available] = [wanted, &available]
                    .map(|amount| if name == "cpu" { amount.milli_value() } else { amount.value() });
                shortages.push(format!("{name}, requested: {wanted}, allocatable: {available}"));
            }
        }
        if shortages.is_empty() {
            return Ok(());
        }
        refuse("NodeCapacity", format!("node didn't have enough allocatable resources: {}", shortages.join("; ")))
    }
}
