//! The spec of a claim, which pods and stateful sets also hold as a template.

use wherry_object::{Field, FieldErrors, Value, names};
use wherry_registry::Call;
use wherry_validation::{SelectorLeniency, validate_label_selector};
use wherry_views::core_v1::{
    PersistentVolumeClaimMut, PersistentVolumeClaimSpec, PersistentVolumeClaimSpecMut, TypedObjectReference,
};
use wherry_views::{ListOf, Text, View};

use crate::checks::{empty_or_well_formed, require_all, unset_or_one_of};
use crate::pod::has_invalid_values;
use crate::pod::resources::{round_resource_list, validate_positive_quantity};
use crate::warnings::warn_about_fractional_bytes;

const ACCESS_MODES: &[&str] = &["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];
pub(super) const VOLUME_MODES: &[&str] = &["Block", "Filesystem"];

pub(crate) fn default_claim(mut claim: PersistentVolumeClaimMut<'_>) {
    default_claim_spec(claim.spec().ensure());
    let mut status = claim.status().ensure();
    status.phase().default("Pending");
    round_resource_list(status.capacity());
    round_resource_list(status.allocated_resources());
}

pub(crate) fn default_claim_spec(mut spec: PersistentVolumeClaimSpecMut<'_>) {
    spec.volume_mode().default("Filesystem");
    let mut resources = spec.resources().ensure();
    round_resource_list(resources.limits());
    round_resource_list(resources.requests());
}

/// What `old` already got away with stays allowed.
pub(crate) fn validate_claim_spec(
    errs: &mut FieldErrors,
    spec: PersistentVolumeClaimSpec<'_>,
    old: Option<PersistentVolumeClaimSpec<'_>>,
) {
    if spec.access_modes().is_empty() {
        errs.required(spec.access_modes(), "at least 1 access mode is required");
    }
    let invalid_values = old.is_some_and(|old| has_invalid_values(old.selector()));
    validate_label_selector(errs, spec.selector(), SelectorLeniency { invalid_values, ..SelectorLeniency::default() });
    validate_access_modes(errs, spec.access_modes());
    let storage = || spec.resources().field_path().key("storage");
    match spec.resources().requests().get("storage").map(|amount| amount.get()) {
        None => errs.required(storage(), ""),
        Some(amount) if amount.sign() <= 0 => validate_positive_quantity(errs, storage(), amount),
        Some(_) => {}
    }
    empty_or_well_formed(errs, spec.storage_class_name(), names::dns1123_subdomain);
    unset_or_one_of(errs, spec.volume_mode(), VOLUME_MODES);
    let any_group =
        old.is_some_and(|old| old.data_source().api_group().is_set() || old.data_source_ref().api_group().is_set());
    let source = spec.data_source().cast();
    let reference = spec.data_source_ref();
    validate_data_source(errs, source, any_group);
    validate_data_source(errs, reference, any_group);
    if !reference.namespace().is_empty() {
        if source.is_set() {
            errs.invalid((spec, "dataSource"), "may not be specified when dataSourceRef.namespace is specified");
        }
    } else if source.is_set() && reference.is_set() && !is_same_source(source, reference) {
        errs.invalid((spec, Value::empty_map()), "must match dataSourceRef");
    }
    empty_or_well_formed(errs, spec.volume_attributes_class_name(), names::dns1123_subdomain);
}

fn is_same_source(source: TypedObjectReference<'_>, other: TypedObjectReference<'_>) -> bool {
    source.api_group().same_as(other.api_group())
        && source.kind() == other.kind().get()
        && source.name() == other.name().get()
}

fn validate_data_source(errs: &mut FieldErrors, source: TypedObjectReference<'_>, any_group: bool) {
    if !source.is_set() {
        return;
    }
    require_all(errs, [source.name(), source.kind()]);
    if source.api_group().is_empty() && source.kind() != "PersistentVolumeClaim" {
        errs.invalid(
            (source, source.kind().get()),
            "must be 'PersistentVolumeClaim' when referencing the default apiGroup",
        );
    }
    if !any_group {
        empty_or_well_formed(errs, source.api_group(), names::dns1123_subdomain);
    }
    empty_or_well_formed(errs, source.namespace(), names::dns1123_label);
}

pub(super) fn validate_access_modes<'a>(errs: &mut FieldErrors, modes: ListOf<'a, Text<'a>>) {
    for mode in modes.texts().filter(|mode| !ACCESS_MODES.contains(mode)) {
        errs.not_supported((modes, mode), ACCESS_MODES);
    }
    if modes.contains("ReadWriteOncePod")
        && modes.texts().any(|mode| mode != "ReadWriteOncePod" && ACCESS_MODES.contains(&mode))
    {
        errs.forbidden(modes, "may not use ReadWriteOncePod with other access modes");
    }
}

pub(crate) fn warn_about_claim_spec(call: &Call<'_>, spec: PersistentVolumeClaimSpec<'_>) {
    warn_about_fractional_bytes(call, spec.resources().requests().get("storage"));
    warn_about_fractional_bytes(call, spec.resources().limits().get("storage"));
}
