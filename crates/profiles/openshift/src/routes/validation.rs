use wherry_object::{FieldErrors, Value, names};
use wherry_regex::Regex;
use wherry_views::View;

use crate::api::{Route, RouteHTTPHeader, RouteSpec, RouteTargetReference, TLSConfig};

const RESERVED_HEADERS: [&str; 4] = ["strict-transport-security", "proxy", "cookie", "set-cookie"];
const ALLOW_NON_DNS_COMPLIANT_HOST: &str = "route.openshift.io/allow-non-dns-compliant-host";

pub(super) fn validate(errs: &mut FieldErrors, route: &Value, old: &Value) {
    let spec = Route::of(route).spec();
    let old = Route::of(old).spec();
    let is_excused = route.annotations().get(ALLOW_NON_DNS_COMPLIANT_HOST).is_some_and(|text| *text == "true");
    validate_host(errs, spec, old, is_excused);
    validate_subdomain(errs, spec);
    validate_wildcard_policy(errs, spec, old);
    validate_path(errs, spec, old);
    validate_backend(errs, spec.to());
    if spec.alternate_backends().len() > 3 {
        errs.required(spec.alternate_backends(), "cannot specify more than 3 alternate backends");
    }
    for backend in spec.alternate_backends().iter() {
        validate_backend(errs, backend);
    }
    if spec.port().is_set() && spec.port().target_port().is_zero() {
        errs.required(spec.port().target_port(), "");
    }
    validate_headers(errs, spec);
    if let Some(tls) = spec.tls().if_set() {
        validate_tls(errs, tls);
    }
}

/// A route that `is_excused` may have labels that DNS does not allow.
fn validate_host(errs: &mut FieldErrors, spec: RouteSpec<'_>, old: RouteSpec<'_>, is_excused: bool) {
    let host = spec.host();
    if host.is_empty() {
        return;
    }
    if !names::dns1123_subdomain(host.get()).is_empty() {
        errs.invalid(host, "host must conform to DNS 952 subdomain conventions");
    }
    if !is_excused && host != old.host().get() {
        errs.invalid_each(host, host.get().split('.').flat_map(names::dns1123_label));
    }
}

fn validate_subdomain(errs: &mut FieldErrors, spec: RouteSpec<'_>) {
    let subdomain = spec.subdomain();
    if subdomain.is_empty() {
        return;
    }
    if subdomain.get().len() > 253 {
        errs.invalid(subdomain, names::max_len_error(253));
    }
    for label in subdomain.get().split('.') {
        let faults = names::dns1123_label(label);
        if !faults.is_empty() {
            errs.invalid((subdomain, label), faults.join(", "));
        }
    }
}

fn validate_wildcard_policy(errs: &mut FieldErrors, spec: RouteSpec<'_>, old: RouteSpec<'_>) {
    let policy = spec.wildcard_policy();
    match policy.get() {
        given if old.is_set() && old.wildcard_policy() != given => errs.invalid(policy, "field is immutable"),
        "Subdomain" if spec.host().is_empty() => errs.invalid(policy, "host name not specified for wildcard policy"),
        "None" | "Subdomain" => {}
        _ => errs.not_supported(policy, &["None", "Subdomain"]),
    }
}

fn validate_path(errs: &mut FieldErrors, spec: RouteSpec<'_>, old: RouteSpec<'_>) {
    let path = spec.path();
    if path.is_empty() {
        return;
    }
    if path.get().contains(['#', ' ']) && path != old.path().get() {
        errs.invalid(path, "cannot contain # or spaces");
    }
    if !path.get().starts_with('/') {
        errs.invalid(path, "path must begin with /");
    }
    if spec.tls().termination() == "passthrough" {
        errs.invalid(path, "passthrough termination does not support paths");
    }
}

fn validate_backend(errs: &mut FieldErrors, backend: RouteTargetReference<'_>) {
    if backend.name().is_zero() {
        errs.required(backend.name(), "");
    }
    if backend.kind() != "Service" {
        errs.invalid(backend.kind(), "must reference a Service");
    }
    if !(0..=256).contains(&backend.weight().get()) {
        errs.invalid(backend.weight(), "weight must be an integer between 0 and 256");
    }
}

fn validate_headers(errs: &mut FieldErrors, spec: RouteSpec<'_>) {
    let actions = spec.http_headers().actions();
    let termination = spec.tls().termination();
    if termination == "passthrough" && !(actions.request().is_zero() && actions.response().is_zero()) {
        errs.invalid(termination, "only edge and re-encrypt routes are supported for providing customized headers.");
    }
    for header in actions.request().iter() {
        validate_header(errs, header, "req");
    }
    for header in actions.response().iter() {
        validate_header(errs, header, "res");
    }
}

/// `side` is what HAProxy calls the request or the response.
fn validate_header(errs: &mut FieldErrors, header: RouteHTTPHeader<'_>, side: &str) {
    let name = header.name();
    if RESERVED_HEADERS.contains(&name.get().to_lowercase().as_str()) {
        let reserved = RESERVED_HEADERS.join(", ");
        errs.forbidden(name, format_args!("the following headers may not be modified using this API: {reserved}"));
    } else if !name.get().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-!#$%&'*+.^_`|~".contains(&byte)) {
        errs.invalid(name, "name must be a valid HTTP header name as defined in RFC 2616 section 4.2");
    }
    let action = header.action();
    match (action.type_() == "Set", action.set().value().opt()) {
        (true, Some(value)) if !is_header_value(value, side) => errs.invalid(
            action.set().value(),
            "Either header value provided is not in correct format or the converter specified is not allowed.",
        ),
        (true, Some(_)) | (false, None) => {}
        _ => errs.required(action.set(), "set is required when type is Set, and forbidden otherwise"),
    }
}

/// Plain text, and HAProxy's `%[...]` with the fetchers and converters that cannot leak anything.
fn is_header_value(value: &str, side: &str) -> bool {
    let fetcher = format!(r"({side}\.hdr\([0-9A-Za-z-]+\)|ssl_c_der)");
    let pattern = format!(r"^([^%[:cntrl:]]|%%|%(\{{[-+]?[QXE](,[-+]?[QXE])*\}})?\[{fetcher}(,(lower|base64))*\])+$");
    Regex::cached(&pattern).0.is_ok_and(|regex| regex.is_match(value).unwrap_or(false))
}

/// The message has `shown` in place of the value, since no key may reach one.
fn refuse_if_given<'a>(errs: &mut FieldErrors, field: impl View<'a>, shown: &str, detail: &str) {
    if !field.is_zero() {
        errs.invalid((field, shown), detail);
    }
}

fn validate_tls(errs: &mut FieldErrors, tls: TLSConfig<'_>) {
    const DESTINATION: &str = "redacted destination ca certificate data";
    let termination = tls.termination();
    let external = tls.external_certificate();
    if termination == "passthrough" {
        let detail = "passthrough termination does not support certificates";
        refuse_if_given(errs, tls.certificate(), "redacted certificate data", detail);
        refuse_if_given(errs, tls.key(), "redacted key data", detail);
        refuse_if_given(errs, external, external.name().get(), detail);
        refuse_if_given(errs, tls.ca_certificate(), "redacted ca certificate data", detail);
        refuse_if_given(errs, tls.destination_ca_certificate(), DESTINATION, detail);
    } else if !tls.certificate().is_zero() {
        let detail = "cannot specify both tls.certificate and tls.externalCertificate";
        refuse_if_given(errs, external, external.name().get(), detail);
    }
    if termination == "edge" {
        let detail = "edge termination does not support destination certificates";
        refuse_if_given(errs, tls.destination_ca_certificate(), DESTINATION, detail);
    }
    let policies: &[&str] =
        if termination == "passthrough" { &["None", "Redirect"] } else { &["None", "Allow", "Redirect"] };
    let policy = tls.insecure_edge_termination_policy();
    if !policies.contains(&policy.get()) {
        let detail = format!(
            "invalid value for InsecureEdgeTerminationPolicy option, acceptable values are {}, or empty",
            policies.join(", ")
        );
        refuse_if_given(errs, policy, policy.get(), &detail);
    }
    if !matches!(termination.get(), "edge" | "passthrough" | "reencrypt") {
        errs.not_supported(termination, &["edge", "passthrough", "reencrypt"]);
    }
}
