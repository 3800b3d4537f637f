//! The taints of devices, their tolerations, and DeviceTaintRules.

use wherry_object::time;
use wherry_views::resource_v1::{DeviceTaint, DeviceTaintMut, DeviceTaintRule, DeviceTaintRuleMut, DeviceToleration};
use wherry_views::resource_v1alpha3::DeviceTaintSelector;

use super::common::{validate_driver_name, validate_pool_name, validate_selectors};
use crate::checks::{empty_or_well_formed, limit_items, one_of, require_one_of, unset_or_well_formed, well_formed};
use crate::prelude::*;

const MAX_CONDITIONS: usize = 8;

fn effects(release: Release) -> &'static [&'static str] {
    if release.is_at_least(Version::V1_35) {
        &["NoExecute", "NoSchedule", "None"]
    } else {
        &["NoExecute", "NoSchedule"]
    }
}

pub(super) fn default_taint(mut taint: DeviceTaintMut<'_>) {
    taint.time_added().default(time::now());
}

pub(super) fn validate_taint(errs: &mut FieldErrors, release: Release, taint: DeviceTaint<'_>) {
    well_formed(errs, taint.key(), names::qualified_name);
    well_formed(errs, taint.value(), names::label_value);
    require_one_of(errs, taint.effect(), effects(release));
}

pub(super) fn validate_toleration(errs: &mut FieldErrors, release: Release, toleration: DeviceToleration<'_>) {
    empty_or_well_formed(errs, toleration.key(), names::qualified_name);
    match toleration.operator().get() {
        "Exists" if !toleration.value().is_empty() => {
            errs.invalid(toleration.value(), "must be empty for operator `Exists`")
        }
        "Equal" => well_formed(errs, toleration.value(), names::label_value),
        _ => one_of(errs, toleration.operator(), &["Equal", "Exists"]),
    }
    if !toleration.effect().is_empty() {
        one_of(errs, toleration.effect(), effects(release));
    }
}

pub(super) struct Rules(pub Release);

impl Strategy for Rules {
    type View<'a> = DeviceTaintRule<'a>;
    type Edit<'a> = DeviceTaintRuleMut<'a>;

    const TRAITS: Traits = Traits { rechecks_metadata: false, ..super::TRAITS };
    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["metadata"], &["spec"]];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Key", "string", Description::text("The key of the taint.")),
        Column::new("Value", "string", Description::text("The value of the taint.")),
        Column::new("Effect", "string", Description::text("What the taint does to claims that do not tolerate it.")),
        Column::new("TimeAdded", "string", Description::text("How long the taint has been there.")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut rule: Self::Edit<'_>) {
        default_taint(rule.spec().ensure().taint().ensure());
    }

    /// A new effect counts from now, unless the write says from when.
    fn prepare(&self, _: &Call<'_>, mut rule: Self::Edit<'_>, old: Option<Self::View<'_>>) {
        let taint = rule.view().spec().taint();
        if let Some(old) = old.map(|old| old.spec().taint()).filter(|_| self.0.is_at_least(Version::V1_36))
            && !taint.effect().same_as(old.effect())
            && taint.time_added().same_as(old.time_added())
        {
            rule.spec().ensure().taint().ensure().time_added().set(time::now());
        }
    }

    fn validate(&self, errs: &mut FieldErrors, rule: Self::View<'_>, _: Option<Self::View<'_>>) {
        // The oldest version has the most fields.
        let selector: DeviceTaintSelector<'_> = rule.spec().device_selector().cast();
        unset_or_well_formed(errs, selector.device_class_name(), names::dns1123_subdomain);
        if let Some(driver) = selector.driver().opt() {
            validate_driver_name(errs, self.0, selector.driver(), driver);
        }
        if selector.pool().is_set() {
            validate_pool_name(errs, selector.pool());
        }
        unset_or_well_formed(errs, selector.device(), names::dns1123_label);
        validate_selectors(errs, self.0, selector.selectors().cast());
        validate_taint(errs, self.0, rule.spec().taint());
    }

    fn prepare_status(&self, _: &Call<'_>, mut rule: Self::Edit<'_>, old: Self::View<'_>) {
        wherry_registry::keep_metadata(rule.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, rule: Self::View<'_>, _: Self::View<'_>) {
        validate_conditions(errs, rule.status().conditions());
        limit_items(errs, rule.status().conditions(), MAX_CONDITIONS);
    }

    fn row(&self, rule: Self::View<'_>, now: Timestamp) -> Row {
        let taint = rule.spec().taint();
        let added = taint.time_added().opt().map(|added| time::human_duration(now.duration_since(added)));
        let [key, value, effect] = [taint.key(), taint.value(), taint.effect()].map(Text::get);
        row![rule.raw().name(), key, value, effect, added.unwrap_or_default(), age(rule.raw(), now)]
    }
}
