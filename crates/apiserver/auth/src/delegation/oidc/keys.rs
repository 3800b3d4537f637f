//! An issuer's keys, fetched when a token first needs them.

use std::sync::Arc;
use std::time::Duration;

use crate::jwt::{PublicKey, Token};
use arc_swap::ArcSwap;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};
use wherry_object::{Value, json};
use wherry_transport::{Client, ClientTls, Trust};

use super::config::IssuerSettings;

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_DOCUMENT_BYTES: usize = 1 << 20;
/// Forged tokens must not turn into a flood of requests to the issuer.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// So that a key that the issuer has withdrawn stops counting.
const MOST_AGE: Duration = Duration::from_secs(60 * 60);
/// How long a token that an old key has signed waits for the issuer's present ones.
const PATIENCE: Duration = Duration::from_secs(1);

/// When it ended, and how.
type Attempt = Option<(Instant, Result<(), String>)>;

pub(super) struct KeySource {
    issuer: String,
    discovery_url: String,
    client: Client,
    /// With the time at which to ask again.
    keys: ArcSwap<(Vec<PublicKey>, Instant)>,
    /// The last one. Held during the next.
    attempt: Arc<Mutex<Attempt>>,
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
            attempt: Arc::default(),
        }
    }

    /// While the issuer is down or hangs, its last keys go on counting.
    pub async fn verify(self: &Arc<Self>, token: &Token<'_>) -> Result<(), String> {
        let known = self.keys.load_full();
        let refreshed = if !token.is_signed_by(&known.0) {
            let attempt = self.attempt.clone().lock_owned().await;
            self.refresh(attempt).await.map_err(|error| error.to_string()).flatten()
        } else if Instant::now() < known.1 {
            return Ok(());
        } else {
            self.refresh_old_keys().await;
            Ok(())
        };
        if token.is_signed_by(&self.keys.load().0) {
            return Ok(());
        }
        refreshed.and(Err("the token is not signed by a key of its issuer".into()))
    }

    /// Only the request that starts an attempt waits for it, and none does while attempts fail.
    async fn refresh_old_keys(self: &Arc<Self>) {
        let Ok(attempt) = self.attempt.clone().try_lock_owned() else { return };
        let is_down = matches!(*attempt, Some((_, Err(_))));
        let refreshing = self.refresh(attempt);
        if !is_down {
            let _ = timeout(PATIENCE, refreshing).await;
        }
    }

    /// A task of its own, so that it ends even if nobody waits.
    fn refresh(self: &Arc<Self>, mut attempt: OwnedMutexGuard<Attempt>) -> JoinHandle<Result<(), String>> {
        let source = self.clone();
        tokio::spawn(async move {
            if let Some((_, outcome)) = attempt.as_ref().filter(|(ended, _)| ended.elapsed() < LEAST_PAUSE) {
                return outcome.clone();
            }
            let outcome = match source.fetch_keys().await {
                Ok(keys) => {
                    source.keys.store(Arc::new((keys, Instant::now() + MOST_AGE)));
                    Ok(())
                }
                Err(cause) => Err(format!("cannot get the keys of {}: {cause}", source.issuer)),
            };
            attempt.insert((Instant::now(), outcome)).1.clone()
        })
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

#[cfg(test)]
mod tests {
    use crate::jwt::Keys;
    use futures_util::FutureExt;
    use wherry_object::value;
    use wherry_transport::{generate_key, pem};

    use super::*;

    #[tokio::test]
    async fn old_keys_count_while_the_issuer_hangs() {
        let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut settings = IssuerSettings::default();
        settings.url = format!("https://{}", silent.local_addr().unwrap());
        let source = Arc::new(KeySource::new(&settings));
        let pair = generate_key().unwrap();
        let private = pem::private_key(pair.as_bytes()).unwrap();
        let public = pem::public_keys(pair.as_bytes()).unwrap();
        let keys = Keys::new(private.secret_der(), public.iter().map(|key| key.as_ref())).unwrap();
        let text = keys.sign(&value!({})).unwrap();
        source.keys.store(Arc::new((keys.verifying, Instant::now())));
        let token = Token::parse(&text).unwrap();

        assert_eq!(source.verify(&token).await, Ok(()));
        assert!(source.attempt.try_lock().is_err(), "the issuer is still being asked");
        assert_eq!(source.verify(&token).now_or_never(), Some(Ok(())));
    }
}
