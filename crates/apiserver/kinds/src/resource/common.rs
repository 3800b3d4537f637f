//! Names, selectors and configuration, which classes, claims and slices share.

use wherry_object::json;
use wherry_views::resource_v1::{DeviceClassConfiguration, DeviceSelector};

use crate::checks::{limit_bytes, limit_items};
use crate::prelude::*;

/// The limit on most lists of this group.
pub(super) const MAX_ITEMS: usize = 32;
const MAX_DOCUMENT_BYTES: usize = 10 * 1024;

pub(super) fn validate_driver_name(errs: &mut FieldErrors, field: impl Field, name: &str) {
    if name.is_empty() {
        errs.required(&field, "");
    }
    if name.len() > 63 {
        errs.too_long(&field, 63);
    }
    errs.invalid_each((field, name), names::dns1123_subdomain(&name.to_lowercase()));
}

pub(super) fn validate_pool_name(errs: &mut FieldErrors, name: Text<'_>) {
    if name.is_empty() {
        return errs.required(name, "");
    }
    limit_bytes(errs, name, 253);
    name.get().split('/').for_each(|part| errs.invalid_each((name, part), names::dns1123_subdomain(part)));
}

/// The name of an attribute or a capacity: an identifier, after a driver's domain or alone.
pub(super) fn validate_attribute_name(errs: &mut FieldErrors, field: impl Field, name: &str) {
    let identifier = match name.split_once('/') {
        _ if name.is_empty() => return errs.required(field, "name required"),
        None => name,
        Some((_, rest)) if rest.contains('/') => return,
        Some((domain, identifier)) => {
            if domain.is_empty() {
                errs.required(&field, "the domain must not be empty")
            } else {
                validate_driver_name(errs, &field, domain)
            }
            if identifier.is_empty() {
                return errs.required(field, "the name must not be empty");
            }
            identifier
        }
    };
    if identifier.len() > 32 {
        errs.too_long(&field, 32);
    }
    errs.invalid_each((field, identifier), names::c_identifier(identifier));
}

pub(super) fn validate_selectors<'a>(errs: &mut FieldErrors, selectors: ListOf<'a, DeviceSelector<'a>>) {
    limit_items(errs, selectors, MAX_ITEMS);
    for cel in selectors.iter().map(DeviceSelector::cel) {
        match cel.expression().get().len() {
            _ if !cel.is_set() => errs.required(cel, ""),
            ..=MAX_DOCUMENT_BYTES => super::selector::validate_expression(errs, cel.expression()),
            _ => errs.too_long(cel.expression(), MAX_DOCUMENT_BYTES),
        }
    }
}

pub(super) fn validate_configuration(errs: &mut FieldErrors, configuration: DeviceClassConfiguration<'_>) {
    let Some(opaque) = configuration.opaque().if_set() else { return errs.required(configuration.opaque(), "") };
    validate_driver_name(errs, opaque.driver(), opaque.driver().get());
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
