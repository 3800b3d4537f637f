//! What an update of a Service inherits, loses and may not change.

use std::collections::{HashMap, HashSet};

use wherry_views::core_v1::{ServiceSpec, ServiceSpecMut};

use super::Exposure;
use crate::prelude::*;

const SET_ONCE: &str = "may not change once set";

pub(super) fn node_ports(spec: ServiceSpec<'_>) -> HashSet<i64> {
    spec.ports().iter().filter_map(|port| port.node_port().opt()).collect()
}

/// A manifest that is sent again lacks what was allocated, and must not lose it.
pub(super) fn inherit_allocations(spec: &mut ServiceSpecMut<'_>, old: ServiceSpec<'_>) {
    if !old.is_external_name() && !spec.view().is_external_name() {
        spec.cluster_ip().default(old.cluster_ip().raw());
        spec.cluster_ips().default(old.cluster_ips().raw());
    }
    if old.gets_node_ports() && spec.view().gets_node_ports() {
        let requested = node_ports(spec.view());
        let by_name: HashMap<&str, i64> =
            old.ports().iter().map(|it| (it.name().get(), it.node_port().get())).collect();
        for mut port in spec.ports().iter_mut() {
            if let Some(&former) = by_name.get(port.view().name().get()).filter(|former| !requested.contains(former)) {
                port.node_port().default(former);
            }
        }
    }
    if old.needs_health_check() && spec.view().needs_health_check() {
        spec.health_check_node_port().default(old.health_check_node_port().raw());
    }
}

/// Lets `clusterIPs` follow `clusterIP`, for clients that know only the latter.
pub(super) fn align_cluster_ips(spec: &mut ServiceSpecMut<'_>, old: Option<ServiceSpec<'_>>) {
    let primary = spec.view().cluster_ip().raw().clone();
    let only_primary = if primary.is_null() { Value::Null } else { value!([&primary]) };
    match old {
        None => spec.cluster_ips().default(only_primary),
        Some(old) if *old.cluster_ip().raw() == primary => spec.cluster_ips().default(old.cluster_ips().raw()),
        Some(old) if spec.view().cluster_ips().same_as(old.cluster_ips()) => spec.cluster_ips().set(only_primary),
        Some(_) => {}
    }
}

/// Clears what the new type has no use for, unless this very update changed it. That is left for validation to refuse.
pub(super) fn drop_fields_of_former_type(mut spec: ServiceSpecMut<'_>, old: ServiceSpec<'_>) {
    let written = spec.view().raw().clone();
    let new = ServiceSpec::of(&written);
    let mut drop_if_unchanged = |lost: bool, keys: &[&str]| {
        if lost && keys.iter().all(|&key| written[key] == old.raw()[key]) {
            spec.raw_mut().make_map().retain(|key, _| !keys.contains(&key.as_str()));
        }
    };
    let loses_ips = !old.is_external_name() && new.is_external_name();
    drop_if_unchanged(loses_ips, &["clusterIP", "clusterIPs"]);
    drop_if_unchanged(loses_ips, &["ipFamilies"]);
    drop_if_unchanged(loses_ips, &["ipFamilyPolicy"]);
    let loses_balancer = old.is_load_balancer() && !new.is_load_balancer();
    drop_if_unchanged(loses_balancer, &["allocateLoadBalancerNodePorts"]);
    drop_if_unchanged(loses_balancer, &["loadBalancerClass"]);
    drop_if_unchanged(old.needs_health_check() && !new.needs_health_check(), &["healthCheckNodePort"]);
    drop_if_unchanged(old.is_externally_accessible() && !new.is_externally_accessible(), &["externalTrafficPolicy"]);
    if old.may_have_node_ports() && !new.may_have_node_ports() && node_ports(new).is_subset(&node_ports(old)) {
        spec.ports().for_each(|mut port| port.node_port().clear());
    }
}

pub(super) fn validate_change(errs: &mut FieldErrors, spec: ServiceSpec<'_>, old: ServiceSpec<'_>) {
    if !spec.is_external_name() && !old.is_external_name() {
        if !(spec.is_headless() && old.is_headless()) {
            validate_stack_change(errs, spec.cluster_ips(), old.cluster_ips(), spec.cluster_ips().raw(), "clusterIP");
        }
        if !spec.is_headless() && !old.is_headless() {
            // When a family is dropped, upstream's message shows the addresses.
            let shown = if spec.ip_families().len() < old.ip_families().len() {
                spec.cluster_ips()
            } else {
                spec.ip_families()
            };
            validate_stack_change(errs, spec.ip_families(), old.ip_families(), shown.raw(), "ipFamily");
        }
    }
    if spec.is_load_balancer()
        && old.is_load_balancer()
        && !spec.load_balancer_class().same_as(old.load_balancer_class())
    {
        errs.invalid((spec.load_balancer_class(), spec.load_balancer_class().raw()), SET_ONCE);
    }
    let health_port = spec.health_check_node_port();
    if spec.needs_health_check() && old.needs_health_check() && !health_port.same_as(old.health_check_node_port()) {
        errs.forbidden(health_port, IMMUTABLE);
    }
}

/// A second entry may come or go, but none may change.
fn validate_stack_change(
    errs: &mut FieldErrors,
    list: ListOf<'_, Text<'_>>,
    old: ListOf<'_, Text<'_>>,
    shown: &Value,
    noun: &str,
) {
    if list.is_empty() && !old.is_empty() {
        errs.invalid((list.item(0), shown), format_args!("primary {noun} can not be unset"));
    }
    for (entry, _) in list.iter().zip(old.texts()).filter(|(entry, former)| entry != former) {
        errs.invalid((entry, shown), SET_ONCE);
    }
}
