use wherry_views::apps_v1::{DaemonSet, DaemonSetMut, DaemonSetUpdateStrategy};

use super::{validate_collision_count, validate_narrow_selector};
use crate::pod::{Templates, default_template, prepare_template, warn_about_template};
use crate::prelude::*;
use crate::workloads::rules::{validate_all_not_negative, validate_long_running, validate_selects_template};
use crate::workloads::share::{magnitude, validate_share_of_whole};
use crate::workloads::table::{CONTAINERS, IMAGES, containers, images, labels, selector};

const STATUS: &str = "io.k8s.api.apps.v1.DaemonSetStatus";
/// Counts the changes of the template. It was a field in older versions, and the controller still reads it.
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub(super) struct DaemonSets(pub Templates);

impl Strategy for DaemonSets {
    type View<'a> = DaemonSet<'a>;
    type Edit<'a> = DaemonSetMut<'a>;

    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Desired", "integer", Description::Field(STATUS, "desiredNumberScheduled")),
        Column::new("Current", "integer", Description::Field(STATUS, "currentNumberScheduled")),
        Column::new("Ready", "integer", Description::Field(STATUS, "numberReady")),
        Column::new("Up-to-date", "integer", Description::Field(STATUS, "updatedNumberScheduled")),
        Column::new("Available", "integer", Description::Field(STATUS, "numberAvailable")),
        Column::new("Node Selector", "string", Description::Field("io.k8s.api.core.v1.PodSpec", "nodeSelector")),
        Column::AGE,
        CONTAINERS,
        IMAGES,
        Column::wide("Selector", "string", Description::Field("io.k8s.api.apps.v1.DaemonSetSpec", "selector")),
    ];

    fn apply_defaults(&self, mut set: DaemonSetMut<'_>) {
        if !set.view().metadata().annotations().contains_key(TEMPLATE_GENERATION) {
            set_template_generation(set.reborrow(), 0);
        }
        let mut spec = set.spec().ensure();
        spec.revision_history_limit().default(10);
        default_template(self.0.release, spec.template().ensure());
        let mut strategy = spec.update_strategy().ensure();
        strategy.type_().default("RollingUpdate");
        let is_rolling = strategy.view().type_() == "RollingUpdate";
        if is_rolling || strategy.view().rolling_update().is_set() {
            let mut rolling = strategy.rolling_update().ensure();
            rolling.max_unavailable().default(i64::from(is_rolling));
            rolling.max_surge().default(0);
        }
    }

    fn prepare(&self, _: &Call<'_>, mut set: DaemonSetMut<'_>, old: Option<DaemonSet<'_>>) {
        prepare_template(self.0.release, set.spec().ensure().template().ensure(), old.map(|old| old.spec().template()));
        let generation = match old {
            None => template_generation(set.view()).max(1),
            Some(old) => template_generation(old)
                .saturating_add((!set.view().spec().template().same_as(old.spec().template())).into()),
        };
        set_template_generation(set, generation);
    }

    fn validate(&self, errs: &mut FieldErrors, set: DaemonSet<'_>, old: Option<DaemonSet<'_>>) {
        let spec = set.spec();
        validate_narrow_selector(errs, spec.selector(), old.map(|old| old.spec().selector()), "daemonset");
        validate_selects_template(errs, spec.selector(), spec.template());
        self.0.validate(errs, spec.template(), old.map(|old| old.spec().template()));
        validate_long_running(errs, spec.template(), "DaemonSet");
        validate_all_not_negative(errs, [spec.min_ready_seconds(), spec.revision_history_limit()]);
        validate_strategy(errs, spec.update_strategy());
        if let Some(old) = old {
            validate_immutable(errs, spec.selector(), old.spec().selector());
        }
    }

    fn warn(&self, call: &Call<'_>, set: DaemonSet<'_>, old: Option<DaemonSet<'_>>) {
        if old.is_none_or(|old| template_generation(old) != template_generation(set)) {
            warn_about_template(call, set.spec().template());
        }
    }

    fn prepare_status(&self, _: &Call<'_>, set: DaemonSetMut<'_>, old: DaemonSet<'_>) {
        set_template_generation(set, template_generation(old));
    }

    fn validate_status(&self, errs: &mut FieldErrors, set: DaemonSet<'_>, old: DaemonSet<'_>) {
        let status = set.status();
        let counts = [
            status.current_number_scheduled(),
            status.number_misscheduled(),
            status.desired_number_scheduled(),
            status.number_ready(),
            status.observed_generation(),
            status.updated_number_scheduled(),
            status.number_available(),
            status.number_unavailable(),
        ];
        validate_all_not_negative(errs, counts);
        validate_collision_count(errs, status.collision_count(), old.status().collision_count());
    }

    fn row(&self, set: DaemonSet<'_>, now: Timestamp) -> Row {
        let (template, status) = (set.spec().template(), set.status());
        row![
            set.raw().name(),
            status.desired_number_scheduled().get(),
            status.current_number_scheduled().get(),
            status.number_ready().get(),
            status.updated_number_scheduled().get(),
            status.number_available().get(),
            labels(template.spec().node_selector().raw().entries()),
            age(set.raw(), now),
            containers(template),
            images(template),
            selector(set.spec().selector()),
        ]
    }
}

fn template_generation(set: DaemonSet<'_>) -> i64 {
    set.metadata().annotations().get(TEMPLATE_GENERATION).and_then(|text| text.get().parse().ok()).unwrap_or(0)
}

fn set_template_generation(mut set: DaemonSetMut<'_>, generation: i64) {
    set.metadata().ensure().annotations().insert(TEMPLATE_GENERATION, generation.to_string());
}

fn validate_strategy(errs: &mut FieldErrors, strategy: DaemonSetUpdateStrategy<'_>) {
    let (unavailable, surge) = (strategy.rolling_update().max_unavailable(), strategy.rolling_update().max_surge());
    match strategy.type_().get() {
        "OnDelete" => {}
        "RollingUpdate" => {
            validate_share_of_whole(errs, unavailable);
            validate_share_of_whole(errs, surge);
            match (magnitude(unavailable) != 0, magnitude(surge) != 0) {
                (true, true) => errs.invalid(surge, "may not be set when maxUnavailable is non-zero"),
                (false, false) => errs.required(unavailable, "cannot be 0 when maxSurge is 0"),
                _ => {}
            }
        }
        _ => errs.not_supported(strategy, &["RollingUpdate", "OnDelete"]),
    }
}
