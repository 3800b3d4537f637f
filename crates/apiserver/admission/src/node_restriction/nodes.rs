//! A node may not give itself what would steer pods or secrets to it.

use std::collections::BTreeSet;

use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Status, Value};
use wherry_registry::admission::Operation;

use super::Request;

/// The labels under Kubernetes' own domains that a kubelet sets itself.
const KUBELET_LABELS: [&str; 10] = [
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "beta.kubernetes.io/os",
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
];

fn is_reserved(label: &str) -> bool {
    let domain = label.split_once('/').map_or("", |(domain, _)| domain);
    let is_under = |parent| domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    (is_under("kubernetes.io") || is_under("k8s.io"))
        && !(KUBELET_LABELS.contains(&label) || is_under("kubelet.kubernetes.io") || is_under("node.kubernetes.io"))
}

impl Request<'_> {
    pub(super) fn about_node(&self) -> Result<(), Status> {
        let name = self.attempt.name;
        self.require_of_node(name == self.node, format_args!("is not allowed to modify node {}", Quoted(name)))?;
        let (new, old) = (self.object, self.old());
        let keys = new.labels().keys().chain(old.labels().keys());
        let changed = keys.filter(|key| new.labels().get(key) != old.labels().get(key) && is_reserved(key));
        let labels = gofmt::join(BTreeSet::from_iter(changed), ", ");
        let source = &new["spec"]["configSource"];
        match self.attempt.operation {
            Operation::Create => {
                self.require_of_node(source.is_null(), "is not allowed to create pods with a non-nil configSource")?;
                self.require_of_node(
                    labels.is_empty(),
                    format_args!("is not allowed to set the following labels: {labels}"),
                )
            }
            Operation::Update => {
                let keeps_source = source.is_null() || *source == old["spec"]["configSource"];
                self.require_of_node(
                    keeps_source,
                    "is not allowed to update configSource to a new non-nil configSource",
                )?;
                let keeps = |part: &str, field: &str| Value::items(&new[part][field]) == old[part][field].items();
                self.require_of_node(keeps("spec", "taints"), "is not allowed to modify taints")?;
                self.require_of_node(keeps("metadata", "ownerReferences"), "is not allowed to modify ownerReferences")?;
                self.require(labels.is_empty(), || format!("is not allowed to modify labels: {labels}"))
            }
            _ => Ok(()),
        }
    }
}
