//! Certificates for code signing: their chains, and the identities in them.

use std::time::Duration;

use rustls::pki_types::{CertificateDer, UnixTime};
use wherry_policy_engine::wildcard;
use wherry_regex::Regex;
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate};

use crate::Checked;
use crate::check::{Identity, Pattern};
use crate::key::PublicKey;

const CODE_SIGNING: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 3];
/// The extensions of Fulcio, numbered from 1 under this.
const FULCIO: &str = "1.3.6.1.4.1.57264.1";
const FULCIO_NAMES: [&str; 6] = [
    "Issuer",
    "githubWorkflowTrigger",
    "githubWorkflowSha",
    "githubWorkflowName",
    "githubWorkflowRepository",
    "githubWorkflowRef",
];

pub fn parse(der: &[u8]) -> Checked<X509Certificate<'_>> {
    Ok(X509Certificate::from_der(der).map_err(|_| "malformed certificate")?.1)
}

pub fn key_of(der: &[u8]) -> Checked<PublicKey> {
    PublicKey::from_der(parse(der)?.public_key().raw)
}

/// Checks that `leaf` may sign code at the time `at`, under one of `trusted`. Gives the key of its issuer.
pub fn verify_chain(leaf: &[u8], intermediates: &[Vec<u8>], trusted: &[Vec<u8>], at: i64) -> Checked<Vec<u8>> {
    let parsed = parse(leaf)?;
    if !(parsed.validity().not_before.timestamp()..=parsed.validity().not_after.timestamp()).contains(&at) {
        return Err("the signing certificate was not valid at that time".into());
    }
    if trusted.iter().any(|certificate| certificate == leaf) {
        return Ok(parsed.public_key().raw.to_vec());
    }
    let untrusted = |cause: webpki::Error| format!("the signing certificate is not trusted: {cause}");
    let borrowed = |list: &[Vec<u8>]| list.iter().cloned().map(CertificateDer::from).collect::<Vec<_>>();
    let authorities = borrowed(trusted);
    let others = borrowed(intermediates);
    let leaf = CertificateDer::from(leaf);
    let is_authority =
        |der: &&CertificateDer<'_>| parse(der).is_ok_and(|it| it.is_ca() && it.validity().not_after.timestamp() >= at);
    let anchors: Vec<_> =
        authorities.iter().filter(is_authority).filter_map(|der| webpki::anchor_from_trusted_cert(der).ok()).collect();
    let time = UnixTime::since_unix_epoch(Duration::from_secs(at.unsigned_abs()));
    let algorithms = wherry_transport::crypto().signature_verification_algorithms.all;
    let usage = webpki::KeyUsage::required_if_present(CODE_SIGNING);
    let end = webpki::EndEntityCert::try_from(&leaf).map_err(untrusted)?;
    end.verify_for_usage(algorithms, &anchors, &others, time, usage, None, None).map_err(untrusted)?;
    let mut candidates = trusted.iter().chain(intermediates).filter_map(|der| parse(der).ok());
    let issuer =
        candidates.find(|it| it.subject() == parsed.issuer() && parsed.verify_signature(Some(it.public_key())).is_ok());
    Ok(issuer.map(|issuer| issuer.public_key().raw.to_vec()).unwrap_or_default())
}

/// The first six hold bare text, and the later ones a DER string.
fn fulcio_extension(certificate: &X509Certificate<'_>, name: &str) -> Option<String> {
    let number = FULCIO_NAMES.iter().position(|known| *known == name).map(|at| at + 1);
    let number = number.or_else(|| name.strip_prefix(FULCIO)?.strip_prefix('.')?.parse().ok())?;
    let extension = certificate.extensions().iter().find(|it| it.oid.to_id_string() == format!("{FULCIO}.{number}"))?;
    match number {
        ..=6 => String::from_utf8(extension.value.to_vec()).ok(),
        _ => String::from_der(extension.value).ok().map(|(_, text)| text),
    }
}

fn check_pattern(field: &str, wanted: Pattern<'_>, found: &[String]) -> Checked<()> {
    let Pattern { wildcard, regexp } = wanted;
    let regex = Regex::new(regexp).map_err(|cause| cause.to_string())?;
    let fits =
        |text: &String| (wildcard.is_empty() || wildcard::matches(wildcard, text)) && regex.is_match(text) == Ok(true);
    if wildcard.is_empty() && regexp.is_empty() || found.iter().any(fits) {
        return Ok(());
    }
    Err(format!("{field} mismatch: expected {wildcard}{regexp}, received {}", found.join(", ")).into())
}

pub fn check_identity(der: &[u8], wanted: &Identity<'_>) -> Checked<()> {
    let certificate = parse(der)?;
    let names = certificate.subject_alternative_name().ok().flatten().map(|it| it.value.general_names.as_slice());
    let text_of = |name: &GeneralName<'_>| match name {
        GeneralName::URI(text) | GeneralName::RFC822Name(text) | GeneralName::DNSName(text) => Some(text.to_string()),
        _ => None,
    };
    let subjects: Vec<String> = names.unwrap_or_default().iter().filter_map(text_of).collect();
    let issuer =
        fulcio_extension(&certificate, &format!("{FULCIO}.8")).or_else(|| fulcio_extension(&certificate, "Issuer"));
    check_pattern("subject", wanted.subject, &subjects)?;
    check_pattern("issuer", wanted.issuer, issuer.as_slice())?;
    for (name, pattern) in wanted.additional_extensions.entries() {
        let found = fulcio_extension(&certificate, name);
        if !found.as_ref().is_some_and(|found| wildcard::matches(pattern.text(), found)) {
            return Err(format!(
                "extension mismatch: expected {pattern} for key {name}, received {}",
                found.unwrap_or_default()
            )
            .into());
        }
    }
    Ok(())
}
