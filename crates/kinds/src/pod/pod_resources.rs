//! Resources that are given for the pod as a whole.

use std::collections::BTreeMap;

use wherry_object::{Field, FieldErrors, Quantity, Str, names};
use wherry_views::View;
use wherry_views::core_v1::{PodSpec, PodSpecMut, ResourceRequirements};

use super::resources::{
    ResourceList, allows_overcommit, is_huge_pages, is_standard_resource, validate_requirements, validate_resource_name,
};
use super::spec::Scope;
use crate::checks::forbid;

fn is_supported(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || is_huge_pages(name)
}

pub(super) fn has_pod_resources(spec: PodSpec<'_>) -> bool {
    let resources = spec.resources();
    resources.requests().iter().chain(resources.limits().iter()).any(|(name, _)| is_supported(name))
}

/// The most that the containers need at once: all that run together, or one init container beside earlier sidecars.
fn peak<'a>(spec: PodSpec<'a>, list: fn(ResourceRequirements<'a>) -> ResourceList<'a>) -> BTreeMap<Str, Quantity> {
    let (mut running, mut starting) = (BTreeMap::<Str, Quantity>::new(), BTreeMap::<Str, Quantity>::new());
    let init = spec.init_containers().iter().map(|container| (container, container.restart_policy() == "Always"));
    for (container, keeps_running) in init.chain(spec.containers().iter().map(|container| (container, true))) {
        for (name, amount) in list(container.resources()).iter() {
            let total = running.get(name).map_or(amount.get(), |sum| *sum + amount.get());
            let most = if keeps_running { &mut running } else { &mut starting }.entry(name.into()).or_insert(total);
            *most = if keeps_running { total } else { total.max(*most) };
        }
    }
    for (name, amount) in starting {
        running.entry(name).and_modify(|sum| *sum = amount.max(*sum)).or_insert(amount);
    }
    running
}

pub(super) fn default_pod_resources(mut spec: PodSpecMut<'_>) {
    let given = spec.view().resources();
    if given.limits().is_empty() && given.requests().is_empty() {
        return;
    }
    let (limits, requests) =
        (peak(spec.view(), ResourceRequirements::limits), peak(spec.view(), ResourceRequirements::requests));
    let mut resources = spec.resources().ensure();
    for (name, limit) in limits.into_iter().filter(|(name, _)| is_huge_pages(name)) {
        if !resources.view().limits().contains_key(&name) && !resources.view().requests().contains_key(&name) {
            resources.limits().insert(name, limit);
        }
    }
    if resources.view().limits().is_empty() {
        return;
    }
    let limits: Vec<(Str, Quantity)> =
        resources.view().limits().iter().map(|(name, limit)| (name.into(), limit.get())).collect();
    for (name, amount) in requests.into_iter().filter(|(name, _)| allows_overcommit(name)).chain(limits) {
        if is_supported(&name) && !resources.view().requests().contains_key(&name) {
            resources.requests().insert(name, amount);
        }
    }
}

pub(super) fn validate_pod_resources(errs: &mut FieldErrors, scope: &Scope<'_>) {
    let (spec, resources) = (scope.spec, scope.spec.resources());
    if !resources.is_set() {
        return;
    }
    if spec.os().name() == "windows" {
        return errs.forbidden(resources, "may not be set for a windows pod");
    }
    forbid(errs, resources.claims(), "claims may not be set for Resources at pod-level");
    validate_requirements(errs, resources, scope, |errs, amount, name| {
        validate_resource_name(errs, amount, name);
        let is_name = names::qualified_name(name).is_empty() && (name.contains('/') || is_standard_resource(name));
        if is_name && !is_supported(name) {
            errs.not_supported((amount, name), &["cpu", "hugepages-", "memory"]);
        }
    });
    for (name, needed) in peak(spec, ResourceRequirements::requests) {
        if let Some(request) = resources.requests().get(&name).filter(|request| request.get() < needed) {
            errs.invalid(
                request,
                format_args!("must be greater than or equal to aggregate container requests of {needed}"),
            );
        }
    }
    for (name, needed) in peak(spec, ResourceRequirements::limits).into_iter().filter(|(name, _)| is_huge_pages(name)) {
        if let Some(limit) = resources.limits().get(&name).filter(|limit| limit.get() < needed) {
            errs.invalid(
                limit,
                format_args!("must be greater than or equal to aggregate container limits of {needed}"),
            );
        }
    }
    for (index, container) in spec.containers().iter().enumerate() {
        for (name, limit) in container.resources().limits().iter() {
            if let Some(most) = resources.limits().get(name).filter(|most| most.get() < limit.get()) {
                let path = resources.field_path().child("containers").index(index).key(name).child("limits");
                errs.invalid(
                    (path, limit.get()),
                    format_args!("must be less than or equal to pod limits of {}", most.get()),
                );
            }
        }
    }
}
