//! Approving and signing need a permission for the signer, and nobody may ask for a superuser's certificate.

use async_trait::async_trait;
use wherry_auth::user::MASTERS;
use wherry_object::gofmt::Quoted;
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_views::View;
use wherry_views::certificates_v1::CertificateSigningRequest as Csr;
use x509_parser::certification_request::X509CertificationRequest;
use x509_parser::pem::Pem;
use x509_parser::prelude::FromDer;

const GROUP: &str = "certificates.k8s.io";
const REQUESTS: &str = "certificatesigningrequests";
const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";

/// Requires `verb` on the signer of a request that is written through `subresource`.
pub(crate) struct SignerPermission {
    subresource: &'static str,
    verb: &'static str,
}

impl SignerPermission {
    pub const APPROVAL: SignerPermission = SignerPermission { subresource: "approval", verb: "approve" };
    pub const SIGNING: SignerPermission = SignerPermission { subresource: "status", verb: "sign" };
}

#[async_trait]
impl Plugin for SignerPermission {
    fn name(&self) -> &'static str {
        if self.verb == "sign" { "CertificateSigning" } else { "CertificateApproval" }
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Update
            && attempt.call.subresource_name() == self.subresource
            && attempt.concerns(GROUP, REQUESTS)
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let old = Csr::of(attempt.old.unwrap_or(object));
        if self.verb == "sign" && Csr::of(object).status().same_as(old.status()) {
            return Ok(());
        }
        let signer = old.spec().signer_name().get();
        if attempt.call.may_act_for_signer(self.verb, signer).await {
            return Ok(());
        }
        Err(attempt.forbidden(
            object,
            format_args!("user not permitted to {} requests with signerName {}", self.verb, Quoted(signer)),
        ))
    }
}

/// Only who may attest for a signer may write its bundles.
pub(crate) struct ClusterTrustBundleAttest;

#[async_trait]
impl Plugin for ClusterTrustBundleAttest {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes(GROUP, "clustertrustbundles")
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let signer = object["spec"]["signerName"].text();
        // The garbage collector changes nothing that is attested.
        let is_same = |old: &Value| {
            old["spec"] == object["spec"]
                && old.labels() == object.labels()
                && old.annotations() == object.annotations()
        };
        if signer.is_empty()
            || attempt.old.is_some_and(is_same)
            || attempt.call.may_act_for_signer("attest", signer).await
        {
            return Ok(());
        }
        Err(attempt.forbidden(object, format_args!("user not permitted to attest for signerName {}", Quoted(signer))))
    }
}

pub(crate) struct SubjectRestriction;

#[async_trait]
impl Plugin for SubjectRestriction {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Create && attempt.is_for(GROUP, REQUESTS)
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let spec = Csr::of(object).spec();
        if spec.signer_name() != CLIENT_SIGNER {
            return Ok(());
        }
        match subject_of(&spec.request().get()).map(|it| it.groups.iter().any(|group| group == MASTERS)) {
            Some(false) => Ok(()),
            Some(true) => Err(attempt.forbidden(
                object,
                format_args!("use of {CLIENT_SIGNER} signer with system:masters group is not allowed"),
            )),
            None => Err(attempt.forbidden(object, "failed to parse CSR")),
        }
    }
}

pub(crate) struct Subject {
    pub common_name: String,
    groups: Vec<String>,
}

/// `None` if the request, or one of its names, cannot be read.
pub(crate) fn subject_of(request: &[u8]) -> Option<Subject> {
    let block = Pem::iter_from_buffer(request).next()?.ok()?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).ok()?;
    let subject = &request.certification_request_info.subject;
    // Of several common names, Go keeps the last.
    let common_name = subject.iter_common_name().last().map_or(Some(""), |name| name.as_str().ok())?.into();
    let groups = subject.iter_organization().map(|group| group.as_str().ok().map(String::from));
    Some(Subject { common_name, groups: groups.collect::<Option<_>>()? })
}
