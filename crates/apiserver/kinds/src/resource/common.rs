//! Names, selectors and configuration, which classes, claims and slices share.

use wherry_object::json;
use wherry_views::resource_v1::{DeviceClassConfiguration, DeviceSelector};

use crate::checks::{Seen, distinct, limit_bytes, limit_items, well_formed};
use crate::prelude::*;
pub(super) use crate::volume::sources::validate_driver_name;

/// The limit on most lists of this group.
pub(super) const MAX_ITEMS: usize = 32;
const MAX_BINDING_CONDITIONS: usize = 4;
const MAX_DOCUMENT_BYTES: usize = 10 * 1024;

pub(super) fn validate_pool_name(errs: &mut FieldErrors, name: Text<'_>) {
    if name.is_empty() {
        return errs.required(name, "");
    }
    limit_bytes(errs, name, 253);
    name.get().split('/').for_each(|part| errs.invalid_each((name, part), names::dns1123_subdomain(part)));
}

/// Since 1.35, the items of a list that is too long are not looked at.
pub(super) fn checked_items<'a, T: View<'a>>(
    errs: &mut FieldErrors,
    release: Release,
    list: ListOf<'a, T>,
    most: usize,
) -> Vec<T> {
    let fits = limit_items(errs, list, most);
    if fits || !release.is_at_least(Version::V1_35) { list.iter().collect() } else { Vec::new() }
}

/// [`checked_items`], each with a key of its own. Up to 1.34, a repeat is reported at the key.
pub(super) fn checked_set<'a, T: View<'a>>(
    errs: &mut FieldErrors,
    release: Release,
    list: ListOf<'a, T>,
    most: usize,
    key: impl Fn(T) -> Text<'a>,
) -> Vec<T> {
    let (items, mut seen) = (checked_items(errs, release, list, most), Seen::new());
    for &item in items.iter().filter(|item| !seen.insert(key(**item).get())) {
        let path = if release.is_at_least(Version::V1_35) { item.field_path() } else { key(item).field_path() };
        errs.duplicate((path, key(item).get()));
    }
    items
}

pub(super) fn validate_uid(errs: &mut FieldErrors, uid: Text<'_>) {
    let groups = Vec::from_iter(uid.get().split('-').map(str::len));
    let is_normal =
        groups == [8, 4, 4, 4, 12] && uid.get().bytes().all(|byte| matches!(byte, b'-' | b'0'..=b'9' | b'a'..=b'f'));
    match uid.get().len() {
        _ if is_normal || !uid.is_set() => {}
        32 | 36 if uid.get().bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit()) => errs.invalid(
            uid,
            "uid must be in RFC 4122 normalized form, `xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx` with lowercase hexadecimal characters",
        ),
        32 | 36 | 38 => errs.invalid(uid, "error validating uid: invalid UUID format"),
        length => errs.invalid(uid, format_args!("error validating uid: invalid UUID length: {length}")),
    }
}

pub(super) fn validate_binding_conditions<'a>(
    errs: &mut FieldErrors,
    release: Release,
    conditions: ListOf<'a, Text<'a>>,
    failures: ListOf<'a, Text<'a>>,
) {
    for list in [conditions, failures] {
        for name in checked_items(errs, release, list, MAX_BINDING_CONDITIONS) {
            well_formed(errs, name, names::qualified_name);
        }
        distinct(errs, list.iter());
    }
    let awaited: Seen<&str> = conditions.texts().collect();
    for name in failures.iter().filter(|name| awaited.contains(name.get())) {
        errs.invalid(name, "bindingFailureConditions must not overlap with bindingConditions");
    }
    match (conditions.is_empty(), failures.is_empty()) {
        (true, false) => errs.invalid(conditions, "bindingConditions are required to use bindingFailureConditions"),
        (false, true) => errs.invalid(failures, "bindingFailureConditions are required to use bindingConditions"),
        _ => {}
    }
}

/// The name of an attribute or a capacity: an identifier, after a driver's domain or alone.
pub(super) fn validate_attribute_name(errs: &mut FieldErrors, release: Release, field: impl Field, name: &str) {
    let is_recent = release.is_at_least(Version::V1_35);
    let lacks = |errs: &mut FieldErrors, cause: &str| {
        if is_recent { errs.invalid((&field, ""), cause) } else { errs.required(&field, cause) }
    };
    let identifier = match name.split_once('/') {
        _ if name.is_empty() && !is_recent => return lacks(errs, "name required"),
        None => name,
        Some((_, rest)) if rest.contains('/') => return,
        Some((domain, identifier)) => {
            if domain.is_empty() {
                lacks(errs, "the domain must not be empty")
            } else {
                validate_driver_name(errs, release, &field, domain)
            }
            if identifier.is_empty() {
                return lacks(errs, "the name must not be empty");
            }
            identifier
        }
    };
    if identifier.len() > 32 {
        errs.too_long(&field, 32);
    }
    errs.invalid_each((field, identifier), names::c_identifier(identifier));
}

pub(super) fn validate_selectors<'a>(
    errs: &mut FieldErrors,
    release: Release,
    selectors: ListOf<'a, DeviceSelector<'a>>,
) {
    for cel in checked_items(errs, release, selectors, MAX_ITEMS).into_iter().map(DeviceSelector::cel) {
        match cel.expression().get().len() {
            _ if !cel.is_set() => errs.required(cel, ""),
            ..=MAX_DOCUMENT_BYTES => super::selector::validate_expression(errs, release, cel.expression()),
            _ => errs.too_long(cel.expression(), MAX_DOCUMENT_BYTES),
        }
    }
}

pub(super) fn validate_configuration(
    errs: &mut FieldErrors,
    release: Release,
    configuration: DeviceClassConfiguration<'_>,
) {
    let Some(opaque) = configuration.opaque().if_set() else { return errs.required(configuration.opaque(), "") };
    validate_driver_name(errs, release, opaque.driver(), opaque.driver().get());
    validate_document(errs, opaque.parameters());
}

pub(super) fn validate_document(errs: &mut FieldErrors, document: wherry_views::Json<'_>) {
    match document.raw() {
        Value::Null => errs.required(document, ""),
        other if json::to_vec(other).len() > MAX_DOCUMENT_BYTES => errs.too_long(document, MAX_DOCUMENT_BYTES),
        Value::Map(_) => {}
        _ => errs.invalid((document, "<value omitted>"), "must be a valid JSON object"),
    }
}
