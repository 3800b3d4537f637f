use std::collections::HashSet;

use wherry_views::certificates_v1::{CertificateSigningRequest as Csr, CertificateSigningRequestSpec};
use x509_parser::certification_request::X509CertificationRequest;
use x509_parser::error::X509Error;
use x509_parser::pem::Pem;
use x509_parser::prelude::FromDer;

use super::DECISIONS;
use crate::checks::{distinct, limit_bytes, one_of};
use crate::prelude::*;

const MIN_EXPIRATION_SECONDS: i64 = 600;
/// A domain, a slash, a namespace, a dot and a name.
const MAX_SIGNER_LENGTH: usize = 253 + 1 + 63 + 1 + 253;

#[rustfmt::skip]
const USAGES: [&str; 23] = [
    "any", "cert sign", "client auth", "code signing", "content commitment", "crl sign", "data encipherment",
    "decipher only", "digital signature", "email protection", "encipher only", "ipsec end system", "ipsec tunnel",
    "ipsec user", "key agreement", "key encipherment", "microsoft sgc", "netscape sgc", "ocsp signing", "s/mime",
    "server auth", "signing", "timestamping",
];

pub(super) fn validate_request(errs: &mut FieldErrors, spec: CertificateSigningRequestSpec<'_>) {
    if let Err(problem) = check_request(&spec.request().get()) {
        errs.invalid(spec.request(), problem);
    }
    if spec.usages().is_empty() {
        errs.required(spec.usages(), "");
    }
    spec.usages().iter().for_each(|usage| one_of(errs, usage, &USAGES));
    distinct(errs, spec.usages().iter());
    if spec.signer_name() == "kubernetes.io/legacy-unknown" {
        errs.invalid(spec.signer_name(), "the legacy signerName is not allowed via this API version");
    } else {
        validate_signer_name(errs, spec.signer_name());
    }
    if matches!(spec.expiration_seconds().opt(), Some(..MIN_EXPIRATION_SECONDS)) {
        errs.invalid(spec.expiration_seconds(), "may not specify a duration less than 600 seconds (10 minutes)");
    }
}

fn check_request(text: &[u8]) -> Result<(), String> {
    let block =
        Pem::iter_from_buffer(text).next().and_then(Result::ok).filter(|block| block.label == "CERTIFICATE REQUEST");
    let block = block.ok_or("PEM block type must be CERTIFICATE REQUEST")?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).map_err(|error| format!("asn1: {error}"))?;
    let has_short_rsa_key =
        request.certification_request_info.subject_pki.parsed().is_ok_and(|key| (1024..2048).contains(&key.key_size()));
    // Where our library lacks the algorithm, the signer is left to check the signature.
    match request.verify_signature() {
        Err(X509Error::SignatureVerificationError) if !has_short_rsa_key => {
            Err("x509: the request's signature is not valid".into())
        }
        _ => Ok(()),
    }
}

pub(crate) fn validate_signer_name(errs: &mut FieldErrors, signer: Text<'_>) {
    if signer.is_empty() {
        return errs.required(signer, "");
    }
    let Some((domain, path)) = signer.get().split_once('/').filter(|(_, path)| !path.contains('/')) else {
        return errs.invalid(signer, "must be a fully qualified domain and path of the form 'example.com/signer-name'");
    };
    let mut validate_labels = |part: &str, rule: fn(&str) -> Vec<String>| {
        if let Some((label, problems)) =
            part.split('.').map(|label| (label, rule(label))).find(|(_, problems)| !problems.is_empty())
        {
            errs.invalid_each(
                (signer, part),
                problems.iter().map(|problem| format!("validating label {}: {problem}", Quoted(label))),
            );
        }
    };
    validate_labels(domain, names::dns1123_label);
    validate_labels(path, names::dns1123_subdomain);
    if domain.len() > 253 {
        errs.too_long(signer, 253);
    }
    if !domain.contains('.') {
        errs.invalid((signer, domain), "should be a domain with at least two segments separated by dots");
    }
    limit_bytes(errs, signer, MAX_SIGNER_LENGTH);
}

#[derive(PartialEq)]
pub(super) enum Writer {
    Approver,
    Signer,
}

pub(super) fn validate_status(errs: &mut FieldErrors, request: Csr<'_>, old: Csr<'_>, writer: Writer) {
    let conditions = request.status().conditions();
    validate_conditions(errs, request);
    let count =
        |request: Csr<'_>, name: &str| request.status().conditions().iter().filter(|it| it.type_() == name).count();
    for name in ["Approved", "Denied", "Failed"].into_iter().filter(|name| count(request, name) < count(old, name)) {
        errs.forbidden(conditions, format_args!("updates may not remove a condition of type {}", Quoted(name)));
    }
    for name in DECISIONS.into_iter().filter(|name| writer == Writer::Signer && count(request, name) > count(old, name))
    {
        errs.forbidden(conditions, format_args!("updates may not add a condition of type {}", Quoted(name)));
    }
    let certificate = request.status().certificate();
    if certificate.same_as(old.status().certificate()) {
        return;
    }
    if !certificate.is_empty()
        && let Err(problem) = check_certificates(&certificate.get())
    {
        errs.invalid((certificate, "<certificate data>"), problem);
    }
    if !old.status().certificate().is_empty() {
        errs.forbidden(certificate, "updates may not modify existing certificate content");
    }
}

fn validate_conditions(errs: &mut FieldErrors, request: Csr<'_>) {
    let mut seen = HashSet::new();
    for condition in request.status().conditions().iter() {
        let name = condition.type_();
        if name.is_empty() {
            errs.required(name, "");
        }
        let is_final = matches!(name.get(), "Approved" | "Denied" | "Failed");
        match condition.status().get() {
            "" => errs.required(condition.status(), ""),
            _ => one_of(errs, condition.status(), if is_final { &["True"] } else { &["False", "True", "Unknown"] }),
        }
        if DECISIONS.contains(&name.get()) && DECISIONS.iter().any(|other| name != *other && seen.contains(other)) {
            errs.invalid(
                (request.status().conditions(), name.get()),
                "Approved and Denied conditions are mutually exclusive",
            );
        }
        if !seen.insert(name.get()) {
            errs.duplicate(name);
        }
    }
}

fn check_certificates(text: &[u8]) -> Result<(), String> {
    let blocks = Vec::from_iter(Pem::iter_from_buffer(text).map_while(Result::ok));
    for block in &blocks {
        if block.label != "CERTIFICATE" {
            return Err(format!("only CERTIFICATE PEM blocks are allowed, found {}", Quoted(&block.label)));
        }
        block.parse_x509().map_err(|_| "x509: malformed certificate")?;
    }
    if blocks.is_empty() { Err("must contain at least one CERTIFICATE PEM block".into()) } else { Ok(()) }
}
