//! The order in which objects can be applied.

use wherry_object::Value;

/// All other kinds follow these, and last come those that would admit the others.
const FIRST: [&str; 17] = [
    "Namespace",
    "CustomResourceDefinition",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "IngressClass",
    "ServiceCIDR",
    "SecurityContextConstraints",
    "ResourceQuota",
    "LimitRange",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "ClusterRole",
    "Role",
    "ClusterRoleBinding",
    "RoleBinding",
];

pub fn rank(object: &Value) -> usize {
    let group = object.api_version().split_once('/').map_or("", |(group, _)| group);
    let admits = group == "admissionregistration.k8s.io" || group.ends_with("kyverno.io");
    FIRST.iter().position(|kind| *kind == object.kind()).unwrap_or(FIRST.len() + usize::from(admits))
}
