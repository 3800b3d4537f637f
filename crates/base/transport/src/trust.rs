//! Verifies client certificates. rustls' own verifier refuses two sorts that Go accepts and clusters
//! have issued: X.509 version 1, and a leaf that is marked as an authority.

use std::time::{Duration, SystemTime};

use data_encoding::HEXLOWER;
use rustls::DistinguishedName;
use rustls::pki_types::CertificateDer;
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::ParsedExtension;
use x509_parser::oid_registry::{OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA};
use x509_parser::x509::{AttributeTypeAndValue, X509Version};

use crate::{Error, pem};

const MOST_PRESENTED: usize = 8;
const MOST_SIGNATURE_CHECKS: u32 = 32;
/// The name attribute that Kubernetes reads a user's uid from.
const UID_ATTRIBUTE: &str = "1.3.6.1.4.1.57683.2";

/// Whom a verified certificate was issued to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    pub common_name: String,
    pub organizations: Vec<String>,
    pub uid: String,
    /// The certificate's SHA-256, in hex.
    pub fingerprint: String,
    /// When the first certificate of its chain expires.
    pub valid_until: SystemTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Untrusted {
    #[error("it is malformed")]
    Malformed,
    #[error("it or one of its issuers has expired or is not yet valid")]
    OutOfDate,
    #[error("it or one of its issuers is not meant for client authentication")]
    WrongPurpose,
    #[error("it or one of its issuers has a critical extension or a name constraint that is not supported")]
    Unsupported,
    #[error("it is signed by an unknown authority")]
    UnknownAuthority,
}

/// The authorities whose client certificates count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrustedAuthorities(Vec<CertificateDer<'static>>);

impl TrustedAuthorities {
    pub fn add_pem(&mut self, bundle: &[u8]) -> Result<(), Error> {
        self.0.extend(pem::certificates(bundle)?);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn names(&self) -> Vec<DistinguishedName> {
        self.parsed().map(|authority| authority.subject().as_raw().to_vec().into()).collect()
    }

    /// `presented` is the client's certificate, followed by any intermediates.
    pub fn verify(&self, presented: &[CertificateDer<'_>], now: SystemTime) -> Result<Subject, Untrusted> {
        let parsed: Result<Vec<_>, _> = presented.iter().take(MOST_PRESENTED).map(|der| pem::parse(der)).collect();
        let Ok([leaf, intermediates @ ..]) = parsed.as_deref() else { return Err(Untrusted::Malformed) };
        let roots: Vec<_> = self.parsed().collect();
        let now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        let mut search = Search { roots: &roots, intermediates, now, checks_left: MOST_SIGNATURE_CHECKS };
        let is_root = self.0.contains(&presented[0]);
        let valid_until = search.extend(&[], leaf, is_root)?;
        subject(leaf, &presented[0], valid_until).ok_or(Untrusted::Malformed)
    }

    fn parsed(&self) -> impl Iterator<Item = X509Certificate<'_>> {
        self.0.iter().filter_map(|der| pem::parse(der).ok())
    }
}

/// A depth-first search for a path from the leaf to a root.
struct Search<'a> {
    roots: &'a [X509Certificate<'a>],
    intermediates: &'a [X509Certificate<'a>],
    now: i64,
    checks_left: u32,
}

impl<'a> Search<'a> {
    /// Puts `next` on top of the path `below` and completes it. Returns when the new part expires.
    fn extend(
        &mut self,
        below: &[&X509Certificate<'a>],
        next: &X509Certificate<'a>,
        is_root: bool,
    ) -> Result<i64, Untrusted> {
        let valid_until = next.validity().not_after.timestamp();
        if !(next.validity().not_before.timestamp()..=valid_until).contains(&self.now) {
            return Err(Untrusted::OutOfDate);
        }
        check_extensions(next, below, is_root)?;
        if is_root {
            return Ok(valid_until);
        }
        let path = [below, &[next]].concat();
        let roots = self.roots.iter().map(|root| (root, true));
        let unused =
            self.intermediates.iter().filter(|candidate| !path.iter().any(|used| std::ptr::eq(*used, *candidate)));
        let mut failure = Untrusted::UnknownAuthority;
        for (issuer, is_root) in roots.chain(unused.map(|intermediate| (intermediate, false))) {
            if self.is_signed_by(next, issuer) {
                match self.extend(&path, issuer, is_root) {
                    Ok(rest_valid_until) => return Ok(valid_until.min(rest_valid_until)),
                    Err(reason) => failure = reason,
                }
            }
        }
        Err(failure)
    }

    fn is_signed_by(&mut self, certificate: &X509Certificate<'_>, issuer: &X509Certificate<'_>) -> bool {
        if certificate.issuer().as_raw() != issuer.subject().as_raw() || self.checks_left == 0 {
            return false;
        }
        self.checks_left -= 1;
        let forgeable = [OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA].contains(&certificate.signature_algorithm.algorithm);
        !forgeable && certificate.verify_signature(Some(issuer.public_key())).is_ok()
    }
}

/// Whether `certificate` may stand above `below`, which is empty for the leaf.
fn check_extensions(
    certificate: &X509Certificate<'_>,
    below: &[&X509Certificate<'_>],
    is_root: bool,
) -> Result<(), Untrusted> {
    certificate.extensions_map().map_err(|_| Untrusted::Malformed)?;
    // Version 1 cannot say whether it is an authority, so it is one only if it has been configured as such.
    let mut is_authority = is_root && certificate.version() == X509Version::V1;
    let mut may_sign = true;
    for extension in certificate.extensions() {
        match extension.parsed_extension() {
            ParsedExtension::BasicConstraints(constraints) => {
                is_authority = constraints.ca;
                may_sign &= constraints.path_len_constraint.is_none_or(|most| below.len() <= most as usize + 1);
            }
            ParsedExtension::KeyUsage(usage) => may_sign &= usage.key_cert_sign(),
            ParsedExtension::ExtendedKeyUsage(usage) if usage.any || usage.client_auth => {}
            ParsedExtension::ExtendedKeyUsage(_) => return Err(Untrusted::WrongPurpose),
            // These constrain alternative names only, which client certificates seldom have.
            ParsedExtension::NameConstraints(_) if below.iter().any(|it| it.subject_alternative_name() != Ok(None)) => {
                return Err(Untrusted::Unsupported);
            }
            ParsedExtension::NameConstraints(_)
            | ParsedExtension::SubjectAlternativeName(_)
            | ParsedExtension::CertificatePolicies(_) => {}
            ParsedExtension::ParseError { .. } => return Err(Untrusted::Malformed),
            _ if extension.critical => return Err(Untrusted::Unsupported),
            _ => {}
        }
    }
    if below.is_empty() || (is_authority && may_sign) { Ok(()) } else { Err(Untrusted::UnknownAuthority) }
}

fn subject(leaf: &X509Certificate<'_>, der: &[u8], valid_until: i64) -> Option<Subject> {
    let text = |attribute: &AttributeTypeAndValue<'_>| attribute.as_str().ok().map(String::from);
    let name = leaf.subject();
    let uids: Vec<_> = name.iter_attributes().filter(|it| it.attr_type().to_id_string() == UID_ATTRIBUTE).collect();
    let digest = ring::digest::digest(&ring::digest::SHA256, der);
    Some(Subject {
        common_name: name.iter_common_name().last().map_or(Some(String::new()), text)?,
        organizations: name.iter_organization().map(text).collect::<Option<_>>()?,
        uid: match uids[..] {
            [] => String::new(),
            [uid] => text(uid).filter(|uid| !uid.is_empty())?,
            _ => return None,
        },
        fingerprint: HEXLOWER.encode(digest.as_ref()),
        valid_until: SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(valid_until.try_into().ok()?))?,
    })
}
