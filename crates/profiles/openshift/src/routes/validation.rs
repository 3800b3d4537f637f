use wherry_object::{FieldErrors, FieldPath, Value, names};
use wherry_regex::Regex;

const RESERVED_HEADERS: [&str; 4] = ["strict-transport-security", "proxy", "cookie", "set-cookie"];

pub(super) fn validate(errs: &mut FieldErrors, route: &Value, old: &Value) {
    let (spec, path) = (&route["spec"], route["spec"]["path"].text());
    validate_names(errs, route, &old["spec"]);
    let is_passthrough = spec["tls"]["termination"] == "passthrough";
    for (is_wrong, detail) in [
        (path.contains(['#', ' ']) && spec["path"] != old["spec"]["path"], "cannot contain # or spaces"),
        (!path.is_empty() && !path.starts_with('/'), "path must begin with /"),
        (!path.is_empty() && is_passthrough, "passthrough termination does not support paths"),
    ] {
        errs.invalid_each(("spec.path", path), is_wrong.then_some(detail));
    }
    validate_backend(errs, &FieldPath::new("spec.to"), &spec["to"]);
    let (others, others_path) = (spec["alternateBackends"].items(), FieldPath::new("spec.alternateBackends"));
    if others.len() > 3 {
        errs.required(&others_path, "cannot specify more than 3 alternate backends");
    }
    others.iter().enumerate().for_each(|(index, backend)| validate_backend(errs, &others_path.index(index), backend));
    if spec.get("port").is_some_and(|port| port["targetPort"].is_zero()) {
        errs.required("spec.port.targetPort", "");
    }
    let actions = &spec["httpHeaders"]["actions"];
    if is_passthrough && actions.entries().values().any(|list| !list.is_zero()) {
        errs.invalid(
            ("spec.tls.termination", "passthrough"),
            "only edge and re-encrypt routes are supported for providing customized headers.",
        );
    }
    ["request", "response"].into_iter().for_each(|side| validate_headers(errs, side, actions[side].items()));
    spec.get("tls").inspect(|tls| validate_tls(errs, tls));
}

fn validate_names(errs: &mut FieldErrors, route: &Value, old: &Value) {
    let spec = &route["spec"];
    let (host, subdomain, policy) = (spec["host"].text(), spec["subdomain"].text(), spec["wildcardPolicy"].text());
    if !host.is_empty() && !names::dns1123_subdomain(host).is_empty() {
        errs.invalid(("spec.host", host), "host must conform to DNS 952 subdomain conventions");
    }
    let is_excused = route.metadata()["annotations"]["route.openshift.io/allow-non-dns-compliant-host"] == "true";
    if !host.is_empty() && !is_excused && spec["host"] != old["host"] {
        errs.invalid_each(("spec.host", host), host.split('.').flat_map(names::dns1123_label));
    }
    errs.invalid_each(("spec.subdomain", subdomain), (subdomain.len() > 253).then(|| names::max_len_error(253)));
    for label in subdomain.split('.').filter(|_| !subdomain.is_empty()) {
        errs.invalid_each(
            ("spec.subdomain", label),
            Some(names::dns1123_label(label).join(", ")).filter(|it| !it.is_empty()),
        );
    }
    let field = ("spec.wildcardPolicy", policy);
    match policy {
        _ if !old.is_null() && old["wildcardPolicy"] != policy => errs.invalid(field, "field is immutable"),
        "Subdomain" if host.is_empty() => errs.invalid(field, "host name not specified for wildcard policy"),
        "None" | "Subdomain" => {}
        _ => errs.not_supported(field, &["None", "Subdomain"]),
    }
}

fn validate_backend(errs: &mut FieldErrors, path: &FieldPath, backend: &Value) {
    if backend["name"].is_zero() {
        errs.required(path.child("name"), "");
    }
    if backend["kind"] != "Service" {
        errs.invalid((path.child("kind"), &backend["kind"]), "must reference a Service");
    }
    if let Some(weight @ (..0 | 257..)) = backend["weight"].as_int() {
        errs.invalid((path.child("weight"), weight), "weight must be an integer between 0 and 256");
    }
}

fn validate_headers(errs: &mut FieldErrors, side: &str, headers: &[Value]) {
    // Plain text, and HAProxy's `%[...]` with the fetchers and converters that cannot leak anything.
    let fetcher = format!(r"({}\.hdr\([0-9A-Za-z-]+\)|ssl_c_der)", &side[..3]);
    let pattern = format!(r"^([^%[:cntrl:]]|%%|%(\{{[-+]?[QXE](,[-+]?[QXE])*\}})?\[{fetcher}(,(lower|base64))*\])+$");
    for (index, header) in headers.iter().enumerate() {
        let (path, name) = (FieldPath::new("spec.httpHeaders.actions").child(side).index(index), header["name"].text());
        if RESERVED_HEADERS.contains(&name.to_lowercase().as_str()) {
            errs.forbidden(
                path.child("name"),
                format_args!(
                    "the following headers may not be modified using this API: {}",
                    RESERVED_HEADERS.join(", ")
                ),
            );
        } else if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-!#$%&'*+.^_`|~".contains(&byte)) {
            errs.invalid(
                (path.child("name"), name),
                "name must be a valid HTTP header name as defined in RFC 2616 section 4.2",
            );
        }
        match (header["action"]["type"] == "Set", header["action"]["set"]["value"].as_str()) {
            (true, Some(value)) if !Regex::cached(&pattern).0.is_ok_and(|it| it.is_match(value).unwrap_or(false)) => {
                errs.invalid(
                    (path.child("action.set.value"), value),
                    "Either header value provided is not in correct format or the converter specified is not allowed.",
                );
            }
            (true, Some(_)) | (false, None) => {}
            _ => errs.required(path.child("action.set"), "set is required when type is Set, and forbidden otherwise"),
        }
    }
}

fn validate_tls(errs: &mut FieldErrors, tls: &Value) {
    let (path, external) = (FieldPath::new("spec.tls"), tls["externalCertificate"]["name"].text());
    // No key may reach a message.
    let mut refuse = |field: &str, shown: &str, detail: &str| {
        if !tls[field].is_zero() {
            errs.invalid((path.child(field), shown), detail);
        }
    };
    let destination = ("destinationCACertificate", "redacted destination ca certificate data");
    let termination = tls["termination"].text();
    if termination == "passthrough" {
        let own = [
            ("certificate", "redacted certificate data"),
            ("key", "redacted key data"),
            ("externalCertificate", external),
        ];
        for (field, shown) in own.into_iter().chain([("caCertificate", "redacted ca certificate data"), destination]) {
            refuse(field, shown, "passthrough termination does not support certificates");
        }
    } else if !tls["certificate"].is_zero() {
        refuse("externalCertificate", external, "cannot specify both tls.certificate and tls.externalCertificate");
    }
    if termination == "edge" {
        refuse(destination.0, destination.1, "edge termination does not support destination certificates");
    }
    let policies: &[&str] =
        if termination == "passthrough" { &["None", "Redirect"] } else { &["None", "Allow", "Redirect"] };
    let policy = tls["insecureEdgeTerminationPolicy"].text();
    if !policies.contains(&policy) {
        let detail = format!(
            "invalid value for InsecureEdgeTerminationPolicy option, acceptable values are {}, or empty",
            policies.join(", ")
        );
        refuse("insecureEdgeTerminationPolicy", policy, &detail);
    }
    if !matches!(termination, "edge" | "passthrough" | "reencrypt") {
        errs.not_supported((path.child("termination"), termination), &["edge", "passthrough", "reencrypt"]);
    }
}
