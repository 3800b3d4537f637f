use std::collections::{BTreeSet, HashSet};

use wherry_object::Quantity;
use wherry_object::new_uid;
use wherry_views::core_v1::{LimitRange, LimitRangeItem, LimitRangeItemMut, LimitRangeMut};

use crate::checks::forbid;
use crate::pod::resources::{
    ResourceList, allows_overcommit, round_resource_list, validate_container_resource_name, validate_resource_name,
};
use crate::prelude::*;

pub(super) struct LimitRanges;

impl Strategy for LimitRanges {
    type View<'a> = LimitRange<'a>;
    type Edit<'a> = LimitRangeMut<'a>;

    const TRAITS: Traits = Traits { create_on_update: true, ..Traits::DEFAULT };

    fn apply_defaults(&self, mut range: LimitRangeMut<'_>) {
        range.spec().ensure().limits().for_each(default_item);
    }

    fn prepare(&self, _: &Call<'_>, mut range: LimitRangeMut<'_>, _: Option<LimitRange<'_>>) {
        if range.view().metadata().name().is_empty() {
            range.metadata().ensure().name().set(new_uid());
        }
    }

    fn validate(&self, errs: &mut FieldErrors, range: LimitRange<'_>, _: Option<LimitRange<'_>>) {
        let mut types = HashSet::new();
        for item in range.spec().limits().iter() {
            let (kind, problems) = (item.type_(), names::qualified_name(item.type_().get()));
            let is_standard = matches!(kind.get(), "Pod" | "Container" | "PersistentVolumeClaim");
            if problems.is_empty() && !is_standard && !kind.get().contains('/') {
                errs.invalid(kind, "must be a standard limit type or fully qualified");
            }
            errs.invalid_each(kind, problems);
            if !types.insert(kind.get()) {
                errs.duplicate(kind);
            }
            validate_item(errs, item);
        }
    }
}

/// A container's default limit is its maximum, and its default request that limit or else its minimum.
fn default_item(mut item: LimitRangeItemMut<'_>) {
    if item.view().type_() == "Container" {
        for (source, target) in [("max", "default"), ("default", "defaultRequest"), ("min", "defaultRequest")] {
            let object = item.raw_mut();
            let merged = Value::Map(
                object[source].entries().clone().into_iter().chain(object[target].entries().clone()).collect(),
            );
            if !merged.is_zero() {
                object.set(target, merged);
            }
        }
    }
    round_resource_list(item.max());
    round_resource_list(item.min());
    round_resource_list(item.default());
    round_resource_list(item.default_request());
    round_resource_list(item.max_limit_request_ratio());
}

fn validate_item(errs: &mut FieldErrors, item: LimitRangeItem<'_>) {
    let kind = item.type_();
    let mut lists = vec![item.max(), item.min(), item.max_limit_request_ratio()];
    let (mut limit, mut request) = (item.default(), item.default_request());
    if kind == "Pod" {
        forbid(errs, limit, "may not be specified when `type` is 'Pod'");
        forbid(errs, request, "may not be specified when `type` is 'Pod'");
        (limit, request) = (View::of(Value::null()), View::of(Value::null()));
    }
    lists.extend([limit, request]);
    if kind == "PersistentVolumeClaim" && !item.min().contains_key("storage") && !item.max().contains_key("storage") {
        let rule = "either minimum or maximum storage value is required, but neither was provided";
        errs.required(item.field_path().child("limits"), rule);
    }
    let mut resources = BTreeSet::new();
    for (name, amount) in lists.into_iter().flat_map(ResourceList::iter) {
        match kind.get() {
            "Pod" | "Container" => validate_container_resource_name(errs, amount, name),
            _ => validate_resource_name(errs, amount, name),
        }
        resources.insert(name);
    }
    for name in resources {
        validate_order(errs, name, [item.min(), request, limit, item.max()]);
        validate_ratio(errs, item, name);
    }
}

/// The amounts of one resource must not fall from each list to the next.
fn validate_order(errs: &mut FieldErrors, name: &str, lists: [ResourceList<'_>; 4]) {
    let [min, request, limit, max] = lists.map(|list| list.get(name));
    for (low, high, blamed, shown, low_words, high_words) in [
        (min, max, min, min, "min", "max"),
        (min, request, request, request, "min", "default request"),
        (request, max, request, request, "default request", "max"),
        (request, limit, request, request, "default request", "default limit"),
        (min, limit, limit, min, "min", "default"),
        (limit, max, limit, max, "default", "max"),
    ] {
        if let (Some(low), Some(high), Some(blamed), Some(shown)) = (low, high, blamed, shown)
            && low.get() > high.get()
        {
            let detail = format!("{low_words} value {} is greater than {high_words} value {}", low.get(), high.get());
            errs.invalid((blamed, shown.raw()), detail);
        }
    }
    if let (Some(limit), Some(request)) = (limit, request)
        && limit.get() != request.get()
        && !allows_overcommit(name)
    {
        let detail =
            format!("default value {} must equal to defaultRequest value {} in {name}", limit.get(), request.get());
        errs.invalid(request, detail);
    }
}

fn validate_ratio(errs: &mut FieldErrors, item: LimitRangeItem<'_>, name: &str) {
    let Some(ratio) = item.max_limit_request_ratio().get(name) else { return };
    if ratio.get() < Quantity::from(1) {
        errs.invalid(ratio, format_args!("ratio {} is less than 1", ratio.get()));
    }
    let (Some(min), Some(max)) = (item.min().get(name), item.max().get(name)) else { return };
    let amounts = [ratio.get(), min.get(), max.get()];
    let scale = if amounts.iter().all(|amount| amount.value() < i64::MAX / 1000) { 1000 } else { 1 };
    let [wanted, min, max] = amounts.map(|amount| amount.mul(scale).value() as f64);
    if wanted / scale as f64 > max / min {
        errs.invalid(ratio, format_args!("ratio {} is greater than max/min = {:.6}", ratio.get(), max / min));
    }
}
