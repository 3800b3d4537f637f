//! ResourcePoolStatusRequests: a question about a driver's pools, which a controller answers once.

use wherry_object::time;
use wherry_views::Int;
use wherry_views::resource_v1alpha3::{PoolStatus, ResourcePoolStatusRequest, ResourcePoolStatusRequestMut};

use super::common::validate_pool_name;
use crate::checks::{limit_bytes, limit_items, require, unset_or_well_formed};
use crate::prelude::*;

const MAX_POOLS: usize = 1000;
const MAX_CONDITIONS: usize = 10;
const MAX_ERROR_BYTES: usize = 256;

pub(super) struct Requests;

impl Strategy for Requests {
    type View<'a> = ResourcePoolStatusRequest<'a>;
    type Edit<'a> = ResourcePoolStatusRequestMut<'a>;

    const TRAITS: Traits = Traits { unconditional_update: false, rechecks_metadata: false, ..super::TRAITS };
    const HAS_STATUS: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["metadata"], &["spec"]];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Driver", "string", Description::text("The driver whose pools are asked about.")),
        Column::new("Total", "string", Description::text("The devices in all pools.")),
        Column::new("Available", "string", Description::text("Those that are free.")),
        Column::new("Allocated", "string", Description::text("Those that claims hold.")),
        Column::new("Unavailable", "string", Description::text("Those that cannot be had.")),
        Column::new("Errors", "string", Description::text("How many pools are not valid.")),
        Column::new("Pools", "integer", Description::text("How many pools match.")),
        Column::new("Status", "string", Description::text("Whether the answer is pending, complete or has failed.")),
        Column::new("Completed", "string", Description::text("How old the answer is.")),
    ];

    fn apply_defaults(&self, mut request: Self::Edit<'_>) {
        request.spec().ensure().limit().default(100);
    }

    fn validate(&self, errs: &mut FieldErrors, request: Self::View<'_>, old: Option<Self::View<'_>>) {
        let spec = request.spec();
        if let Some(old) = old {
            return forbid_change(errs, spec, old.spec());
        }
        validate_names(errs, spec.driver(), spec.pool_name());
        at_least(errs, spec.limit(), 1);
        if spec.limit().get() > MAX_POOLS as i64 {
            errs.invalid(spec.limit(), format_args!("must be less than or equal to {MAX_POOLS}"));
        }
    }

    fn prepare_status(&self, _: &Call<'_>, mut request: Self::Edit<'_>, old: Self::View<'_>) {
        wherry_registry::keep_metadata(request.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, request: Self::View<'_>, old: Self::View<'_>) {
        if old.status().is_set() {
            return forbid_change(errs, request.status(), old.status());
        }
        let Some(status) = request.status().if_set() else { return };
        if !status.pool_count().is_set() {
            errs.required(status.pool_count(), "");
        }
        at_least(errs, status.pool_count(), 0);
        if limit_items(errs, status.pools(), MAX_POOLS) {
            status.pools().iter().for_each(|pool| validate_pool(errs, pool));
        }
        limit_items(errs, status.conditions(), MAX_CONDITIONS);
        validate_conditions(errs, status.conditions());
    }

    fn row(&self, request: Self::View<'_>, now: Timestamp) -> Row {
        let (status, pools) = (request.status(), request.status().pools());
        let mut conditions = status.conditions().iter();
        let end = conditions.find(|it| it.status() == "True" && matches!(it.type_().get(), "Complete" | "Failed"));
        let (count, state) = (status.pool_count().get(), end.map_or("Pending", |it| it.type_().get()));
        let sum = |part: fn(PoolStatus<'_>) -> i64| match state {
            _ if !status.is_set() || state == "Failed" => "-".into(),
            _ => pools.iter().map(part).sum::<i64>().to_string(),
        };
        let is_partial = state == "Complete" && count > pools.len() as i64;
        let completed = end.filter(|_| state == "Complete").and_then(|it| it.last_transition_time().opt());
        row![
            request.raw().name(),
            request.spec().driver().get(),
            sum(|pool| pool.total_devices().get()),
            sum(|pool| pool.available_devices().get()),
            sum(|pool| pool.allocated_devices().get()),
            sum(|pool| pool.unavailable_devices().get()),
            sum(|pool| pool.validation_error().is_set().into()),
            count,
            if is_partial { format!("Complete ({}/{count} pools)", pools.len()) } else { state.into() },
            completed.map_or("<none>".into(), |at| time::human_duration(now.duration_since(at))),
        ]
    }
}

/// Upstream's generated validation does not show the value.
fn forbid_change<'a, 'b>(errs: &mut FieldErrors, new: impl View<'a>, old: impl View<'b>) {
    if !new.same_as(old) {
        errs.invalid((new, Value::Null), "field is immutable");
    }
}

fn at_least(errs: &mut FieldErrors, number: Int<'_>, least: i64) {
    if number.opt().is_some_and(|number| number < least) {
        errs.invalid(number, format_args!("must be greater than or equal to {least}"));
    }
}

fn validate_names(errs: &mut FieldErrors, driver: Text<'_>, pool: Text<'_>) {
    if require(errs, driver) {
        limit_bytes(errs, driver, 63);
        errs.invalid_each(driver, names::dns1123_subdomain(&driver.get().to_lowercase()));
    }
    if pool.is_set() {
        validate_pool_name(errs, pool);
    }
}

fn validate_pool(errs: &mut FieldErrors, pool: PoolStatus<'_>) {
    validate_names(errs, pool.driver(), pool.pool_name());
    if !pool.pool_name().is_set() {
        errs.required(pool.pool_name(), "");
    }
    if pool.generation().get() == 0 {
        errs.required(pool.generation(), "");
    }
    at_least(errs, pool.resource_slice_count(), 1);
    let devices =
        [pool.total_devices(), pool.allocated_devices(), pool.available_devices(), pool.unavailable_devices()];
    devices.into_iter().chain([pool.generation()]).for_each(|count| at_least(errs, count, 0));
    unset_or_well_formed(errs, pool.node_name(), names::dns1123_subdomain);
    limit_bytes(errs, pool.validation_error(), MAX_ERROR_BYTES);
}
