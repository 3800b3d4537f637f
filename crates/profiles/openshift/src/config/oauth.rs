use std::collections::HashSet;

use wherry_object::{FieldErrors, FieldPath, Value, names, time};
use wherry_registry::admission::Attempt;

use super::validate_reference;

struct ProviderType {
    name: &'static str,
    block: &'static str,
    /// Whether it asks a client for a password.
    challenges: bool,
    required: &'static [&'static str],
    /// The one that refers to a Secret or a ConfigMap and must be given.
    reference: &'static str,
}

const fn provider(
    name: &'static str,
    block: &'static str,
    challenges: bool,
    required: &'static [&'static str],
    reference: &'static str,
) -> ProviderType {
    ProviderType { name, block, challenges, required, reference }
}

const TYPES: [ProviderType; 9] = [
    provider("BasicAuth", "basicAuth", true, &["url"], ""),
    provider("GitHub", "github", false, &["clientID"], "clientSecret"),
    provider("GitLab", "gitlab", true, &["clientID", "url"], "clientSecret"),
    provider("Google", "google", false, &["clientID"], "clientSecret"),
    provider("HTPasswd", "htpasswd", true, &[], "fileData"),
    provider("Keystone", "keystone", true, &["url", "domainName"], ""),
    provider("LDAP", "ldap", true, &["url"], ""),
    provider("OpenID", "openID", true, &["clientID", "issuer"], "clientSecret"),
    provider("RequestHeader", "requestHeader", false, &["headers"], "ca"),
];

pub(crate) fn validate_oauth(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    super::validate_name(errs, object, attempt);
    let (spec, path, mut seen) = (&object["spec"], FieldPath::new("spec.identityProviders"), HashSet::new());
    let (mut redirecting, mut challenging) = (Vec::new(), Vec::new());
    for (index, provider) in spec["identityProviders"].items().iter().enumerate() {
        let (name, known) = (provider["name"].text(), TYPES.iter().find(|known| provider["type"] == known.name));
        validate_provider(errs, &path.index(index), provider, known);
        if !name.is_empty() && !seen.insert(name) {
            errs.invalid((path.index(index).child("name"), name), "must have a unique name");
        }
        challenging.extend(known.filter(|known| known.challenges).map(|_| name));
        redirecting.extend((!provider["requestHeader"]["challengeURL"].is_zero()).then_some(name));
    }
    let (redirectors, challengers) = (redirecting.join(", "), challenging.join(", "));
    if redirecting.len() > 1 {
        errs.invalid((&path, "<omitted>"), format_args!("only one identity provider can redirect clients requesting an authentication challenge, found: {redirectors}"));
    }
    if !redirecting.is_empty() && !challenging.is_empty() {
        errs.invalid((&path, "<omitted>"), format_args!("cannot mix providers that redirect clients requesting auth challenges ({redirectors}) with providers issuing challenges to those clients ({challengers})"));
    }
    let tokens = &spec["tokenConfig"];
    if let Some(timeout) = tokens["accessTokenInactivityTimeout"].as_str() {
        let too_short = |it: time::SignedDuration| {
            (it.as_secs() < 300).then(|| "the minimum acceptable token timeout value is 300 seconds".into())
        };
        errs.invalid_each(
            ("spec.tokenConfig.accessTokenInactivityTimeout", timeout),
            time::parse_duration(timeout).map_or_else(Some, too_short),
        );
    }
    if let Some(age @ ..0) = tokens["accessTokenMaxAgeSeconds"].as_int() {
        errs.invalid(("spec.tokenConfig.accessTokenMaxAgeSeconds", age), "must be a positive integer or 0");
    }
    for (page, template) in spec["templates"].entries() {
        validate_reference(errs, FieldPath::new("spec.templates").child(page), template, false);
    }
}

fn validate_provider(errs: &mut FieldErrors, path: &FieldPath, provider: &Value, known: Option<&ProviderType>) {
    match provider["name"].text() {
        "" => errs.required(path.child("name"), ""),
        name if name.contains(':') => errs.invalid((path.child("name"), name), r#"may not contain ":""#),
        name => errs.invalid_each((path.child("name"), name), names::path_segment_name(name)),
    }
    if !matches!(provider["mappingMethod"].text(), "" | "add" | "claim" | "lookup") {
        errs.not_supported((path.child("mappingMethod"), &provider["mappingMethod"]), &["add", "claim", "lookup"]);
    }
    let Some(known) = known else {
        return match provider["type"].text() {
            "" => errs.required(path.child("type"), ""),
            other => errs.invalid((path.child("type"), other), "not a valid provider type"),
        };
    };
    if TYPES.iter().any(|other| other.name != known.name && provider.get(other.block).is_some()) {
        errs.invalid((path, provider), "only one identity provider can be configured in single object");
    }
    let (path, Some(block)) = (path.child(known.block), provider.get(known.block)) else {
        return errs.required(path.child(known.block), "");
    };
    known
        .required
        .iter()
        .filter(|field| block[**field].is_zero())
        .for_each(|field| errs.required(path.child(field), ""));
    for field in ["ca", "tlsClientCert", "tlsClientKey", "clientSecret", "bindPassword", "fileData"] {
        validate_reference(errs, path.child(field), &block[field], field == known.reference);
    }
}
