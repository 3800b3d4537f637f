use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, FieldPath, Value};
use wherry_regex::Regex;
use wherry_registry::admission::Attempt;

use crate::{find, texts};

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
    let spec = &object["spec"];
    for (index, origin) in texts(&spec["additionalCORSAllowedOrigins"]).enumerate() {
        let fault = Regex::new(origin).err().map(|error| format!("not a valid regular expression: {error}"));
        errs.invalid_each((FieldPath::new("spec.additionalCORSAllowedOrigins").index(index), origin), fault);
    }
    validate_profile(errs, &spec["tlsSecurityProfile"]);
    let infrastructure = find(&attempt.call.registry.store, "infrastructures.config.openshift.io", "cluster");
    let internal = infrastructure["status"]["apiServerInternalURI"].text();
    for (index, certificate) in spec["servingCerts"]["namedCertificates"].items().iter().enumerate() {
        let covers =
            |name: &str| name == internal || name.strip_suffix(".*").is_some_and(|stem| internal.starts_with(stem));
        for (at, name) in texts(&certificate["names"]).enumerate().filter(|(_, name)| covers(name)) {
            let path = FieldPath::new("spec.servingCerts").index(index).child("names").index(at);
            errs.invalid((path, name), format_args!("may not match internal loadbalancer: {}", Quoted(internal)));
        }
    }
}

fn validate_profile(errs: &mut FieldErrors, profile: &Value) {
    let (path, chosen) = (FieldPath::new("spec.tlsSecurityProfile"), profile["type"].text());
    let block = chosen.to_lowercase();
    if chosen.is_empty() && profile.entries().values().any(|block| !block.is_null()) {
        errs.required(path.child("type"), "one of the profiles is set but 'type' field is empty");
    } else if !chosen.is_empty() && profile[block.as_str()].is_null() {
        errs.required(path.child(&block), format_args!("type set to {chosen}, but the corresponding field is unset"));
    } else if chosen == "Custom" {
        let ciphers = &profile["custom"]["ciphers"];
        let is_known =
            |name: &str| CIPHERS.contains(&name.trim_start_matches("ECDHE-RSA-").trim_start_matches("ECDHE-ECDSA-"));
        let faults = match profile["custom"]["minTLSVersion"] == "VersionTLS13" {
            true => [(!ciphers.is_zero()).then(|| "TLS 1.3 cipher suites are not configurable".into()), None],
            false => [
                (!texts(ciphers).any(is_known)).then(|| "no supported cipher suite found".into()),
                (!texts(ciphers).any(|name| FOR_HTTP2.contains(&name))).then(|| {
                    format!("http2: TLSConfig.CipherSuites is missing an HTTP/2-required AES_128_GCM_SHA256 cipher (need at least one of {})", FOR_HTTP2.join(" or "))
                }),
            ],
        };
        errs.invalid_each((path.child("custom.ciphers"), ciphers), faults.into_iter().flatten());
    }
}
