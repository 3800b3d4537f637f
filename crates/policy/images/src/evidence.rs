//! One signature with all that came with it, from any of the forms in which it is stored. None of it is believed yet.

use sigstore_verify::crypto::VerificationKey;
use sigstore_verify::types::{
    ArtifactDigest, Bundle, DerCertificate, DigestBytes, HashAlgorithm, SignatureBytes, SignatureContent,
    TimestampToken, VerificationMaterialContent, pae,
};
use wherry_object::{Value, value};

use crate::key::certificates_in;
use crate::{Checked, parse_json, unbase64};

const IN_TOTO: &str = "application/vnd.in-toto+json";
/// Of each of a signature's certificates, timestamps and log entries.
const MAX_PARTS: usize = 32;

pub enum Content {
    Message(Vec<u8>),
    /// An in-toto statement, signed in a DSSE envelope.
    Statement(Vec<u8>),
    /// The image's manifest itself.
    Image(ArtifactDigest),
}

pub enum LogRecord {
    Absent,
    /// The annotation `dev.sigstore.cosign/bundle`.
    Promise(Value),
    /// A Sigstore bundle with log entries, and the image that it is attached to.
    Bundle(Box<Bundle>, ArtifactDigest),
}

pub struct Evidence {
    pub content: Content,
    pub signature: SignatureBytes,
    /// The signer's first.
    pub certificates: Vec<DerCertificate>,
    /// RFC 3161.
    pub timestamps: Vec<TimestampToken>,
    pub log_record: LogRecord,
}

impl Evidence {
    /// `certificates` is PEM, and `promise` JSON. Either may be empty.
    pub fn new(content: Content, signature: &Value, certificates: &str, promise: &[u8]) -> Checked<Evidence> {
        let certificates = certificates_in(certificates);
        check_count("certificates", certificates.len())?;
        Ok(Evidence {
            content,
            signature: SignatureBytes::new(unbase64(signature)?),
            certificates,
            timestamps: Vec::new(),
            log_record: parse_json(promise).map_or(LogRecord::Absent, LogRecord::Promise),
        })
    }

    /// From a layer that has the rest in its annotations.
    pub fn of_layer(layer: &Value, blob: &[u8]) -> Checked<Evidence> {
        let notes = &layer["annotations"];
        let note = |name: &str| notes[format!("dev.sigstore.cosign/{name}").as_str()].text();
        let (content, signature) = if layer["mediaType"] == "application/vnd.dsse.envelope.v1+json" {
            let envelope = parse_json(blob)?;
            let content = statement(envelope["payloadType"].text(), unbase64(&envelope["payload"])?)?;
            (content, envelope["signatures"][0]["sig"].clone())
        } else {
            (Content::Message(blob.to_vec()), notes["dev.cosignproject.cosign/signature"].clone())
        };
        let certificates = format!("{}\n{}", note("certificate"), note("chain"));
        let mut evidence = Evidence::new(content, &signature, &certificates, note("bundle").as_bytes())?;
        if let Ok(stamp) = parse_json(note("rfc3161timestamp").as_bytes()) {
            evidence.timestamps.push(TimestampToken::new(unbase64(&stamp["SignedRFC3161Timestamp"])?));
        }
        Ok(evidence)
    }

    /// Log entries that are not needed are not read, so that one of an unknown type does no harm.
    pub fn of_bundle(blob: &[u8], image: &str, needs_log: bool) -> Checked<Evidence> {
        let mut document = parse_json(blob)?;
        let material = document.entry("verificationMaterial");
        if !needs_log {
            material.remove("tlogEntries");
        }
        // The hint at a key is not needed: the policy names the key.
        if material["certificate"].is_null() && material["x509CertificateChain"].is_null() {
            material.set("publicKey", value!({}));
        }
        let bundle = Bundle::from_json(&document.to_string())?;
        let image = artifact_digest(image)?;
        let (content, signature) = match &bundle.content {
            SignatureContent::DsseEnvelope(envelope) => {
                (statement(&envelope.payload_type, envelope.payload.as_bytes().to_vec())?, &envelope.signature.sig)
            }
            SignatureContent::MessageSignature(signed) => (Content::Image(image.clone()), &signed.signature),
            _ => return Err("the bundle's content is of an unknown type".into()),
        };
        let material = &bundle.verification_material;
        let certificates = match &material.content {
            VerificationMaterialContent::X509CertificateChain { certificates } => {
                certificates.iter().map(|it| it.raw_bytes.clone()).collect()
            }
            _ => Vec::from_iter(bundle.signing_certificate().cloned()),
        };
        let stamps = &material.timestamp_verification_data.rfc3161_timestamps;
        check_count("certificates", certificates.len())?;
        check_count("timestamps", stamps.len())?;
        check_count("log entries", material.tlog_entries.len())?;
        Ok(Evidence {
            content,
            signature: signature.clone(),
            certificates,
            timestamps: stamps.iter().map(|it| it.signed_timestamp.clone()).collect(),
            log_record: if material.tlog_entries.is_empty() {
                LogRecord::Absent
            } else {
                LogRecord::Bundle(Box::new(bundle), image)
            },
        })
    }

    pub fn is_signed_by(&self, key: &VerificationKey) -> bool {
        match &self.content {
            Content::Message(message) => key.verify(message, &self.signature),
            Content::Statement(statement) => key.verify(pae(IN_TOTO, statement), &self.signature),
            Content::Image(digest) => key.verify_prehashed(digest.as_bytes(), &self.signature),
        }
        .is_ok()
    }
}

fn statement(payload_type: &str, payload: Vec<u8>) -> Checked<Content> {
    if payload_type != IN_TOTO {
        return Err("the envelope holds no in-toto statement".into());
    }
    Ok(Content::Statement(payload))
}

fn check_count(what: &str, count: usize) -> Checked<()> {
    if count > MAX_PARTS {
        return Err(format!("the signature has more than {MAX_PARTS} {what}").into());
    }
    Ok(())
}

fn artifact_digest(digest: &str) -> Checked<ArtifactDigest> {
    let (algorithm, hash) = match digest.split_once(':') {
        Some(("sha256", hash)) => (HashAlgorithm::Sha2256, hash),
        Some(("sha512", hash)) => (HashAlgorithm::Sha2512, hash),
        _ => return Err(format!("a bundle cannot be about a digest such as {digest}").into()),
    };
    Ok(ArtifactDigest::new(algorithm, DigestBytes::from_hex(hash)?)?)
}
