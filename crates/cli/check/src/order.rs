//! The order in which objects can be applied.

use wherry_object::Value;

use crate::policies::{is_policy, mentions};
use crate::sandbox::is_definition;

/// In this order, they make up [`Rank::Foundation`].
const FOUNDATIONS: [&str; 15] = [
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    Definition,
    /// A policy that generates is refused unless Kyverno has the right to.
    GrantToKyverno,
    ClusterPolicy,
    Namespace,
    NamespacedPolicy,
    Foundation(usize),
    /// Another Service could be given its port or its address by chance.
    ParticularService,
    Other,
    /// Its server is deployed by the others.
    Webhook,
}

pub(crate) fn rank(object: &Value) -> Rank {
    let spec = &object["spec"];
    let names_port = || spec["ports"].items().iter().any(|port| !port["nodePort"].is_zero());
    match object.kind() {
        _ if is_definition(object) => Rank::Definition,
        "ClusterRole" | "ClusterRoleBinding" if mentions(object, "kyverno") => Rank::GrantToKyverno,
        kind if is_policy(object) => {
            let is_namespaced = kind == "Policy" || kind == "PolicyException" || kind.starts_with("Namespaced");
            if is_namespaced { Rank::NamespacedPolicy } else { Rank::ClusterPolicy }
        }
        "Namespace" => Rank::Namespace,
        "Service" if names_port() || !spec["clusterIP"].is_zero() => Rank::ParticularService,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => Rank::Webhook,
        kind => FOUNDATIONS.iter().position(|it| *it == kind).map_or(Rank::Other, Rank::Foundation),
    }
}
