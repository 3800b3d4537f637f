use std::collections::HashSet;

use wherry_views::resource_v1::*;

use super::common::*;
use crate::checks::{distinct, limit_items, one_of, require_well_formed};
use crate::prelude::*;

const MAX_ALTERNATIVES: usize = 8;

/// Runs `edit` on each request for devices of one class: the exact ones and the alternatives.
fn for_each_request(spec: &mut ResourceClaimSpecMut<'_>, edit: fn(DeviceSubRequestMut<'_>)) {
    for mut request in spec.devices().ensure().requests().iter_mut() {
        if let Some(mut exact) = request.exactly().if_set() {
            edit(Edit::of(exact.raw_mut()));
        }
        request.first_available().for_each(edit);
    }
}

pub(super) fn apply_defaults(mut spec: ResourceClaimSpecMut<'_>) {
    for_each_request(&mut spec, |mut request| {
        request.allocation_mode().default("ExactCount");
        if request.view().allocation_mode() == "ExactCount" {
            request.count().default(1);
        }
        request.tolerations().for_each(|mut toleration| toleration.operator().default("Equal"));
    });
}

/// DRAConsumableCapacity is off.
pub(super) fn drop_disabled_fields(mut spec: ResourceClaimSpecMut<'_>) {
    for_each_request(&mut spec, |mut request| request.capacity().clear());
    spec.devices().ensure().constraints().for_each(|mut constraint| constraint.distinct_attribute().clear());
}

pub(super) fn validate(errs: &mut FieldErrors, spec: ResourceClaimSpec<'_>) {
    let devices = spec.devices();
    validate_requests(errs, devices.requests(), MAX_ITEMS);
    for request in devices.requests().iter() {
        match (request.exactly().if_set(), request.first_available()) {
            (Some(exact), alternatives) if alternatives.is_empty() => validate_selection(errs, exact.cast()),
            (Some(_), _) => errs.invalid(
                (request, Value::Null),
                "exactly one of `exactly` or `firstAvailable` is required, but multiple fields are set",
            ),
            (None, alternatives) if alternatives.is_empty() => {
                errs.required(request, "exactly one of `exactly` or `firstAvailable` is required")
            }
            (None, alternatives) => {
                validate_requests(errs, alternatives.cast(), MAX_ALTERNATIVES);
                alternatives.iter().for_each(|alternative| validate_selection(errs, alternative));
            }
        }
    }
    let known = RequestNames::of(spec);
    limit_items(errs, devices.constraints(), MAX_ITEMS);
    for constraint in devices.constraints().iter() {
        known.validate_all(errs, constraint.requests());
        let Some(attribute) = constraint.match_attribute().if_set() else {
            errs.required(constraint.match_attribute(), "");
            continue;
        };
        validate_attribute_name(errs, attribute, attribute.get());
        if !attribute.is_empty() && !attribute.get().contains('/') {
            errs.invalid(attribute, "must include a domain");
        }
    }
    limit_items(errs, devices.config(), MAX_ITEMS);
    for configuration in devices.config().iter() {
        known.validate_all(errs, configuration.requests());
        validate_configuration(errs, configuration.cast());
    }
}

fn validate_requests<'a>(errs: &mut FieldErrors, requests: ListOf<'a, DeviceRequest<'a>>, most: usize) {
    limit_items(errs, requests, most);
    requests.iter().for_each(|request| errs.invalid_each(request.name(), names::dns1123_label(request.name().get())));
    distinct(errs, requests.iter().map(DeviceRequest::name));
}

fn validate_selection(errs: &mut FieldErrors, request: DeviceSubRequest<'_>) {
    require_well_formed(errs, request.device_class_name(), names::dns1123_subdomain);
    validate_selectors(errs, request.selectors());
    match (request.allocation_mode().get(), request.count().get()) {
        ("All", 0) | ("ExactCount", 1..) => {}
        ("All", _) => errs.invalid(request.count(), "must not be specified when allocationMode is 'All'"),
        ("ExactCount", _) => errs.invalid(request.count(), "must be greater than zero"),
        _ => one_of(errs, request.allocation_mode(), &["All", "ExactCount"]),
    }
    for toleration in request.tolerations().iter() {
        if !toleration.key().is_empty() {
            errs.invalid_each(toleration.key(), names::qualified_name(toleration.key().get()));
        }
        match toleration.operator().get() {
            "Exists" if !toleration.value().is_empty() => {
                errs.invalid(toleration.value(), "must be empty for operator `Exists`")
            }
            "Equal" => errs.invalid_each(toleration.value(), names::label_value(toleration.value().get())),
            _ => one_of(errs, toleration.operator(), &["Equal", "Exists"]),
        }
        if !toleration.effect().is_empty() {
            one_of(errs, toleration.effect(), &["NoExecute", "NoSchedule"]);
        }
    }
}

/// What the rest of a claim may refer to: `request` and `request/alternative`.
pub(super) struct RequestNames(HashSet<String>);

impl RequestNames {
    pub fn of(spec: ResourceClaimSpec<'_>) -> RequestNames {
        let mut known = HashSet::new();
        for request in spec.devices().requests().iter() {
            known.insert(request.name().to_string());
            known.extend(
                request
                    .first_available()
                    .iter()
                    .map(|alternative| format!("{}/{}", request.name(), alternative.name())),
            );
        }
        RequestNames(known)
    }

    pub fn validate(&self, errs: &mut FieldErrors, name: Text<'_>) {
        if name.get().matches('/').count() < 2 {
            name.get().split('/').for_each(|part| errs.invalid_each((name, part), names::dns1123_label(part)));
        }
        if !self.0.contains(name.get()) {
            errs.invalid(
                name,
                "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'",
            );
        }
    }

    pub fn validate_all<'a>(&self, errs: &mut FieldErrors, names: ListOf<'a, Text<'a>>) {
        limit_items(errs, names, MAX_ITEMS);
        names.iter().for_each(|name| self.validate(errs, name));
        distinct(errs, names.iter());
    }
}
