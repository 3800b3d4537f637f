//! Lets a kubelet change only its own Node, and what runs on it.

mod nodes;
mod pod_certificates;
mod pods;
mod tokens;

use async_trait::async_trait;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_views::View;
use wherry_views::certificates_v1::CertificateSigningRequest;

pub(crate) struct NodeRestriction;

/// One request of one node.
struct Request<'a> {
    attempt: &'a Attempt<'a>,
    object: &'a Value,
    node: &'a str,
}

#[async_trait]
impl Plugin for NodeRestriction {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation != Operation::Connect && attempt.call.user.node_name().is_some()
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        let (user, id) = (attempt.call.user, &attempt.call.resource.id);
        let request = Request { attempt, object, node: user.node_name().unwrap_or_default() };
        request.require(!request.node.is_empty(), || {
            format!("could not determine node from user {}", Quoted(&user.name))
        })?;
        match (id.group.as_str(), id.resource.as_str()) {
            ("", "pods") => request.about_pod(),
            ("", "nodes") => request.about_node(),
            ("", "persistentvolumeclaims") => request.about_claim(),
            ("", "serviceaccounts") => request.about_account().await,
            ("coordination.k8s.io", "leases") => {
                let is_node_lease = attempt.call.namespace == "kube-node-lease";
                request
                    .require(is_node_lease, || r#"can only access leases in the "kube-node-lease" system namespace"#)?;
                request.require_own_name("node lease")
            }
            ("storage.k8s.io", "csinodes") => request.require_own_name("CSINode"),
            ("resource.k8s.io", "resourceslices") => request.about_slice(),
            ("certificates.k8s.io", "podcertificaterequests") => request.about_pod_certificate(),
            ("certificates.k8s.io", "certificatesigningrequests") => request.about_certificate(),
            _ => Ok(()),
        }
    }
}

impl Request<'_> {
    fn require<T: std::fmt::Display>(&self, holds: bool, cause: impl FnOnce() -> T) -> Result<(), Status> {
        if holds { Ok(()) } else { Err(self.attempt.forbidden(self.object, cause())) }
    }

    /// For the refusals that start with the node's name.
    fn require_of_node(&self, holds: bool, rule: impl std::fmt::Display) -> Result<(), Status> {
        self.require(holds, || format!("node {} {rule}", Quoted(self.node)))
    }

    fn old(&self) -> &Value {
        self.attempt.old.unwrap_or(Value::null())
    }

    fn require_own_name(&self, noun: &str) -> Result<(), Status> {
        self.require(self.attempt.name == self.node, || {
            format!("can only access {noun} with the same name as the requesting node")
        })
    }

    fn about_claim(&self) -> Result<(), Status> {
        self.require(self.attempt.call.subresource_name() == "status", || "may only update PVC status")?;
        let fixed = |claim: &Value| {
            let mut claim = claim.clone();
            claim.metadata_mut().retain(|key, _| !matches!(key.as_str(), "resourceVersion" | "managedFields"));
            claim.entry("status").make_map().retain(|key, _| {
                !matches!(key.as_str(), "capacity" | "conditions" | "allocatedResources" | "allocatedResourceStatuses")
            });
            claim
        };
        let (new, old) = (fixed(self.object), fixed(self.old()));
        let changed =
            Vec::from_iter(["metadata", "spec", "status"].into_iter().filter(|part| new[*part] != old[*part]));
        let rule = "is not allowed to update fields other than status.quantity and status.conditions";
        self.require_of_node(changed.is_empty(), format_args!("{rule}: {} changed", gofmt::join(&changed, ", ")))
    }

    fn about_slice(&self) -> Result<(), Status> {
        let (verb, slice) = match self.attempt.operation {
            Operation::Create => ("create", self.object),
            Operation::Delete => ("delete", self.old()),
            _ => return Ok(()),
        };
        let cause = || format!("can only {verb} ResourceSlice with the same NodeName as the requesting node");
        self.require(slice["spec"]["nodeName"] == self.node, cause)
    }

    fn about_certificate(&self) -> Result<(), Status> {
        let spec = CertificateSigningRequest::of(self.object).spec();
        let is_for_kubelet = matches!(
            spec.signer_name().get(),
            "kubernetes.io/kubelet-serving" | "kubernetes.io/kube-apiserver-client-kubelet"
        );
        if self.attempt.operation != Operation::Create || !is_for_kubelet {
            return Ok(());
        }
        let (wanted, subject) =
            (format!("system:node:{}", self.node), crate::certificates::subject_of(&spec.request().get()));
        self.require(subject.is_some_and(|it| it.common_name == wanted), || {
            format!("can only create a node CSR with CN={wanted}")
        })
    }
}
