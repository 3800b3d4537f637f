//! The resources of a pod, added up.

use std::collections::{BTreeMap, HashMap};

use crate::View;
use crate::core_v1::{Container, Pod, PodSpec, ResourceRequirements};
use wherry_object::{Quantity, Str};

use crate::{Amount, MapOf};

pub type ResourceList<'a> = MapOf<'a, Amount<'a>>;

pub fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

pub type Totals = BTreeMap<Str, Quantity>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Requests,
    Limits,
}

impl Side {
    fn of(self, resources: ResourceRequirements<'_>) -> ResourceList<'_> {
        if self == Side::Requests { resources.requests() } else { resources.limits() }
    }
}

fn amounts(list: ResourceList<'_>) -> impl Iterator<Item = (Str, Quantity)> {
    list.iter().map(|(name, amount)| (name.into(), amount.get()))
}

fn raise(totals: &mut Totals, name: Str, amount: Quantity) {
    totals.entry(name).and_modify(|most| *most = amount.max(*most)).or_insert(amount);
}

/// Whether a resource can be given for the pod as a whole.
pub fn is_pod_level(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || is_huge_pages(name)
}

pub fn has_pod_resources(spec: PodSpec<'_>) -> bool {
    let resources = spec.resources();
    resources.requests().iter().chain(resources.limits().iter()).any(|(name, _)| is_pod_level(name))
}

/// The most that the containers need at once: all that run together, or one init container beside earlier sidecars.
pub fn peak(spec: PodSpec<'_>, side: Side) -> Totals {
    peak_with(spec, |container, _| amounts(side.of(container.resources())).collect())
}

fn peak_with<'a>(spec: PodSpec<'a>, needs: impl Fn(Container<'a>, bool) -> Totals) -> Totals {
    let (mut running, mut starting) = (Totals::new(), Totals::new());
    let init = spec.init_containers().iter().map(|container| (container, container.restart_policy() == "Always"));
    for (container, keeps_running) in init.chain(spec.containers().iter().map(|container| (container, true))) {
        for (name, amount) in needs(container, keeps_running) {
            let total = running.get(&name).map_or(amount, |sum| *sum + amount);
            if keeps_running {
                running.insert(name, total);
            } else {
                raise(&mut starting, name, total);
            }
        }
    }
    starting.into_iter().for_each(|(name, amount)| raise(&mut running, name, amount));
    running
}

fn with_pod_level(mut totals: Totals, spec: PodSpec<'_>, side: Side) -> Totals {
    totals.extend(amounts(side.of(spec.resources())).filter(|(name, _)| is_pod_level(name)));
    totals
}

/// What the spec asks for.
pub fn asked(spec: PodSpec<'_>, side: Side) -> Totals {
    with_pod_level(peak(spec, side), spec, side)
}

/// What the pod takes up on its node: with its overhead, and during a resize the larger of the old and the new.
pub fn held(pod: Pod<'_>, side: Side) -> Totals {
    let (spec, status) = (pod.spec(), pod.status());
    let is_infeasible =
        status.conditions().iter().any(|it| it.type_() == "PodResizePending" && it.reason() == "Infeasible");
    let reports = status.container_statuses().iter().chain(status.init_container_statuses().iter());
    let reports = reports.rev().filter(|it| it.resources().is_set()).map(|it| (it.name().get(), it));
    let reports: HashMap<_, _> = reports.collect();
    let totals = peak_with(spec, |container, keeps_running| {
        let report = reports.get(container.name().get()).filter(|_| keeps_running);
        let mut needs = Totals::new();
        if report.is_none() || !is_infeasible {
            needs.extend(amounts(side.of(container.resources())));
        }
        let allocated = report.filter(|_| side == Side::Requests).map(|report| report.allocated_resources());
        for (name, amount) in report.map(|it| side.of(it.resources())).into_iter().chain(allocated).flat_map(amounts) {
            raise(&mut needs, name, amount);
        }
        needs
    });
    let mut totals = with_pod_level(totals, spec, side);
    for (name, overhead) in amounts(spec.overhead()) {
        // No limit stays no limit.
        if side == Side::Requests || totals.get(&name).is_some_and(|limit| !limit.is_zero()) {
            totals.entry(name).and_modify(|sum| *sum += overhead).or_insert(overhead);
        }
    }
    totals
}
