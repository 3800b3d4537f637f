//! Certificates for code signing: their chains, and the promises of certificate logs in them.

use std::time::Duration;

use der::oid::AssociatedOid;
use der::oid::db::rfc5280::ID_KP_CODE_SIGNING;
use der::{Decode, Encode};
use rustls::pki_types::{CertificateDer, UnixTime};
use sigstore_trust_root::TrustedRoot;
use sigstore_verify::crypto::{SigningScheme, WEBPKI_VERIFICATION_ALGS};
use sigstore_verify::types::{DerCertificate, DerPublicKey, Sha256Hash, SignatureBytes};
use webpki::KeyUsage;
use wherry_object::time::Timestamp;
use x509_cert::Certificate;
use x509_cert::ext::pkix::{BasicConstraints, SignedCertificateTimestampList};

use crate::{Checked, sha256};

const MALFORMED: &str = "malformed certificate";

pub fn parse(der: &DerCertificate) -> Checked<Certificate> {
    Ok(Certificate::from_der(der.as_bytes()).map_err(|cause| format!("{MALFORMED}: {cause}"))?)
}

pub fn key_of(der: &DerCertificate) -> Checked<DerPublicKey> {
    Ok(DerPublicKey::new(parse(der)?.tbs_certificate.subject_public_key_info.to_der().map_err(|_| MALFORMED)?))
}

pub fn is_authority(certificate: &Certificate) -> bool {
    matches!(certificate.tbs_certificate.get::<BasicConstraints>(), Ok(Some((_, constraints))) if constraints.ca)
}

fn since_epoch(time: Timestamp) -> Duration {
    Duration::from_secs(time.as_second().try_into().unwrap_or_default())
}

pub fn check_valid(leaf: &DerCertificate, at: Timestamp) -> Checked<()> {
    let validity = parse(leaf)?.tbs_certificate.validity;
    if !(validity.not_before.to_unix_duration()..=validity.not_after.to_unix_duration()).contains(&since_epoch(at)) {
        return Err("the signing certificate was not valid at that time".into());
    }
    Ok(())
}

/// Checks that `leaf` may sign code at the time `at`, under one of `trusted`. Gives its issuer.
pub fn verify_chain<'a>(
    leaf: &'a DerCertificate,
    intermediates: &'a [DerCertificate],
    trusted: &'a [DerCertificate],
    at: Timestamp,
) -> Checked<&'a DerCertificate> {
    verify_path(leaf, intermediates, trusted, at, KeyUsage::required_if_present(ID_KP_CODE_SIGNING.as_bytes()))
}

/// [`verify_chain`], for any usage.
pub fn verify_path<'a>(
    leaf: &'a DerCertificate,
    intermediates: &'a [DerCertificate],
    trusted: &'a [DerCertificate],
    at: Timestamp,
    usage: KeyUsage,
) -> Checked<&'a DerCertificate> {
    check_valid(leaf, at)?;
    let at = since_epoch(at);
    if trusted.contains(leaf) {
        return Ok(leaf);
    }
    let borrow = |der: &'a DerCertificate| CertificateDer::from(der.as_bytes());
    let is_usable = |der: &&DerCertificate| {
        parse(der).is_ok_and(|it| is_authority(&it) && it.tbs_certificate.validity.not_after.to_unix_duration() >= at)
    };
    let untrusted = |cause: webpki::Error| format!("the signing certificate is not trusted: {cause}");
    let authorities = Vec::from_iter(trusted.iter().filter(is_usable));
    let encoded = Vec::from_iter(authorities.iter().copied().map(borrow));
    let anchors = encoded.iter().map(webpki::anchor_from_trusted_cert);
    let anchors = anchors.collect::<Result<Vec<_>, _>>().map_err(untrusted)?;
    let others = Vec::from_iter(intermediates.iter().map(borrow));
    let leaf = borrow(leaf);
    let end = webpki::EndEntityCert::try_from(&leaf).map_err(untrusted)?;
    let time = UnixTime::since_unix_epoch(at);
    let path = end.verify_for_usage(WEBPKI_VERIFICATION_ALGS, &anchors, &others, time, usage, None, None);
    let path = path.map_err(untrusted)?;
    let issuer = match path.intermediate_certificates().next() {
        Some(issuer) => intermediates.iter().find(|it| it.as_bytes() == issuer.der().as_ref()),
        None => anchors.iter().zip(authorities).find(|(anchor, _)| *anchor == path.anchor()).map(|(_, it)| it),
    };
    Ok(issuer.ok_or("the signing certificate has no issuer")?)
}

/// Checks that a log of `root` has promised to publish the certificate (RFC 6962, section 3.2).
pub fn verify_sct(leaf: &DerCertificate, issuer: &DerCertificate, root: &TrustedRoot) -> Checked<()> {
    let mut precertificate = parse(leaf)?.tbs_certificate;
    let Ok(Some((_, list))) = precertificate.get::<SignedCertificateTimestampList>() else {
        return Err("the certificate has no embedded SCT; set ctlog.ignoreSCT to do without".into());
    };
    precertificate.extensions.get_or_insert_default().retain(|it| it.extn_id != SignedCertificateTimestampList::OID);
    let body = precertificate.to_der().map_err(|_| MALFORMED)?;
    let issuer_hash = sha256(key_of(issuer)?.as_bytes());
    // The two schemes that the RFC allows a log.
    let logs = [root.ctfe_keys(SigningScheme::EcdsaP256Sha256)?, root.ctfe_keys(SigningScheme::RsaPkcs1Sha256)?];
    let serialized = list.parse_timestamps().map_err(|_| "malformed SCT")?;
    for sct in serialized.iter().filter_map(|it| it.parse_timestamp().ok()) {
        let Ok(Ok(time)) = i64::try_from(sct.timestamp).map(Timestamp::from_millisecond) else { continue };
        let extensions = sct.extensions.as_slice();
        let signed = [
            &[0, 0][..],
            &sct.timestamp.to_be_bytes(),
            &[0, 1],
            &issuer_hash,
            &(body.len() as u32).to_be_bytes()[1..],
            &body,
            &(extensions.len() as u16).to_be_bytes(),
            extensions,
        ]
        .concat();
        let log = Sha256Hash::new(sct.log_id.key_id);
        let signature = SignatureBytes::from_bytes(sct.signature.signature.as_slice());
        if logs.iter().any(|keys| keys.verify_with_key_id_at(&log, time, &signed, &signature).is_ok()) {
            return Ok(());
        }
    }
    Err("no trusted certificate log signed the certificate's SCT: give its key as ctlog.pubkey, or in the trusted root"
        .into())
}
