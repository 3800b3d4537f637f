//! What a Service must satisfy whatever it was before.

use std::collections::HashSet;

use wherry_views::core_v1::{Service, ServicePort, ServiceSpec};

use super::{Exposure, families};
use crate::addresses::*;
use crate::checks::unset_or_one_of;
use crate::prelude::*;

pub(super) const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";
pub(super) const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";
const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const ONLY_FOR_BALANCERS: &str = "may only be used when `type` is 'LoadBalancer'";
const MAX_AFFINITY_SECONDS: i64 = 24 * 60 * 60;

pub(super) fn validate_service(errs: &mut FieldErrors, service: Service<'_>) {
    let (spec, annotations) = (service.spec(), service.metadata().annotations());
    if let (Some(mode), Some(hints)) = (annotations.get(TOPOLOGY_MODE), annotations.get(TOPOLOGY_HINTS))
        && mode != hints.get()
    {
        errs.invalid(mode, format_args!("must match annotations[{TOPOLOGY_HINTS}] when both are specified"));
    }
    if spec.ports().is_empty() && !spec.is_headless() && !spec.is_external_name() {
        errs.required(spec.ports(), "");
    }
    if spec.may_have_node_ports() && spec.is_headless() {
        errs.invalid(
            spec.cluster_ips().item(0),
            format_args!("may not be set to 'None' for {} services", spec.type_()),
        );
    } else if spec.is_external_name() {
        validate_external_name(errs, spec);
    }
    let mut port_names = HashSet::new();
    for port in spec.ports().iter() {
        validate_port_name(errs, port.name(), spec.ports().len());
        if !port.name().is_empty() && !port_names.insert(port.name().get()) {
            errs.duplicate(port.name());
        }
        validate_port(errs, port);
    }
    validate_labels(errs, spec.selector());
    validate_affinity(errs, spec);
    if !spec.is_external_name() {
        families::validate_cluster_ips(errs, spec);
    }
    for text in spec.external_ips().iter() {
        if let Some(ip) = validate_legacy_ip(errs, text) {
            validate_routable(errs, text, ip);
        }
    }
    unset_or_one_of(errs, spec.type_(), &["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    validate_port_numbers(errs, spec);
    validate_source_ranges(errs, service);
    validate_balancer_fields(errs, spec);
    validate_traffic_policies(errs, spec);
}

fn validate_external_name(errs: &mut FieldErrors, spec: ServiceSpec<'_>) {
    for field in [spec.cluster_ips().cast(), spec.ip_families().cast(), spec.ip_family_policy()] {
        if field.is_set() {
            errs.forbidden(field, "may not be set for ExternalName services");
        }
    }
    let name = spec.external_name();
    match name.get().strip_suffix('.').unwrap_or(name.get()) {
        "" => errs.required(name, ""),
        host => errs.invalid_each((name, host), names::dns1123_subdomain(host)),
    }
}

/// Only a port that has no siblings may go without a name.
pub(super) fn validate_port_name(errs: &mut FieldErrors, name: Text<'_>, port_count: usize) {
    if !name.is_empty() {
        errs.invalid_each(name, names::dns1123_label(name.get()));
    } else if port_count > 1 {
        errs.required(name, "");
    }
}

fn validate_port(errs: &mut FieldErrors, port: ServicePort<'_>) {
    errs.invalid_each(port.port(), names::port_number(port.port().get()));
    validate_protocols(errs, port.protocol(), port.app_protocol());
    let target = port.target_port();
    let problems = target.as_str().map_or_else(|| names::port_number(target.as_int().unwrap_or(0)), names::port_name);
    errs.invalid_each(target, problems);
}

fn validate_affinity(errs: &mut FieldErrors, spec: ServiceSpec<'_>) {
    unset_or_one_of(errs, spec.session_affinity(), &["ClientIP", "None"]);
    let timeout = spec.session_affinity_config().client_ip().timeout_seconds();
    if spec.session_affinity() == "ClientIP" && !(1..=MAX_AFFINITY_SECONDS).contains(&timeout.get()) {
        errs.invalid(timeout, format_args!("must be greater than 0 and less than {MAX_AFFINITY_SECONDS}"));
    }
}

fn validate_port_numbers(errs: &mut FieldErrors, spec: ServiceSpec<'_>) {
    let on_nodes = spec.ports().iter().filter(|port| port.node_port().is_set());
    if spec.type_() == "ClusterIP" {
        on_nodes
            .clone()
            .for_each(|port| errs.forbidden(port.node_port(), "may not be used when `type` is 'ClusterIP'"));
    }
    let mut seen = HashSet::new();
    for port in on_nodes.filter(|port| !seen.insert((port.protocol().get(), port.node_port().get()))) {
        errs.duplicate(port.node_port());
    }
    seen.clear();
    for port in spec.ports().iter().filter(|port| !seen.insert((port.protocol().get(), port.port().get()))) {
        errs.duplicate((port, value!({"Protocol": port.protocol().get(), "Port": port.port().get()})));
    }
}

fn validate_source_ranges(errs: &mut FieldErrors, service: Service<'_>) {
    let spec = service.spec();
    if spec.load_balancer_source_ranges().is_set() {
        let path = FieldPath::new("spec.LoadBalancerSourceRanges");
        let ranges = spec.load_balancer_source_ranges().at(&path);
        if !spec.is_load_balancer() {
            errs.forbidden(ranges, ONLY_FOR_BALANCERS);
        }
        for range in ranges.iter() {
            validate_legacy_cidr(errs, range, range.get().trim());
        }
    } else if let Some(annotation) = service.metadata().annotations().get(SOURCE_RANGES) {
        if !spec.is_load_balancer() {
            errs.forbidden(annotation, ONLY_FOR_BALANCERS);
        }
        if !annotation.get().trim().is_empty() {
            for range in annotation.get().split(',') {
                validate_legacy_cidr(errs, annotation, range.trim());
            }
        }
    }
}

fn validate_balancer_fields(errs: &mut FieldErrors, spec: ServiceSpec<'_>) {
    if spec.allocate_load_balancer_node_ports().is_set() && !spec.is_load_balancer() {
        errs.forbidden(spec.allocate_load_balancer_node_ports(), ONLY_FOR_BALANCERS);
    }
    match spec.load_balancer_class().if_set() {
        Some(class) if spec.is_load_balancer() => errs.invalid_each(class, names::qualified_name(class.get())),
        Some(class) => errs.forbidden(class, ONLY_FOR_BALANCERS),
        None => {}
    }
}

fn validate_traffic_policies(errs: &mut FieldErrors, spec: ServiceSpec<'_>) {
    let (external, health_port) = (spec.external_traffic_policy(), spec.health_check_node_port());
    if spec.is_externally_accessible() {
        unset_or_one_of(errs, external, &["Cluster", "Local"]);
    } else if external.is_set() {
        errs.invalid(external, "may only be set for externally-accessible services");
    }
    match (spec.needs_health_check(), health_port.opt()) {
        (true, None) => errs.required(health_port, ""),
        (true, Some(port)) => errs.invalid_each(health_port, names::port_number(port)),
        (false, Some(_)) => errs.invalid(
            health_port,
            "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'",
        ),
        (false, None) => {}
    }
    unset_or_one_of(errs, spec.internal_traffic_policy(), &["Cluster", "Local"]);
}

pub(super) fn validate_balancer_status(errs: &mut FieldErrors, service: Service<'_>) {
    let points = service.status().load_balancer().ingress();
    if !points.is_empty() && !service.spec().is_load_balancer() {
        return errs.forbidden(points, "may only be used when `spec.type` is 'LoadBalancer'");
    }
    for point in points.iter() {
        let mode = point.ip_mode();
        if point.ip().is_set() {
            validate_legacy_ip(errs, point.ip());
        }
        match (point.ip().is_set(), mode.is_set()) {
            (true, false) => errs.required(mode, "must be specified when `ip` is set"),
            (false, true) => errs.forbidden(mode, "may not be specified when `ip` is not set"),
            _ => unset_or_one_of(errs, mode, &["Proxy", "VIP"]),
        }
        validate_balancer_hostname(errs, point.hostname());
    }
}
