use std::sync::Arc;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use wherry_object::{Reason, Status};

use crate::{TokenFile, User};

/// Tries the client certificate, then the bearer token. The default knows no token and lets nobody in unnamed.
#[derive(Default)]
pub struct Authenticator {
    token_file: TokenFile,
    anonymous: Option<Arc<User>>,
}

impl Authenticator {
    pub fn with_token_file(self, token_file: TokenFile) -> Authenticator {
        Authenticator { token_file, ..self }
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
        self.token_file.user(token).cloned()
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let mut words = headers.get(AUTHORIZATION)?.as_bytes().trim_ascii().split(|byte| *byte == b' ');
    let (scheme, token) = (words.next()?, words.next()?);
    (scheme.eq_ignore_ascii_case(b"bearer") && !token.is_empty()).then_some(token)
}
