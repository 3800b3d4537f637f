//! ID tokens of OpenID Connect issuers.

mod config;
mod keys;
mod mapping;

use std::sync::Arc;
use std::time::Duration;

use crate::jwt::{self, Token};
use crate::{Authenticated, Cache, Verdict, VerifyToken};
use arc_swap::ArcSwap;
use async_trait::async_trait;
pub use config::{AuthenticationConfiguration, ClaimRule, JwtAuthenticator, Mapping};
use keys::KeySource;
use mapping::Mapper;
use wherry_config::Problem;
use wherry_object::time::Timestamp;

/// For an issuer whose clock runs ahead.
const EARLY_SECONDS: i64 = 5 * 60;
const MEMORY: Duration = Duration::from_secs(10);

struct Issuer {
    url: String,
    audiences: Vec<String>,
    keys: Arc<KeySource>,
    mapper: Mapper,
    verified: Cache<Authenticated>,
}

pub struct Issuers {
    algorithms: Vec<String>,
    /// Those of service account tokens.
    reserved: Vec<String>,
    current: ArcSwap<Vec<Issuer>>,
}

impl Issuers {
    pub fn new(algorithms: Vec<String>, reserved: Vec<String>) -> Issuers {
        Issuers { algorithms, reserved, current: ArcSwap::default() }
    }

    /// Takes all of them or, if one is wrong, none.
    pub fn replace(&self, configs: &[JwtAuthenticator]) -> Result<(), Problem> {
        let mut issuers = Vec::<Issuer>::new();
        for (index, config) in configs.iter().enumerate() {
            let is_taken = issuers.iter().map(|it| &it.url).chain(&self.reserved).any(|url| *url == config.issuer.url);
            let unique = config::require(!is_taken, "issuer.url", "is repeated, or is a --service-account-issuer");
            let issuer = unique.and_then(|()| Issuer::new(config));
            issuers.push(issuer.map_err(|problem| Problem(format!("jwt[{index}].{problem}")))?);
        }
        self.current.store(issuers.into());
        Ok(())
    }
}

#[async_trait]
impl VerifyToken for Issuers {
    async fn verify(&self, text: &str, _: &[&str]) -> Verdict {
        let Some(token) = Token::parse(text) else { return Ok(None) };
        let issuers = self.current.load_full();
        // Google leaves out the scheme.
        let named = if token.claims["iss"] == "accounts.google.com" {
            "https://accounts.google.com"
        } else {
            token.claims["iss"].text()
        };
        let Some(issuer) = issuers.iter().find(|issuer| issuer.url == named) else { return Ok(None) };
        if self.algorithms.iter().all(|allowed| allowed != token.algorithm()) {
            return Err(format!("oidc: the token is not signed with one of {}", self.algorithms.join(", ")));
        }
        issuer.verify(text, &token).await.map(Some).map_err(|cause| format!("oidc: {cause}"))
    }
}

impl Issuer {
    fn new(config: &JwtAuthenticator) -> Result<Issuer, Problem> {
        config.issuer.check()?;
        Ok(Issuer {
            url: config.issuer.url.clone(),
            audiences: config.issuer.audiences.clone(),
            keys: Arc::new(KeySource::new(&config.issuer)),
            mapper: Mapper::compile(config)?,
            verified: Cache::default(),
        })
    }

    async fn verify(&self, text: &str, token: &Token<'_>) -> Result<Authenticated, String> {
        let claims = &token.claims;
        let now = Timestamp::now().as_second();
        if jwt::seconds(&claims["exp"]).is_none_or(|end| end < now) {
            return Err("the token has expired".into());
        }
        if let Some(known) = self.verified.get(text.as_bytes()) {
            return Ok(known);
        }
        if jwt::seconds(&claims["nbf"]).is_some_and(|start| start > now + EARLY_SECONDS) {
            return Err("the token is not valid yet".into());
        }
        let named = jwt::texts(&claims["aud"]).unwrap_or_default();
        if self.audiences.iter().all(|audience| !named.contains(&audience.as_str())) {
            return Err(format!("the token is for none of the audiences {:?}", self.audiences));
        }
        self.keys.verify(token).await?;
        let found = Authenticated::from(self.mapper.user(claims)?);
        self.verified.insert(text.as_bytes(), found.clone(), MEMORY);
        Ok(found)
    }
}
