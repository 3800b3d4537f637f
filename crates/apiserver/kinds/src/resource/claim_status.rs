use std::collections::HashSet;

use wherry_object::net::Cidr;
use wherry_views::resource_v1::*;

use super::claim_spec::RequestNames;
use super::common::*;
use crate::checks::{limit_bytes, limit_items, one_of};
use crate::prelude::*;

const MAX_CONSUMERS: usize = 256;

/// Drops the status of devices that are no longer allocated.
pub(super) fn prepare(mut status: ResourceClaimStatusMut<'_>, old: ResourceClaimStatus<'_>) {
    let released = &allocated(old) - &allocated(status.view());
    status.devices().retain(|device| !released.contains(&device_id(View::of(device))));
}

pub(super) fn device_id(device: AllocatedDeviceStatus<'_>) -> String {
    format!("{}/{}/{}/{}", device.driver(), device.pool(), device.device(), device.share_id())
}

fn allocated(status: ResourceClaimStatus<'_>) -> HashSet<String> {
    status.allocation().devices().results().iter().map(|result| device_id(result.cast())).collect()
}

pub(super) fn validate(errs: &mut FieldErrors, release: Release, claim: ResourceClaim<'_>, old: ResourceClaim<'_>) {
    let (status, consumers) = (claim.status(), claim.status().reserved_for());
    for consumer in checked_set(errs, release, consumers, MAX_CONSUMERS, ResourceClaimConsumerReference::uid) {
        [consumer.resource(), consumer.name(), consumer.uid()]
            .into_iter()
            .filter(|part| part.is_empty())
            .for_each(|part| errs.required(part, ""));
    }
    validate_device_statuses(errs, release, status);
    let is_new = |consumer: &Value| !old.status().reserved_for().raw().items().contains(consumer);
    if !consumers.is_empty() && !status.allocation().is_set() {
        errs.forbidden(consumers, "may not be specified when `allocated` is not set");
    } else if claim.raw().is_deleting() && consumers.raw().items().iter().take(MAX_CONSUMERS + 1).any(is_new) {
        errs.forbidden(
            consumers,
            "new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set",
        );
    }
    match status.allocation().if_set() {
        Some(allocation) if old.status().allocation().is_set() => {
            validate_immutable(errs, allocation, old.status().allocation())
        }
        Some(allocation) => validate_allocation(errs, release, allocation, &RequestNames::of(claim.spec())),
        None => {}
    }
}

fn validate_device(errs: &mut FieldErrors, release: Release, device: AllocatedDeviceStatus<'_>) {
    validate_driver_name(errs, release, device.driver(), device.driver().get());
    validate_pool_name(errs, device.pool());
    errs.invalid_each(device.device(), names::dns1123_label(device.device().get()));
    validate_uid(errs, device.share_id());
}

fn validate_allocation(
    errs: &mut FieldErrors,
    release: Release,
    allocation: AllocationResult<'_>,
    requests: &RequestNames,
) {
    let devices = allocation.devices();
    for result in checked_items(errs, release, devices.results(), MAX_ITEMS) {
        validate_binding_conditions(errs, release, result.binding_conditions(), result.binding_failure_conditions());
        requests.validate(errs, result.request());
        validate_device(errs, release, result.cast());
    }
    for configuration in checked_items(errs, release, devices.config(), 2 * MAX_ITEMS) {
        match configuration.source() {
            source if source.is_empty() => errs.required(source, ""),
            source => one_of(errs, source, &["FromClaim", "FromClass"]),
        }
        requests.validate_all(errs, release, configuration.requests());
        validate_configuration(errs, release, configuration.cast());
    }
    if let Some(selector) = allocation.node_selector().if_set() {
        crate::pod::validate_node_selector(errs, selector);
    }
}

fn validate_device_statuses(errs: &mut FieldErrors, release: Release, status: ResourceClaimStatus<'_>) {
    let (allocated, mut seen) = (allocated(status), HashSet::new());
    for device in status.devices().iter() {
        let id = device_id(device);
        let shown =
            value!({"Driver": device.driver().get(), "Pool": device.pool().get(), "Device": device.device().get()});
        validate_device(errs, release, device);
        if !allocated.contains(&id) {
            errs.invalid((device, &shown), "must be an allocated device in the claim");
        }
        if !seen.insert(id) {
            let path = device.field_path();
            errs.duplicate((if release.is_at_least(Version::V1_35) { path } else { path.child("deviceID") }, shown));
        }
        limit_items(errs, device.conditions(), 8);
        validate_conditions(errs, device.conditions());
        device.data().if_set().into_iter().for_each(|data| validate_document(errs, data));
        let network = device.network_data();
        limit_bytes(errs, network.interface_name(), 256);
        limit_bytes(errs, network.hardware_address(), 128);
        for address in checked_set(errs, release, network.ips(), 16, |address| address) {
            match Cidr::parse(address.get()).map(|parsed| parsed.to_string()) {
                Err(_) => {
                    errs.invalid(address, "must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)")
                }
                Ok(canonical) if address != &*canonical => {
                    errs.invalid(address, format_args!("must be in canonical form ({})", Quoted(&canonical)))
                }
                Ok(_) => {}
            }
        }
    }
}
