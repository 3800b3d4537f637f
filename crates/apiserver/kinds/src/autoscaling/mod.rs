//! HorizontalPodAutoscalers. The rules are written for v2, in which they are stored; v1 converts and follows them.

mod conversion;
mod table;
mod validation;

use std::sync::Arc;

use wherry_schema::GatedFields;
use wherry_views::{autoscaling_v1 as v1, autoscaling_v2 as v2};

use self::conversion::{FromV1, drop_v1_annotations, to_v1, to_v2};
use crate::prelude::*;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let (plural, release) = ("horizontalpodautoscalers", context.settings.release);
    let versions = [
        Resource::stored(&context.store, plural, Autoscalers(release)),
        Resource::stored(&context.store, plural, V1Autoscalers(Autoscalers(release))),
    ];
    let finish = |resource: Resource| {
        let is_v1 = resource.kind.version() == "v1";
        resource.namespaced().short_names(&["hpa"]).category("all").with_storage(|stored| {
            stored.api_version = Some("autoscaling/v2".into());
            stored.converter = Some(Arc::new(FromV1(is_v1, release)));
        })
    };
    versions.map(finish).into()
}

struct Autoscalers(Release);

impl Strategy for Autoscalers {
    type View<'a> = v2::HorizontalPodAutoscaler<'a>;
    type Edit<'a> = v2::HorizontalPodAutoscalerMut<'a>;

    const HAS_STATUS: bool = true;
    const EMPTY_IS_SET: &'static [&'static [&'static str]] =
        &[&["spec", "behavior", "scaleUp", "policies"], &["spec", "behavior", "scaleDown", "policies"]];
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
            if up.view().policies().raw().is_null() {
                up.policies().set(value!([policy("Pods", 4), policy("Percent", 100)]));
            }
            let mut down = behavior.scale_down().ensure();
            down.select_policy().default("Max");
            if down.view().policies().raw().is_null() {
                down.policies().set(value!([policy("Percent", 100)]));
            }
        }
    }

    fn prepare(&self, _: &Call<'_>, mut autoscaler: Self::Edit<'_>, old: Option<Self::View<'_>>) {
        if !self.0.is_at_least(Version::V1_37) {
            return;
        }
        let is_changed = !old.is_some_and(|old| autoscaler.view().spec().same_as(old.spec()));
        let generation = old.map_or(0, |old| old.raw().generation());
        autoscaler.metadata().ensure().generation().set(generation.saturating_add(is_changed.into()));
    }

    fn validate(&self, errs: &mut FieldErrors, autoscaler: Self::View<'_>, old: Option<Self::View<'_>>) {
        validation::validate_spec(errs, self.0, autoscaler.spec(), old.map(|old| old.spec()));
    }

    fn validate_status(&self, errs: &mut FieldErrors, autoscaler: Self::View<'_>, _: Self::View<'_>) {
        validate_not_negative(errs, autoscaler.status().current_replicas());
        validate_not_negative(errs, autoscaler.status().desired_replicas());
    }

    fn row(&self, autoscaler: Self::View<'_>, now: Timestamp) -> Row {
        table::row(autoscaler, now)
    }
}

struct V1Autoscalers(Autoscalers);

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

    fn prepare(&self, call: &Call<'_>, mut autoscaler: Self::Edit<'_>, old: Option<Self::View<'_>>) {
        let old = old.map(|old| to_v2(old.raw()));
        edit_as_v2(autoscaler.raw_mut(), |converted| {
            converted.set("status", old.as_ref().map_or(value!({}), |old| old["status"].clone()));
            GatedFields::of(v2::HorizontalPodAutoscaler::schema(), call.release()).drop_from(converted, old.as_ref());
            self.0.prepare(call, Edit::of(converted), old.as_ref().map(View::of));
        });
    }

    fn validate(&self, errs: &mut FieldErrors, autoscaler: Self::View<'_>, old: Option<Self::View<'_>>) {
        self.0.validate(
            errs,
            View::of(&to_v2(autoscaler.raw())),
            old.map(|old| to_v2(old.raw())).as_ref().map(View::of),
        );
    }

    fn prepare_status(&self, _: &Call<'_>, mut autoscaler: Self::Edit<'_>, old: Self::View<'_>) {
        edit_as_v2(autoscaler.raw_mut(), |converted| converted.copy_from(&to_v2(old.raw()), "spec"));
    }

    fn validate_status(&self, errs: &mut FieldErrors, autoscaler: Self::View<'_>, old: Self::View<'_>) {
        self.0.validate_status(errs, autoscaler.cast(), old.cast());
    }

    fn row(&self, autoscaler: Self::View<'_>, now: Timestamp) -> Row {
        table::row(View::of(&to_v2(autoscaler.raw())), now)
    }
}
