//! How much of a shared device's capacity one request may take.

use wherry_object::Quantity;
use wherry_views::Amount;
use wherry_views::resource_v1::{CapacityRequestPolicyRange, DeviceCapacity};

use super::common::checked_items;
use crate::checks::Seen;
use crate::prelude::*;

const MAX_VALUES: usize = 10;

pub(super) fn validate(errs: &mut FieldErrors, release: Release, capacity: DeviceCapacity<'_>, is_shared: bool) {
    let Some(policy) = capacity.request_policy().if_set() else { return };
    let (values, range, whole) = (policy.valid_values(), policy.valid_range(), capacity.value().get());
    match (!values.is_empty(), range.is_set(), policy.default().opt()) {
        _ if !is_shared => errs.forbidden(policy, "allowMultipleAllocations must be true"),
        (true, true, _) => errs.forbidden(
            policy,
            r#"exactly one policy can be specified, cannot specify "validValues" and "validRange" at the same time"#,
        ),
        (true, _, None) => errs.required(policy.default(), "required when validValues is defined"),
        (_, true, None) => errs.required(policy.default(), "required when validRange is defined"),
        (true, _, Some(default)) => validate_values(errs, release, values, default, whole),
        (_, true, Some(default)) => validate_range(errs, release, range, default, whole),
        (false, false, _) => {}
    }
}

fn validate_values<'a>(
    errs: &mut FieldErrors,
    release: Release,
    values: ListOf<'a, Amount<'a>>,
    default: Quantity,
    whole: Quantity,
) {
    for (_, next) in values.iter().zip(values.iter().skip(1)).filter(|(value, next)| value.get() > next.get()) {
        errs.invalid(next, "values must be sorted in ascending order");
    }
    let (values_checked, mut seen) = (checked_items(errs, release, values, MAX_VALUES), Seen::new());
    for &value in &values_checked {
        if value.get() > whole {
            errs.invalid(value, format_args!("option is larger than capacity value: {whole}"));
        }
        if !seen.insert(units(release, value.get())) {
            errs.duplicate((value, value.get().value().to_string()));
        }
    }
    if values_checked.iter().all(|value| value.get() != default) {
        errs.invalid((values, default), "default value is not valid according to the requestPolicy");
    }
}

/// Up to 1.36, fractions are rounded up.
fn units(release: Release, amount: Quantity) -> i128 {
    let whole = i128::from(amount.value()) * 1000;
    if release.is_at_least(Version::V1_37) && whole.abs() < i64::MAX.into() {
        amount.milli_value().into()
    } else {
        whole
    }
}

fn validate_range(
    errs: &mut FieldErrors,
    release: Release,
    range: CapacityRequestPolicyRange<'_>,
    default: Quantity,
    whole: Quantity,
) {
    let Some(min) = range.min().opt() else { return errs.required(range.min(), "required when validRange is defined") };
    if min > whole {
        errs.invalid(range.min(), format_args!("min is larger than capacity value: {whole}"));
    }
    if default < min {
        errs.invalid((range.min(), default), format_args!("default is less than min: {min}"));
    }
    if let Some(max) = range.max().opt() {
        if min > max {
            errs.invalid((range.max(), min), format_args!("min is larger than max: {max}"));
        }
        if max > whole {
            errs.invalid(range.max(), format_args!("max is larger than capacity value: {whole}"));
        }
        if default > max {
            errs.invalid((range.max(), default), format_args!("default is more than max: {max}"));
        }
    }
    let Some(step) = range.step().opt() else { return };
    if min + step > whole {
        errs.invalid(range.step(), format_args!("one step {} is larger than capacity value: {whole}", min + step));
    }
    for value in [default].into_iter().chain(range.max().opt()) {
        // kube-apiserver divides by a step of zero.
        if (units(release, value) - units(release, min)).checked_rem(units(release, step)) != Some(0) {
            errs.invalid(
                (range.step(), value),
                format_args!("value is not a multiple of a given step ({step}) from ({min})"),
            );
        }
    }
}
