//! The reading half of the OCI distribution protocol.

use bytes::Bytes;
use data_encoding::HEXLOWER;
use http::header::LINK;
use http::{HeaderMap, StatusCode, Uri};
use ring::digest;
use wherry_object::Value;

use crate::session::{MAX_BYTES, Session};
use crate::{Checked, Failure, parse_json};

/// How many signatures, attestations or referrers of one image and one type are looked at.
pub const MAX_ATTACHMENTS: usize = 100;
const MAX_PAGES: usize = 100;
/// Some registries list a referrer under the type of its configuration, which says nothing.
const UNTYPED: [&str; 3] = ["", "application/vnd.oci.empty.v1+json", "application/vnd.oci.image.config.v1+json"];
const PREDICATE_TYPE: &str = "dev.sigstore.bundle.predicateType";

pub struct Repository<'a>(pub Session<'a>);

pub struct Manifest {
    pub digest: String,
    pub content: Value,
}

pub fn check_digest(expected: &str, bytes: &[u8]) -> Checked<()> {
    let (name, algorithm) = match expected.split_once(':') {
        Some(("sha384", _)) => ("sha384", &digest::SHA384),
        Some(("sha512", _)) => ("sha512", &digest::SHA512),
        _ => ("sha256", &digest::SHA256),
    };
    let found = format!("{name}:{}", HEXLOWER.encode(digest::digest(algorithm, bytes).as_ref()));
    if found == expected { Ok(()) } else { Err(format!("the registry sent {found} for {expected:?}").into()) }
}

/// A digest from a manifest becomes part of a URL.
fn digest_of(descriptor: &Value) -> Checked<&str> {
    let digest = descriptor["digest"].text();
    let is_plain = digest.contains(':') && digest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b':');
    if is_plain { Ok(digest) } else { Err("a manifest holds a malformed digest".into()) }
}

/// The path of the next page. Only its path and query count, so that the login stays with the registry.
fn next_page(headers: &HeaderMap, path: &str) -> Option<String> {
    let mut links = headers.get_all(LINK).iter().filter_map(|it| it.to_str().ok()).flat_map(|it| it.split('<'));
    let target = links.find_map(|link| link.split_once('>').filter(|(_, relation)| relation.contains("next")))?.0;
    if target.starts_with('?') {
        return Some(format!("{}{target}", path.split('?').next()?));
    }
    Some(target.parse::<Uri>().ok()?.path_and_query()?.to_string())
}

impl Repository<'_> {
    /// By tag or by digest.
    pub async fn manifest(&self, reference: &str) -> Checked<Manifest> {
        let missing = || format!("MANIFEST_UNKNOWN: {} has no {reference}", self.0).into();
        self.find_manifest(reference).await?.ok_or_else(missing)
    }

    pub async fn find_manifest(&self, reference: &str) -> Checked<Option<Manifest>> {
        let Some(bytes) = self.get(&format!("manifests/{reference}")).await? else { return Ok(None) };
        let digest = if reference.contains(':') {
            check_digest(reference, &bytes)?;
            reference.to_owned()
        } else {
            format!("sha256:{}", HEXLOWER.encode(&crate::sha256(&bytes)))
        };
        Ok(Some(Manifest { digest, content: parse_json(&bytes)? }))
    }

    pub async fn manifest_of(&self, descriptor: &Value) -> Checked<Manifest> {
        self.manifest(digest_of(descriptor)?).await
    }

    pub async fn blob(&self, descriptor: &Value) -> Checked<Bytes> {
        let digest = digest_of(descriptor)?;
        if descriptor["size"].as_int().is_some_and(|size| size > MAX_BYTES as i64) {
            return Err(format!("{digest} is larger than the limit of {} MiB", MAX_BYTES >> 20).into());
        }
        let bytes = self.get(&format!("blobs/{digest}")).await?.ok_or_else(|| format!("BLOB_UNKNOWN: {digest}"))?;
        check_digest(digest, &bytes).map(|()| bytes)
    }

    /// The manifests that have `digest` as their subject and may be of a wanted artifact type. Bundles that are listed
    /// with `predicate_type` come first.
    pub async fn referrers(
        &self,
        digest: &str,
        is_wanted: impl Fn(&str) -> bool,
        predicate_type: &str,
    ) -> Checked<Vec<Manifest>> {
        let may_be_wanted = |descriptor: &Value| {
            let listed = descriptor["artifactType"].text();
            is_wanted(listed) || UNTYPED.contains(&listed)
        };
        let mut descriptors = Vec::new();
        let mut take_in = |index: &Value| {
            descriptors.extend(index["manifests"].items().iter().filter(|it| may_be_wanted(it)).cloned());
            descriptors.sort_by_cached_key(|it| {
                (!is_wanted(it["artifactType"].text()), it["annotations"][PREDICATE_TYPE] != predicate_type)
            });
            descriptors.truncate(MAX_ATTACHMENTS);
        };
        if !self.list_referrers(digest, &mut take_in).await? {
            // Some registries answer 403 for a tag that they do not have.
            match self.find_manifest(&digest.replace(':', "-")).await {
                Ok(Some(index)) => take_in(&index.content),
                Ok(None) | Err(Failure::Refused(_)) => {}
                Err(unreachable) => return Err(unreachable),
            }
        }
        let mut referrers = Vec::new();
        for descriptor in &descriptors {
            let found = self.find_manifest(digest_of(descriptor)?).await?;
            referrers.extend(found.filter(|manifest| manifest.content["subject"]["digest"] == digest));
        }
        Ok(referrers)
    }

    /// Hands over each page. False if the registry lacks the referrers API, and so keeps them under a tag.
    async fn list_referrers(&self, digest: &str, take_in: &mut impl FnMut(&Value)) -> Checked<bool> {
        let mut path = self.0.path_to(&format!("referrers/{digest}"));
        for page in 0..MAX_PAGES {
            let answer = self.0.get(&path).await?;
            if page == 0 && answer.status() == StatusCode::NOT_IMPLEMENTED {
                return Ok(false);
            }
            let next = next_page(answer.headers(), &path);
            match self.0.body_of(answer).and_then(|bytes| parse_json(&bytes)) {
                Ok(index) if page > 0 || index.get("manifests").is_some() => take_in(&index),
                Ok(_) => return Ok(false),
                Err(Failure::Refused(_)) if page == 0 => return Ok(false),
                Err(failure) => return Err(failure),
            }
            let Some(next) = next else { return Ok(true) };
            path = next;
        }
        Err(format!("{} lists more than {MAX_PAGES} pages of referrers", self.0).into())
    }

    /// None if it is not found.
    async fn get(&self, below: &str) -> Checked<Option<Bytes>> {
        let answer = self.0.get(&self.0.path_to(below)).await?;
        if answer.status() == StatusCode::NOT_FOUND { Ok(None) } else { self.0.body_of(answer).map(Some) }
    }
}

impl Manifest {
    pub fn artifact_type(&self) -> &str {
        self.content["artifactType"].as_str().unwrap_or(self.content["config"]["mediaType"].text())
    }

    pub fn layers(&self) -> &[Value] {
        let layers = self.content["layers"].items();
        &layers[..layers.len().min(MAX_ATTACHMENTS)]
    }
}
