//! Pods from templates.

use wherry_cluster::owners::controller_reference;
use wherry_object::{Value, names, value};
use wherry_views::View;
use wherry_views::core_v1::PodTemplateSpec;

/// A pod of a ReplicaSet or a ReplicationController.
pub fn replica(workload: &Value) -> Value {
    pod_from(workload, PodTemplateSpec::of(&workload["spec"]["template"]))
}

/// A child without a name or a spec.
pub(crate) fn child_of(owner: &Value, api_version: &str, kind: &str) -> Value {
    let metadata = value!({"namespace": owner.namespace(), "ownerReferences": [controller_reference(owner)]});
    value!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

pub(crate) fn pod_from(owner: &Value, template: PodTemplateSpec<'_>) -> Value {
    let mut pod = child_of(owner, "v1", "Pod");
    let metadata = pod.entry("metadata");
    for key in ["labels", "annotations", "finalizers"] {
        metadata.copy_from(template.metadata().raw(), key);
    }
    let has_room_for_dash = names::dns1123_subdomain(&format!("{}a", owner.name())).is_empty();
    metadata.set("generateName", format!("{}{}", owner.name(), if has_room_for_dash { "-" } else { "" }));
    pod.set("spec", template.spec().raw());
    pod
}

pub(crate) fn set_label(object: &mut Value, key: &str, value: impl Into<Value>) {
    object.entry("metadata").entry("labels").set(key, value);
}

pub(crate) fn set_annotation(object: &mut Value, key: &str, value: impl Into<Value>) {
    object.entry("metadata").entry("annotations").set(key, value);
}

pub(crate) fn annotation<'a>(object: &'a Value, key: &str) -> &'a str {
    object.annotations().get(key).map_or("", Value::text)
}
