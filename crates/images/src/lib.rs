//! Reads images from registries, and verifies their signatures and attestations. Knows nothing of policies.
//!
//! The `check` of an [`ImageQuery`] is a map with a `format`:
//!
//! | `format` | Other fields | Answer |
//! |---|---|---|
//! | `Digest` | | `{digest}` |
//! | `Cosign`, `SigstoreBundle`, `Notary` | `attestor`, `predicateType`, `repository`, `annotations`, `tagPrefix`, `cosignOCI11`, `useCache` | `{digest, statements}` |
//! | `Manifest` | `attestor`, `message`, `signatures` | `{documents}` |
//!
//! An `attestor` is an entry of a classic policy's attestors. What does not verify is answered with `{refusal}`.
//!
//! Invariant: all that is read from a registry is checked against its digest, and is bounded in size and time.
//! Invariant: a requirement that cannot be checked is a refusal. Only successes are cached, and only by digest.

mod attestor;
mod cache;
mod certificate;
mod cosign;
mod credentials;
mod key;
mod manifest;
mod metadata;
mod notary;
mod registry;
mod transparency;
mod trust_root;

use std::sync::Arc;
use std::time::Duration;

use attestor::Attestor;
use base64::Engine;
use cache::Cache;
use registry::Repository;
pub use trust_root::TrustRoot;
use wherry_object::{Value, json, value};
use wherry_policy_engine::{ImageQuery, ImageReference, LookupError, Lookups};
use wherry_transport::{Client, ClientTls};

const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Whether a registry that does not speak TLS is read over plain HTTP. One on loopback always is.
    pub allows_insecure: bool,
    /// Where pull secrets are, unless a namespaced policy names them.
    pub secrets_namespace: String,
    /// Tried for every image, after those that a policy names.
    pub pull_secrets: Vec<String>,
    /// A Docker `config.json` to try last, or null.
    pub docker_config: Value,
    pub trust_root: Arc<TrustRoot>,
    /// Zero keeps nothing.
    pub cache_entries: usize,
    pub cache_time: Duration,
}

/// Opens no connection and reads no certificate before its first query.
pub struct Images {
    settings: Settings,
    client: Client,
    cache: Cache,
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

/// Who asks, and through what Secrets are read.
#[derive(Clone, Copy)]
struct Asker<'a> {
    cluster: &'a dyn Lookups,
    /// Empty unless a namespaced policy asks.
    namespace: &'a str,
}

impl Images {
    pub fn new(settings: Settings) -> Images {
        let cache = Cache::new(settings.cache_entries, settings.cache_time);
        Images { settings, client: Client::new(ClientTls::default()), cache }
    }

    /// Secrets are read from `cluster`. A namespaced policy reaches only those in its `policy_namespace`.
    pub async fn answer(
        &self,
        query: &ImageQuery,
        cluster: &dyn Lookups,
        policy_namespace: &str,
    ) -> Result<Value, LookupError> {
        let working = self.work(query, Asker { cluster, namespace: policy_namespace });
        match tokio::time::timeout(TIMEOUT, working).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(Failure::Refused(reason))) if !query.check.is_null() => Ok(value!({"refusal": reason})),
            Ok(Err(Failure::Refused(cause) | Failure::Unreachable(cause))) => Err(LookupError::Failed(cause)),
            Err(_) => Err(LookupError::Failed(format!("the registry of {} took over {TIMEOUT:?}", query.reference))),
        }
    }

    async fn work(&self, query: &ImageQuery, asker: Asker<'_>) -> Checked<Value> {
        let (check, format) = (&query.check, query.check["format"].text());
        let attestor = attestor::with_key_from_secret(&check["attestor"], asker).await?;
        if format == "Manifest" {
            return manifest::verify(check, &Attestor::new(&attestor, &self.settings.trust_root)?);
        }
        let image = parse_reference(&query.reference)?;
        let repository = self.open(&image, &query.credentials, asker).await?;
        let digest = if image.digest.is_empty() {
            repository.manifest(&image.tag).await?.digest
        } else {
            image.digest.to_string()
        };
        if format == "Digest" {
            return Ok(value!({"digest": digest}));
        }
        // Credentials are part of the key, so that nobody learns from the cache what the registry would not tell them.
        let key = sha256(
            value!([&query.reference, &digest, check, &attestor, repository.authorization()]).to_string().as_bytes(),
        );
        if let Some(known) = self.cache.get(&key).filter(|_| check["useCache"] != Value::Bool(false)) {
            return Ok(known);
        }
        let answer = if check.is_null() {
            metadata::describe(&query.reference, &image, &digest, &repository).await?
        } else {
            let elsewhere = [&attestor["repository"], &check["repository"]].into_iter().find(|name| !name.is_zero());
            let store = match elsewhere {
                Some(name) => self.open(&parse_reference(name.text())?, &query.credentials, asker).await?,
                None => repository,
            };
            let statements = match format {
                "Notary" => notary::verify(&store, &digest, &attestor, check["predicateType"].text()).await?,
                _ => {
                    cosign::verify(&store, &digest, &Attestor::new(&attestor, &self.settings.trust_root)?, check)
                        .await?
                }
            };
            value!({"digest": digest, "statements": statements})
        };
        self.cache.put(key, &answer);
        Ok(answer)
    }

    async fn open(&self, image: &ImageReference, credentials: &Value, asker: Asker<'_>) -> Checked<Repository<'_>> {
        let is_asked_for = credentials["allowInsecureRegistry"] == Value::Bool(true) && asker.namespace.is_empty();
        let login = credentials::find(image, credentials, &self.settings, asker).await?;
        Ok(Repository::new(&self.client, image, login, self.settings.allows_insecure || is_asked_for))
    }
}

fn parse_reference(text: &str) -> Checked<ImageReference> {
    Ok(ImageReference::parse(text).map_err(|cause| format!("bad image {text:?}: {cause}"))?.canonical())
}

fn sha256(bytes: &[u8]) -> Vec<u8> {
    ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().to_vec()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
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
