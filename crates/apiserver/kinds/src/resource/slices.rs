use wherry_views::resource_v1::*;

use super::common::*;
use crate::prelude::*;

const SPEC: &str = "io.k8s.api.resource.v1.ResourceSliceSpec";
const MAX_DEVICES: usize = 128;
/// Where any device has taints or consumes counters.
const MAX_ADVANCED_DEVICES: usize = 64;

pub(super) struct Slices(pub Release);

impl Strategy for Slices {
    type View<'a> = ResourceSlice<'a>;
    type Edit<'a> = ResourceSliceMut<'a>;

    const TRAITS: Traits = Traits { gating: wherry_registry::Gating::AfterGeneration, ..super::TRAITS };
    const HAS_GENERATION: bool = true;
    const FIELDS: &'static [&'static str] = &["spec.nodeName", "spec.driver", "spec.pool.name"];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Node", "string", Description::Field(SPEC, "nodeName")),
        Column::new("Driver", "string", Description::Field(SPEC, "driver")),
        Column::new("Pool", "string", Description::Field("io.k8s.api.resource.v1.ResourcePool", "name")),
        Column::AGE,
    ];

    fn offers_field(&self, name: &str) -> bool {
        name != "spec.pool.name" || self.0.is_at_least(Version::V1_37)
    }

    fn apply_defaults(&self, mut slice: ResourceSliceMut<'_>) {
        slice.spec().ensure().devices().for_each(|mut device| device.taints().for_each(super::taints::default_taint));
    }

    fn validate(&self, errs: &mut FieldErrors, slice: ResourceSlice<'_>, old: Option<ResourceSlice<'_>>) {
        let (spec, pool) = (slice.spec(), slice.spec().pool());
        validate_driver_name(errs, self.0, spec.driver(), spec.driver().get());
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
            if !spec.node_name().same_as(old.node_name()) {
                errs.invalid((spec.node_name(), spec.node_name().raw()), "field is immutable");
            }
        }
        validate_nodes(errs, spec);
        super::counters::validate(errs, self.0, spec);
        let is_advanced = |device: Device<'_>| !device.taints().is_empty() || !device.consumes_counters().is_empty();
        let is_limited = self.0.is_at_least(Version::V1_35) && spec.devices().iter().any(is_advanced);
        let most = if is_limited { MAX_ADVANCED_DEVICES } else { MAX_DEVICES };
        for device in checked_set(errs, self.0, spec.devices(), most, Device::name) {
            super::devices::validate(errs, self.0, device, spec.per_device_node_selection().get());
        }
    }

    fn warn(&self, call: &Call<'_>, slice: ResourceSlice<'_>, _: Option<ResourceSlice<'_>>) {
        let driver = slice.spec().driver().get();
        if driver != driver.to_lowercase() && self.0.is_at_least(Version::V1_35) {
            call.warn(format!(
                "spec.driver: driver names should be lowercase; {} contains uppercase characters",
                Quoted(driver)
            ));
        }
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
    for (flag, name) in
        [(spec.all_nodes(), "`allNodes`"), (spec.per_device_node_selection(), "`perDeviceNodeSelection`")]
    {
        match flag.opt() {
            Some(true) => chosen.push(name),
            Some(false) => errs.invalid(flag, "must be either unset or set to true"),
            None => {}
        }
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
