//! One device of a ResourceSlice.

use wherry_views::resource_v1::{Device, DeviceAttribute};

use super::common::*;
use super::{capacity, taints};
use crate::checks::{limit_bytes, well_formed};
use crate::prelude::*;

/// A driver's name, a slash and an identifier.
const MAX_KEY_BYTES: usize = 96;
const MAX_VALUE_BYTES: usize = 64;
const MAX_ATTRIBUTE_VALUES: usize = 48;

pub(super) fn validate(errs: &mut FieldErrors, release: Release, device: Device<'_>, chooses_nodes: bool) {
    well_formed(errs, device.name(), names::dns1123_label);
    let count = device.attributes().len() + device.capacity().len();
    if count > MAX_ITEMS {
        let cause = format_args!("the total number of attributes and capacities must not exceed {MAX_ITEMS}");
        errs.invalid((device, count), cause);
    }
    if device.attributes().len() > MAX_ATTRIBUTE_VALUES && release.is_at_least(Version::V1_36) {
        let cause = format_args!("the total number of attribute values must not exceed {MAX_ATTRIBUTE_VALUES}");
        errs.invalid((device, device.attributes().len()), cause);
    }
    for (name, attribute) in device.attributes().iter() {
        validate_attribute_name(errs, release, key_path(release, device.attributes(), name, MAX_KEY_BYTES), name);
        validate_attribute(errs, release, attribute);
    }
    for (name, amount) in device.capacity().iter() {
        validate_attribute_name(errs, release, key_path(release, device.capacity(), name, MAX_KEY_BYTES), name);
        capacity::validate(errs, release, amount, device.allow_multiple_allocations().get());
    }
    let most_taints = if release.is_at_least(Version::V1_35) { 16 } else { 4 };
    for taint in checked_items(errs, release, device.taints(), most_taints) {
        taints::validate_taint(errs, release, taint);
    }
    validate_nodes(errs, device, chooses_nodes);
    validate_binding_conditions(errs, release, device.binding_conditions(), device.binding_failure_conditions());
}

/// Since 1.36, a bad key is reported at its map. Before, a key above `most` bytes lost its middle.
pub(super) fn key_path(release: Release, map: impl Field, key: &str, most: usize) -> FieldPath {
    let ends = key.get(..(most - 2) / 2).zip(key.get(key.len().saturating_sub((most - 3) / 2)..));
    match ends.filter(|_| key.len() > most) {
        _ if release.is_at_least(Version::V1_36) => map.field_path(),
        Some((start, end)) => map.field_path().key(&format!("{start}...{end}")),
        None => map.field_path().key(key),
    }
}

fn validate_attribute(errs: &mut FieldErrors, release: Release, attribute: DeviceAttribute<'_>) {
    const ONE: &str = "exactly one value must be specified";
    limit_bytes(errs, attribute.string(), MAX_VALUE_BYTES);
    limit_bytes(errs, attribute.version(), MAX_VALUE_BYTES);
    if attribute.version().opt().is_some_and(|version| semver::Version::parse(version).is_err()) {
        errs.invalid(attribute.version(), "must be a string compatible with semver.org spec 2.0.0");
    }
    match attribute.raw().entries().len() {
        0 if release.is_at_least(Version::V1_35) => errs.invalid((attribute, ""), ONE),
        0 => errs.required(attribute, ONE),
        1 => {}
        _ => errs.invalid(attribute, ONE),
    }
}

fn validate_nodes(errs: &mut FieldErrors, device: Device<'_>, chooses_nodes: bool) {
    const ONE_OF: &str = "exactly one of `nodeName`, `nodeSelector`, or `allNodes` is required when `perDeviceNodeSelection` is set to true in the ResourceSlice spec";
    let (name, selector, all) = (device.node_name(), device.node_selector(), device.all_nodes());
    if !chooses_nodes {
        if name.is_set() || selector.is_set() || all.is_set() {
            errs.invalid((device, Value::Null), "`nodeName`, `nodeSelector` and `allNodes` can only be set if `perDeviceNodeSelection` is set to true in the ResourceSlice spec");
        }
        return;
    }
    match name.opt() {
        Some("") => errs.invalid(name, "must not be empty"),
        Some(_) => well_formed(errs, name, names::dns1123_subdomain),
        None => {}
    }
    if selector.is_set() {
        crate::pod::validate_node_selector(errs, selector);
    }
    if all.opt() == Some(false) {
        errs.invalid(all, "must be either unset or set to true");
    }
    let choices = [("`nodeName`", !name.is_empty()), ("`nodeSelector`", selector.is_set()), ("`allNodes`", all.get())];
    let chosen = Vec::from_iter(choices.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name));
    match chosen.len() {
        0 => errs.required(device, ONE_OF),
        1 => {}
        _ => errs.invalid((device, format!("{{{}}}", chosen.join(", "))), ONE_OF),
    }
}
