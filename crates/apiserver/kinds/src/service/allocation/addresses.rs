//! Picks cluster IPs from the ServiceCIDRs.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use wherry_object::net::{Cidr, parse_ip_sloppy};
use wherry_store::{Index, Key, Object};
use wherry_views::core_v1::{ServiceSpec, ServiceSpecMut};
use wherry_views::networking_v1::ServiceCIDR;

use super::span::Span;
use super::{Holding, Plan};
use crate::addresses::family_of;
use crate::prelude::*;
use crate::service::Exposure;

/// The networks of each ServiceCIDR that may give out addresses.
#[derive(Default)]
pub(super) struct Ranges(BTreeMap<Str, Vec<Cidr>>);

impl Index for Ranges {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        self.0.remove(&key.name);
        let Some(object) = object.map(|object| object.parse()).filter(|object| !object.is_deleting()) else { return };
        let range = ServiceCIDR::of(&object);
        let ready = range.status().conditions().iter().find(|condition| condition.type_() == "Ready");
        if ready.is_none_or(|ready| ready.status() == "True") {
            let networks = range.spec().cidrs().texts().filter_map(Cidr::parse_sloppy).collect();
            self.0.insert(key.name.clone(), networks);
        }
    }
}

impl Ranges {
    /// The default range comes first.
    fn of_family(&self, family: &str) -> Vec<Cidr> {
        let mut ranges = Vec::from_iter(&self.0);
        ranges.sort_by_key(|(name, _)| *name != "kubernetes");
        let networks = ranges.into_iter().flat_map(|(_, networks)| networks);
        networks.copied().filter(|network| family_of(network.address()) == family).collect()
    }
}

fn number_of(ip: IpAddr) -> u128 {
    match ip {
        IpAddr::V4(ip) => ip.to_bits().into(),
        IpAddr::V6(ip) => ip.to_bits(),
    }
}

fn address_in(network: Cidr, number: u128) -> IpAddr {
    match network.address() {
        IpAddr::V4(_) => Ipv4Addr::from_bits(number as u32).into(),
        IpAddr::V6(_) => Ipv6Addr::from_bits(number).into(),
    }
}

/// All but the network's own address and, in IPv4, its broadcast address.
fn usable(network: Cidr) -> Span {
    let (bits, broadcasts) = if network.address().is_ipv4() { (32, 1) } else { (128, 0) };
    let highest = !u128::MAX.unbounded_shl(bits - u32::from(network.prefix()));
    Span {
        first: number_of(network.masked().address()).saturating_add(1),
        count: highest.saturating_sub(broadcasts),
        static_count: Span::static_band(highest.saturating_add(1), 16, 256),
    }
}

/// The lowest address that a Service can have in a range given in CIDR form.
pub(in crate::service) fn first_address(range: &str) -> Option<IpAddr> {
    Cidr::parse_sloppy(range).map(|network| address_in(network, usable(network).first))
}

/// Gives the Service an address in each family in which it has none yet.
pub(super) fn assign(
    plan: &mut Plan<'_>,
    ranges: &Ranges,
    spec: &mut ServiceSpecMut<'_>,
    old: Option<ServiceSpec<'_>>,
) -> Result<(), Status> {
    if spec.view().is_external_name() || spec.view().is_headless() || old.is_some_and(Exposure::is_headless) {
        return Ok(());
    }
    for at in old.map_or(0, |old| old.cluster_ips().len())..spec.view().ip_families().len() {
        let networks = ranges.of_family(spec.view().ip_families().item(at).get());
        let written = spec.view().cluster_ips();
        if let Some(ip) = parse_ip_sloppy(written.item(at).get()) {
            take_requested(plan, &networks, ip).map_err(|cause| {
                let detail = format!("failed to allocate IP {}: {cause}", written.item(at));
                plan.invalid(("spec.clusterIPs", written.raw()), detail)
            })?;
        } else {
            let ip = take_any(plan, &networks)
                .ok_or_else(|| Status::internal("failed to allocate a serviceIP: range is full"))?;
            spec.cluster_ips().push(ip.to_string());
            spec.cluster_ip().default(ip.to_string());
        }
    }
    Ok(())
}

/// As upstream, a dry run does not look whether the address is free.
fn take_requested(plan: &mut Plan<'_>, networks: &[Cidr], ip: IpAddr) -> Result<(), String> {
    let is_covered = networks.iter().any(|network| usable(*network).contains(number_of(ip)));
    match networks.first() {
        Some(network) if !is_covered && plan.is_dry_run => {
            Err(format!("the provided IP ({ip}) is not in the valid range. The range of valid IPs is {network}"))
        }
        _ if !is_covered => Err("the provided network does not match the current range".into()),
        _ if plan.is_dry_run || plan.take(Holding::Address(ip)) => Ok(()),
        _ => Err("provided IP is already allocated".into()),
    }
}

/// A dry run gets the network's own address, which no Service can really have.
fn take_any(plan: &mut Plan<'_>, networks: &[Cidr]) -> Option<IpAddr> {
    if plan.is_dry_run {
        return networks.first().map(Cidr::address);
    }
    let candidates = |&network: &Cidr| usable(network).candidates().map(move |number| address_in(network, number));
    networks.iter().flat_map(candidates).find(|ip| plan.take(Holding::Address(*ip)))
}
