//! Sigstore's `trusted_root.json`, and what an attestor puts in the place of its parts.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sigstore_trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};
use sigstore_verify::types::DerCertificate;
use wherry_object::{Value, json, value};

use crate::check::AttestorEntry;
use crate::key::{certificates_of, keys_in};
use crate::{Checked, describe, sha256, timestamp, unbase64};

const MEDIA_TYPE: &str = "application/vnd.dev.sigstore.trustedroot";
const MAX_BYTES: usize = 1 << 20;

/// The default trusts nothing.
#[derive(Clone, Debug, Default)]
pub struct TrustRoot(pub(crate) Value);

impl TrustRoot {
    pub fn parse(contents: &[u8]) -> Result<TrustRoot, String> {
        if contents.len() > MAX_BYTES {
            return Err("it is larger than 1 MiB".into());
        }
        let contents = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents);
        let document = json::parse(contents).map_err(|cause| cause.to_string())?;
        if !document["mediaType"].text().starts_with(MEDIA_TYPE) {
            return Err("its mediaType is not that of a Sigstore trusted root".into());
        }
        completed(document.clone())?;
        Ok(TrustRoot(document))
    }

    /// That of Sigstore's public service, as it was when this program was built.
    pub(crate) fn public() -> Checked<TrustRoot> {
        static PUBLIC: LazyLock<Result<TrustRoot, String>> =
            LazyLock::new(|| TrustRoot::parse(SIGSTORE_PRODUCTION_TRUSTED_ROOT.as_bytes()));
        Ok(PUBLIC.clone()?)
    }

    pub(crate) fn for_attestor(&self, entry: &AttestorEntry<'_>) -> Checked<TrustedRoot> {
        let mut document = self.0.clone();
        let authorities = [certificates_of("certChain", entry.cert_chain)?, certificates_of("roots", entry.roots)?];
        let authorities = authorities.concat();
        if !authorities.is_empty() {
            document.set("certificateAuthorities", value!([authority(&authorities)]));
        }
        if let Some(certificates) = timestamp::Certificates::read(entry.tsa_cert_chain)? {
            document.set("timestampAuthorities", value!([authority(&certificates.chain())]));
        }
        for (list, log) in [("tlogs", entry.rekor), ("ctlogs", entry.ctlog)] {
            if log.is_ignored {
                document.remove(list);
            } else if !log.pubkey.is_empty() {
                let keys = keys_in(log.pubkey)?;
                let logs =
                    keys.iter().map(|key| value!({"baseUrl": log.url, "publicKey": {"rawBytes": key.to_base64()}}));
                document.set(list, Value::from_iter(logs));
            }
        }
        Ok(completed(document)?)
    }
}

fn authority(chain: &[DerCertificate]) -> Value {
    let certificates = Value::from_iter(chain.iter().map(|der| value!({"rawBytes": der.to_base64()})));
    value!({"certChain": {"certificates": certificates}})
}

/// Protobuf's JSON leaves out what is empty, and `sigstore-trust-root` insists on some of that.
fn completed(mut document: Value) -> Result<TrustedRoot, String> {
    let fill = |holder: &mut Value, field: &str, default: &str| {
        if holder[field].is_null() {
            holder.set(field, default);
        }
    };
    fill(&mut document, "mediaType", MEDIA_TYPE);
    for authority in document.entry("certificateAuthorities").make_list().make_mut() {
        fill(authority, "uri", "");
    }
    for list in ["tlogs", "ctlogs"] {
        for log in document.entry(list).make_list().make_mut() {
            let id = BASE64_STANDARD.encode(sha256(&unbase64(&log["publicKey"]["rawBytes"]).unwrap_or_default()));
            fill(log, "baseUrl", "");
            fill(log, "hashAlgorithm", "SHA2_256");
            fill(log.entry("publicKey"), "keyDetails", "");
            fill(log.entry("logId"), "keyId", &id);
        }
    }
    TrustedRoot::from_json(&document.to_string()).map_err(|cause| describe(&cause))
}
