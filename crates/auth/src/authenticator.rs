use std::sync::Arc;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use wherry_object::time::Timestamp;
use wherry_object::{Reason, Status, Str};

use crate::{ServiceAccountTokens, TokenFile, User};

/// Tries the client certificate, then the bearer token. The default knows no token and lets nobody in unnamed.
#[derive(Default)]
pub struct Authenticator {
    token_file: TokenFile,
    service_accounts: Option<ServiceAccountTokens>,
    anonymous: Option<Arc<User>>,
}

impl Authenticator {
    pub fn with_token_file(self, token_file: TokenFile) -> Authenticator {
        Authenticator { token_file, ..self }
    }

    pub fn with_service_accounts(self, tokens: ServiceAccountTokens) -> Authenticator {
        Authenticator { service_accounts: Some(tokens), ..self }
    }

    pub fn service_accounts(&self) -> Option<&ServiceAccountTokens> {
        self.service_accounts.as_ref()
    }

    pub fn with_anonymous(self, allowed: bool) -> Authenticator {
        Authenticator { anonymous: allowed.then(|| Arc::new(User::anonymous())), ..self }
    }

    /// `peer` is the holder of the connection's client certificate, or [`User::unverified`] for a bad one.
    pub async fn authenticate(&self, headers: &HeaderMap, peer: Option<&Arc<User>>) -> Result<Arc<User>, Status> {
        let user = match (peer, bearer_token(headers)) {
            (Some(peer), _) if !peer.name.is_empty() => Some(peer.clone()),
            (_, Some(token)) => self.authenticate_token(token).await,
            (Some(_), None) => None,
            (None, None) => self.anonymous.clone(),
        };
        user.ok_or_else(|| Status::new(Reason::Unauthorized, "Unauthorized"))
    }

    pub async fn authenticate_token(&self, token: &[u8]) -> Option<Arc<User>> {
        match self.token_file.user(token) {
            Some(user) => Some(user.clone()),
            None => self.review_token(str::from_utf8(token).ok()?, &[]).await.map(|(user, _)| user),
        }
    }

    /// The token's user, and those of the `audiences` that it is good for. Without any, this server's are meant.
    pub async fn review_token(&self, token: &str, audiences: &[&str]) -> Option<(Arc<User>, Vec<Str>)> {
        let own = Vec::from_iter(self.service_accounts.iter().flat_map(|tokens| &tokens.issuers).map(String::as_str));
        let wanted = if audiences.is_empty() { &own } else { audiences };
        let Some(user) = self.token_file.user(token.as_bytes()) else {
            return self.service_accounts.as_ref()?.verify(token, wanted, Timestamp::now());
        };
        let shared = Vec::from_iter(wanted.iter().filter(|audience| own.contains(audience)).map(Str::new));
        (audiences.is_empty() || !shared.is_empty()).then(|| (user.clone(), shared))
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let mut words = headers.get(AUTHORIZATION)?.as_bytes().trim_ascii().split(|byte| *byte == b' ');
    let (scheme, token) = (words.next()?, words.next()?);
    (scheme.eq_ignore_ascii_case(b"bearer") && !token.is_empty()).then_some(token)
}
