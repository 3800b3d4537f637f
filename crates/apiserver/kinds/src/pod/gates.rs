//! Fields behind feature gates that are off in 1.34. Each is dropped, unless the stored object already has it.

use std::collections::HashSet;

use wherry_object::{Str, Value};
use wherry_views::core_v1::PodSpecMut;
use wherry_views::{Edit, View};

const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];
/// Paths below a container. `*` stands for every item of a list.
const IN_CONTAINERS: &[&[&str]] =
    &[&["lifecycle", "stopSignal"], &["restartPolicyRules"], &["env", "*", "valueFrom", "fileKeyRef"]];
const IN_SPEC: &[&[&str]] = &[
    &["hostnameOverride"],
    &["volumes", "*", "projected", "sources", "*", "clusterTrustBundle"],
    &["volumes", "*", "projected", "sources", "*", "podCertificate"],
];
const IMAGE_VOLUME: &[&str] = &["volumes", "*", "image"];
const IN_CONTAINER_STATUSES: &[&[&str]] = &[&["allocatedResourcesStatus"]];

pub(super) fn drop_gated_spec_fields(spec: &mut Value, old: &Value) {
    IN_SPEC.iter().for_each(|path| drop_unless_kept(spec, old, path));
    drop_from_lists(spec, old, CONTAINER_LISTS, IN_CONTAINERS);
    drop_restart_policies(spec, old);
    if is_present(spec, IMAGE_VOLUME) && !is_present(old, IMAGE_VOLUME) {
        drop_image_volumes(Edit::of(spec));
    }
}

/// They go whole, with their mounts.
fn drop_image_volumes(mut spec: PodSpecMut<'_>) {
    let images = spec.view().volumes().iter().filter(|volume| volume.image().is_set());
    let names: HashSet<Str> = images.map(|volume| volume.name().get().into()).collect();
    let keep = |mount: &Value| !names.contains(mount["name"].text());
    spec.volumes().retain(|volume| volume["image"].is_null());
    spec.init_containers().for_each(|mut container| container.volume_mounts().retain(keep));
    spec.containers().for_each(|mut container| container.volume_mounts().retain(keep));
    spec.ephemeral_containers().for_each(|mut container| container.volume_mounts().retain(keep));
}

/// Without its gate, a container's own restart policy can only make an init container a sidecar.
fn drop_restart_policies(spec: &mut Value, old: &Value) {
    let is_gated = |list: &str, container: &Value| {
        container.get("restartPolicy").is_some_and(|policy| list != "initContainers" || *policy != "Always")
    };
    let is_used = |spec: &Value| {
        CONTAINER_LISTS.iter().any(|list| spec[*list].items().iter().any(|container| is_gated(list, container)))
    };
    if !is_used(spec) || is_used(old) {
        return;
    }
    for list in CONTAINER_LISTS {
        let containers = spec.get_mut(list).and_then(Value::as_list_mut).into_iter().flat_map(|items| items.make_mut());
        containers
            .filter(|container| is_gated(list, container))
            .for_each(|container| drop(container.remove("restartPolicy")));
    }
}

pub(super) fn drop_gated_status_fields(status: &mut Value, old: &Value) {
    drop_unless_kept(status, old, &["extendedResourceClaimStatus"]);
    drop_from_lists(
        status,
        old,
        ["initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"],
        IN_CONTAINER_STATUSES,
    );
}

fn drop_from_lists(owner: &mut Value, old: &Value, lists: [&str; 3], paths: &[&[&str]]) {
    let is_used =
        |owner: &Value, path| lists.iter().flat_map(|list| owner[*list].items()).any(|item| is_present(item, path));
    for &path in paths {
        if is_used(owner, path) && !is_used(old, path) {
            for list in lists {
                remove(owner, &[&[list, "*"], path].concat());
            }
        }
    }
}

fn drop_unless_kept(value: &mut Value, old: &Value, path: &[&str]) {
    if is_present(value, path) && !is_present(old, path) {
        remove(value, path);
    }
}

fn is_present(value: &Value, path: &[&str]) -> bool {
    match path {
        _ if value.is_null() => false,
        [] => true,
        ["*", rest @ ..] => value.items().iter().any(|item| is_present(item, rest)),
        [key, rest @ ..] => is_present(&value[*key], rest),
    }
}

fn remove(value: &mut Value, path: &[&str]) {
    match path {
        [] => {}
        ["*", rest @ ..] => {
            value.as_list_mut().into_iter().flat_map(|items| items.make_mut()).for_each(|item| remove(item, rest))
        }
        // A lifecycle that only named a signal goes with it.
        ["lifecycle", key] if value["lifecycle"].entries().keys().eq([key]) => drop(value.remove("lifecycle")),
        [key] => drop(value.remove(key)),
        [key, rest @ ..] => value.get_mut(key).into_iter().for_each(|member| remove(member, rest)),
    }
}
