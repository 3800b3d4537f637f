//! The promises of transparency logs, checked without asking a log.

use data_encoding::HEXLOWER;
use wherry_object::{Value, value};
use x509_parser::der_parser::asn1_rs::{Any, FromDer};
use x509_parser::extensions::ParsedExtension;

use crate::attestor::Evidence;
use crate::key::{PublicKey, pem_blocks};
use crate::trust_root::Dated;
use crate::{Checked, certificate, parse_json, sha256, unbase64};

/// Rekor's signed promise that it holds an entry.
pub struct LogEntry {
    /// `{body, integratedTime, logID, logIndex}`, whose compact JSON is what was signed.
    record: Value,
    promise: Value,
}

impl LogEntry {
    /// From the annotation `dev.sigstore.cosign/bundle`.
    pub fn of_annotation(bundle: &Value) -> LogEntry {
        let fields = ["body", "integratedTime", "logID", "logIndex"].map(|field| (field, &bundle["Payload"][field]));
        LogEntry { record: Value::Map(fields.into_iter().collect()), promise: bundle["SignedEntryTimestamp"].clone() }
    }

    /// From one of the `tlogEntries` of a Sigstore bundle, which writes numbers as strings.
    pub fn of_bundle(entry: &Value) -> Option<LogEntry> {
        let number = |field: &str| entry[field].as_int().or_else(|| entry[field].text().parse().ok()).unwrap_or(0);
        let record = value!({
            "body": &entry["canonicalizedBody"], "integratedTime": number("integratedTime"),
            "logID": HEXLOWER.encode(&unbase64(&entry["logId"]["keyId"]).ok()?), "logIndex": number("logIndex"),
        });
        Some(LogEntry { record, promise: entry["inclusionPromise"].get("signedEntryTimestamp")?.clone() })
    }

    /// When `signer` made the signature of `evidence`, by the word of one of `logs`.
    pub fn verify(&self, evidence: &Evidence, signer: &PublicKey, logs: &[Dated<PublicKey>]) -> Checked<i64> {
        let time = self.record["integratedTime"].as_int().unwrap_or_default();
        let log = logs.iter().find(|log| {
            self.record["logID"] == HEXLOWER.encode(&sha256(&log.item.der)).as_str() && log.validity.contains(&time)
        });
        let log =
            log.ok_or("the transparency log is not trusted: give its key as rekor.pubkey, or in the trusted root")?;
        let signed = log.item.verify("", self.record.to_string().as_bytes(), &unbase64(&self.promise)?);
        signed.map_err(|_| "the transparency log's promise has an invalid signature")?;
        if is_about(&parse_json(&unbase64(&self.record["body"])?)?, evidence, signer) {
            return Ok(time);
        }
        Err("the transparency log's entry is about another signature".into())
    }
}

fn is_about(body: &Value, evidence: &Evidence, signer: &PublicKey) -> bool {
    let spec = &body["spec"];
    let is_signer = |encoded: &Value| {
        let pem = String::from_utf8(unbase64(encoded).unwrap_or_default()).unwrap_or_default();
        pem_blocks(&pem, "PUBLIC KEY").contains(&signer.der)
            || pem_blocks(&pem, "CERTIFICATE")
                .iter()
                .any(|der| certificate::key_of(der).is_ok_and(|key| key == *signer))
    };
    let is_signature = |encoded: &Value| unbase64(encoded).is_ok_and(|bytes| bytes == evidence.signature);
    let is_payload = |hash: &Value| hash["value"] == HEXLOWER.encode(&sha256(&evidence.payload)).as_str();
    match (body.kind(), body.api_version()) {
        ("hashedrekord", _) => {
            is_payload(&spec["data"]["hash"])
                && is_signature(&spec["signature"]["content"])
                && is_signer(&spec["signature"]["publicKey"]["content"])
        }
        ("dsse", _) => {
            is_payload(&spec["payloadHash"])
                && spec["signatures"]
                    .items()
                    .iter()
                    .any(|it| is_signature(&it["signature"]) && is_signer(&it["verifier"]))
        }
        ("intoto", "0.0.1") => is_payload(&spec["content"]["payloadHash"]) && is_signer(&spec["publicKey"]),
        ("intoto", _) => {
            is_payload(&spec["content"]["payloadHash"])
                && spec["content"]["envelope"]["signatures"].items().iter().any(|it| is_signer(&it["publicKey"]))
        }
        _ => false,
    }
}

/// Checks that one of `logs` has promised to publish the certificate (RFC 6962, section 3.2).
pub fn verify_certificate_timestamp(der: &[u8], issuer_key: &[u8], logs: &[Dated<PublicKey>]) -> Checked<()> {
    let certificate = certificate::parse(der)?;
    let (position, timestamps) =
        (certificate.extensions().iter().enumerate())
            .find_map(|(at, extension)| {
                if let ParsedExtension::SCT(list) = extension.parsed_extension() { Some((at, list)) } else { None }
            })
            .ok_or("the certificate has no embedded SCT; set ctlog.ignoreSCT to do without")?;
    let body = without_extension(certificate.tbs_certificate.as_ref(), position).ok_or("malformed certificate")?;
    for timestamp in timestamps {
        let seconds = (timestamp.timestamp / 1000) as i64;
        let extensions = timestamp.extensions.0;
        let signed = [
            &[0, 0][..],
            &timestamp.timestamp.to_be_bytes(),
            &[0, 1],
            &sha256(issuer_key),
            &(body.len() as u32).to_be_bytes()[1..],
            &body,
            &(extensions.len() as u16).to_be_bytes(),
            extensions,
        ]
        .concat();
        if logs.iter().any(|log| {
            log.validity.contains(&seconds) && log.item.verify("", &signed, timestamp.signature.data).is_ok()
        }) {
            return Ok(());
        }
    }
    Err("no trusted certificate log signed the certificate's SCT: give its key as ctlog.pubkey, or in the trusted root"
        .into())
}

/// The certificate's body as it was before the extension at `position` was added.
fn without_extension(body: &[u8], position: usize) -> Option<Vec<u8>> {
    let fields = members(body)?;
    let (wrapper, before) = fields.split_last()?;
    let mut extensions = members(members(wrapper)?.first()?)?;
    if position >= extensions.len() {
        return None;
    }
    extensions.remove(position);
    Some(wrapped(0x30, &[before.concat(), wrapped(0xa3, &wrapped(0x30, &extensions.concat()))].concat()))
}

/// The encodings of what a constructed DER value holds.
fn members(der: &[u8]) -> Option<Vec<&[u8]>> {
    let mut rest = Any::from_der(der).ok()?.1.data;
    let mut members = Vec::new();
    while !rest.is_empty() {
        let (after, _) = Any::from_der(rest).ok()?;
        members.push(&rest[..rest.len() - after.len()]);
        rest = after;
    }
    Some(members)
}

fn wrapped(tag: u8, content: &[u8]) -> Vec<u8> {
    let length: Vec<u8> = content.len().to_be_bytes().into_iter().skip_while(|byte| *byte == 0).collect();
    match content.len() {
        short @ ..128 => [&[tag, short as u8], content].concat(),
        _ => [&[tag, 0x80 | length.len() as u8], &length[..], content].concat(),
    }
}
