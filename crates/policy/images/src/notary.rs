//! Signatures of the Notary Project, in JWS envelopes.

use sigstore_verify::types::{DerCertificate, SignatureBytes, TimestampToken};
use wherry_object::time::{self, Timestamp};
use wherry_object::{Value, value};

use crate::check::{AttestorKind, SignatureCheck};
use crate::key::{certificates_in, verify_jws};
use crate::registry::Repository;
use crate::{Checked, certificate, no_match, parse_json, timestamp, unbase64};

const SIGNATURE_TYPE: &str = "application/vnd.cncf.notary.signature";
const SCHEME: &str = "io.cncf.notary.signingScheme";
const EXPIRY: &str = "io.cncf.notary.expiry";
const TIMESTAMP: &str = "io.cncf.notary.timestampSignature";

/// What an attestor asks of a signature.
struct Terms<'a> {
    trusted: Vec<DerCertificate>,
    /// With one, the signer's certificate counts at the time of its timestamp rather than at present.
    timestamp_authority: Option<timestamp::Certificates>,
    annotations: &'a Value,
}

/// With a predicate type, gives the signed referrers of that type as statements. Without, the image must be signed.
pub async fn verify(store: &Repository<'_>, digest: &str, check: &SignatureCheck<'_>) -> Checked<Vec<Value>> {
    let attestor = &check.attestor;
    let trusted = [attestor.cert, attestor.cert_chain].map(certificates_in).concat();
    if attestor.kind != AttestorKind::Certificates || trusted.is_empty() {
        return Err("a Notary attestor needs PEM-encoded certificates".into());
    }
    let timestamp_authority = timestamp::Certificates::read(attestor.tsa_cert_chain)?;
    let terms = Terms { trusted, timestamp_authority, annotations: attestor.annotations };
    let artifact_type = check.predicate_type;
    if artifact_type.is_empty() {
        return verify_signed(store, digest, &terms).await.map(|()| Vec::new());
    }
    let mut statements = Vec::new();
    let mut failures = Vec::new();
    let referrers = store.referrers(digest, |listed| listed == artifact_type, "").await?;
    for artifact in referrers.into_iter().filter(|it| it.artifact_type() == artifact_type) {
        match verify_signed(store, &artifact.digest, &terms).await {
            Ok(()) => {
                let predicate = parse_json(&store.blob(&artifact.content["layers"][0]).await?)?;
                statements.push(value!({"predicateType": artifact_type, "predicate": predicate}));
            }
            Err(unreachable @ crate::Failure::Unreachable(_)) => return Err(unreachable),
            Err(refusal) => failures.push(refusal),
        }
    }
    if statements.is_empty() {
        Err(no_match(&format!("attestations of type {artifact_type}"), failures))
    } else {
        Ok(statements)
    }
}

async fn verify_signed(store: &Repository<'_>, digest: &str, terms: &Terms<'_>) -> Checked<()> {
    let mut failures = Vec::new();
    let referrers = store.referrers(digest, |listed| listed == SIGNATURE_TYPE, "").await?;
    for signature in referrers.into_iter().filter(|it| it.artifact_type() == SIGNATURE_TYPE) {
        let layer = &signature.content["layers"][0];
        if layer["mediaType"] != "application/jose+json" {
            failures.push(format!("envelopes of type {} are not supported, only JWS is", layer["mediaType"]).into());
            continue;
        }
        match store
            .blob(layer)
            .await
            .and_then(|blob| parse_json(&blob))
            .and_then(|envelope| verify_envelope(&envelope, digest, terms))
        {
            Ok(()) => return Ok(()),
            Err(failure) => failures.push(failure),
        }
    }
    Err(no_match("signatures", failures))
}

fn verify_envelope(envelope: &Value, digest: &str, terms: &Terms<'_>) -> Checked<()> {
    let chain = envelope["header"]["x5c"]
        .items()
        .iter()
        .map(|it| unbase64(it).map(DerCertificate::new))
        .collect::<Checked<Vec<_>>>()?;
    let (leaf, intermediates) = chain.split_first().ok_or("the signature has no certificate")?;
    let header = parse_json(&unbase64(&envelope["protected"])?)?;
    let now = Timestamp::now();
    let signed = format!("{}.{}", envelope["protected"].text(), envelope["payload"].text());
    let signature = SignatureBytes::new(unbase64(&envelope["signature"])?);
    verify_jws(&certificate::key_of(leaf)?, header["alg"].text(), signed.as_bytes(), signature.as_bytes())?;
    let signed_at = match &terms.timestamp_authority {
        Some(authority) => {
            let token = envelope["header"].get(TIMESTAMP).map(unbase64).transpose()?;
            authority.verify(token.map(TimestampToken::new).as_slice(), &signature)?
        }
        None => now,
    };
    certificate::verify_chain(leaf, intermediates, &terms.trusted, signed_at)?;
    if let Some(unknown) = header["crit"].items().iter().find(|name| **name != SCHEME && **name != EXPIRY) {
        return Err(format!("the critical header {unknown} is not supported").into());
    }
    let target = &parse_json(&unbase64(&envelope["payload"])?)?["targetArtifact"];
    let problems = [
        (header[SCHEME] != "notary.x509", "only the signing scheme notary.x509 is supported"),
        (header["cty"] != "application/vnd.cncf.notary.payload.v1+json", "the payload is of an unknown type"),
        (
            header[EXPIRY].as_str().is_some_and(|end| !time::parse_rfc3339(end).is_ok_and(|end| end > now)),
            "the signature has expired",
        ),
        (target["digest"] != digest, "the signature is for another image"),
        (
            terms.annotations.entries().iter().any(|(key, wanted)| target["annotations"][key.as_str()] != *wanted),
            "annotations mismatch",
        ),
    ];
    problems.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, problem)| Err(problem.into()))
}
