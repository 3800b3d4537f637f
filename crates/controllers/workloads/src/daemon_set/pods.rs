//! A DaemonSet's pods.

use wherry_object::{Value, value};
use wherry_views::View;
use wherry_views::apps_v1::DaemonSet;
use wherry_views::core_v1::PodSpec;

use crate::history::REVISION_LABEL;
use crate::template::{annotation, pod_from, set_label};

pub(super) const GENERATION_LABEL: &str = "pod-template-generation";
/// The conditions of a node that do not keep a daemon off it.
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

/// `hash` is that of the ControllerRevision with the set's template.
pub fn daemon_pod(set: &Value, hash: &str, node: &str) -> Value {
    let template = DaemonSet::of(set).spec().template();
    let mut pod = pod_from(set, template);
    set_label(&mut pod, REVISION_LABEL, hash);
    if let Some(generation) = template_generation(set) {
        set_label(&mut pod, GENERATION_LABEL, generation);
    }
    let spec = pod.entry("spec");
    spec.set("tolerations", tolerations(template.spec()));
    let term = value!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
    let required = value!({"nodeSelectorTerms": [term]});
    spec.entry("affinity").entry("nodeAffinity").set("requiredDuringSchedulingIgnoredDuringExecution", required);
    pod
}

pub(super) fn template_generation(set: &Value) -> Option<&str> {
    Some(annotation(set, "deprecated.daemonset.template.generation")).filter(|text| text.parse::<i64>().is_ok())
}

pub(super) fn tolerations(spec: PodSpec<'_>) -> Vec<Value> {
    let mut all = spec.tolerations().raw().items().to_vec();
    let without_network = spec.host_network().get().then_some(("network-unavailable", "NoSchedule"));
    for (condition, effect) in TOLERATED.into_iter().chain(without_network) {
        let added = value!({"key": format!("node.kubernetes.io/{condition}"), "operator": "Exists", "effect": effect});
        match all.iter_mut().find(|own| ["key", "operator", "effect"].iter().all(|key| own[*key] == added[*key])) {
            Some(own) => *own = added,
            None => all.push(added),
        }
    }
    all
}
