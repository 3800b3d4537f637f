use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use http::HeaderMap;
use http::header::{AUTHORIZATION, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use ring::digest::{SHA256, digest};
use wherry_object::time::Timestamp;
use wherry_object::{Str, Value, gofmt};
use wherry_store::Key;

use crate::{FrontProxy, ServiceAccountTokens, TokenFile, User};

/// Browsers cannot set headers on a WebSocket, so they offer their token as a subprotocol that starts so.
const WEBSOCKET_TOKEN: &str = "base64url.bearer.authorization.k8s.io.";

/// What a credential has proved.
#[derive(Clone, Debug)]
pub struct Authenticated {
    pub user: Arc<User>,
    /// Those that a token is for. With none, it is for this server's.
    pub audiences: Vec<Str>,
    pub warning: Option<&'static str>,
    /// For the audit log.
    pub annotations: Vec<(&'static str, String)>,
    /// The Secret of a legacy token whose label does not yet say that it was used today.
    pub used_secret: Option<Key>,
}

impl From<Arc<User>> for Authenticated {
    fn from(user: Arc<User>) -> Authenticated {
        Authenticated { user, audiences: Vec::new(), warning: None, annotations: Vec::new(), used_secret: None }
    }
}

impl From<User> for Authenticated {
    fn from(user: User) -> Authenticated {
        Arc::new(user.authenticated()).into()
    }
}

/// Nothing for a token that belongs elsewhere, and an error for one that is wrong. No error holds the token.
pub type Verdict = Result<Option<Authenticated>, String>;

#[async_trait]
pub trait VerifyToken: Send + Sync {
    /// `audiences` are the ones that are wanted.
    async fn verify(&self, token: &str, audiences: &[&str]) -> Verdict;
}

/// Where a request without credentials is let in.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Anonymous {
    #[default]
    Nowhere,
    Everywhere,
    AtPaths(Vec<String>),
}

/// What a connection's client certificate has proved.
#[derive(Clone, Copy, Default)]
pub struct Presented<'a> {
    /// Its holder, or [`User::unverified`] for a bad one.
    pub user: Option<&'a Arc<User>>,
    /// Its common name, if the authority for front proxies has signed it.
    pub proxy_name: Option<&'a str>,
}

/// Tries a front proxy's headers, the client certificate and then the bearer token. The default lets nobody in.
#[derive(Default)]
pub struct Authenticator {
    pub front_proxy: FrontProxy,
    pub token_file: TokenFile,
    pub service_accounts: Option<ServiceAccountTokens>,
    /// Asked in order, after the token file and the service accounts.
    pub verifiers: Vec<Arc<dyn VerifyToken>>,
    /// What this server is called in tokens.
    pub audiences: Vec<String>,
    pub anonymous: Anonymous,
}

impl Authenticator {
    /// The error is for the log. A client learns only that it is not authenticated.
    pub async fn authenticate(
        &self,
        headers: &HeaderMap,
        path: &str,
        peer: Presented<'_>,
    ) -> Result<Authenticated, String> {
        let proxied = peer.proxy_name.map_or(Ok(None), |name| self.front_proxy.user(headers, name));
        match (proxied, peer.user, bearer_token(headers)) {
            (Ok(Some(user)), ..) => Ok(user.into()),
            (_, Some(user), _) if !user.name.is_empty() => Ok(user.clone().into()),
            (.., Some(token)) => match self.token_file.user(token) {
                Some(user) => Ok(user.clone().into()),
                None => self.review_token(str::from_utf8(token).unwrap_or_default(), &[]).await,
            },
            _ if let Some(token) = websocket_token(headers) => self.review_token(&token, &[]).await,
            (Err(cause), ..) => Err(cause),
            (_, Some(_), _) => Err("the client certificate is not accepted".into()),
            _ => match &self.anonymous {
                Anonymous::Everywhere => Ok(User::anonymous().into()),
                Anonymous::AtPaths(paths) if paths.iter().any(|open| open == path) => Ok(User::anonymous().into()),
                _ => Err(String::new()),
            },
        }
    }

    /// The token's user, and those of the `audiences` that it is good for. Without any, this server's are meant.
    pub async fn review_token(&self, token: &str, audiences: &[&str]) -> Result<Authenticated, String> {
        let own = Vec::from_iter(self.audiences.iter().map(String::as_str));
        let wanted = if audiences.is_empty() { &own } else { audiences };
        let mut errors = vec![String::from("invalid bearer token")];
        let mut settle = |verdict: Verdict| {
            let mut found = verdict.map_err(|error| errors.push(error)).ok()??;
            let is_meant = |audience: &&&str| match &found.audiences[..] {
                [] => own.contains(audience),
                named => named.iter().any(|it| it == *audience),
            };
            found.audiences = wanted.iter().filter(is_meant).map(Str::new).collect();
            (wanted.is_empty() || !found.audiences.is_empty()).then_some(found)
        };
        let listed = Ok(self.token_file.user(token.as_bytes()).cloned().map(Authenticated::from));
        let of_account =
            || self.service_accounts.as_ref().map_or(Ok(None), |it| it.verify(token, wanted, Timestamp::now()));
        if let Some(found) = settle(listed).or_else(|| settle(of_account())) {
            return Ok(found);
        }
        for verifier in self.verifiers.iter().filter(|_| !token.is_empty()) {
            if let Some(found) = settle(verifier.verify(token, wanted).await) {
                return Ok(found);
            }
        }
        Err(gofmt::aggregate(errors))
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let mut words = headers.get(AUTHORIZATION)?.as_bytes().trim_ascii().split(|byte| *byte == b' ');
    let (scheme, token) = (words.next()?, words.next()?);
    (scheme.eq_ignore_ascii_case(b"bearer") && !token.is_empty()).then_some(token)
}

/// One that cannot be decoded comes out empty, and so fails.
fn websocket_token(headers: &HeaderMap) -> Option<String> {
    headers.get(UPGRADE).filter(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))?;
    let mut offered =
        headers.get_all(SEC_WEBSOCKET_PROTOCOL).iter().flat_map(|it| it.to_str().unwrap_or_default().split(','));
    let encoded = offered.find_map(|protocol| protocol.trim().strip_prefix(WEBSOCKET_TOKEN))?;
    Some(
        BASE64_URL_SAFE_NO_PAD.decode(encoded).ok().and_then(|token| String::from_utf8(token).ok()).unwrap_or_default(),
    )
}

/// One of a Secret's values as text, or nothing.
pub(crate) fn secret_field(secret: &Value, name: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(secret["data"][name].text()).unwrap_or_default()).unwrap_or_default()
}

/// Compares hashes, so that the time it takes tells nothing about either secret.
pub(crate) fn are_equal(left: &str, right: &str) -> bool {
    digest(&SHA256, left.as_bytes()).as_ref() == digest(&SHA256, right.as_bytes()).as_ref()
}
