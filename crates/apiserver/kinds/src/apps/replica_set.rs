use wherry_views::apps_v1::{ReplicaSet, ReplicaSetMut, ReplicaSetSpec};

use super::validate_narrow_selector;
use crate::pod::{Templates, default_template, prepare_template, warn_about_template};
use crate::prelude::*;
use crate::warnings::warn_about_name;
use crate::workloads::rules::{
    has_new_spec, validate_all_not_negative, validate_long_running, validate_replica_counts, validate_selects_template,
};
use crate::workloads::table::{replica_columns, replica_row, selector};

const SPEC: &str = "io.k8s.api.apps.v1.ReplicaSetSpec";
const STATUS: &str = "io.k8s.api.apps.v1.ReplicaSetStatus";

pub(super) struct ReplicaSets(pub Templates);

impl Strategy for ReplicaSets {
    type View<'a> = ReplicaSet<'a>;
    type Edit<'a> = ReplicaSetMut<'a>;

    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;

    const COLUMNS: &'static [Column] = &replica_columns(SPEC, STATUS);

    fn apply_defaults(&self, mut set: ReplicaSetMut<'_>) {
        let mut spec = set.spec().ensure();
        spec.replicas().default(1);
        default_template(self.0.release, spec.template().ensure());
    }

    fn prepare(&self, _: &Call<'_>, mut set: ReplicaSetMut<'_>, old: Option<ReplicaSet<'_>>) {
        prepare_template(self.0.release, set.spec().ensure().template().ensure(), old.map(|old| old.spec().template()));
    }

    fn validate(&self, errs: &mut FieldErrors, set: ReplicaSet<'_>, old: Option<ReplicaSet<'_>>) {
        validate_replicated_pods(errs, self.0, set.spec(), old.map(ReplicaSet::spec));
    }

    fn warn(&self, call: &Call<'_>, set: ReplicaSet<'_>, old: Option<ReplicaSet<'_>>) {
        if old.is_none() {
            warn_about_name(call, set.raw(), "Pod names and hostnames");
        }
        if has_new_spec(set, old) {
            warn_about_template(call, set.spec().template());
        }
    }

    fn validate_status(&self, errs: &mut FieldErrors, set: ReplicaSet<'_>, _: ReplicaSet<'_>) {
        let status = set.status();
        validate_replica_counts(errs, status, status.fully_labeled_replicas());
        validate_not_negative(errs, status.terminating_replicas());
    }

    fn row(&self, set: ReplicaSet<'_>, now: Timestamp) -> Row {
        replica_row(set, selector(set.spec().selector()), now)
    }
}

/// A deployment's spec can stand for `spec`, as it has all the same fields.
pub(super) fn validate_replicated_pods(
    errs: &mut FieldErrors,
    templates: Templates,
    spec: ReplicaSetSpec<'_>,
    old: Option<ReplicaSetSpec<'_>>,
) {
    validate_all_not_negative(errs, [spec.replicas(), spec.min_ready_seconds()]);
    if !spec.selector().is_set() {
        errs.required(spec.selector(), "");
    }
    validate_narrow_selector(errs, spec.selector(), old.map(ReplicaSetSpec::selector), "deployment");
    if validate_selects_template(errs, spec.selector(), spec.template()) {
        templates.validate(errs, spec.template(), old.map(ReplicaSetSpec::template));
        validate_long_running(errs, spec.template(), "ReplicaSet");
    } else {
        errs.invalid(spec.selector(), "invalid label selector");
    }
    if let Some(old) = old {
        validate_immutable(errs, spec.selector(), old.selector());
    }
}
