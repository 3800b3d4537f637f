use std::collections::HashSet;

use wherry_object::{FieldErrors, Value, names, time};
use wherry_registry::admission::Attempt;
use wherry_views::{Json, ListOf, View};

use super::{identity_providers as settings, require, validate_reference, validate_required_reference};
use crate::api::{IdentityProvider, OAuth, OAuthSpecTokenConfig};

#[derive(Clone, Copy, PartialEq)]
enum ProviderType {
    BasicAuth,
    GitHub,
    GitLab,
    Google,
    HTPasswd,
    Keystone,
    Ldap,
    OpenId,
    RequestHeader,
}

const TYPES: [(&str, ProviderType); 9] = [
    ("BasicAuth", ProviderType::BasicAuth),
    ("GitHub", ProviderType::GitHub),
    ("GitLab", ProviderType::GitLab),
    ("Google", ProviderType::Google),
    ("HTPasswd", ProviderType::HTPasswd),
    ("Keystone", ProviderType::Keystone),
    ("LDAP", ProviderType::Ldap),
    ("OpenID", ProviderType::OpenId),
    ("RequestHeader", ProviderType::RequestHeader),
];

impl ProviderType {
    fn of(provider: IdentityProvider<'_>) -> Option<ProviderType> {
        TYPES.iter().find(|(name, _)| provider.type_() == *name).map(|(_, known)| *known)
    }

    /// Whether it asks a client for a password.
    fn challenges(self) -> bool {
        !matches!(self, ProviderType::GitHub | ProviderType::Google | ProviderType::RequestHeader)
    }

    /// The field that holds this type's settings.
    fn settings(self, provider: IdentityProvider<'_>) -> Json<'_> {
        match self {
            ProviderType::BasicAuth => provider.basic_auth().cast(),
            ProviderType::GitHub => provider.github().cast(),
            ProviderType::GitLab => provider.gitlab().cast(),
            ProviderType::Google => provider.google().cast(),
            ProviderType::HTPasswd => provider.htpasswd().cast(),
            ProviderType::Keystone => provider.keystone().cast(),
            ProviderType::Ldap => provider.ldap().cast(),
            ProviderType::OpenId => provider.open_id().cast(),
            ProviderType::RequestHeader => provider.request_header().cast(),
        }
    }
}

pub(crate) fn validate_oauth(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    super::validate_name(errs, object, attempt);
    let spec = OAuth::of(object).spec();
    let mut seen = HashSet::new();
    for provider in spec.identity_providers().iter() {
        validate_provider(errs, provider);
        if !provider.name().is_empty() && !seen.insert(provider.name().get()) {
            errs.invalid(provider.name(), "must have a unique name");
        }
    }
    validate_challenges(errs, spec.identity_providers());
    validate_tokens(errs, spec.token_config());
    validate_reference(errs, spec.templates().error().name());
    validate_reference(errs, spec.templates().login().name());
    validate_reference(errs, spec.templates().provider_selection().name());
}

fn validate_challenges<'a>(errs: &mut FieldErrors, providers: ListOf<'a, IdentityProvider<'a>>) {
    let mut redirecting = Vec::new();
    let mut challenging = Vec::new();
    for provider in providers.iter() {
        if !provider.request_header().challenge_url().is_empty() {
            redirecting.push(provider.name().get());
        }
        if ProviderType::of(provider).is_some_and(ProviderType::challenges) {
            challenging.push(provider.name().get());
        }
    }
    let field = (providers, "<omitted>");
    let redirectors = redirecting.join(", ");
    let challengers = challenging.join(", ");
    if redirecting.len() > 1 {
        errs.invalid(field, format_args!("only one identity provider can redirect clients requesting an authentication challenge, found: {redirectors}"));
    }
    if !redirecting.is_empty() && !challenging.is_empty() {
        errs.invalid(field, format_args!("cannot mix providers that redirect clients requesting auth challenges ({redirectors}) with providers issuing challenges to those clients ({challengers})"));
    }
}

fn validate_tokens(errs: &mut FieldErrors, tokens: OAuthSpecTokenConfig<'_>) {
    let timeout = tokens.access_token_inactivity_timeout();
    match timeout.opt().map(time::parse_duration) {
        Some(Err(cause)) => errs.invalid(timeout, cause),
        Some(Ok(duration)) if duration.as_secs() < 300 => {
            errs.invalid(timeout, "the minimum acceptable token timeout value is 300 seconds");
        }
        _ => {}
    }
    if tokens.access_token_max_age_seconds().get() < 0 {
        errs.invalid(tokens.access_token_max_age_seconds(), "must be a positive integer or 0");
    }
}

fn validate_provider(errs: &mut FieldErrors, provider: IdentityProvider<'_>) {
    match provider.name().get() {
        "" => errs.required(provider.name(), ""),
        name if name.contains(':') => errs.invalid(provider.name(), r#"may not contain ":""#),
        name => errs.invalid_each(provider.name(), names::path_segment_name(name)),
    }
    if !matches!(provider.mapping_method().get(), "" | "add" | "claim" | "lookup") {
        errs.not_supported(provider.mapping_method(), &["add", "claim", "lookup"]);
    }
    let Some(chosen) = ProviderType::of(provider) else {
        return match provider.type_().get() {
            "" => errs.required(provider.type_(), ""),
            _ => errs.invalid(provider.type_(), "not a valid provider type"),
        };
    };
    if TYPES.iter().any(|(_, other)| *other != chosen && other.settings(provider).is_set()) {
        errs.invalid(provider, "only one identity provider can be configured in single object");
    }
    if chosen.settings(provider).is_set() {
        validate_settings(errs, provider, chosen);
    } else {
        errs.required(chosen.settings(provider), "");
    }
}

fn validate_settings(errs: &mut FieldErrors, provider: IdentityProvider<'_>, chosen: ProviderType) {
    match chosen {
        ProviderType::BasicAuth => settings::validate_remote(errs, provider.basic_auth()),
        ProviderType::GitHub => settings::validate_github(errs, provider),
        ProviderType::GitLab => settings::validate_gitlab(errs, provider),
        ProviderType::Google => settings::validate_google(errs, provider),
        ProviderType::HTPasswd => validate_required_reference(errs, provider.htpasswd().file_data().name()),
        ProviderType::Keystone => {
            settings::validate_remote(errs, provider.keystone().cast());
            require(errs, provider.keystone().domain_name());
        }
        ProviderType::Ldap => settings::validate_ldap(errs, provider),
        ProviderType::OpenId => settings::validate_open_id(errs, provider),
        ProviderType::RequestHeader => settings::validate_request_header(errs, provider),
    }
}
