//! Cosign's signatures and attestations: under tags, as referrers, and in Sigstore bundles.

use wherry_object::Value;
use wherry_policy_engine::wildcard;

use crate::attestor::Attestor;
use crate::check::{Format, SignatureCheck};
use crate::evidence::{Content, Evidence};
use crate::registry::{MAX_ATTACHMENTS, Repository};
use crate::{Checked, Failure, no_match, parse_json};

const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const REFERRED_SIGNATURE: &str = "application/vnd.dev.cosign.artifact.sig.v1+json";
/// The predicate type with which a bundle is a plain signature.
const SIGNING: &str = "https://sigstore.dev/cosign/sign/v1";
/// Its predicate is text under `Data`.
const CUSTOM: &str = "cosign.sigstore.dev/attestation/v1";

/// The verified statements of the check's `predicateType`. Without one, a signature must verify and none are given.
pub async fn verify(
    store: &Repository<'_>,
    digest: &str,
    attestor: &Attestor<'_>,
    check: &SignatureCheck<'_>,
) -> Checked<Vec<Value>> {
    let wanted = check.predicate_type;
    let takes_any_bundle = check.format == Format::SigstoreBundle;
    let mut statements = Vec::new();
    let mut failures = Vec::new();
    for place in [Place::Tag, Place::Referrers] {
        let layers = match place.layers(store, digest, check).await {
            Ok(layers) => layers,
            // A broken referrers API does not spoil the attestations under the tag, which are all that Kyverno reads.
            Err(unreachable @ Failure::Unreachable(_)) if !wanted.is_empty() && statements.is_empty() => {
                return Err(unreachable);
            }
            Err(failure) => {
                failures.push(failure);
                continue;
            }
        };
        for layer in layers {
            let judge = |blob: &[u8]| {
                let evidence = if is_bundle(&layer) {
                    Evidence::of_bundle(blob, digest, attestor.needs_log())?
                } else {
                    Evidence::of_layer(&layer, blob)?
                };
                attestor.verify(&evidence)?;
                claim(&evidence.content, digest, check.annotations)
            };
            match store.blob(&layer).await.and_then(|blob| judge(&blob)) {
                Ok(None) if wanted.is_empty() => return Ok(Vec::new()),
                Ok(Some(statement))
                    if wanted.is_empty() && (takes_any_bundle || statement["predicateType"] == SIGNING) =>
                {
                    return Ok(Vec::new());
                }
                Ok(Some(statement)) if statement["predicateType"] == wanted => statements.push(statement),
                Ok(_) => {}
                // It may be the attestation that breaks the policy's conditions.
                Err(unreachable @ Failure::Unreachable(_)) if !wanted.is_empty() => return Err(unreachable),
                Err(failure) => failures.push(failure),
            }
        }
    }
    match wanted {
        _ if !statements.is_empty() => Ok(statements),
        "" => Err(no_match("signatures", failures)),
        _ => Err(no_match(&format!("attestations of type {wanted}"), failures)),
    }
}

#[derive(Clone, Copy)]
enum Place {
    Tag,
    Referrers,
}

impl Place {
    async fn layers(self, store: &Repository<'_>, digest: &str, check: &SignatureCheck<'_>) -> Checked<Vec<Value>> {
        let wanted = check.predicate_type;
        match self {
            Place::Tag if check.format == Format::SigstoreBundle => Ok(Vec::new()),
            Place::Tag => {
                let ending = if wanted.is_empty() { "sig" } else { "att" };
                let tag = format!("{}{}.{ending}", check.tag_prefix, digest.replace(':', "-"));
                Ok(store.find_manifest(&tag).await?.map(|manifest| manifest.layers().to_vec()).unwrap_or_default())
            }
            Place::Referrers => {
                let is_signature = |listed: &str| check.cosign_oci11 && listed == REFERRED_SIGNATURE;
                let is_wanted = |listed: &str| listed.starts_with(BUNDLE_TYPE) || is_signature(listed);
                let predicate_type = if wanted.is_empty() { SIGNING } else { wanted };
                let mut layers = Vec::new();
                for referrer in store.referrers(digest, is_wanted, predicate_type).await? {
                    let takes_all = is_signature(referrer.artifact_type());
                    layers.extend(referrer.layers().iter().filter(|layer| takes_all || is_bundle(layer)).cloned());
                }
                layers.truncate(MAX_ATTACHMENTS);
                Ok(layers)
            }
        }
    }
}

fn is_bundle(layer: &Value) -> bool {
    layer["mediaType"].text().starts_with(BUNDLE_TYPE)
}

/// Checks that a verified payload is about the image and has the `annotations`. Gives it if it is a statement.
fn claim(content: &Content, digest: &str, annotations: &Value) -> Checked<Option<Value>> {
    let (mut payload, is_statement) = match content {
        Content::Message(message) => (parse_json(message)?, false),
        Content::Statement(statement) => (parse_json(statement)?, true),
        Content::Image(_) if annotations.is_zero() => return Ok(None),
        Content::Image(_) => return Err("annotations mismatch: the signature has none".into()),
    };
    let (algorithm, hash) = digest.split_once(':').unwrap_or_default();
    let found = if is_statement {
        payload["subject"].items().iter().find(|it| it["digest"][algorithm] == hash).map(|it| &it["annotations"])
    } else {
        (payload["critical"]["image"]["docker-manifest-digest"] == digest).then(|| &payload["optional"])
    };
    let found = found.ok_or("the signature is for another image")?;
    for (key, wanted) in annotations.entries() {
        if !found[key.as_str()].as_str().is_some_and(|found| wildcard::matches(wanted.text(), found)) {
            return Err(format!(
                "annotations mismatch: {} does not match expected value {wanted} for key {key}",
                found[key.as_str()]
            )
            .into());
        }
    }
    if payload["predicateType"].text().ends_with(CUSTOM)
        && let Ok(data @ Value::Map(_)) = parse_json(payload["predicate"]["Data"].text().as_bytes())
    {
        payload.set("predicate", data);
    }
    Ok(is_statement.then_some(payload))
}
