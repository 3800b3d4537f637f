//! Picks node ports.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use wherry_views::core_v1::{ServiceSpec, ServiceSpecMut};

use super::span::Span;
use super::{Holding, Plan};
use crate::prelude::*;
use crate::service::Exposure;
use crate::service::transitions::node_ports;

/// Where a dry run starts to make up ports: just beyond the default range.
const FIRST_MADE_UP_PORT: i64 = 32769;

pub(super) fn assign(
    plan: &mut Plan<'_>,
    range: &RangeInclusive<u16>,
    spec: &mut ServiceSpecMut<'_>,
    old: Option<ServiceSpec<'_>>,
) -> Result<(), Status> {
    let mut picker = Picker { plan, range, highest: None };
    match old {
        _ if !spec.view().may_have_node_ports() => {}
        None => picker.assign_new(spec)?,
        Some(old) => picker.assign_changed(spec, old)?,
    }
    if spec.view().needs_health_check() && !old.is_some_and(Exposure::needs_health_check) {
        match spec.view().health_check_node_port().opt() {
            Some(port) => picker.take(port).map_err(|cause| {
                Status::internal(format_args!("failed to allocate requested HealthCheck NodePort {port}: {cause}"))
            })?,
            None => spec.health_check_node_port().set(picker.take_any("HealthCheck NodePort 0")?),
        }
    }
    Ok(())
}

struct Picker<'a, 'p> {
    plan: &'a mut Plan<'p>,
    range: &'a RangeInclusive<u16>,
    highest: Option<i64>,
}

impl Picker<'_, '_> {
    /// Entries with the same `port`, such as DNS over TCP and UDP, share a node port unless they name different ones.
    fn assign_new(&mut self, spec: &mut ServiceSpecMut<'_>) -> Result<(), Status> {
        let fills_gaps = spec.view().gets_node_ports();
        let entries = spec.view().ports().iter().rev();
        let first_requests: HashMap<i64, i64> =
            entries.filter_map(|entry| Some((entry.port().get(), entry.node_port().opt()?))).collect();
        let mut shared = HashMap::new();
        for (at, mut entry) in spec.ports().iter_mut().enumerate() {
            let (port, requested) = (entry.view().port().get(), entry.view().node_port().opt());
            let node_port = match (requested, shared.get(&port).copied()) {
                (None, _) if !fills_gaps => continue,
                (Some(own), Some(common)) if own != common => self.take_for_entry(at, own)?,
                (_, Some(common)) => common,
                (_, None) => match first_requests.get(&port) {
                    Some(&first) => self.take_for_entry(at, first)?,
                    None => self.take_any("nodePort")?,
                },
            };
            shared.entry(port).or_insert(node_port);
            entry.node_port().set(node_port);
        }
        Ok(())
    }

    fn assign_changed(&mut self, spec: &mut ServiceSpecMut<'_>, old: ServiceSpec<'_>) -> Result<(), Status> {
        let fills_gaps = spec.view().gets_node_ports();
        let mut seen = HashSet::new();
        let mut owned = if old.may_have_node_ports() { node_ports(old) } else { HashSet::new() };
        for (at, mut entry) in spec.ports().iter_mut().enumerate() {
            match entry.view().node_port().opt() {
                Some(requested) if owned.insert(requested) => _ = self.take_for_entry(at, requested)?,
                None if fills_gaps => entry.node_port().set(self.take_any("nodePort")?),
                _ => {}
            }
            let (protocol, port) = (Str::new(entry.view().protocol().get()), entry.view().node_port().get());
            if port != 0 && !seen.insert((protocol.clone(), port)) {
                return Err(Status::unclassified(format_args!("duplicate nodePort: {{{protocol} {port}}}")));
            }
        }
        Ok(())
    }

    fn take_for_entry(&mut self, at: usize, port: i64) -> Result<i64, Status> {
        let path = || FieldPath::new("spec.ports").index(at).child("nodePort");
        self.take(port).map(|()| port).map_err(|cause| self.plan.invalid((path(), port), cause))
    }

    /// As upstream, a dry run does not look at the range.
    fn take(&mut self, port: i64) -> Result<(), String> {
        if !self.plan.is_dry_run && !u16::try_from(port).is_ok_and(|port| self.range.contains(&port)) {
            let (first, last) = (self.range.start(), self.range.end());
            return Err(format!("provided port is not in the valid range. The range of valid ports is {first}-{last}"));
        }
        self.highest = self.highest.max(Some(port.max(0)));
        self.plan.take(Holding::NodePort(port)).then_some(()).ok_or_else(|| "provided port is already allocated".into())
    }

    fn take_any(&mut self, purpose: &str) -> Result<i64, Status> {
        let port = if self.plan.is_dry_run {
            // The field has 32 bits, and a dry run may have named the highest number that they hold.
            let wrapped = |port: i64| i64::from(port as i32);
            let mut made_up = self.highest.map_or(FIRST_MADE_UP_PORT, |highest| highest + 1)..;
            self.highest = made_up.find(|port| self.plan.take(Holding::NodePort(wrapped(*port))));
            self.highest.map(wrapped)
        } else {
            let count = self.range.len() as u128;
            let span =
                Span { first: (*self.range.start()).into(), count, static_count: Span::static_band(count, 32, 128) };
            span.candidates().map(|port| port as i64).find(|port| self.plan.take(Holding::NodePort(*port)))
        };
        port.ok_or_else(|| Status::internal(format_args!("failed to allocate a {purpose}: range is full")))
    }
}
