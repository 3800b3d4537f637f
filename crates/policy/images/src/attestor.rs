//! Who must have signed, and what must vouch for the signature.

use wherry_object::time::Timestamp;

use crate::check::{AttestorEntry, AttestorKind, Identity, Log, SecretReference};
use crate::key::{PublicKey, pem_blocks};
use crate::transparency::{self, LogEntry};
use crate::trust_root::{Dated, TrustRoot};
use crate::{Caller, Checked, certificate, unbase64};

/// One signature with all that came with it. None of it is believed yet.
#[derive(Default)]
pub struct Evidence {
    pub payload: Vec<u8>,
    /// Empty unless the payload was signed in a DSSE envelope.
    pub payload_type: String,
    pub signature: Vec<u8>,
    /// The signer's first.
    pub certificates: Vec<Vec<u8>>,
    pub log_entry: Option<LogEntry>,
}

enum Signer {
    Keys(Vec<PublicKey>),
    /// The holder of a certificate: this one, or the one that comes with the signature.
    Certified {
        pinned: Option<Vec<u8>>,
        authorities: Vec<Dated<Vec<u8>>>,
    },
}

pub struct Attestor<'a> {
    identities: &'a [Identity<'a>],
    hash: &'a str,
    signer: Signer,
    /// None where the policy does without.
    signature_logs: Option<Vec<Dated<PublicKey>>>,
    certificate_logs: Option<Vec<Dated<PublicKey>>>,
}

/// The PEM text in the Secret that the entry names, if it names one.
pub async fn key_from_secret(entry: &AttestorEntry<'_>, caller: Caller<'_>) -> Checked<Option<String>> {
    let Some(SecretReference { namespace, name }) = entry.secret else { return Ok(None) };
    let own = caller.namespace;
    if !own.is_empty() && own != namespace {
        return Err(format!("a policy in namespace {own} cannot read a key from namespace {namespace}").into());
    }
    let secret = caller.secret(namespace, name).await?;
    let encoded = secret["data"].get("cosign.pub");
    let encoded = encoded.ok_or_else(|| format!("there is no cosign.pub in a Secret {namespace}/{name}"))?;
    Ok(Some(String::from_utf8_lossy(&unbase64(encoded)?).into()))
}

fn keys_of(log: Log<'_>, trusted: &[Dated<PublicKey>]) -> Checked<Option<Vec<Dated<PublicKey>>>> {
    Ok(match log.pubkey {
        _ if log.is_ignored => None,
        "" => Some(trusted.to_vec()),
        pem => Some(PublicKey::all_from_pem(pem)?.into_iter().map(Dated::forever).collect()),
    })
}

impl<'a> Attestor<'a> {
    /// An entry that names nobody stands for anyone whom the trusted root's authorities certify.
    pub fn new(entry: &'a AttestorEntry<'a>, secret_key: Option<&str>, root: &TrustRoot) -> Checked<Attestor<'a>> {
        if !entry.tsa_cert_chain.is_empty() {
            return Err("ctlog.tsaCertChain is not supported: RFC 3161 timestamps cannot be checked".into());
        }
        let signer = match entry.kind {
            AttestorKind::Keys => Signer::of_keys(secret_key.unwrap_or(entry.public_keys), entry.kms)?,
            AttestorKind::Certificates | AttestorKind::Keyless => Signer::of_certificates(entry, root)?,
        };
        Ok(Attestor {
            identities: &entry.identities,
            hash: entry.signature_algorithm,
            signer,
            signature_logs: keys_of(entry.rekor, &root.signature_logs)?,
            certificate_logs: keys_of(entry.ctlog, &root.certificate_logs)?,
        })
    }

    pub fn verify(&self, evidence: &Evidence) -> Checked<()> {
        let (pinned, authorities) = match &self.signer {
            Signer::Keys(keys) => {
                let attempts = keys.iter().map(|key| self.verify_with(key, evidence).map(drop));
                return attempts.reduce(Result::or).unwrap_or(Err("no key".into()));
            }
            Signer::Certified { pinned, authorities } => (pinned, authorities),
        };
        let leaf = pinned.as_ref().or(evidence.certificates.first()).ok_or("no certificate found on signature")?;
        let time = self.verify_with(&certificate::key_of(leaf)?, evidence)?;
        let trusted: Vec<Vec<u8>> =
            authorities.iter().filter(|it| it.validity.contains(&time)).map(|it| it.item.clone()).collect();
        let issuer_key =
            certificate::verify_chain(leaf, evidence.certificates.get(1..).unwrap_or_default(), &trusted, time)?;
        if let Some(logs) = &self.certificate_logs {
            transparency::verify_certificate_timestamp(leaf, &issuer_key, logs)?;
        }
        self.identities
            .iter()
            .map(|identity| certificate::check_identity(leaf, identity))
            .reduce(Result::or)
            .unwrap_or(Err("no identity is allowed".into()))
    }

    /// Gives the time of the signature: the log's, or else the present.
    fn verify_with(&self, key: &PublicKey, evidence: &Evidence) -> Checked<i64> {
        let Evidence { payload, payload_type, signature, .. } = evidence;
        let header = format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len());
        key.verify(
            self.hash,
            &[if payload_type.is_empty() { "" } else { &header }.as_bytes(), payload].concat(),
            signature,
        )?;
        let Some(logs) = &self.signature_logs else { return Ok(Timestamp::now().as_second()) };
        let absent = "the signature has no promise from a transparency log; set rekor.ignoreTlog to do without";
        evidence.log_entry.as_ref().ok_or(absent)?.verify(evidence, key, logs)
    }
}

fn certificates_in(field: &str, pem: &str) -> Checked<Vec<Vec<u8>>> {
    let found = pem_blocks(pem, "CERTIFICATE");
    if found.is_empty() && !pem.is_empty() {
        return Err(format!("{field} holds no PEM-encoded certificate").into());
    }
    Ok(found)
}

impl Signer {
    fn of_keys(public_keys: &str, kms: &str) -> Checked<Signer> {
        if !public_keys.contains("-----BEGIN") && (public_keys.contains("://") || !kms.is_empty()) {
            return Err("keys in a KMS are not supported: give the public key".into());
        }
        PublicKey::all_from_pem(public_keys).map(Signer::Keys)
    }

    fn of_certificates(entry: &AttestorEntry<'_>, root: &TrustRoot) -> Checked<Signer> {
        let pinned = certificates_in("cert", entry.cert)?.into_iter().next();
        let given = [certificates_in("certChain", entry.cert_chain)?, certificates_in("roots", entry.roots)?].concat();
        if !given.is_empty() {
            return Ok(Signer::Certified { pinned, authorities: given.into_iter().map(Dated::forever).collect() });
        }
        match pinned {
            Some(alone) => Ok(Signer::Keys(vec![certificate::key_of(&alone)?])),
            None if entry.kind == AttestorKind::Certificates => Err("cert or certChain required".into()),
            None if root.authorities.is_empty() => {
                Err("keyless verification needs `roots`, or a Sigstore trusted root".into())
            }
            None => Ok(Signer::Certified { pinned, authorities: root.authorities.clone() }),
        }
    }
}
