use std::collections::HashSet;

use wherry_object::net::Cidr;
use wherry_views::resource_v1::*;

use super::claim_spec::RequestNames;
use super::common::*;
use crate::checks::{distinct, limit_bytes, limit_items, one_of};
use crate::prelude::*;

const MAX_CONSUMERS: usize = 256;

/// Drops the fields of features that are off, and the status of devices that are no longer allocated.
pub(super) fn prepare(mut status: ResourceClaimStatusMut<'_>, old: ResourceClaimStatus<'_>) {
    if let Some(mut allocation) = status.allocation().if_set() {
        allocation.allocation_timestamp().clear();
        for mut result in allocation.devices().ensure().results().iter_mut() {
            result.binding_conditions().clear();
            result.binding_failure_conditions().clear();
            result.share_id().clear();
            result.consumed_capacity().clear();
        }
    }
    status.devices().for_each(|mut device| device.share_id().clear());
    let released = &allocated(old) - &allocated(status.view());
    status.devices().retain(|device| !released.contains(&device_id(View::of(device))));
}

fn device_id(device: AllocatedDeviceStatus<'_>) -> String {
    format!("{}/{}/{}", device.driver(), device.pool(), device.device())
}

fn allocated(status: ResourceClaimStatus<'_>) -> HashSet<String> {
    status.allocation().devices().results().iter().map(|result| device_id(result.cast())).collect()
}

pub(super) fn validate(errs: &mut FieldErrors, claim: ResourceClaim<'_>, old: ResourceClaim<'_>) {
    let (status, consumers) = (claim.status(), claim.status().reserved_for());
    limit_items(errs, consumers, MAX_CONSUMERS);
    for consumer in consumers.iter() {
        [consumer.resource(), consumer.name(), consumer.uid()]
            .into_iter()
            .filter(|part| part.is_empty())
            .for_each(|part| errs.required(part, ""));
    }
    distinct(errs, consumers.iter().map(ResourceClaimConsumerReference::uid));
    validate_device_statuses(errs, status);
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
        Some(allocation) => validate_allocation(errs, allocation, &RequestNames::of(claim.spec())),
        None => {}
    }
}

fn validate_device(errs: &mut FieldErrors, device: AllocatedDeviceStatus<'_>) {
    validate_driver_name(errs, device.driver(), device.driver().get());
    validate_pool_name(errs, device.pool());
    errs.invalid_each(device.device(), names::dns1123_label(device.device().get()));
}

fn validate_allocation(errs: &mut FieldErrors, allocation: AllocationResult<'_>, requests: &RequestNames) {
    let devices = allocation.devices();
    limit_items(errs, devices.results(), MAX_ITEMS);
    for result in devices.results().iter() {
        requests.validate(errs, result.request());
        validate_device(errs, result.cast());
    }
    limit_items(errs, devices.config(), 2 * MAX_ITEMS);
    for configuration in devices.config().iter() {
        match configuration.source() {
            source if source.is_empty() => errs.required(source, ""),
            source => one_of(errs, source, &["FromClaim", "FromClass"]),
        }
        requests.validate_all(errs, configuration.requests());
        validate_configuration(errs, configuration.cast());
    }
    if let Some(selector) = allocation.node_selector().if_set() {
        crate::pod::validate_node_selector(errs, selector);
    }
}

fn validate_device_statuses(errs: &mut FieldErrors, status: ResourceClaimStatus<'_>) {
    let (allocated, mut seen) = (allocated(status), HashSet::new());
    for device in status.devices().iter() {
        let id = device_id(device);
        let shown =
            value!({"Driver": device.driver().get(), "Pool": device.pool().get(), "Device": device.device().get()});
        validate_device(errs, device);
        if !allocated.contains(&id) {
            errs.invalid((device, &shown), "must be an allocated device in the claim");
        }
        if !seen.insert(id) {
            errs.duplicate((device.field_path().child("deviceID"), shown));
        }
        limit_items(errs, device.conditions(), 8);
        validate_conditions(errs, device.conditions());
        device.data().if_set().into_iter().for_each(|data| validate_document(errs, data));
        let network = device.network_data();
        limit_bytes(errs, network.interface_name(), 256);
        limit_bytes(errs, network.hardware_address(), 128);
        limit_items(errs, network.ips(), 16);
        for address in network.ips().iter() {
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
        distinct(errs, network.ips().iter());
    }
}
