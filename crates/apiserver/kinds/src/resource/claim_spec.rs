use std::collections::HashSet;

use wherry_views::resource_v1::*;

use super::common::*;
use crate::checks::{one_of, require_well_formed, well_formed};
use crate::prelude::*;

const MAX_ALTERNATIVES: usize = 8;

pub(super) fn apply_defaults(mut spec: ResourceClaimSpecMut<'_>, is_v1beta1: bool) {
    for mut request in spec.devices().ensure().requests().iter_mut() {
        // In v1beta1, only the class tells that a request is an exact one.
        let is_exact = !is_v1beta1 || !request.view().exactly().device_class_name().is_empty();
        if let Some(mut exact) = request.exactly().if_set().filter(|_| is_exact) {
            default_request(Edit::of(exact.raw_mut()));
        }
        request.first_available().for_each(default_request);
    }
}

fn default_request(mut request: DeviceSubRequestMut<'_>) {
    request.allocation_mode().default("ExactCount");
    if request.view().allocation_mode() == "ExactCount" {
        request.count().default(1);
    }
    request.tolerations().for_each(|mut toleration| toleration.operator().default("Equal"));
}

pub(super) fn validate(errs: &mut FieldErrors, release: Release, spec: ResourceClaimSpec<'_>) {
    let devices = spec.devices();
    for request in checked_set(errs, release, devices.requests(), MAX_ITEMS, DeviceRequest::name) {
        well_formed(errs, request.name(), names::dns1123_label);
        match (request.exactly().if_set(), request.first_available()) {
            (Some(exact), alternatives) if alternatives.is_empty() => validate_selection(errs, release, exact.cast()),
            (Some(_), _) => errs.invalid(
                (request, Value::Null),
                "exactly one of `exactly` or `firstAvailable` is required, but multiple fields are set",
            ),
            (None, alternatives) if alternatives.is_empty() => {
                errs.required(request, "exactly one of `exactly` or `firstAvailable` is required")
            }
            (None, alternatives) => {
                for alternative in checked_set(errs, release, alternatives, MAX_ALTERNATIVES, DeviceSubRequest::name) {
                    well_formed(errs, alternative.name(), names::dns1123_label);
                    validate_selection(errs, release, alternative);
                }
            }
        }
    }
    let known = RequestNames::of(spec);
    for constraint in checked_items(errs, release, devices.constraints(), MAX_ITEMS) {
        known.validate_all(errs, release, constraint.requests());
        validate_constraint(errs, release, constraint);
    }
    for configuration in checked_items(errs, release, devices.config(), MAX_ITEMS) {
        known.validate_all(errs, release, configuration.requests());
        validate_configuration(errs, release, configuration.cast());
    }
}

fn validate_constraint(errs: &mut FieldErrors, release: Release, constraint: DeviceConstraint<'_>) {
    let Some(attribute) = constraint.match_attribute().if_set().or(constraint.distinct_attribute().if_set()) else {
        if !release.has(Gate::DRAConsumableCapacity) {
            return errs.required(constraint.match_attribute(), "");
        }
        let cause =
            r#"exactly one of "matchAttribute" or "distinctAttribute" is required, but multiple fields are set"#;
        return errs.required(constraint, cause);
    };
    validate_attribute_name(errs, release, attribute, attribute.get());
    if attribute.get().contains('/') {
        return;
    }
    if release.is_at_least(Version::V1_35) {
        errs.invalid(attribute, "a fully qualified name must be a domain and a name separated by a slash");
    } else if !attribute.is_empty() {
        errs.invalid(attribute, "must include a domain");
    }
}

fn validate_selection(errs: &mut FieldErrors, release: Release, request: DeviceSubRequest<'_>) {
    require_well_formed(errs, request.device_class_name(), names::dns1123_subdomain);
    validate_selectors(errs, release, request.selectors());
    match (request.allocation_mode().get(), request.count().get()) {
        ("All", 0) | ("ExactCount", 1..) => {}
        ("All", _) => errs.invalid(request.count(), "must not be specified when allocationMode is 'All'"),
        ("ExactCount", _) => errs.invalid(request.count(), "must be greater than zero"),
        _ => one_of(errs, request.allocation_mode(), &["All", "ExactCount"]),
    }
    request.tolerations().iter().for_each(|toleration| super::taints::validate_toleration(errs, release, toleration));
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

    pub fn validate_all<'a>(&self, errs: &mut FieldErrors, release: Release, names: ListOf<'a, Text<'a>>) {
        for name in checked_set(errs, release, names, MAX_ITEMS, |name| name) {
            self.validate(errs, name);
        }
    }
}
