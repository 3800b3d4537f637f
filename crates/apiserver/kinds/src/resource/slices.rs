use wherry_views::resource_v1::*;

use super::common::*;
use crate::checks::{distinct, limit_bytes, limit_items};
use crate::prelude::*;

const SPEC: &str = "io.k8s.api.resource.v1.ResourceSliceSpec";
const MAX_DEVICES: usize = 128;
const MAX_VALUE_BYTES: usize = 64;

/// Behind DRAPartitionableDevices, DRADeviceTaints, DRADeviceBindingConditions and DRAConsumableCapacity, all off.
const KEPT_DEVICE_FIELDS: [&str; 3] = ["name", "attributes", "capacity"];

pub(super) struct Slices;

impl Strategy for Slices {
    type View<'a> = ResourceSlice<'a>;
    type Edit<'a> = ResourceSliceMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const HAS_GENERATION: bool = true;
    const FIELDS: &'static [&'static str] = &["spec.nodeName", "spec.driver"];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Node", "string", Description::Field(SPEC, "nodeName")),
        Column::new("Driver", "string", Description::Field(SPEC, "driver")),
        Column::new("Pool", "string", Description::Field("io.k8s.api.resource.v1.ResourcePool", "name")),
        Column::AGE,
    ];

    fn prepare(&self, _: &Call<'_>, mut slice: ResourceSliceMut<'_>, _: Option<ResourceSlice<'_>>) {
        let mut spec = slice.spec().ensure();
        spec.shared_counters().clear();
        spec.per_device_node_selection().clear();
        for mut device in spec.devices().iter_mut() {
            device.raw_mut().make_map().retain(|key, _| KEPT_DEVICE_FIELDS.contains(&key.as_str()));
            device.capacity().iter_mut().for_each(|(_, capacity)| drop(capacity.remove("requestPolicy")));
        }
    }

    fn validate(&self, errs: &mut FieldErrors, slice: ResourceSlice<'_>, old: Option<ResourceSlice<'_>>) {
        let (spec, pool) = (slice.spec(), slice.spec().pool());
        validate_driver_name(errs, spec.driver(), spec.driver().get());
        validate_pool_name(errs, pool.name());
        if pool.resource_slice_count().get() <= 0 {
            errs.invalid(pool.resource_slice_count(), "must be greater than zero");
        }
        if pool.generation().get() < 0 {
            errs.invalid(pool.generation(), "must be greater than or equal to zero");
        }
        if let Some(old) = old.map(ResourceSlice::spec) {
            validate_immutable(errs, pool.name(), old.pool().name());
            validate_immutable(errs, spec.driver(), old.driver());
            validate_immutable(errs, spec.node_name(), old.node_name());
        }
        validate_nodes(errs, spec);
        limit_items(errs, spec.devices(), MAX_DEVICES);
        spec.devices().iter().for_each(|device| validate_device(errs, device));
        distinct(errs, spec.devices().iter().map(Device::name));
    }

    fn row(&self, slice: ResourceSlice<'_>, now: Timestamp) -> Row {
        let spec = slice.spec();
        row![
            slice.raw().name(),
            spec.node_name().get(),
            spec.driver().get(),
            spec.pool().name().get(),
            age(slice.raw(), now)
        ]
    }
}

fn validate_nodes(errs: &mut FieldErrors, spec: ResourceSliceSpec<'_>) {
    const ONE_OF: &str = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    let mut chosen = Vec::new();
    match spec.node_name().opt() {
        Some("") => errs.invalid(spec.node_name(), "must be either unset or set to a non-empty string"),
        Some(name) => {
            chosen.push("`nodeName`");
            errs.invalid_each(spec.node_name(), names::dns1123_subdomain(name));
        }
        None => {}
    }
    if let Some(selector) = spec.node_selector().if_set() {
        chosen.push("`nodeSelector`");
        crate::pod::validate_node_selector(errs, selector);
        if selector.node_selector_terms().len() != 1 {
            errs.invalid(selector.node_selector_terms(), "must have exactly one node selector term");
        }
    }
    match spec.all_nodes().opt() {
        Some(true) => chosen.push("`allNodes`"),
        Some(false) => errs.invalid(spec.all_nodes(), "must be either unset or set to true"),
        None => {}
    }
    match chosen.len() {
        0 => errs.required(spec, ONE_OF),
        1 => {}
        _ => errs.invalid(
            (spec, format!("{{{}}}", chosen.join(", "))),
            format_args!("{ONE_OF}, but multiple fields are set"),
        ),
    }
}

fn validate_device(errs: &mut FieldErrors, device: Device<'_>) {
    errs.invalid_each(device.name(), names::dns1123_label(device.name().get()));
    let count = device.attributes().len() + device.capacity().len();
    if count > MAX_ITEMS {
        errs.invalid(
            (device, count),
            format_args!("the total number of attributes and capacities must not exceed {MAX_ITEMS}"),
        );
    }
    device.capacity().iter().for_each(|(name, capacity)| validate_attribute_name(errs, capacity, name));
    for (name, attribute) in device.attributes().iter() {
        validate_attribute_name(errs, attribute, name);
        limit_bytes(errs, attribute.string(), MAX_VALUE_BYTES);
        limit_bytes(errs, attribute.version(), MAX_VALUE_BYTES);
        if attribute.version().opt().is_some_and(|version| semver::Version::parse(version).is_err()) {
            errs.invalid(attribute.version(), "must be a string compatible with semver.org spec 2.0.0");
        }
        match attribute.raw().entries().len() {
            0 => errs.required(attribute, "exactly one value must be specified"),
            1 => {}
            _ => errs.invalid(attribute, "exactly one value must be specified"),
        }
    }
}
