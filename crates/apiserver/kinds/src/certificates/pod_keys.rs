//! The key of a PodCertificateRequest, and the proof that the kubelet holds it.

use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use wherry_views::certificates_v1beta1::PodCertificateRequestSpec;
use x509_parser::certification_request::X509CertificationRequest;
use x509_parser::oid_registry::OID_SIG_ED25519;
use x509_parser::prelude::FromDer;
use x509_parser::public_key::PublicKey;
use x509_parser::x509::SubjectPublicKeyInfo;

use crate::checks::invalid_as_a_whole;
use crate::prelude::*;

const MAX_BYTES: usize = 10 * 1024;

/// The requested key, encoded as a certificate holds it.
pub(super) fn requested_key(spec: PodCertificateRequestSpec<'_>) -> Vec<u8> {
    match X509CertificationRequest::from_der(&spec.stub_pkcs10_request().get()) {
        Ok((_, request)) => request.certification_request_info.subject_pki.raw.into(),
        Err(_) => spec.pkix_public_key().get(),
    }
}

pub(super) fn validate(errs: &mut FieldErrors, release: Release, spec: PodCertificateRequestSpec<'_>) {
    let (stub, key, proof) = (spec.stub_pkcs10_request(), spec.pkix_public_key(), spec.proof_of_possession());
    if let Some(long) = [stub, key, proof].into_iter().find(|field| field.len() > MAX_BYTES) {
        return errs.too_long(long, MAX_BYTES);
    }
    match (stub.is_empty(), key.is_empty(), proof.is_empty()) {
        (false, true, true) => validate_stub(errs, spec),
        (true, false, false) => validate_proof(errs, spec),
        _ if !release.is_at_least(Version::V1_36) => validate_proof(errs, spec),
        _ => {
            let cause = "exactly one of (stubPKCS10Request) or (pkixPublicKey, proofOfPossession) must be set";
            invalid_as_a_whole(errs, spec, cause);
        }
    }
}

fn validate_stub(errs: &mut FieldErrors, spec: PodCertificateRequestSpec<'_>) {
    let (field, bytes) = (spec.stub_pkcs10_request(), spec.stub_pkcs10_request().get());
    let Ok((_, request)) = X509CertificationRequest::from_der(&bytes) else {
        return invalid_as_a_whole(errs, field, "must be a valid PKCS#10 CSR");
    };
    match algorithm(&request.certification_request_info.subject_pki) {
        Err((shown, cause)) => errs.invalid((field, shown), cause),
        Ok(_) if request.verify_signature().is_err() => invalid_as_a_whole(errs, field, "invalid signature"),
        Ok(_) => {}
    }
}

fn validate_proof(errs: &mut FieldErrors, spec: PodCertificateRequestSpec<'_>) {
    let (field, bytes) = (spec.pkix_public_key(), spec.pkix_public_key().get());
    let Ok((_, key)) = SubjectPublicKeyInfo::from_der(&bytes) else {
        return errs.invalid(field, "must be a valid PKIX-serialized public key");
    };
    match algorithm(&key).map(|algorithm| UnparsedPublicKey::new(algorithm, &key.subject_public_key.data)) {
        Err((shown, cause)) => errs.invalid((field, shown), cause),
        Ok(key) if key.verify(spec.pod_uid().get().as_bytes(), &spec.proof_of_possession().get()).is_ok() => {}
        Ok(_) => invalid_as_a_whole(errs, spec.proof_of_possession(), "could not verify proof-of-possession signature"),
    }
}

/// The algorithm of a proof, or a description of the key and why it is refused.
fn algorithm(key: &SubjectPublicKeyInfo<'_>) -> Result<&'static dyn VerificationAlgorithm, (String, &'static str)> {
    match key.parsed() {
        _ if key.algorithm.algorithm == OID_SIG_ED25519 => Ok(&signature::ED25519),
        Ok(PublicKey::EC(point)) => match point.key_size() {
            256 => Ok(&signature::ECDSA_P256_SHA256_ASN1),
            384 => Ok(&signature::ECDSA_P384_SHA256_ASN1),
            _ => Err(("curve".into(), "elliptic public keys must use curve P256 or P384; wherry cannot verify P521")),
        },
        Ok(PublicKey::RSA(modulus)) => match modulus.key_size() {
            3072 | 4096 => Ok(&signature::RSA_PSS_2048_8192_SHA256),
            bits => Err((format!("{bits}-bit modulus"), "RSA keys must have modulus size 3072 or 4096")),
        },
        _ => Err(("key".into(), "unknown public key type; supported types are Ed25519, ECDSA, and RSA")),
    }
}
