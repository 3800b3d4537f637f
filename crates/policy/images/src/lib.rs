//! Reads images from registries, and verifies their signatures and attestations. Knows nothing of policies.
//!
//! The `check` of an [`ImageQuery`] is a map with a `format`:
//!
//! | `format` | Other fields | Answer |
//! |---|---|---|
//! | `Digest` | | `{digest}` |
//! | `Cosign`, `SigstoreBundle`, `Notary` | `attestor`, `predicateType`, `repository`, `annotations`, `annotatesStatements`, `tagPrefix`, `cosignOCI11`, `useCache` | `{digest, statements}` |
//! | `Manifest` | `attestor`, `message`, `signatures` | `{documents}` |
//!
//! An `attestor` is an entry of a classic policy's attestors, and may also have the `trustedRoot` or `tuf` of an
//! ImageValidatingPolicy. What does not verify is answered with `{refusal}`.
//!
//! Invariant: all that is read from a registry is checked against its digest, and is bounded in size and time.
//! Invariant: a requirement that cannot be checked is a refusal. Only successes are cached, by digest. An answer
//! names the digest that was verified, also where a tag was resolved from memory.

mod attestor;
mod cache;
mod certificate;
mod check;
mod cosign;
mod credentials;
mod evidence;
mod helpers;
mod identity;
mod key;
mod manifest;
mod metadata;
mod notary;
mod promise;
mod registry;
mod session;
#[cfg(test)]
mod tests;
mod timestamp;
mod trust_root;
mod tuf;

use std::time::Duration;

use attestor::Attestor;
use base64::Engine;
use bytes::Bytes;
use cache::Cache;
use check::{AttestorEntry, Check, Format, SignatureCheck};
use credentials::Credential;
pub use helpers::Provider;
use registry::Repository;
use session::{Registries, Session};
pub use trust_root::TrustRoot;
pub use tuf::TufRepository;
use tuf::{Route, TufRoots};
use wherry_object::{Value, json, value};
use wherry_policy_engine::{ImageQuery, ImageReference, LookupError, Lookups};
use wherry_transport::ClientTls;

const TIMEOUT: Duration = Duration::from_secs(20);
/// For this long, a tag is not looked up again. Any longer, and a deployment that follows a push could pin the old image.
const TAG_FRESHNESS: Duration = Duration::from_secs(2);
/// After that, the registry has this long to say that the tag has moved.
const TAG_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Whether a registry that does not speak TLS is read over plain HTTP. One on loopback always is.
    pub allows_insecure: bool,
    /// Where pull secrets are, unless a namespaced policy names them.
    pub secrets_namespace: String,
    /// Tried for every image, after those that a policy or a pod names. Each is `name` or `namespace/name`.
    pub pull_secrets: Vec<String>,
    /// Tried last.
    pub providers: Vec<Provider>,
    /// In place of the root of Sigstore's public service.
    pub trust_root: Option<TrustRoot>,
    pub uses_tuf: bool,
    pub tuf: TufRepository,
    pub logs_requests: bool,
    /// Zero keeps nothing.
    pub cache_entries: usize,
    pub cache_time: Duration,
}

impl Settings {
    /// To name a repository is enough, so that nobody trusts the public root by mistake.
    pub fn asks_tuf(&self) -> bool {
        self.uses_tuf || self.tuf != TufRepository::default()
    }
}

/// Opens no connection and reads no certificate before its first query.
pub struct Images {
    settings: Settings,
    registries: Registries,
    tuf_roots: TufRoots,
    cache: Cache,
    /// The digests that pinned and verified tags last had.
    tags: Cache,
    tag_freshness: Duration,
}

#[derive(Debug)]
enum Failure {
    /// No answer could be had, so nothing is known.
    Unreachable(String),
    Refused(String),
}

type Checked<T> = Result<T, Failure>;

impl From<&str> for Failure {
    fn from(reason: &str) -> Failure {
        Failure::Refused(reason.into())
    }
}

impl From<String> for Failure {
    fn from(reason: String) -> Failure {
        Failure::Refused(reason)
    }
}

macro_rules! refuse_on {
    ($($error:ty),+) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Failure {
                Failure::Refused(describe(&error))
            }
        }
    )+};
}

refuse_on!(
    der::Error,
    sigstore_verify::Error,
    sigstore_verify::crypto::Error,
    sigstore_verify::types::Error,
    sigstore_trust_root::Error
);

/// Who asks, and through what Secrets are read.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub cluster: &'a dyn Lookups,
    /// Empty unless a namespaced policy asks. Such a policy reaches only the Secrets there.
    pub namespace: &'a str,
    /// None where users run their own policies on their own machine.
    pub server: Option<&'a dyn Server>,
}

/// What a server does on a policy's behalf.
#[async_trait::async_trait]
pub trait Server: Sync {
    /// A Secret that the pod under review names for pulling its images.
    async fn pod_secret(&self, namespace: &str, name: &str) -> Option<Value>;

    /// A GET under the rules for the policy's other calls.
    async fn download(&self, url: &str, max_bytes: usize) -> Result<http::Response<Bytes>, String>;
}

/// An image whose digest is known.
struct Located<'a> {
    reference: ImageReference,
    repository: Repository<'a>,
    digest: String,
    /// Part of each cache key, so that nobody learns from a cache what the registry would not tell them.
    login: Value,
    /// Where the digest of its tag is kept, if it is.
    tag_key: Option<Vec<u8>>,
}

impl Images {
    pub fn new(settings: Settings) -> Images {
        let cache = Cache::new(settings.cache_entries, settings.cache_time);
        let tags = Cache::new(settings.cache_entries, settings.cache_time);
        Images {
            registries: Registries::new(ClientTls::default(), settings.logs_requests),
            settings,
            tuf_roots: TufRoots::default(),
            cache,
            tags,
            tag_freshness: TAG_FRESHNESS,
        }
    }

    pub async fn answer(&self, query: &ImageQuery, caller: Caller<'_>) -> Result<Value, LookupError> {
        let working = Box::pin(self.work(query, caller));
        match tokio::time::timeout(TIMEOUT, working).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(Failure::Refused(reason))) if !query.check.is_null() => {
                // A CEL policy gets only a count.
                if self.settings.logs_requests {
                    tracing::info!("image {:?} is not verified: {reason:?}", query.reference.as_str());
                }
                Ok(value!({"refusal": reason}))
            }
            Ok(Err(Failure::Refused(cause) | Failure::Unreachable(cause))) => Err(LookupError::Failed(cause)),
            Err(_) => Err(LookupError::Failed(format!("the registry of {} took over {TIMEOUT:?}", query.reference))),
        }
    }

    async fn work(&self, query: &ImageQuery, caller: Caller<'_>) -> Checked<Value> {
        match Check::read(&query.check)? {
            Check::Metadata => self.describe(query, caller).await,
            Check::Digest { uses_cache } => {
                let image = self.locate(query, caller, uses_cache).await?;
                self.remember_tag(&image);
                Ok(value!({"digest": image.digest}))
            }
            Check::Signatures(check) => self.verify(query, &check, caller).await,
            Check::Manifest(check) => {
                let secret_key = caller.public_key(check.attestor.secret).await?;
                let root = self.trust_root(&check.attestor, caller).await?;
                let attestor = Attestor::new(&check.attestor, secret_key.as_deref(), &root)?;
                manifest::verify(&check, &attestor)
            }
        }
    }

    async fn describe(&self, query: &ImageQuery, caller: Caller<'_>) -> Checked<Value> {
        let image = self.locate(query, caller, false).await?;
        let key = key_of(&value!([&query.reference, &image.digest, &image.login]));
        if let Some((known, _)) = self.cache.get(&key) {
            return Ok(known);
        }
        let answer = metadata::describe(&query.reference, &image.reference, &image.digest, &image.repository).await?;
        self.cache.put(key, &answer);
        Ok(answer)
    }

    async fn verify(&self, query: &ImageQuery, check: &SignatureCheck<'_>, caller: Caller<'_>) -> Checked<Value> {
        let secret_key = caller.public_key(check.attestor.secret).await?;
        let root = match check.format {
            Format::Notary => TrustRoot::default(),
            Format::Cosign | Format::SigstoreBundle => self.trust_root(&check.attestor, caller).await?,
        };
        let image = self.locate(query, caller, check.uses_cache).await?;
        let key = key_of(&value!([
            &query.reference,
            &image.digest,
            &image.login,
            &query.check,
            secret_key.as_deref(),
            &root.0
        ]));
        if check.uses_cache
            && let Some((known, _)) = self.cache.get(&key)
        {
            self.remember_tag(&image);
            return Ok(known);
        }
        let store = match check.repository {
            "" => &image.repository,
            elsewhere => &self.open(&parse_reference(elsewhere)?, query, caller).await?,
        };
        let statements = match check.format {
            Format::Notary => notary::verify(store, &image.digest, check).await?,
            Format::Cosign | Format::SigstoreBundle => {
                let attestor = Attestor::new(&check.attestor, secret_key.as_deref(), &root)?;
                cosign::verify(store, &image.digest, &attestor, check).await?
            }
        };
        let answer = value!({"digest": &image.digest, "statements": statements});
        self.cache.put(key, &answer);
        self.remember_tag(&image);
        Ok(answer)
    }

    async fn trust_root(&self, entry: &AttestorEntry<'_>, caller: Caller<'_>) -> Checked<TrustRoot> {
        if !entry.needs_root() {
            return Ok(TrustRoot::default());
        }
        if !entry.trusted_root.is_empty() {
            let root = TrustRoot::parse(entry.trusted_root.as_bytes());
            return root.map_err(|cause| Failure::Unreachable(format!("the trustedRoot cannot be read: {cause}")));
        }
        let direct = Route::Operator(&self.registries.client);
        if let Some(repository) = &entry.tuf {
            let route = caller.server.map_or(direct, |server| Route::Policy { server, namespace: caller.namespace });
            return self.tuf_roots.get(repository, route).await;
        }
        match &self.settings.trust_root {
            Some(root) => Ok(root.clone()),
            None if self.settings.asks_tuf() => self.tuf_roots.get(&self.settings.tuf, direct).await,
            None => TrustRoot::public(),
        }
    }

    async fn locate(&self, query: &ImageQuery, caller: Caller<'_>, remembers_tag: bool) -> Checked<Located<'_>> {
        let reference = parse_reference(&query.reference)?;
        let repository = self.open(&reference, query, caller).await?;
        let login = Value::from_iter(repository.0.credentials.iter().map(Credential::to_value));
        let tag_key =
            (remembers_tag && reference.digest.is_empty()).then(|| key_of(&value!([&query.reference, &login])));
        let digest = match &tag_key {
            Some(key) => self.resolve(&repository, &reference.tag, key).await?,
            None if reference.digest.is_empty() => repository.manifest(&reference.tag).await?.digest,
            None => reference.digest.to_string(),
        };
        Ok(Located { reference, repository, digest, login, tag_key })
    }

    /// While its registry is away, a tag keeps its last digest.
    async fn resolve(&self, repository: &Repository<'_>, tag: &str, key: &[u8]) -> Checked<String> {
        let Some((known, age)) = self.tags.get(key) else { return Ok(repository.manifest(tag).await?.digest) };
        if age < self.tag_freshness {
            return Ok(known.text().into());
        }
        match tokio::time::timeout(TAG_PATIENCE, repository.manifest(tag)).await {
            Err(_) | Ok(Err(Failure::Unreachable(_))) => Ok(known.text().into()),
            Ok(Ok(manifest)) if known == manifest.digest.as_str() => {
                self.tags.put(key.into(), &known);
                Ok(manifest.digest)
            }
            Ok(moved_or_gone) => {
                self.tags.remove(key);
                Ok(moved_or_gone?.digest)
            }
        }
    }

    /// Only the registry's word makes an entry young again.
    fn remember_tag(&self, image: &Located<'_>) {
        if let Some(key) = &image.tag_key
            && self.tags.get(key).is_none()
        {
            self.tags.put(key.clone(), &image.digest.as_str().into());
        }
    }

    async fn open(&self, image: &ImageReference, query: &ImageQuery, caller: Caller<'_>) -> Checked<Repository<'_>> {
        let is_asked_for =
            query.credentials["allowInsecureRegistry"] == Value::Bool(true) && caller.namespace.is_empty();
        let found = credentials::find(image, query, &self.settings, caller).await?;
        Ok(Repository(Session::new(&self.registries, image, found, self.settings.allows_insecure || is_asked_for)))
    }
}

fn parse_reference(text: &str) -> Checked<ImageReference> {
    Ok(ImageReference::parse(text).map_err(|cause| format!("bad image {text:?}: {cause}"))?.canonical())
}

fn key_of(parts: &Value) -> Vec<u8> {
    sha256(&json::to_vec(parts))
}

fn sha256(bytes: &[u8]) -> Vec<u8> {
    ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().to_vec()
}

/// With its causes, unless it names them itself.
fn describe(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// Takes both alphabets, with or without padding.
fn unbase64(text: &Value) -> Checked<Vec<u8>> {
    let plain = text.text().trim().trim_end_matches('=').replace('-', "+").replace('_', "/");
    Ok(base64::prelude::BASE64_STANDARD_NO_PAD.decode(plain).map_err(|_| "malformed base64")?)
}

fn parse_json(bytes: &[u8]) -> Checked<Value> {
    Ok(json::parse(bytes).map_err(|_| "malformed JSON")?)
}

/// Why none of some signatures verified: the first few distinct reasons.
fn no_match(what: &str, failures: Vec<Failure>) -> Failure {
    let mut reasons = Vec::new();
    for failure in failures {
        match failure {
            Failure::Unreachable(_) => return failure,
            Failure::Refused(reason) if reasons.len() < 3 && !reasons.contains(&reason) => reasons.push(reason),
            Failure::Refused(_) => {}
        }
    }
    if reasons.is_empty() { format!("no {what} found") } else { format!("no matching {what}: {}", reasons.join("; ")) }
        .into()
}
