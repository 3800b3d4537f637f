//! Resources that are given for the pod as a whole.

use wherry_object::{Field, FieldErrors, Quantity, Str, names};
use wherry_views::View;
use wherry_views::core_v1::PodSpecMut;

use super::resources::{
    allows_overcommit, is_huge_pages, is_standard_resource, validate_requirements, validate_resource_name,
};
use super::scope::Scope;
use crate::checks::forbid;
use wherry_views::pod_totals::{Side, is_pod_level, peak};

pub(super) fn default_pod_resources(mut spec: PodSpecMut<'_>) {
    let given = spec.view().resources();
    if given.limits().is_empty() && given.requests().is_empty() {
        return;
    }
    let limits = peak(spec.view(), Side::Limits);
    let requests = peak(spec.view(), Side::Requests);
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
        if is_pod_level(&name) && !resources.view().requests().contains_key(&name) {
            resources.requests().insert(name, amount);
        }
    }
}

pub(super) fn validate_pod_resources(errs: &mut FieldErrors, scope: &Scope<'_>) {
    let spec = scope.spec;
    let resources = scope.spec.resources();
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
        if is_name && !is_pod_level(name) {
            errs.not_supported((amount, name), &["cpu", "hugepages-", "memory"]);
        }
    });
    for (name, needed) in peak(spec, Side::Requests) {
        if let Some(request) = resources.requests().get(&name).filter(|request| request.get() < needed) {
            errs.invalid(
                request,
                format_args!("must be greater than or equal to aggregate container requests of {needed}"),
            );
        }
    }
    for (name, needed) in peak(spec, Side::Limits).into_iter().filter(|(name, _)| is_huge_pages(name)) {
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
