//! The settings of each type of identity provider.

use wherry_object::net::{Url, parse_ip_sloppy};
use wherry_object::{Field, FieldErrors, Value, names};
use wherry_views::{Text, View};

use super::{require, validate_reference, validate_required_reference};
use crate::api::{IdentityProvider, OAuthApp, Remote};

/// The URL, if it is whole.
fn validate_url<'a>(errs: &mut FieldErrors, field: Text<'a>) -> Option<Url<'a>> {
    let cause = match Url::parse(field.get()) {
        Err(_) => "must be a valid URL",
        Ok(url) if url.scheme.is_empty() => "must contain a scheme (e.g. https://)",
        Ok(url) if url.host.is_empty() => "must contain a host",
        Ok(url) => return Some(url),
    };
    errs.invalid((field, field.get()), cause);
    None
}

fn validate_secure_url<'a>(errs: &mut FieldErrors, field: Text<'a>) -> Option<Url<'a>> {
    let url = validate_url(errs, field)?;
    if url.scheme != "https" {
        errs.invalid(field, "must use https scheme");
    }
    Some(url)
}

fn validate_app(errs: &mut FieldErrors, app: OAuthApp<'_>) {
    require(errs, app.client_id());
    validate_required_reference(errs, app.client_secret().name());
}

/// Otherwise everyone with an account at the provider would become a user.
fn admits_only_known_users(provider: IdentityProvider<'_>) -> bool {
    provider.mapping_method() == "lookup"
}

pub(super) fn validate_remote(errs: &mut FieldErrors, remote: Remote<'_>) {
    if remote.url().is_empty() {
        errs.required(remote.url(), "");
    } else {
        validate_secure_url(errs, remote.url());
    }
    for reference in [remote.ca(), remote.tls_client_cert(), remote.tls_client_key()] {
        validate_reference(errs, reference.name());
    }
}

pub(super) fn validate_github(errs: &mut FieldErrors, provider: IdentityProvider<'_>) {
    let github = provider.github();
    validate_app(errs, github.cast());
    validate_reference(errs, github.ca().name());
    let hostname = github.hostname();
    match (github.organizations().is_empty(), github.teams().is_empty()) {
        (false, false) => errs.invalid(github.teams(), "specify organizations or teams, not both"),
        (true, true) if hostname.is_empty() && !admits_only_known_users(provider) => errs.invalid(
            (github.field_path(), Value::Null),
            "one of organizations or teams must be specified unless hostname is set or lookup is used",
        ),
        _ => {}
    }
    for organization in github.organizations().iter() {
        require(errs, organization);
        if organization.get().contains('/') {
            errs.invalid(organization, "cannot contain /");
        }
    }
    for team in github.teams().iter() {
        if team.get().matches('/').count() != 1 || team.get().split('/').any(str::is_empty) {
            errs.invalid(team, "must be in the format <org>/<team>");
        }
    }
    match hostname.get() {
        "" if github.ca().name().is_empty() => {}
        "" => errs.invalid(github.ca(), "cannot be specified when hostname is empty"),
        name if name == "github.com" || name.ends_with(".github.com") => {
            errs.invalid(hostname, "cannot equal [*.]github.com")
        }
        name if names::dns1123_subdomain(name).is_empty() || parse_ip_sloppy(name).is_some() => {}
        _ => errs.invalid(hostname, "must be a valid DNS subdomain or IP address"),
    }
}

pub(super) fn validate_gitlab(errs: &mut FieldErrors, provider: IdentityProvider<'_>) {
    validate_app(errs, provider.gitlab().cast());
    validate_secure_url(errs, provider.gitlab().url());
    validate_reference(errs, provider.gitlab().ca().name());
}

pub(super) fn validate_google(errs: &mut FieldErrors, provider: IdentityProvider<'_>) {
    validate_app(errs, provider.google().cast());
    if provider.google().hosted_domain().is_empty() && !admits_only_known_users(provider) {
        errs.invalid(provider.google().hosted_domain(), "hostedDomain must be specified unless lookup is used");
    }
}

/// The filter in the URL is not parsed.
pub(super) fn validate_ldap(errs: &mut FieldErrors, provider: IdentityProvider<'_>) {
    let ldap = provider.ldap();
    let is_insecure = ldap.insecure().get();
    match Url::parse(ldap.url().get()) {
        _ if ldap.url().is_empty() => errs.required(ldap.url(), ""),
        Err(cause) => errs.invalid(ldap.url(), cause),
        Ok(url) if url.scheme == "ldaps" && is_insecure => {
            errs.invalid(ldap.url(), "Cannot use ldaps scheme with insecure=true")
        }
        Ok(url) if url.scheme != "ldap" && url.scheme != "ldaps" => {
            errs.invalid(ldap.url(), format_args!("invalid scheme {:?}", url.scheme))
        }
        Ok(url) => match url.query.split('?').nth(1) {
            None | Some("" | "base" | "one" | "sub") => {}
            Some(scope) => errs.invalid(ldap.url(), format_args!("invalid scope {scope:?}")),
        },
    }
    if is_insecure && !ldap.ca().name().is_empty() {
        errs.invalid(ldap.ca(), "Cannot specify a ca with insecure=true");
    }
    if ldap.bind_dn().is_empty() != ldap.bind_password().name().is_empty() {
        errs.invalid(ldap.bind_dn(), "bindDN and bindPassword must both be specified, or both be empty");
    }
    if ldap.attributes().id().is_empty() {
        errs.invalid(
            ldap.attributes().id(),
            "at least one id attribute is required (LDAP standard identity attribute is 'dn')",
        );
    }
    validate_reference(errs, ldap.ca().name());
    validate_reference(errs, ldap.bind_password().name());
}

pub(super) fn validate_open_id(errs: &mut FieldErrors, provider: IdentityProvider<'_>) {
    let open_id = provider.open_id();
    validate_app(errs, open_id.cast());
    validate_reference(errs, open_id.ca().name());
    let issuer = open_id.issuer();
    if issuer.get().ends_with('/') {
        errs.invalid(issuer, "cannot end with '/'");
    }
    if validate_secure_url(errs, issuer).is_some_and(|url| !url.query.is_empty() || !url.fragment.is_empty()) {
        errs.invalid(issuer, "must not specify query or fragment component");
    }
    for scope in open_id.extra_scopes().iter() {
        // RFC 6749, section 3.3.
        let stray = scope.get().chars().find(|it| !it.is_ascii_graphic() || ['"', '\\'].contains(it));
        errs.invalid_each(scope, stray.map(|it| format!("cannot contain {it:?}")));
    }
}

pub(super) fn validate_request_header(errs: &mut FieldErrors, provider: IdentityProvider<'_>) {
    let settings = provider.request_header();
    require(errs, settings.headers());
    validate_required_reference(errs, settings.ca().name());
    if settings.challenge_url().is_empty() && settings.login_url().is_empty() {
        errs.required(settings, "at least one of challengeURL or loginURL must be specified");
    }
    validate_redirect(errs, settings.challenge_url());
    if validate_redirect(errs, settings.login_url()).is_some_and(|url| !url.path.ends_with("/authorize")) {
        let cause = r#"path does not end with "/authorize", grant approval flows will not function correctly"#;
        errs.invalid(settings.login_url(), cause);
    }
}

fn validate_redirect<'a>(errs: &mut FieldErrors, field: Text<'a>) -> Option<Url<'a>> {
    if field.is_empty() {
        return None;
    }
    let url = validate_url(errs, field)?;
    if !url.query.contains("${url}") && !url.query.contains("${query}") {
        let cause = r#"query does not include "${url}" or "${query}", redirect will not preserve original authorize parameters"#;
        errs.invalid(field, cause);
    }
    Some(url)
}
