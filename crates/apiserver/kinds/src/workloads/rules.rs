//! Rules that the kinds with a pod template share.

use wherry_object::selector::LabelSelector;
use wherry_views::apps_v1::ReplicaSetStatus;
use wherry_views::core_v1::PodTemplateSpec;
use wherry_views::{Int, meta_v1};

use crate::checks::{forbid, one_of};
use crate::pod::has_invalid_values;
use crate::prelude::*;

pub(crate) const SELECTOR_MISMATCH: &str = "`selector` does not match template `labels`";

/// The pods of a `kind` that is meant to keep them running.
pub(crate) fn validate_long_running(errs: &mut FieldErrors, template: PodTemplateSpec<'_>, kind: &str) {
    one_of(errs, template.spec().restart_policy(), &["Always"]);
    forbid(
        errs,
        template.spec().active_deadline_seconds(),
        format_args!("activeDeadlineSeconds in {kind} is not Supported"),
    );
}

pub(crate) fn validate_all_not_negative<const N: usize>(errs: &mut FieldErrors, numbers: [Int<'_>; N]) {
    numbers.into_iter().for_each(|number| validate_not_negative(errs, number));
}

pub(crate) fn validate_at_most(errs: &mut FieldErrors, part: Int<'_>, whole: Int<'_>, name_of_whole: &str) {
    if part.get() > whole.get() {
        errs.invalid(part, format_args!("cannot be greater than {name_of_whole}"));
    }
}

/// A selector that was stored with values that no label can have may keep them.
pub(crate) fn validate_selector(
    errs: &mut FieldErrors,
    selector: meta_v1::LabelSelector<'_>,
    old: Option<meta_v1::LabelSelector<'_>>,
) {
    let leniency =
        SelectorLeniency { invalid_values: old.is_some_and(has_invalid_values), ..SelectorLeniency::default() };
    validate_label_selector(errs, selector, leniency);
}

/// Returns whether the selector could be read at all.
pub(crate) fn validate_selects_template(
    errs: &mut FieldErrors,
    selector: meta_v1::LabelSelector<'_>,
    template: PodTemplateSpec<'_>,
) -> bool {
    let Ok(selector) = LabelSelector::from_value(selector.raw()) else { return false };
    if !selector.matches(template.raw().labels()) {
        errs.invalid(template.metadata().labels(), SELECTOR_MISMATCH);
    }
    true
}

/// Whether warnings about the spec are news: an update that leaves it alone gets none.
pub(crate) fn has_new_spec<'a, 'b>(object: impl View<'a>, old: Option<impl View<'b>>) -> bool {
    old.is_none_or(|old| old.raw().generation() != object.raw().generation())
}

/// The counts in the status of any kind that has replicas. `subset` is one more that cannot exceed them.
pub(crate) fn validate_replica_counts(errs: &mut FieldErrors, status: ReplicaSetStatus<'_>, subset: Int<'_>) {
    let (ready, available) = (status.ready_replicas(), status.available_replicas());
    validate_all_not_negative(
        errs,
        [status.replicas(), subset, ready, available, status.observed_generation(), status.terminating_replicas()],
    );
    [subset, ready, available]
        .into_iter()
        .for_each(|part| validate_at_most(errs, part, status.replicas(), "status.replicas"));
    validate_at_most(errs, available, ready, "readyReplicas");
}
