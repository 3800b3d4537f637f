use wherry_object::gofmt::Quoted;
use wherry_object::{Field, FieldErrors, Value};
use wherry_regex::Regex;
use wherry_registry::admission::Attempt;
use wherry_views::{Json, View};

use crate::api::{APIServer, Infrastructure, TLSSecurityProfile, TLSSecurityProfileCustom};
use crate::find;

const FOR_HTTP2: [&str; 2] = ["ECDHE-RSA-AES128-GCM-SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256"];
/// OpenSSL's names for the suites that Go has, without their key exchange.
const CIPHERS: [&str; 7] = [
    "AES128-GCM-SHA256",
    "AES256-GCM-SHA384",
    "CHACHA20-POLY1305",
    "AES128-SHA256",
    "AES128-SHA",
    "AES256-SHA",
    "DES-CBC3-SHA",
];

pub(crate) fn validate_api_server(errs: &mut FieldErrors, object: &Value, attempt: &Attempt<'_>) {
    super::validate_name(errs, object, attempt);
    let spec = APIServer::of(object).spec();
    for origin in spec.additional_cors_allowed_origins().iter() {
        if let Err(error) = Regex::new(origin.get()) {
            errs.invalid(origin, format_args!("not a valid regular expression: {error}"));
        }
    }
    validate_profile(errs, spec.tls_security_profile());
    let infrastructure = find(&attempt.call.registry.store, "infrastructures.config.openshift.io", "cluster");
    let internal = Infrastructure::of(&infrastructure).status().api_server_internal_uri().get();
    let covers =
        |name: &str| name == internal || name.strip_suffix(".*").is_some_and(|stem| internal.starts_with(stem));
    // OpenShift leaves `namedCertificates` out of the path.
    let path = spec.serving_certs().field_path();
    for certificate in spec.serving_certs().named_certificates().at(&path).iter() {
        for name in certificate.names().iter().filter(|name| covers(name.get())) {
            errs.invalid(name, format_args!("may not match internal loadbalancer: {}", Quoted(internal)));
        }
    }
}

fn validate_profile(errs: &mut FieldErrors, profile: TLSSecurityProfile<'_>) {
    let chosen = profile.type_();
    let blocks: [(&str, Json<'_>); 4] = [
        ("Old", profile.old()),
        ("Intermediate", profile.intermediate()),
        ("Modern", profile.modern()),
        ("Custom", profile.custom().cast()),
    ];
    if chosen.is_empty() && blocks.iter().any(|(_, block)| block.is_set()) {
        errs.required(chosen, "one of the profiles is set but 'type' field is empty");
    } else if let Some((_, missing)) = blocks.iter().find(|(name, block)| chosen == *name && !block.is_set()) {
        errs.required(missing, format_args!("type set to {chosen}, but the corresponding field is unset"));
    } else if chosen == "Custom" {
        validate_ciphers(errs, profile.custom());
    }
}

fn validate_ciphers(errs: &mut FieldErrors, custom: TLSSecurityProfileCustom<'_>) {
    let ciphers = custom.ciphers();
    if custom.min_tls_version() == "VersionTLS13" {
        if !ciphers.is_empty() {
            errs.invalid(ciphers, "TLS 1.3 cipher suites are not configurable");
        }
        return;
    }
    let is_known =
        |name: &str| CIPHERS.contains(&name.trim_start_matches("ECDHE-RSA-").trim_start_matches("ECDHE-ECDSA-"));
    if !ciphers.texts().any(is_known) {
        errs.invalid(ciphers, "no supported cipher suite found");
    }
    if !ciphers.texts().any(|name| FOR_HTTP2.contains(&name)) {
        let missing = "http2: TLSConfig.CipherSuites is missing an HTTP/2-required AES_128_GCM_SHA256 cipher";
        errs.invalid(ciphers, format_args!("{missing} (need at least one of {})", FOR_HTTP2.join(" or ")));
    }
}
