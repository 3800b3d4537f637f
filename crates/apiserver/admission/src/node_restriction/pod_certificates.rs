//! A node asks for certificates only for the pods that it runs, under their own accounts.

use wherry_object::Status;
use wherry_object::gofmt::Quoted;
use wherry_registry::admission::Operation;
use wherry_release::Version;
use wherry_views::View;
use wherry_views::certificates_v1beta1::PodCertificateRequest;
use wherry_views::core_v1::Pod;

use super::Request;

impl Request<'_> {
    pub(super) fn about_pod_certificate(&self) -> Result<(), Status> {
        let (call, spec) = (self.attempt.call, PodCertificateRequest::of(self.object).spec());
        self.require(self.attempt.operation == Operation::Create, || {
            format!("unexpected operation {}", self.attempt.operation.as_str())
        })?;
        self.require(spec.node_name() == self.node, || {
            let (named, node) = (Quoted(spec.node_name().get()), Quoted(self.node));
            format!("PodCertificateRequest.Spec.NodeName={named}, which is not the requesting node {node}")
        })?;
        let pod = self.find("pods", call.namespace, spec.pod_name().get())?;
        let node = self.find("nodes", "", self.node)?;
        let account = self.find("serviceaccounts", call.namespace, spec.service_account_name().get())?;
        let shown = format!("{}/{}", call.namespace, pod.name());
        for (noun, named, actual) in [
            ("node UID", spec.node_uid(), node.uid()),
            ("pod UID", spec.pod_uid(), pod.uid()),
            ("serviceAccountName", spec.service_account_name(), Pod::of(&pod).spec().service_account_name().get()),
            ("service account UID", spec.service_account_uid(), account.uid()),
        ] {
            self.require(named == actual, || {
                let [pod, named, actual] = [&shown, named.get(), actual].map(Quoted);
                format!("PodCertificateRequest for pod {pod} names {noun} {named}, which differs from the running one ({actual})")
            })?;
        }
        self.require(self.runs(&pod), || {
            format!(
                "pod {} is not running on node {} named in the PodCertificateRequest",
                Quoted(&shown),
                Quoted(self.node)
            )
        })?;
        let is_mirror = pod.annotations().contains_key("kubernetes.io/config.mirror");
        self.require(!is_mirror, || format!("pod {} is a mirror pod", Quoted(&shown)))?;
        let mut sources = Pod::of(&pod).spec().volumes().iter().flat_map(|volume| volume.projected().sources().iter());
        let is_mounted = sources.any(|source| source.pod_certificate().signer_name() == spec.signer_name().get());
        self.require(is_mounted || !call.release().is_at_least(Version::V1_37), || {
            format!("pod {} mounts no certificate of signer {}", Quoted(&shown), Quoted(spec.signer_name().get()))
        })
    }
}
