//! A signer's answer to a PodCertificateRequest.

use async_trait::async_trait;
use wherry_registry::{Claim, Hooks};
use wherry_views::certificates_v1beta1::PodCertificateRequest;
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;
use x509_parser::pem::Pem;

use super::MIN_LIFETIME_SECONDS;
use super::pod_keys::requested_key;
use crate::checks::{invalid_as_a_whole, one_of};
use crate::prelude::*;

const OUTCOMES: [&str; 3] = ["Issued", "Denied", "Failed"];
const MAX_CHAIN_BYTES: usize = 100 * 1024;
const MAX_SKEW_SECONDS: i64 = 5 * 60;
const REFRESH_MARGIN_SECONDS: i64 = 10 * 60;

pub(super) fn outcome(request: PodCertificateRequest<'_>) -> Option<&str> {
    request.status().conditions().iter().map(|condition| condition.type_().get()).rfind(|kind| OUTCOMES.contains(kind))
}

/// Only who may sign for the signer may answer.
pub(super) struct SignerGuard;

#[async_trait]
impl Hooks for SignerGuard {
    async fn before_write(
        &self,
        call: &Call<'_>,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        let Some(old) = old.filter(|old| call.subresource.is_some() && old["status"] != object["status"]) else {
            return Ok(None);
        };
        let signer = PodCertificateRequest::of(old).spec().signer_name();
        if call.may_act_for_signer("sign", signer.get()).await {
            return Ok(None);
        }
        let (user, name, mut errs) = (Quoted(&call.user.name), Quoted(signer.get()), FieldErrors::new());
        errs.forbidden(signer, format_args!("User {user} is not permitted to \"sign\" for signer {name}"));
        Err(Status::invalid(&call.resource.kind.group_kind(), call.name, &errs))
    }

    fn follows_commits(&self) -> bool {
        false
    }
}

pub(super) fn validate(errs: &mut FieldErrors, request: PodCertificateRequest<'_>, old: PodCertificateRequest<'_>) {
    let (status, before) = (request.status(), errs.len());
    let mut is_first = true;
    for (index, condition) in status.conditions().iter().enumerate() {
        let path = status.conditions().field_path().child(&format!("[{index}]"));
        let (kind, holds) = (condition.at(&path).type_(), condition.at(&path).status());
        one_of(errs, kind, &OUTCOMES);
        if OUTCOMES.contains(&kind.get()) {
            if !std::mem::take(&mut is_first) {
                errs.invalid(kind, r#"There may be at most one condition with type "Issued", "Denied", or "Failed""#);
            }
            one_of(errs, holds, &["True"]);
        }
    }
    validate_conditions(errs, status.conditions());
    let cause = match (outcome(old), outcome(request)) {
        _ if errs.len() > before || status.same_as(old.status()) => return,
        (Some(_), _) => "immutable after PodCertificateRequest is issued, denied, or failed",
        (None, Some("Issued")) => return validate_chain(errs, request),
        (None, Some(_)) if status.raw().entries().len() == 1 => return,
        (None, Some(_)) => {
            "non-condition status fields must be empty when denying or failing the PodCertificateRequest"
        }
        (None, None) => r#"status is immutable unless transitioning to "Issued", "Denied", or "Failed""#,
    };
    invalid_as_a_whole(errs, status, cause);
}

fn validate_chain(errs: &mut FieldErrors, request: PodCertificateRequest<'_>) {
    let chain = request.status().certificate_chain();
    if chain.get().len() > MAX_CHAIN_BYTES {
        return errs.too_long(chain, MAX_CHAIN_BYTES);
    }
    let blocks = Vec::from_iter(Pem::iter_from_buffer(chain.get().as_bytes()).map_while(Result::ok));
    let cause = match blocks.first().map(Pem::parse_x509) {
        None => "issued certificate chain must contain at least one certificate",
        _ if blocks.iter().any(|block| block.label != "CERTIFICATE") => {
            "issued certificate chain must consist entirely of CERTIFICATE PEM blocks"
        }
        Some(Err(_)) => "leaf certificate does not parse as valid X.509",
        Some(Ok(leaf)) if leaf.public_key().raw != requested_key(request.spec()) => {
            "leaf certificate was not issued to the requested public key"
        }
        _ if blocks.iter().any(|block| block.parse_x509().is_err()) => {
            "intermediate certificate does not parse as valid X.509"
        }
        Some(Ok(leaf)) => {
            validate_names(errs, chain, &leaf);
            return validate_times(errs, request, &leaf);
        }
    };
    errs.invalid(chain, cause);
}

fn validate_names(errs: &mut FieldErrors, chain: Text<'_>, leaf: &X509Certificate<'_>) {
    for name in leaf.subject_alternative_name().into_iter().flatten().flat_map(|names| &names.value.general_names) {
        let (shown, cause) = match *name {
            GeneralName::DNSName("") => ("", "leaf certificate should not contain empty DNSName"),
            GeneralName::DNSName(name) if name.contains("..") => {
                (name, "leaf certificate's DNSName should not contain '..'")
            }
            GeneralName::DNSName(name) if name.trim_matches('.') != name => {
                (name, "leaf certificate's DNSName should not start or end with '.'")
            }
            GeneralName::RFC822Name(address)
                if !wherry_object::formats::find("email").is_some_and(|is| is(address)) =>
            {
                (address, "leaf certificate should not contain invalid EmailAddress")
            }
            _ => continue,
        };
        errs.invalid((chain, shown), cause);
    }
}

fn validate_times(errs: &mut FieldErrors, request: PodCertificateRequest<'_>, leaf: &X509Certificate<'_>) {
    const CONSISTENT: &str = "must be present and consistent with the issued certificate";
    let status = request.status();
    let fields = [status.not_before(), status.not_after(), status.begin_refresh_at()];
    let [Some(start), Some(end), Some(refresh)] = fields.map(|field| field.opt().map(Timestamp::as_second)) else {
        let causes = [CONSISTENT, CONSISTENT, "must be present and in the range [notbefore+10min, notafter-10min]"];
        for (field, cause) in fields.into_iter().zip(causes).filter(|(field, _)| !field.is_set()) {
            errs.required(field, cause);
        }
        return;
    };
    let (chain, most) = (status.certificate_chain(), request.spec().max_expiration_seconds().get());
    if start != leaf.validity().not_before.timestamp() {
        errs.invalid(status.not_before(), "must be set to the NotBefore time encoded in the leaf certificate");
    } else if (start - Timestamp::now().as_second()).abs() >= MAX_SKEW_SECONDS {
        errs.invalid(status.not_before(), "must be set to within 5 minutes of kube-apiserver's current time");
    } else if end != leaf.validity().not_after.timestamp() {
        errs.invalid(status.not_after(), "must be set to the NotAfter time encoded in the leaf certificate");
    } else if end - start < MIN_LIFETIME_SECONDS {
        errs.invalid((chain, end - start), "leaf certificate lifetime must be >= 1 hour");
    } else if end - start > most {
        errs.invalid(
            (chain, end - start),
            format_args!("leaf certificate lifetime must be <= spec.maxExpirationSeconds ({most})"),
        );
    } else if refresh < start + REFRESH_MARGIN_SECONDS {
        errs.invalid(status.begin_refresh_at(), "must be at least 10 minutes after status.notBefore");
    } else if refresh > end - REFRESH_MARGIN_SECONDS {
        errs.invalid(status.begin_refresh_at(), "must be at least 10 minutes before status.notAfter");
    }
}
