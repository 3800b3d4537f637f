//! Approving and signing need a permission for the signer, and nobody may ask for a superuser's certificate.

use async_trait::async_trait;
use wherry_auth::Attributes;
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
        for name in [signer, &format!("{}/*", signer.split('/').next().unwrap_or_default())] {
            let wanted = Attributes {
                name,
                version: "*",
                ..Attributes::for_resource(attempt.call.user, self.verb, GROUP, "signers")
            };
            if attempt.call.authorize(&wanted).await.is_ok() {
                return Ok(());
            }
        }
        Err(attempt.forbidden(
            object,
            format_args!("user not permitted to {} requests with signerName {}", self.verb, Quoted(signer)),
        ))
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
        match asks_for_masters(&spec.request().get()) {
            Some(false) => Ok(()),
            Some(true) => Err(attempt.forbidden(
                object,
                format_args!("use of {CLIENT_SIGNER} signer with system:masters group is not allowed"),
            )),
            None => Err(attempt.forbidden(object, "failed to parse CSR")),
        }
    }
}

/// `None` if the request, or one of its groups, cannot be read.
fn asks_for_masters(request: &[u8]) -> Option<bool> {
    let block = Pem::iter_from_buffer(request).next()?.ok()?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).ok()?;
    let groups = request.certification_request_info.subject.iter_organization().map(|group| group.as_str().ok());
    Some(groups.collect::<Option<Vec<_>>>()?.contains(&"system:masters"))
}
