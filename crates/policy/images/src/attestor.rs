//! Who must have signed, and what must vouch for the signature.

use wherry_object::Value;
use wherry_object::time::Timestamp;

use crate::key::{PublicKey, pem_blocks};
use crate::transparency::{self, LogEntry};
use crate::trust_root::{Dated, TrustRoot};
use crate::{Asker, Checked, certificate, unbase64};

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
    /// Its `keys`, `certificates` or `keyless`.
    terms: &'a Value,
    pub annotations: &'a Value,
    hash: &'a str,
    signer: Signer,
    /// None where the policy does without.
    signature_logs: Option<Vec<Dated<PublicKey>>>,
    certificate_logs: Option<Vec<Dated<PublicKey>>>,
}

/// With the key from `keys.secret`, or from a `k8s://namespace/name` reference, in `keys.publicKeys`.
pub async fn with_key_from_secret(attestor: &Value, asker: Asker<'_>) -> Checked<Value> {
    let (keys, mut attestor) = (&attestor["keys"], attestor.clone());
    let referenced = ["publicKeys", "kms"]
        .iter()
        .find_map(|field| keys[*field].text().trim().strip_prefix("k8s://")?.split_once('/'));
    let named = || {
        Some((keys["secret"]["namespace"].as_str()?, keys["secret"]["name"].text()))
            .filter(|_| keys["publicKeys"].is_zero())
    };
    if let Some((namespace, name)) = referenced.or_else(named) {
        if !asker.namespace.is_empty() && asker.namespace != namespace {
            return Err(format!(
                "a policy in namespace {} cannot read a key from namespace {namespace}",
                asker.namespace
            )
            .into());
        }
        let secret = asker.secret(namespace, name).await?;
        let encoded = secret["data"]
            .get("cosign.pub")
            .ok_or_else(|| format!("there is no cosign.pub in a Secret {namespace}/{name}"))?;
        attestor.entry("keys").set("publicKeys", &*String::from_utf8_lossy(&unbase64(encoded)?));
    }
    Ok(attestor)
}

impl<'a> Attestor<'a> {
    /// An entry that names nobody stands for anyone whom the trusted root's authorities certify.
    pub fn new(entry: &'a Value, root: &TrustRoot) -> Checked<Attestor<'a>> {
        let terms =
            ["keys", "certificates"].into_iter().find_map(|field| entry.get(field)).unwrap_or(&entry["keyless"]);
        if !terms["ctlog"]["tsaCertChain"].is_zero() {
            return Err("ctlog.tsaCertChain is not supported: RFC 3161 timestamps cannot be checked".into());
        }
        let logs = |log: &Value, waiver: &str, trusted: &[Dated<PublicKey>]| -> Checked<_> {
            Ok(match log["pubkey"].text() {
                _ if log[waiver] == Value::Bool(true) => None,
                "" => Some(trusted.to_vec()),
                pem => Some(PublicKey::all_from_pem(pem)?.into_iter().map(Dated::forever).collect()),
            })
        };
        let hashes = [&terms["signatureAlgorithm"], &entry["signatureAlgorithm"]].map(Value::text);
        Ok(Attestor {
            terms,
            annotations: &entry["annotations"],
            hash: hashes.into_iter().find(|hash| !matches!(*hash, "" | "sha256")).unwrap_or_default(),
            signer: Signer::new(entry, terms, root)?,
            signature_logs: logs(&terms["rekor"], "ignoreTlog", &root.signature_logs)?,
            certificate_logs: logs(&terms["ctlog"], "ignoreSCT", &root.certificate_logs)?,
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
        let identities = self.terms["identities"].as_list().unwrap_or(std::slice::from_ref(self.terms));
        identities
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

impl Signer {
    fn new(entry: &Value, terms: &Value, root: &TrustRoot) -> Checked<Signer> {
        let certificates = |field: &str| match pem_blocks(terms[field].text(), "CERTIFICATE") {
            none if none.is_empty() && !terms[field].is_zero() => {
                Err(format!("{field} holds no PEM-encoded certificate"))
            }
            found => Ok(found),
        };
        if entry.get("keys").is_some() {
            let text = terms["publicKeys"].text();
            if !text.contains("-----BEGIN") && (text.contains("://") || !terms["kms"].is_zero()) {
                return Err("keys in a KMS are not supported: give the public key".into());
            }
            return PublicKey::all_from_pem(text).map(Signer::Keys);
        }
        let pinned = certificates("cert")?.into_iter().next();
        let given: Vec<_> =
            certificates("certChain")?.into_iter().chain(certificates("roots")?).map(Dated::forever).collect();
        match pinned {
            _ if !given.is_empty() => Ok(Signer::Certified { pinned, authorities: given }),
            Some(alone) => Ok(Signer::Keys(vec![certificate::key_of(&alone)?])),
            None if entry.get("certificates").is_some() => Err("cert or certChain required".into()),
            None if root.authorities.is_empty() => {
                Err("keyless verification needs `roots`, or a Sigstore trusted root".into())
            }
            None => Ok(Signer::Certified { pinned, authorities: root.authorities.clone() }),
        }
    }
}
