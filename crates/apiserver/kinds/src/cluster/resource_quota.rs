use std::collections::HashSet;

use wherry_views::core_v1::{ResourceQuota, ResourceQuotaMut, ResourceQuotaSpec, ScopedResourceSelectorRequirement};

use crate::pod::resources::{
    ResourceList, is_standard_resource, round_resource_list, validate_quantity, validate_resource_name,
};
use crate::prelude::*;

/// The scopes that a pod is simply in or not in.
const VALUELESS_SCOPES: [&str; 5] =
    ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity"];

pub(super) struct ResourceQuotas;

impl Strategy for ResourceQuotas {
    type View<'a> = ResourceQuota<'a>;
    type Edit<'a> = ResourceQuotaMut<'a>;

    const TRAITS: Traits = Traits { returns_deleted: true, rechecks_metadata: false, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Request", "string", Description::text("Requests and counts: what is used, of what is allowed")),
        Column::new("Limit", "string", Description::text("Limits: what is used, of what is allowed")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut quota: ResourceQuotaMut<'_>) {
        round_resource_list(quota.spec().ensure().hard());
        round_resource_list(quota.status().ensure().hard());
        round_resource_list(quota.status().ensure().used());
    }

    fn warn(&self, call: &Call<'_>, quota: ResourceQuota<'_>, old: Option<ResourceQuota<'_>>) {
        if old.is_some() || !call.release().is_at_least(Version::V1_35) {
            return;
        }
        let hard = |name: String| Some((quota.spec().hard().get(&name)?.get(), name));
        for name in ["cpu", "memory", "storage", "ephemeral-storage"] {
            let plain = hard(name.into()).filter(|_| matches!(name, "cpu" | "memory"));
            if let Some((request, request_name)) = hard(format!("requests.{name}")).or(plain)
                && let Some((limit, limit_name)) = hard(format!("limits.{name}"))
                && request > limit
            {
                call.warn(format!(
                    "ResourceQuota {request_name} ({request}) should be less than {limit_name} ({limit})"
                ));
            }
        }
    }

    fn validate(&self, errs: &mut FieldErrors, quota: ResourceQuota<'_>, old: Option<ResourceQuota<'_>>) {
        let scopes = quota.spec().scopes();
        validate_quota_spec(errs, quota.spec());
        if old.is_some_and(|old| old.spec().scopes().texts().collect::<HashSet<_>>() != scopes.texts().collect()) {
            errs.invalid(scopes, IMMUTABLE);
        }
    }

    fn validate_status(&self, errs: &mut FieldErrors, quota: ResourceQuota<'_>, _: ResourceQuota<'_>) {
        validate_amounts(errs, quota.status().hard());
        validate_amounts(errs, quota.status().used());
    }

    fn row(&self, quota: ResourceQuota<'_>, now: Timestamp) -> Row {
        let usage = |of_limits: bool| {
            let allowed = quota.status().hard().iter().filter(|(name, _)| name.starts_with("limits.") == of_limits);
            let used = |name| quota.status().used().get(name).map(|amount| amount.get()).unwrap_or_default();
            gofmt::join(allowed.map(|(name, hard)| format!("{name}: {}/{}", used(name), hard.get())), ", ")
        };
        row![quota.raw().name(), usage(false), usage(true), age(quota.raw(), now)]
    }
}

pub fn validate_quota_spec(errs: &mut FieldErrors, spec: ResourceQuotaSpec<'_>) {
    let scopes = spec.scopes();
    validate_amounts(errs, spec.hard());
    let requirements = spec.scope_selector().match_expressions();
    let path = requirements.field_path();
    if scopes.texts().any(|scope| resources_in(scope).is_none()) {
        errs.invalid(scopes, "unsupported scope");
    }
    validate_scopes(errs, spec, scopes.texts().collect(), scopes);
    let selected = requirements.iter().map(|requirement| requirement.scope_name().get()).collect();
    validate_scopes(errs, spec, selected, (&path, spec.scope_selector().raw()));
    // Upstream reports these without the requirement's index.
    requirements.iter().for_each(|requirement| validate_requirement(errs, requirement.at(&path)));
}

fn is_standard_for_quota(name: &str) -> bool {
    is_standard_resource(name) && name != "storage"
}

fn validate_amounts(errs: &mut FieldErrors, amounts: ResourceList<'_>) {
    for (name, amount) in amounts.iter() {
        validate_resource_name(errs, amount, name);
        if !name.contains('/') && !is_standard_for_quota(name) {
            errs.invalid((amount, name), "must be a standard resource for quota");
        }
        validate_quantity(errs, amount, name, amount.get());
    }
}

/// The standard resources that a scope can narrow. `None` for an unknown scope.
fn resources_in(scope: &str) -> Option<&'static [&'static str]> {
    match scope {
        "BestEffort" => Some(&["pods"]),
        "VolumeAttributesClass" => Some(&["persistentvolumeclaims", "requests.storage"]),
        _ if scope == "PriorityClass" || VALUELESS_SCOPES.contains(&scope) => {
            Some(&["pods", "cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"])
        }
        _ => None,
    }
}

/// Each of these errors repeats the whole list, so none is reported twice.
fn validate_scopes(errs: &mut FieldErrors, spec: ResourceQuotaSpec<'_>, scopes: HashSet<&str>, field: impl Field) {
    let limited = spec.hard().iter().map(|(name, _)| name).filter(|name| is_standard_for_quota(name));
    let mut allowances = scopes.iter().filter_map(|scope| resources_in(scope));
    if allowances.any(|allowed| limited.clone().any(|name| !allowed.contains(&name))) {
        errs.invalid(&field, "unsupported scope applied to resource");
    }
    for pair in [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]] {
        if pair.iter().all(|scope| scopes.contains(scope)) {
            errs.invalid(&field, "conflicting scopes");
        }
    }
}

fn validate_requirement(errs: &mut FieldErrors, requirement: ScopedResourceSelectorRequirement<'_>) {
    let (operator, values) = (requirement.operator(), requirement.values());
    if resources_in(requirement.scope_name().get()).is_none() {
        errs.invalid(requirement.scope_name(), "unsupported scope");
    }
    if VALUELESS_SCOPES.contains(&requirement.scope_name().get()) && operator != "Exists" {
        errs.invalid(operator, "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity");
    }
    match operator.get() {
        "In" | "NotIn" if values.is_empty() => {
            errs.required(values, "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector");
        }
        "Exists" | "DoesNotExist" if !values.is_empty() => {
            errs.invalid(values, "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector");
        }
        "In" | "NotIn" | "Exists" | "DoesNotExist" => {}
        _ => errs.invalid(operator, "not a valid selector operator"),
    }
}
