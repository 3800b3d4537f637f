//! Builds the authenticator.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use wherry_auth::delegation::{
    AuthenticationConfiguration, ClaimRule, Issuers, JwtAuthenticator, Mapping, TokenWebhook,
};
use wherry_auth::jwt::{ALGORITHMS, Keys};
use wherry_auth::{Anonymous, Authenticator, BootstrapTokens, ServiceAccountTokens, TokenFile, TokenSettings};
use wherry_store::Store;
use wherry_transport::KubeconfigWebhook;

use super::credentials::ServiceAccountKeys;
use super::files::load;
use super::reload::Reloads;
use crate::options::{Oidc, Options};

/// All that needs no store.
pub fn read(options: &Options, reloads: &mut Reloads) -> Result<Authenticator> {
    let Options { access, service_accounts, .. } = options;
    let token_file = access.token_file.as_ref().map(|path| load("token-auth-file", path, TokenFile::parse));
    let mut authenticator = Authenticator {
        front_proxy: access.front_proxy.clone(),
        token_file: token_file.transpose()?.unwrap_or_default(),
        audiences: service_accounts.audiences.clone(),
        anonymous: if access.anonymous { Anonymous::Everywhere } else { Anonymous::Nowhere },
        ..Authenticator::default()
    };
    if let Some(path) = access.authentication_file.clone() {
        let issuers = Arc::new(Issuers::new(ALGORITHMS.map(String::from).into(), service_accounts.issuers.clone()));
        let anonymous = configure(&issuers, &path, None)?;
        ensure!(
            anonymous.is_none() || !options.given.contains("anonymous-auth"),
            "--anonymous-auth and the anonymous field in --authentication-config exclude each other"
        );
        authenticator.anonymous = anonymous.clone().unwrap_or(authenticator.anonymous);
        authenticator.verifiers.push(issuers.clone());
        reloads.follow(&access.authentication_file, move || configure(&issuers, &path, Some(&anonymous)).map(drop));
    }
    if !access.oidc.issuer.is_empty() {
        let issuers = Issuers::new(access.oidc.algorithms.clone(), service_accounts.issuers.clone());
        issuers.replace(&[from_flags(&access.oidc)?]).context("the --oidc flags, as a configuration")?;
        authenticator.verifiers.push(Arc::new(issuers));
    }
    if let Some(path) = &access.token_webhook_file {
        let remote = KubeconfigWebhook::load(path).context("--authentication-token-webhook-config-file")?;
        authenticator.verifiers.push(Arc::new(TokenWebhook::new(
            remote,
            access.token_webhook_version,
            access.token_webhook_memory,
        )));
    }
    Ok(authenticator)
}

/// Returns what the file says about anonymous requests, which must be as `fixed` on a reload.
fn configure(issuers: &Issuers, path: &Path, fixed: Option<&Option<Anonymous>>) -> Result<Option<Anonymous>> {
    load("authentication-config", path, |contents| {
        let configuration: AuthenticationConfiguration = wherry_config::parse(contents)?;
        let anonymous = configuration.anonymous();
        ensure!(fixed.is_none_or(|fixed| *fixed == anonymous), "anonymous: cannot change without a restart");
        issuers.replace(&configuration.jwt)?;
        Ok(anonymous)
    })
}

fn from_flags(oidc: &Oidc) -> Result<JwtAuthenticator> {
    let mut config = JwtAuthenticator::default();
    (config.issuer.url, config.issuer.audiences) = (oidc.issuer.clone(), vec![oidc.client_id.clone()]);
    if let Some(path) = &oidc.ca_file {
        config.issuer.certificate_authority =
            String::from_utf8_lossy(&super::certificates::bundle("oidc-ca-file", path)?).into();
    }
    let mapping = |claim: &str, prefix: &str| Mapping {
        claim: claim.into(),
        prefix: (!claim.is_empty()).then(|| prefix.into()),
        ..Mapping::default()
    };
    config.claim_mappings.username = match oidc.username_prefix.as_str() {
        "" if oidc.username_claim != "email" => mapping(&oidc.username_claim, &format!("{}#", oidc.issuer)),
        "-" => mapping(&oidc.username_claim, ""),
        prefix => mapping(&oidc.username_claim, prefix),
    };
    config.claim_mappings.groups = mapping(&oidc.groups_claim, &oidc.groups_prefix);
    let rule = |(claim, required_value)| ClaimRule { claim, required_value, ..ClaimRule::default() };
    config.claim_validation_rules = oidc.required_claims.iter().cloned().map(rule).collect();
    Ok(config)
}

/// Adds the tokens that stored objects vouch for. `advertised` is where others reach this server.
pub fn complete(
    mut authenticator: Authenticator,
    options: &Options,
    keys: &ServiceAccountKeys,
    store: &Store,
    advertised: SocketAddr,
) -> Result<Authenticator> {
    let keys = Keys::new(keys.signing.secret_der(), keys.verifying.iter().map(AsRef::as_ref));
    let keys = keys.map_err(|problem| anyhow!("cannot use the service account keys: {problem}"))?;
    let host = match &options.serving.external_hostname {
        Some(host) if host.contains(':') => host.clone(),
        Some(host) => format!("{host}:{}", advertised.port()),
        None => advertised.to_string(),
    };
    let accounts = &options.service_accounts;
    let settings = TokenSettings {
        issuers: accounts.issuers.clone(),
        audiences: accounts.audiences.clone(),
        max_lifetime: accounts.max_lifetime,
        extends_injected: accounts.extends_injected,
        looks_up_legacy: accounts.looks_up_legacy,
        jwks_uri: accounts.jwks_uri.clone().unwrap_or_else(|| format!("https://{host}/openid/v1/jwks")),
    };
    authenticator.service_accounts = Some(ServiceAccountTokens::new(keys, settings, store));
    if options.access.bootstrap_tokens {
        authenticator.verifiers.insert(0, Arc::new(BootstrapTokens::new(store)));
    }
    Ok(authenticator)
}
