//! `--authentication-config`. The `--oidc-*` flags fill in the same types.

use crate::Anonymous;
use serde::Deserialize;
use wherry_config::{Document, Problem};
use wherry_object::net::Url;
use wherry_object::{FieldErrors, names};

const MOST_ISSUERS: usize = 64;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AuthenticationConfiguration {
    pub jwt: Vec<JwtAuthenticator>,
    anonymous: Option<AnonymousSettings>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct AnonymousSettings {
    enabled: bool,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Condition {
    path: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct JwtAuthenticator {
    pub issuer: IssuerSettings,
    pub claim_validation_rules: Vec<ClaimRule>,
    pub claim_mappings: ClaimMappings,
    pub user_validation_rules: Vec<UserRule>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct IssuerSettings {
    pub url: String,
    #[serde(rename = "discoveryURL")]
    pub discovery_url: String,
    pub certificate_authority: String,
    pub audiences: Vec<String>,
    audience_match_policy: String,
    egress_selector_type: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ClaimRule {
    pub claim: String,
    pub required_value: String,
    pub expression: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct UserRule {
    pub expression: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ClaimMappings {
    pub username: Mapping,
    pub groups: Mapping,
    pub uid: Mapping,
    pub extra: Vec<ExtraMapping>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Mapping {
    pub claim: String,
    pub prefix: Option<String>,
    pub expression: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ExtraMapping {
    pub key: String,
    pub value_expression: String,
}

impl Document for AuthenticationConfiguration {
    const KIND: &'static str = "AuthenticationConfiguration";
    const API_VERSIONS: &'static [&'static str] =
        &["apiserver.config.k8s.io/v1", "apiserver.config.k8s.io/v1beta1", "apiserver.config.k8s.io/v1alpha1"];

    fn validate(&self, errs: &mut FieldErrors) {
        if self.jwt.len() > MOST_ISSUERS {
            errs.too_many("jwt", self.jwt.len(), MOST_ISSUERS);
        }
        if self.anonymous.as_ref().is_some_and(|it| !it.enabled && !it.conditions.is_empty()) {
            errs.forbidden("anonymous.conditions", "enabled should be set to true when conditions are defined");
        }
    }
}

impl AuthenticationConfiguration {
    pub fn anonymous(&self) -> Option<Anonymous> {
        self.anonymous.as_ref().map(|settings| match (settings.enabled, &settings.conditions[..]) {
            (false, _) => Anonymous::Nowhere,
            (true, []) => Anonymous::Everywhere,
            (true, conditions) => Anonymous::AtPaths(conditions.iter().map(|it| it.path.clone()).collect()),
        })
    }
}

pub(super) fn require(holds: bool, field: &str, otherwise: &str) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(Problem::at(field, otherwise)) }
}

pub(super) fn is_plain_https(url: &str) -> bool {
    url.starts_with("https://") && Url::parse(url).is_ok() && !url.contains(['?', '#', '@'])
}

impl IssuerSettings {
    pub(super) fn check(&self) -> Result<(), Problem> {
        let plain = "must be an https URL without a user, a query or a fragment";
        require(is_plain_https(&self.url), "issuer.url", plain)?;
        require(self.discovery_url.is_empty() || is_plain_https(&self.discovery_url), "issuer.discoveryURL", plain)?;
        let are_named = !self.audiences.is_empty() && self.audiences.iter().all(|audience| !audience.is_empty());
        require(are_named, "issuer.audiences", "at least one is required, and none may be empty")?;
        let policy = self.audience_match_policy.as_str();
        let is_settled = policy == "MatchAny" || policy.is_empty() && self.audiences.len() == 1;
        require(is_settled, "issuer.audienceMatchPolicy", "must be MatchAny, or empty for a single audience")?;
        require(
            self.egress_selector_type.is_empty(),
            "issuer.egressSelectorType",
            "egress selection is not supported",
        )?;
        let bundle = self.certificate_authority.as_bytes();
        match wherry_transport::pem::certificates(bundle) {
            Err(error) if !bundle.is_empty() => Err(Problem::at("issuer.certificateAuthority", error)),
            _ => Ok(()),
        }
    }
}

impl ExtraMapping {
    pub(super) fn check(&self, field: &str) -> Result<(), Problem> {
        let (domain, path) = self.key.split_once('/').unwrap_or_default();
        let is_prefixed = names::dns1123_subdomain(domain).is_empty() && !path.is_empty();
        require(
            is_prefixed && self.key == self.key.to_lowercase(),
            field,
            "must be a domain-prefixed path in lower case",
        )?;
        let is_reserved = [".k8s.io", ".kubernetes.io"].iter().any(|reserved| format!(".{domain}").ends_with(reserved));
        require(!is_reserved, field, "k8s.io, kubernetes.io and their subdomains are reserved")
    }
}
