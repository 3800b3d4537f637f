//! Rekor's signed promise as cosign stores it beside a signature, outside a Sigstore bundle.

use sigstore_trust_root::TrustedRoot;
use sigstore_verify::types::{DerPublicKey, Sha256Hash, SignatureBytes};
use wherry_object::Value;
use wherry_object::time::Timestamp;

use crate::key::{certificates_in, keys_in};
use crate::{Checked, certificate, parse_json, unbase64};

/// What the entry must be about.
pub struct Logged<'a> {
    pub payload: &'a [u8],
    pub signature: &'a SignatureBytes,
    pub signer: &'a DerPublicKey,
}

/// When a log of `root` took in the signature, by the word of `promise`.
pub fn verify(promise: &Value, logged: &Logged<'_>, root: &TrustedRoot) -> Checked<Timestamp> {
    let fields = ["body", "integratedTime", "logID", "logIndex"].map(|field| (field, &promise["Payload"][field]));
    // Its compact JSON is what was signed.
    let record = Value::Map(fields.into_iter().collect());
    let time = record["integratedTime"].as_int().and_then(|seconds| Timestamp::from_second(seconds).ok());
    let time = time.ok_or("the transparency log's promise has no time")?;
    let logs = root.rekor_keys()?;
    let log = Sha256Hash::from_hex(record["logID"].text()).ok().and_then(|id| logs.key_at(&id, time));
    let log = log.ok_or("the transparency log is not trusted: give its key as rekor.pubkey, or in the trusted root")?;
    let signature = SignatureBytes::new(unbase64(&promise["SignedEntryTimestamp"])?);
    log.verify(record.to_string(), &signature)
        .map_err(|_| "the transparency log's promise has an invalid signature")?;
    if !is_about(&parse_json(&unbase64(&record["body"])?)?, logged) {
        return Err("the transparency log's entry is about another signature".into());
    }
    Ok(time)
}

fn is_about(body: &Value, logged: &Logged<'_>) -> bool {
    let spec = &body["spec"];
    let is_signer = |encoded: &Value| {
        let pem = String::from_utf8(unbase64(encoded).unwrap_or_default()).unwrap_or_default();
        keys_in(&pem).is_ok_and(|keys| keys.contains(logged.signer))
            || certificates_in(&pem).iter().any(|der| certificate::key_of(der).is_ok_and(|key| key == *logged.signer))
    };
    let is_signature = |encoded: &Value| unbase64(encoded).is_ok_and(|bytes| bytes == logged.signature.as_bytes());
    let is_payload = |hash: &Value| {
        let digest = format!("{}:{}", hash["algorithm"].text(), hash["value"].text());
        crate::registry::check_digest(&digest, logged.payload).is_ok()
    };
    match (body.kind(), body.api_version()) {
        ("hashedrekord", _) => {
            is_payload(&spec["data"]["hash"])
                && is_signature(&spec["signature"]["content"])
                && is_signer(&spec["signature"]["publicKey"]["content"])
        }
        ("dsse", _) => {
            let mut signatures = spec["signatures"].items().iter();
            is_payload(&spec["payloadHash"])
                && signatures.any(|it| is_signature(&it["signature"]) && is_signer(&it["verifier"]))
        }
        ("intoto", "0.0.1") => is_payload(&spec["content"]["payloadHash"]) && is_signer(&spec["publicKey"]),
        ("intoto", _) => {
            is_payload(&spec["content"]["payloadHash"])
                && spec["content"]["envelope"]["signatures"].items().iter().any(|it| is_signer(&it["publicKey"]))
        }
        _ => false,
    }
}
