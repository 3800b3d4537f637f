//! An issuer's keys, fetched when a token first needs them.

use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use tokio::sync::Mutex;
use wherry_auth::jwt::{PublicKey, Token};
use wherry_object::{Value, json};
use wherry_transport::{Client, ClientTls, Trust};

use super::config::IssuerSettings;

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_DOCUMENT_BYTES: usize = 1 << 20;
/// Forged tokens must not turn into a flood of requests to the issuer.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// So that a key that the issuer has withdrawn stops counting.
const MOST_AGE: Duration = Duration::from_secs(60 * 60);

pub(super) struct KeySource {
    issuer: String,
    discovery_url: String,
    client: Client,
    /// With the time at which to ask again.
    keys: ArcSwap<(Vec<PublicKey>, Instant)>,
    /// When the last attempt ended, and how. Held during one.
    attempt: Mutex<Option<(Instant, Result<(), String>)>>,
}

impl KeySource {
    pub fn new(settings: &IssuerSettings) -> KeySource {
        let discovery_url = match settings.discovery_url.as_str() {
            "" => format!("{}/.well-known/openid-configuration", settings.url.trim_end_matches('/')),
            given => given.into(),
        };
        let trust = Trust::of_bundle(settings.certificate_authority.clone().into());
        KeySource {
            issuer: settings.url.clone(),
            discovery_url,
            client: Client::new(ClientTls { trust, ..ClientTls::default() }),
            keys: ArcSwap::from_pointee((Vec::new(), Instant::now())),
            attempt: Mutex::new(None),
        }
    }

    pub async fn verify(&self, token: &Token<'_>) -> Result<(), String> {
        let known = self.keys.load_full();
        if Instant::now() < known.1 && token.is_signed_by(&known.0) {
            return Ok(());
        }
        let refreshed = self.refresh().await;
        // While the issuer is down, its last keys go on counting.
        match token.is_signed_by(&self.keys.load().0) {
            true => Ok(()),
            false => refreshed.and(Err("the token is not signed by a key of its issuer".into())),
        }
    }

    async fn refresh(&self) -> Result<(), String> {
        let mut attempt = self.attempt.lock().await;
        if let Some((_, outcome)) = attempt.as_ref().filter(|(ended, _)| ended.elapsed() < LEAST_PAUSE) {
            return outcome.clone();
        }
        let outcome = self.fetch_keys().await.map(|keys| self.keys.store((keys, Instant::now() + MOST_AGE).into()));
        let outcome = outcome.map_err(|cause| format!("cannot get the keys of {}: {cause}", self.issuer));
        attempt.insert((Instant::now(), outcome)).1.clone()
    }

    async fn fetch_keys(&self) -> Result<Vec<PublicKey>, String> {
        let discovery = self.fetch(&self.discovery_url).await?;
        if discovery["issuer"] != self.issuer.as_str() {
            return Err(format!("its discovery document names the issuer {}", discovery["issuer"]));
        }
        let url = discovery["jwks_uri"].as_str().filter(|url| url.starts_with("https://"));
        let set = self.fetch(url.ok_or("its jwks_uri is not an https URL")?).await?;
        Ok(set["keys"].items().iter().filter_map(PublicKey::from_jwk).collect())
    }

    async fn fetch(&self, url: &str) -> Result<Value, String> {
        let request = http::Request::get(url).body(bytes::Bytes::new()).map_err(|error| error.to_string())?;
        let answer = self.client.fetch(request, MOST_DOCUMENT_BYTES, TIMEOUT).await?;
        match json::parse(answer.body()) {
            Ok(document) if answer.status().is_success() => Ok(document),
            _ => Err(format!("{url} answered {} without a JSON document", answer.status())),
        }
    }
}
