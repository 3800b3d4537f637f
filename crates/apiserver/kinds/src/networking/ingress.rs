use wherry_views::networking_v1::{HTTPIngressPath, Ingress, IngressBackend, IngressMut, IngressRule, IngressSpec};

use super::validate_reference;
use crate::addresses::refuse_ambiguous;
use crate::addresses::{validate_balancer_hostname, validate_legacy_ip, validate_not_an_ip, warn_about_ip};
use crate::cells::{SHOWN_ITEMS, abridged, balancer_addresses};
use crate::checks::Syntax;
use crate::checks::require_well_formed;
use crate::prelude::*;

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

pub(super) struct Ingresses(pub Release);

impl Strategy for Ingresses {
    type View<'a> = Ingress<'a>;
    type Edit<'a> = IngressMut<'a>;

    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Class", "string", Description::text("The IngressClass that serves it")),
        Column::new("Hosts", "string", Description::text("The hosts that its rules match")),
        Column::new("Address", "string", Description::text("Where its load balancer is reached")),
        Column::new("Ports", "string", Description::text("The ports that it listens on")),
        Column::AGE,
    ];

    fn validate(&self, errs: &mut FieldErrors, ingress: Ingress<'_>, old: Option<Ingress<'_>>) {
        let is_relaxed = self.0.has(Gate::RelaxedServiceNameValidation) || old.is_some_and(has_relaxed_names);
        let service_name: Syntax = if is_relaxed { names::dns1123_label } else { names::dns1035_label };
        let spec = ingress.spec();
        if spec.rules().is_empty() && !spec.default_backend().is_set() {
            errs.invalid((spec, Value::Null), "either `defaultBackend` or `rules` must be specified");
        }
        if let Some(backend) = spec.default_backend().if_set() {
            validate_backend(errs, backend, service_name);
        }
        // Earlier API versions checked neither of these, and what they stored must stay editable.
        let excuses_wildcard_rules = old.is_some_and(|old| has_invalid_wildcard_rule(old.spec()));
        let excuses_secret_names = old
            .is_some_and(|old| old.spec().tls().iter().any(|tls| !secret_name_problems(tls.secret_name()).is_empty()));
        for rule in spec.rules().iter() {
            if let Some(host) = rule.host().if_set() {
                validate_not_an_ip(errs, host);
                validate_host(errs, host);
            }
            if !(excuses_wildcard_rules && is_wildcard(rule.host())) {
                validate_paths(errs, rule, service_name);
            }
        }
        for tls in spec.tls().iter() {
            tls.hosts().iter().for_each(|host| validate_host(errs, host));
            if !excuses_secret_names {
                errs.invalid_each(tls.secret_name(), secret_name_problems(tls.secret_name()));
            }
        }
        let Some(class) = spec.ingress_class_name().if_set() else { return };
        errs.invalid_each(class, names::dns1123_subdomain(class.get()));
        if let Some(annotated) = ingress.metadata().annotations().get(CLASS_ANNOTATION)
            && old.is_none()
            && annotated != class.get()
        {
            let path = FieldPath::new("annotations").child(CLASS_ANNOTATION);
            errs.invalid((path, annotated.get()), "must match `ingressClassName` when both are specified");
        }
    }

    fn warn(&self, call: &Call<'_>, ingress: Ingress<'_>, old: Option<Ingress<'_>>) {
        let is_annotated = ingress.metadata().annotations().contains_key(CLASS_ANNOTATION);
        if old.is_none() && is_annotated && !ingress.spec().ingress_class_name().is_set() {
            call.warn(format!(
                "annotation \"{CLASS_ANNOTATION}\" is deprecated, please use 'spec.ingressClassName' instead"
            ));
        }
    }

    fn validate_status(&self, errs: &mut FieldErrors, ingress: Ingress<'_>, old: Ingress<'_>) {
        refuse_ambiguous(errs, self.0, (ingress, Some(old)), |it| {
            it.status().load_balancer().ingress().iter().map(|it| it.ip())
        });
        for point in ingress.status().load_balancer().ingress().iter() {
            if point.ip().is_set() {
                validate_legacy_ip(errs, point.ip());
            }
            validate_balancer_hostname(errs, point.hostname());
        }
    }

    fn warn_status(&self, call: &Call<'_>, ingress: Ingress<'_>, _: Ingress<'_>) {
        ingress
            .status()
            .load_balancer()
            .ingress()
            .iter()
            .for_each(|point| warn_about_ip(call, point.ip().at(&point.field_path())));
    }

    fn row(&self, ingress: Ingress<'_>, now: Timestamp) -> Row {
        let spec = ingress.spec();
        row![
            ingress.raw().name(),
            spec.ingress_class_name().opt().unwrap_or("<none>"),
            describe_hosts(spec),
            gofmt::join(balancer_addresses(ingress.status().load_balancer().ingress().raw()), ","),
            if spec.tls().is_empty() { "80" } else { "80, 443" },
            age(ingress.raw(), now),
        ]
    }
}

fn describe_hosts(spec: IngressSpec<'_>) -> String {
    let rules = spec.rules();
    let hosts = rules.iter().filter_map(|rule| rule.host().opt());
    let before_last = rules.iter().rev().skip(1).filter(|rule| rule.host().is_set()).count();
    if hosts.clone().next().is_none() {
        return "*".into();
    }
    // Upstream counts the rules without a host among those left out, once it leaves any out.
    abridged(hosts, if before_last >= SHOWN_ITEMS { rules.len() } else { 0 })
}

fn is_wildcard(host: Text<'_>) -> bool {
    host.get().contains('*')
}

fn validate_host(errs: &mut FieldErrors, host: Text<'_>) {
    let check = if is_wildcard(host) { names::wildcard_dns1123_subdomain } else { names::dns1123_subdomain };
    errs.invalid_each(host, check(host.get()));
}

fn secret_name_problems(name: Text<'_>) -> Vec<String> {
    name.opt().map(names::dns1123_subdomain).unwrap_or_default()
}

fn has_invalid_wildcard_rule(spec: IngressSpec<'_>) -> bool {
    let mut errs = FieldErrors::new();
    spec.rules()
        .iter()
        .filter(|rule| is_wildcard(rule.host()))
        .for_each(|rule| validate_paths(&mut errs, rule, names::dns1123_label));
    !errs.is_empty()
}

fn validate_paths(errs: &mut FieldErrors, rule: IngressRule<'_>, service_name: Syntax) {
    let paths = rule.http().paths();
    if rule.http().is_set() && paths.is_empty() {
        errs.required(paths, "");
    }
    paths.iter().for_each(|path| validate_path(errs, path, service_name));
}

fn validate_path(errs: &mut FieldErrors, entry: HTTPIngressPath<'_>, service_name: Syntax) {
    let (path, text) = (entry.path(), entry.path().get());
    match entry.path_type().opt() {
        None => return errs.required(entry.path_type(), "pathType must be specified"),
        Some("Exact" | "Prefix") => {
            if !text.starts_with('/') {
                errs.invalid(path, "must be an absolute path");
            }
            for part in ["//", "/./", "/../", "%2f", "%2F"].into_iter().filter(|part| text.contains(part)) {
                errs.invalid(path, format_args!("must not contain '{part}'"));
            }
            for end in ["/..", "/."].into_iter().filter(|end| text.ends_with(end)) {
                errs.invalid(path, format_args!("cannot end with '{end}'"));
            }
        }
        Some("ImplementationSpecific") if text.is_empty() || text.starts_with('/') => {}
        Some("ImplementationSpecific") => errs.invalid(path, "must be an absolute path"),
        Some(_) => errs.not_supported(entry.path_type(), &["Exact", "ImplementationSpecific", "Prefix"]),
    }
    validate_backend(errs, entry.backend(), service_name);
}

fn validate_backend(errs: &mut FieldErrors, backend: IngressBackend<'_>, service_name: Syntax) {
    let service = match (backend.resource().if_set(), backend.service().if_set()) {
        (Some(_), Some(_)) => return errs.invalid((backend, ""), "cannot set both resource and service backends"),
        (None, None) => return errs.invalid((backend, ""), "resource or service backend is required"),
        (Some(resource), None) => {
            return validate_reference(errs, resource.api_group(), resource.kind(), resource.name());
        }
        (None, Some(service)) => service,
    };
    require_well_formed(errs, service.name(), service_name);
    let port = service.port();
    match (port.name().opt(), port.number().opt()) {
        (Some(_), Some(_)) => errs.invalid((backend, ""), "cannot set both port name & port number"),
        (Some(name), None) => errs.invalid_each(port.name(), names::port_name(name)),
        (None, Some(number)) => errs.invalid_each(port.number(), names::port_number(number)),
        (None, None) => errs.required(backend, "port name or number is required"),
    }
}

/// Whether a backend names a Service that only RelaxedServiceNameValidation allows.
fn has_relaxed_names(ingress: Ingress<'_>) -> bool {
    let paths = ingress.spec().rules().iter().flat_map(|rule| rule.http().paths().iter());
    let mut backends = paths.map(|path| path.backend()).chain([ingress.spec().default_backend()]);
    backends.any(|backend| backend.service().name().get().starts_with(|first: char| first.is_ascii_digit()))
}
