//! The names and quantities of compute resources.

use wherry_object::{Field, FieldError, FieldErrorKind, FieldErrors, Quantity, gofmt, names};
use wherry_validation::NOT_NEGATIVE;
use wherry_views::core_v1::{ResourceClaim, ResourceRequirements};
use wherry_views::{Amount, Entries, ListOf, Plain, Slot};

use super::scope::Scope;
use crate::checks::{Seen, empty_or_well_formed};

pub(crate) use wherry_views::pod_totals::{ResourceList, is_huge_pages};

/// Quotas on the number of objects.
const COUNTS: &[&str] = &[
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];

/// Nothing finer than a thousandth is kept.
pub(crate) fn round_resource_list(list: Slot<'_, Entries<Plain>>) {
    for (_, amount) in list.iter_mut().filter(|(_, amount)| amount.text().contains(['n', 'u', '.', '-'])) {
        if let Ok(exact) = Quantity::parse(amount.text())
            && exact.round_up_to_milli() != exact
        {
            *amount = exact.round_up_to_milli().into();
        }
    }
}

pub(crate) fn is_native_resource(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// One that a device plugin or an operator offers.
pub(crate) fn is_extended_resource(name: &str) -> bool {
    // A quota names it with `requests.` in front, and that must still be a valid domain.
    let leaves_room = || name.find('/').is_some_and(|domain| "requests.".len() + domain <= 253);
    !is_native_resource(name)
        && !name.starts_with("requests.")
        && leaves_room()
        && names::qualified_name(name).is_empty()
}

/// Whether the request may be below the limit.
pub(crate) fn allows_overcommit(name: &str) -> bool {
    is_native_resource(name) && !is_huge_pages(name)
}

pub(crate) fn is_standard_container_resource(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage") || is_huge_pages(name)
}

pub(crate) fn is_standard_resource(name: &str) -> bool {
    let quota = |prefix| name.strip_prefix(prefix).unwrap_or("");
    is_standard_container_resource(name)
        || is_standard_container_resource(quota("requests."))
        || matches!(quota("limits."), "cpu" | "memory" | "ephemeral-storage")
        || matches!(name, "storage" | "requests.storage")
        || COUNTS.contains(&name)
}

pub(crate) fn validate_resource_name(errs: &mut FieldErrors, field: impl Field, name: &str) {
    let problems = names::qualified_name(name);
    if problems.is_empty() && !name.contains('/') && !is_standard_resource(name) {
        errs.invalid((&field, name), "must be a standard resource type or fully qualified");
    }
    errs.invalid_each((field, name), problems);
}

pub(crate) fn validate_container_resource_name(errs: &mut FieldErrors, field: impl Field, name: &str) {
    if matches!(name, "cpu" | "memory") {
        return;
    }
    validate_resource_name(errs, &field, name);
    if !name.contains('/') && !is_standard_container_resource(name) {
        errs.invalid((field, name), "must be a standard resource for containers");
    } else if !is_native_resource(name) && !is_extended_resource(name) {
        errs.invalid((field, name), "doesn't follow extended resource name standard");
    }
}

/// Not negative, and whole where the resource is counted.
pub(crate) fn validate_quantity(errs: &mut FieldErrors, field: impl Field, resource: &str, quantity: Quantity) {
    if quantity.sign() < 0 {
        errs.invalid((&field, quantity), NOT_NEGATIVE);
    }
    if quantity.milli_value() % 1000 != 0 && (COUNTS.contains(&resource) || is_extended_resource(resource)) {
        errs.invalid((field, quantity), "must be an integer");
    }
}

pub(crate) fn validate_positive_quantity(errs: &mut FieldErrors, field: impl Field, quantity: Quantity) {
    if quantity.sign() <= 0 {
        errs.invalid((field, quantity), "must be greater than zero");
    }
}

pub(super) fn is_whole_pages(name: &str, quantity: Quantity) -> bool {
    let size = name.strip_prefix("hugepages-").and_then(|size| Quantity::parse(size).ok());
    size.is_some_and(|size| {
        size.sign() > 0 && size.milli_value() % 1000 == 0 && quantity.value().checked_rem(size.value()) == Some(0)
    })
}

pub(super) fn validate_requirements(
    errs: &mut FieldErrors,
    resources: ResourceRequirements<'_>,
    scope: &Scope<'_>,
    validate_name: impl Fn(&mut FieldErrors, Amount<'_>, &str),
) {
    let limits = resources.limits();
    let requests = resources.requests();
    let mut has_huge_pages = false;
    let mut has_cpu_or_memory = false;
    let mut validate_entry = |errs: &mut FieldErrors, name: &str, amount: Amount<'_>| {
        let quantity = amount.get();
        validate_name(errs, amount, name);
        validate_quantity(errs, amount, name, quantity);
        if is_huge_pages(name) && !scope.allow.partial_huge_pages && !is_whole_pages(name, quantity) {
            errs.invalid(amount, format_args!("{quantity} is not positive integer multiple of {name}"));
        }
        has_huge_pages |= is_huge_pages(name);
        has_cpu_or_memory |= matches!(name, "cpu" | "memory");
        quantity
    };
    for (name, limit) in limits.iter() {
        validate_entry(errs, name, limit);
    }
    for (name, request) in requests.iter() {
        let request = validate_entry(errs, name, request);
        match limits.get(name).map(Amount::get) {
            Some(limit) if request != limit && !allows_overcommit(name) => {
                errs.invalid((requests, request), format_args!("must be equal to {name} limit of {limit}"));
            }
            Some(limit) if request > limit => {
                errs.invalid((requests, request), format_args!("must be less than or equal to {name} limit of {limit}"))
            }
            None if !allows_overcommit(name) => {
                errs.required(limits, "Limit must be set for non overcommitable resources")
            }
            _ => {}
        }
    }
    if has_huge_pages && !has_cpu_or_memory {
        errs.forbidden(resources, "HugePages require cpu or memory");
    }
    if !resources.claims().is_empty() {
        validate_claims(errs, resources.claims(), scope);
    }
}

fn validate_claims<'a>(errs: &mut FieldErrors, claims: ListOf<'a, ResourceClaim<'a>>, scope: &Scope<'_>) {
    let mut used = Seen::new();
    let mut names_used = Seen::new();
    for claim in claims.iter() {
        let name = claim.name().get();
        let request = claim.request().get();
        if name.is_empty() {
            errs.required(claim, "");
            continue;
        }
        if used.contains((name, "")) || request.is_empty() && names_used.contains(name) {
            errs.duplicate((claim, name));
        } else {
            empty_or_well_formed(errs, claim.request(), names::dns1123_label);
            if !used.insert((name, request)) {
                errs.duplicate((claim, format!("{name}/{request}")));
            }
            names_used.insert(name);
        }
        if !scope.claims.contains(name) {
            let known = scope.spec.resource_claims();
            let mut known: Vec<&str> = known
                .iter()
                .take(100)
                .map(|claim| claim.name().get())
                .filter(|name| (1..=1024).contains(&name.len()))
                .collect();
            known.sort_unstable();
            known.dedup();
            let choices =
                if known.is_empty() { " which is empty".into() } else { format!(": {}", gofmt::join(known, ", ")) };
            errs.push(FieldError {
                kind: FieldErrorKind::NotFound,
                path: claim.field_path(),
                value: Some(name.into()),
                detail: format!("must be one of the names in pod.spec.resourceClaims{choices}"),
            });
        }
    }
}
