//! Fields behind feature gates that are off in 1.34. Each is dropped, unless the stored object already has it.

use wherry_object::Value;

/// Paths below a container. `*` stands for every item of a list.
const IN_CONTAINERS: &[&[&str]] =
    &[&["lifecycle", "stopSignal"], &["restartPolicyRules"], &["env", "*", "valueFrom", "fileKeyRef"]];
const IN_SPEC: &[&[&str]] = &[
    &["hostnameOverride"],
    &["volumes", "*", "image"],
    &["volumes", "*", "projected", "sources", "*", "clusterTrustBundle"],
    &["volumes", "*", "projected", "sources", "*", "podCertificate"],
];
const IN_CONTAINER_STATUSES: &[&[&str]] = &[&["allocatedResourcesStatus"]];

pub(super) fn drop_gated_spec_fields(spec: &mut Value, old: &Value) {
    IN_SPEC.iter().for_each(|path| drop_unless_kept(spec, old, path));
    drop_from_lists(spec, old, ["initContainers", "containers", "ephemeralContainers"], IN_CONTAINERS);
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
