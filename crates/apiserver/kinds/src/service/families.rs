//! Which IP families a Service has, given what it asks for and what the cluster offers.

use std::collections::HashSet;

use wherry_object::net::parse_ip_sloppy;
use wherry_views::core_v1::{ServiceSpec, ServiceSpecMut};

use super::{Exposure, NO_IP};
use crate::addresses::{family_of, validate_legacy_ip};
use crate::checks::unset_or_one_of;
use crate::prelude::*;

const FAMILIES: [&str; 2] = ["IPv4", "IPv6"];
const SINGLE: &str = "SingleStack";
const PREFER_DUAL: &str = "PreferDualStack";
const REQUIRE_DUAL: &str = "RequireDualStack";

/// Fills in `ipFamilyPolicy` and `ipFamilies`. `offered` has the cluster's primary family first.
///
/// Each step relies on the one before, so only the errors of the first that fails are returned.
pub(super) fn settle(
    spec: &mut ServiceSpecMut<'_>,
    old: Option<ServiceSpec<'_>>,
    offered: &[&'static str],
) -> Result<(), FieldErrors> {
    if spec.view().is_external_name() || old.is_some_and(|old| keeps_its_preference(spec.view(), old)) {
        return Ok(());
    }
    // Nothing is allocated or selected for such a Service, so the cluster's families do not bind it.
    let is_unbound = spec.view().cluster_ip() == NO_IP && spec.view().selector().is_empty();
    let inherited = old.and_then(|old| old.ip_family_policy().opt());
    spec.ip_family_policy().default(inherited.unwrap_or(if is_unbound { REQUIRE_DUAL } else { SINGLE }));
    step(spec, validate_cluster_ips)?;

    let is_single = spec.view().ip_family_policy() == SINGLE;
    if let Some(old) = old.filter(|_| is_single) {
        for key in ["clusterIPs", "ipFamilies"] {
            if let [primary, _] = old.raw()[key].items()
                && spec.view().raw()[key] == old.raw()[key]
            {
                spec.raw_mut().set(key, value!([primary]));
            }
        }
    }
    step(spec, |errs, spec| validate_policy_fits(errs, spec, old, offered))?;

    let view = spec.view();
    let implied = view.cluster_ips().texts().skip(view.ip_families().len()).filter_map(parse_ip_sloppy).map(family_of);
    for family in implied.collect::<Vec<_>>() {
        spec.ip_families().push(family);
    }
    if !is_unbound {
        step(spec, |errs, spec| validate_offered(errs, spec, offered))?;
    }
    spec.ip_families().default(value!([offered.first().copied()]));
    if !is_single && spec.view().ip_families().len() == 1 && (is_unbound || offered.len() == 2) {
        let other = FAMILIES.into_iter().find(|family| !spec.view().ip_families().contains(family));
        spec.ip_families().push(other);
    }
    Ok(())
}

fn step(spec: &ServiceSpecMut<'_>, check: impl FnOnce(&mut FieldErrors, ServiceSpec<'_>)) -> Result<(), FieldErrors> {
    let mut errs = FieldErrors::new();
    check(&mut errs, spec.view().at(&FieldPath::new("spec")));
    if errs.is_empty() { Ok(()) } else { Err(errs) }
}

/// A Service that merely prefers two families neither gains nor loses one because the cluster's ranges changed.
fn keeps_its_preference(spec: ServiceSpec<'_>, old: ServiceSpec<'_>) -> bool {
    spec.ip_family_policy() == PREFER_DUAL
        && ["type", "ipFamilyPolicy", "clusterIPs", "ipFamilies"].iter().all(|&key| spec.raw()[key] == old.raw()[key])
}

fn validate_policy_fits(errs: &mut FieldErrors, spec: ServiceSpec<'_>, old: Option<ServiceSpec<'_>>, offered: &[&str]) {
    let policy = spec.ip_family_policy();
    for (key, one, several) in [("clusterIPs", "cluster IP", "cluster IPs"), ("ipFamilies", "IP family", "IP families")]
    {
        let (count, former_count) = (spec.raw()[key].items().len(), old.map_or(0, |old| old.raw()[key].items().len()));
        if policy != SINGLE && (1..former_count).contains(&count) {
            errs.invalid(policy, format_args!("must be '{SINGLE}' to release the secondary {one}"));
        } else if policy == SINGLE && count == 2 {
            errs.invalid(
                policy,
                format_args!("must be '{REQUIRE_DUAL}' or '{PREFER_DUAL}' when multiple {several} are specified"),
            );
        }
    }
    for text in spec.cluster_ips().iter().skip(spec.ip_families().len()) {
        if let Some(family) = parse_ip_sloppy(text.get()).map(family_of).filter(|family| !offered.contains(family)) {
            errs.invalid((text, spec.cluster_ips().raw()), format_args!("{family} is not configured on this cluster"));
        }
    }
}

fn validate_offered(errs: &mut FieldErrors, spec: ServiceSpec<'_>, offered: &[&str]) {
    if spec.ip_family_policy() == REQUIRE_DUAL && offered.len() < 2 {
        errs.invalid(spec.ip_family_policy(), "this cluster is not configured for dual-stack services");
    }
    for family in spec.ip_families().iter().filter(|family| !offered.contains(&family.get())) {
        errs.invalid(family, "not configured on this cluster");
    }
}

/// Whether `clusterIP`, `clusterIPs`, `ipFamilies` and `ipFamilyPolicy` make sense together.
pub(super) fn validate_cluster_ips(errs: &mut FieldErrors, spec: ServiceSpec<'_>) {
    let (primary, texts) = (spec.cluster_ip(), spec.cluster_ips());
    match texts.texts().next() {
        None if primary.is_set() => errs.required(texts, ""),
        Some(_) if !primary.is_set() => errs.invalid(texts, "must be empty when `clusterIP` is not specified"),
        Some(first) if primary != first => errs.invalid(texts, "first value must match `clusterIP`"),
        _ => {}
    }
    let mut seen = HashSet::new();
    for family in spec.ip_families().iter() {
        unset_or_one_of(errs, family, &FAMILIES);
        if !seen.insert(family.get()) {
            errs.duplicate(family);
        }
    }
    unset_or_one_of(errs, spec.ip_family_policy(), &[PREFER_DUAL, REQUIRE_DUAL, SINGLE]);

    let starts_headless = texts.item(0) == NO_IP;
    if starts_headless && texts.len() > 1 {
        errs.invalid(texts, "'None' must be the first and only value");
    }
    let ips: Vec<_> = texts.iter().skip(starts_headless.into()).filter_map(|ip| validate_legacy_ip(errs, ip)).collect();
    if texts.len() > 2 {
        errs.invalid(texts, "may only hold up to 2 values");
    }
    if ips.len() < texts.len() {
        return;
    }
    if ips.len() > 1 && ips.iter().all(|ip| ip.is_ipv4() == ips[0].is_ipv4()) {
        errs.invalid(texts, "may specify no more than one IP for each IP family");
    }
    for (at, (ip, family)) in ips.into_iter().zip(spec.ip_families().texts()).enumerate() {
        if FAMILIES.contains(&family) && family != family_of(ip) {
            errs.invalid(texts.item(at), format_args!("expected an {family} value as indicated by `ipFamilies[{at}]`"));
        }
    }
}
