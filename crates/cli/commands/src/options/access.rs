use std::path::PathBuf;
use std::time::Duration;

use wherry_auth::FrontProxy;
use wherry_auth::delegation::ReviewVersion;

#[derive(Clone, Debug, Default)]
pub struct Access {
    pub anonymous: bool,
    pub client_ca_file: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    pub bootstrap_tokens: bool,
    pub front_proxy_ca_file: Option<PathBuf>,
    pub front_proxy: FrontProxy,
    pub authentication_file: Option<PathBuf>,
    pub oidc: Oidc,
    pub token_webhook_file: Option<PathBuf>,
    pub token_webhook_version: ReviewVersion,
    pub token_webhook_memory: Duration,

    pub modes: Vec<String>,
    pub authorization_file: Option<PathBuf>,
    pub webhook_file: Option<PathBuf>,
    pub webhook_version: ReviewVersion,
    pub allowed_memory: Duration,
    pub refused_memory: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct Oidc {
    pub issuer: String,
    pub client_id: String,
    pub ca_file: Option<PathBuf>,
    pub username_claim: String,
    pub username_prefix: String,
    pub groups_claim: String,
    pub groups_prefix: String,
    pub required_claims: Vec<(String, String)>,
    pub algorithms: Vec<String>,
}

#[derive(Debug, Default)]
pub struct ServiceAccounts {
    /// The first one issues; all are accepted.
    pub issuers: Vec<String>,
    pub audiences: Vec<String>,
    pub key_files: Vec<PathBuf>,
    pub signing_key_file: Option<PathBuf>,
    pub max_lifetime: Duration,
    pub extends_injected: bool,
    pub looks_up_legacy: bool,
    pub jwks_uri: Option<String>,
}
