//! Whom a signing certificate names.

use der::Decode;
use sigstore_verify::types::DerCertificate;
use wherry_policy_engine::wildcard;
use wherry_regex::Regex;
use x509_cert::TbsCertificate;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

use crate::check::{Identity, Pattern};
use crate::{Checked, certificate};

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

/// The first six hold bare text, and the later ones a DER string.
fn fulcio_extension(certificate: &TbsCertificate, name: &str) -> Option<String> {
    let number = FULCIO_NAMES.iter().position(|known| *known == name).map(|at| at + 1);
    let number = number.or_else(|| name.strip_prefix(FULCIO)?.strip_prefix('.')?.parse().ok())?;
    let id = format!("{FULCIO}.{number}").parse().ok()?;
    let value = certificate.extensions.as_ref()?.iter().find(|it| it.extn_id == id)?.extn_value.as_bytes();
    match number {
        ..=6 => String::from_utf8(value.to_vec()).ok(),
        _ => String::from_der(value).ok(),
    }
}

fn subjects(certificate: &TbsCertificate) -> Vec<String> {
    let Ok(Some((_, SubjectAltName(names)))) = certificate.get() else { return Vec::new() };
    let text_of = |name: GeneralName| match name {
        GeneralName::UniformResourceIdentifier(text) | GeneralName::Rfc822Name(text) | GeneralName::DnsName(text) => {
            Some(text.to_string())
        }
        // Fulcio's form for a user name.
        GeneralName::OtherName(other) if other.type_id.to_string() == format!("{FULCIO}.7") => {
            other.value.decode_as().ok()
        }
        _ => None,
    };
    names.into_iter().filter_map(text_of).collect()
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

pub fn check(der: &DerCertificate, wanted: &Identity<'_>) -> Checked<()> {
    let certificate = certificate::parse(der)?.tbs_certificate;
    let issuer =
        fulcio_extension(&certificate, &format!("{FULCIO}.8")).or_else(|| fulcio_extension(&certificate, "Issuer"));
    check_pattern("subject", wanted.subject, &subjects(&certificate))?;
    check_pattern("issuer", wanted.issuer, issuer.as_slice())?;
    for (name, pattern) in wanted.additional_extensions.entries() {
        let found = fulcio_extension(&certificate, name);
        if !found.as_ref().is_some_and(|found| wildcard::matches(pattern.text(), found)) {
            let found = found.unwrap_or_default();
            return Err(format!("extension mismatch: expected {pattern} for key {name}, received {found}").into());
        }
    }
    Ok(())
}
