//! The counters that the partitions of a device share.

use std::collections::HashMap;

use wherry_views::resource_v1::{CounterSet, DeviceCounterConsumption, ResourceSliceSpec};

use super::common::{MAX_ITEMS, checked_set};
use super::devices::key_path;
use crate::checks::require_well_formed;
use crate::prelude::*;

const MAX_SETS: usize = 8;
const MAX_CONSUMPTIONS: usize = 2;
const MAX_CONSUMED_IN_SLICE: usize = 1024;

pub(super) fn validate(errs: &mut FieldErrors, release: Release, spec: ResourceSliceSpec<'_>) {
    // Since 1.35, counters have slices of their own, and each list has a limit in place of the totals.
    let is_apart = release.is_at_least(Version::V1_35);
    let limit = |most| if is_apart { most } else { usize::MAX };
    if !is_apart {
        validate_within_slice(errs, spec);
    } else if spec.shared_counters().is_set() && spec.devices().is_set() {
        errs.invalid((spec, ""), "only one of `sharedCounters` or `devices` is allowed");
    }
    let validate_set =
        |name, counters: wherry_views::MapOf<'_, wherry_views::resource_v1::Counter<'_>>, errs: &mut FieldErrors| {
            require_well_formed(errs, name, names::dns1123_label);
            match counters.len() {
                0 => errs.required(counters, ""),
                count if count > limit(MAX_ITEMS) => errs.too_many(counters, count, MAX_ITEMS),
                _ => {}
            }
            for (name, _) in counters.iter() {
                errs.invalid_each((key_path(release, counters, name, 63), name), names::dns1123_label(name));
            }
        };
    for set in checked_set(errs, release, spec.shared_counters(), limit(MAX_SETS), CounterSet::name) {
        validate_set(set.name(), set.counters(), errs);
    }
    for consumptions in spec.devices().iter().map(|device| device.consumes_counters()) {
        for it in
            checked_set(errs, release, consumptions, limit(MAX_CONSUMPTIONS), DeviceCounterConsumption::counter_set)
        {
            validate_set(it.counter_set(), it.counters(), errs);
        }
    }
}

fn validate_within_slice(errs: &mut FieldErrors, spec: ResourceSliceSpec<'_>) {
    let sets = HashMap::<_, _>::from_iter(spec.shared_counters().iter().map(|set| (set.name().get(), set.counters())));
    let shared: usize = spec.shared_counters().iter().map(|set| set.counters().len()).sum();
    if shared > MAX_ITEMS {
        errs.invalid(
            (spec.shared_counters(), shared),
            format_args!("the total number of shared counters must not exceed {MAX_ITEMS}"),
        );
    }
    let mut total = 0;
    for device in spec.devices().iter() {
        let consumed: usize = device.consumes_counters().iter().map(|it| it.counters().len()).sum();
        total += consumed;
        if consumed > MAX_ITEMS {
            errs.invalid((device, consumed), format_args!("the total number of counters must not exceed {MAX_ITEMS}"));
        }
        for consumption in device.consumes_counters().iter() {
            let Some(known) = sets.get(consumption.counter_set().get()) else {
                errs.invalid(
                    consumption.counter_set(),
                    "must reference a counterSet defined in the ResourceSlice sharedCounters",
                );
                continue;
            };
            for (name, _) in consumption.counters().iter().filter(|(name, _)| !known.contains_key(name)) {
                errs.invalid(
                    (consumption.counters(), name),
                    "must reference a counter defined in the ResourceSlice sharedCounters",
                );
            }
        }
    }
    if total > MAX_CONSUMED_IN_SLICE {
        let cause = format_args!("the total number of counters in devices must not exceed {MAX_CONSUMED_IN_SLICE}");
        errs.invalid((spec.devices(), total), cause);
    }
}
