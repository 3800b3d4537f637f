//! HorizontalPodAutoscalers. The rules are written for v2, in which they are stored; v1 converts and follows them.

mod conversion;
mod table;
mod validation;

use std::sync::Arc;

use wherry_views::{autoscaling_v1 as v1, autoscaling_v2 as v2};

use self::conversion::{FromV1, drop_v1_annotations, to_v1, to_v2};
use crate::prelude::*;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let plural = "horizontalpodautoscalers";
    let versions = [
        Resource::stored(&context.store, plural, Autoscalers),
        Resource::stored(&context.store, plural, V1Autoscalers),
    ];
    let finish = |resource: Resource| {
        let is_v1 = resource.kind.version() == "v1";
        resource.namespaced().short_names(&["hpa"]).category("all").with_storage(|stored| {
            stored.api_version = Some("autoscaling/v2".into());
            stored.converter = Some(Arc::new(FromV1(is_v1)));
        })
    };
    versions.map(finish).into()
}

struct Autoscalers;

impl Strategy for Autoscalers {
    type View<'a> = v2::HorizontalPodAutoscaler<'a>;
    type Edit<'a> = v2::HorizontalPodAutoscalerMut<'a>;

    const HAS_STATUS: bool = true;
    const COLUMNS: &'static [Column] = table::COLUMNS;

    fn apply_defaults(&self, mut autoscaler: Self::Edit<'_>) {
        drop_v1_annotations(autoscaler.raw_mut());
        let mut spec = autoscaler.spec().ensure();
        spec.min_replicas().default(1);
        spec.metrics().default(value!([conversion::cpu_target(80)]));
        if let Some(mut behavior) = spec.behavior().if_set() {
            let policy = |kind: &str, amount: i32| value!({"type": kind, "value": amount, "periodSeconds": 15});
            let mut up = behavior.scale_up().ensure();
            up.stabilization_window_seconds().default(0);
            up.select_policy().default("Max");
            up.policies().default(value!([policy("Pods", 4), policy("Percent", 100)]));
            let mut down = behavior.scale_down().ensure();
            down.select_policy().default("Max");
            down.policies().default(value!([policy("Percent", 100)]));
        }
    }

    fn prepare(&self, _: &Call<'_>, mut autoscaler: Self::Edit<'_>, _: Option<Self::View<'_>>) {
        // HPAConfigurableTolerance is off.
        if let Some(mut behavior) = autoscaler.spec().ensure().behavior().if_set() {
            behavior.scale_up().ensure().tolerance().clear();
            behavior.scale_down().ensure().tolerance().clear();
        }
    }

    fn validate(&self, errs: &mut FieldErrors, autoscaler: Self::View<'_>, old: Option<Self::View<'_>>) {
        validation::validate_spec(errs, autoscaler.spec(), old.map(|old| old.spec()));
    }

    fn validate_status(&self, errs: &mut FieldErrors, autoscaler: Self::View<'_>, _: Self::View<'_>) {
        validate_not_negative(errs, autoscaler.status().current_replicas());
        validate_not_negative(errs, autoscaler.status().desired_replicas());
    }

    fn row(&self, autoscaler: Self::View<'_>, now: Timestamp) -> Row {
        table::row(autoscaler, now)
    }
}

struct V1Autoscalers;

/// Edits a v1 object as v2, where the spec and the status are not mixed up in annotations.
fn edit_as_v2(object: &mut Value, edit: impl FnOnce(&mut Value)) {
    let mut converted = to_v2(object);
    edit(&mut converted);
    *object = to_v1(&converted);
}

impl Strategy for V1Autoscalers {
    type View<'a> = v1::HorizontalPodAutoscaler<'a>;
    type Edit<'a> = v1::HorizontalPodAutoscalerMut<'a>;

    const HAS_STATUS: bool = true;
    const COLUMNS: &'static [Column] = table::COLUMNS;

    fn apply_defaults(&self, mut autoscaler: Self::Edit<'_>) {
        autoscaler.spec().ensure().min_replicas().default(1);
        edit_as_v2(autoscaler.raw_mut(), |_| {});
    }

    fn prepare(&self, _: &Call<'_>, mut autoscaler: Self::Edit<'_>, old: Option<Self::View<'_>>) {
        let status = old.map_or(value!({}), |old| to_v2(old.raw())["status"].clone());
        edit_as_v2(autoscaler.raw_mut(), |converted| converted.set("status", status));
    }

    fn validate(&self, errs: &mut FieldErrors, autoscaler: Self::View<'_>, old: Option<Self::View<'_>>) {
        Autoscalers.validate(
            errs,
            View::of(&to_v2(autoscaler.raw())),
            old.map(|old| to_v2(old.raw())).as_ref().map(View::of),
        );
    }

    fn prepare_status(&self, _: &Call<'_>, mut autoscaler: Self::Edit<'_>, old: Self::View<'_>) {
        edit_as_v2(autoscaler.raw_mut(), |converted| converted.copy_from(&to_v2(old.raw()), "spec"));
    }

    fn validate_status(&self, errs: &mut FieldErrors, autoscaler: Self::View<'_>, old: Self::View<'_>) {
        Autoscalers.validate_status(errs, autoscaler.cast(), old.cast());
    }

    fn row(&self, autoscaler: Self::View<'_>, now: Timestamp) -> Row {
        table::row(View::of(&to_v2(autoscaler.raw())), now)
    }
}
