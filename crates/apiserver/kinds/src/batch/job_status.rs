//! The states that a job can be in, whichever controller manages it.
//!
//! Most rules apply only when something that they read has changed, so that an old status can still be updated.

use wherry_views::batch_v1::{JobSpec, JobStatus};

use super::indexes::{first_common_index, parse_indexes};
use super::job_spec::is_indexed;
use crate::checks::{Seen, invalid_as_a_whole};
use crate::prelude::*;
use crate::workloads::rules::validate_all_not_negative;

pub(super) fn has_condition(status: JobStatus<'_>, kind: &str) -> bool {
    status.conditions().iter().any(|condition| condition.type_() == kind && condition.status() == "True")
}

fn is_finished(status: JobStatus<'_>) -> bool {
    has_condition(status, "Complete") || has_condition(status, "Failed")
}

pub(super) fn validate_job_status(
    errs: &mut FieldErrors,
    release: Release,
    spec: JobSpec<'_>,
    status: JobStatus<'_>,
    old: JobStatus<'_>,
) {
    validate_counters(errs, spec, status, old);
    validate_job_conditions(errs, spec, status, old);
    validate_times(errs, release, spec, status, old);
    validate_indexes(errs, spec, status, old);
}

fn validate_counters(errs: &mut FieldErrors, spec: JobSpec<'_>, status: JobStatus<'_>, old: JobStatus<'_>) {
    validate_all_not_negative(
        errs,
        [status.active(), status.succeeded(), status.failed(), status.ready(), status.terminating()],
    );
    let (uncounted, mut pods) = (status.uncounted_terminated_pods(), Seen::new());
    for uid in uncounted.succeeded().iter().chain(uncounted.failed().iter()) {
        if uid.is_empty() {
            errs.invalid(uid, "must not be empty");
        } else if !pods.insert(uid.get()) {
            errs.duplicate(uid);
        }
    }
    let applies = |field: &str| is_finished(status) && (!is_finished(old) || status.raw()[field] != old.raw()[field]);
    if applies("active") && status.active().get() > 0 {
        errs.invalid(status.active(), "active>0 is invalid for finished job");
    }
    if applies("terminating") && status.terminating().get() > 0 {
        errs.invalid(status.terminating(), "terminating>0 is invalid for finished job");
    }
    if applies("uncountedTerminatedPods") && !uncounted.raw().entries().is_empty() {
        errs.invalid(uncounted, "must be empty for finished job");
    }
    let is_recounted = !status.ready().same_as(old.ready()) || !status.active().same_as(old.active());
    if is_recounted && status.ready().is_set() && status.ready().get() > status.active().get() {
        errs.invalid(status.ready(), "cannot set more ready pods than active");
    }
    if status.failed().get() < old.failed().get() {
        errs.invalid(status.failed(), "cannot decrease the failed counter");
    }
    // Scaling an indexed job down forgets the indexes that it loses.
    let is_elastic = is_indexed(spec) && spec.completions().same_as(spec.parallelism());
    if !is_elastic && status.succeeded().get() < old.succeeded().get() {
        errs.invalid(status.succeeded(), "cannot decrease the succeeded counter");
    }
}

fn validate_job_conditions(errs: &mut FieldErrors, spec: JobSpec<'_>, status: JobStatus<'_>, old: JobStatus<'_>) {
    let (has, had) = (|kind| has_condition(status, kind), |kind| has_condition(old, kind));
    let changed = |kind| has(kind) != had(kind);
    let mut refuse = |is_broken: bool, why: &dyn std::fmt::Display| {
        if is_broken {
            invalid_as_a_whole(errs, status.conditions(), why);
        }
    };
    for other in ["Failed", "FailureTarget"] {
        refuse(
            has("Complete") && has(other) && (changed("Complete") || changed(other)),
            &format_args!("cannot set Complete=True and {other}=true conditions"),
        );
        refuse(
            has("SuccessCriteriaMet") && has(other),
            &format_args!("cannot set SuccessCriteriaMet=True and {other}=true conditions"),
        );
    }
    let is_failure_new = changed("Failed") || !status.failed_indexes().same_as(old.failed_indexes());
    refuse(
        has("Failed") && !has("FailureTarget") && is_failure_new,
        &"cannot set Failed=True condition without the FailureTarget=true condition",
    );
    let is_unearned = has("Complete") && !has("SuccessCriteriaMet");
    refuse(
        is_unearned && (changed("Complete") || changed("SuccessCriteriaMet")),
        &"cannot set Complete=True condition without the SuccessCriteriaMet=true condition",
    );
    refuse(
        is_unearned && spec.success_policy().is_set(),
        &"cannot set Complete=True for Job with SuccessPolicy unless SuccessCriteriaMet=True",
    );
    for kind in ["Failed", "Complete", "FailureTarget"] {
        refuse(had(kind) && !has(kind), &format_args!("cannot disable the terminal {kind}=True condition"));
    }
    refuse(
        had("SuccessCriteriaMet") && !has("SuccessCriteriaMet"),
        &"cannot disable the SuccessCriteriaMet=True condition",
    );
    refuse(
        had("Complete") && !had("SuccessCriteriaMet") && has("SuccessCriteriaMet"),
        &"cannot set SuccessCriteriaMet=True for Job already has Complete=true conditions",
    );
}

fn validate_times(
    errs: &mut FieldErrors,
    release: Release,
    spec: JobSpec<'_>,
    status: JobStatus<'_>,
    old: JobStatus<'_>,
) {
    let (start, end, is_complete) = (status.start_time(), status.completion_time(), has_condition(status, "Complete"));
    let (start_moved, end_moved) = (!start.same_as(old.start_time()), !end.same_as(old.completion_time()));
    if end_moved || is_complete != has_condition(old, "Complete") {
        match (end.is_set(), is_complete) {
            (true, false) => errs.invalid(end, "cannot set completionTime when there is no Complete=True condition"),
            (false, true) => errs.required(end, "completionTime is required for Complete jobs"),
            _ => {}
        }
    }
    if (start_moved || end_moved) && end.is_set() && end.opt() < start.opt() {
        errs.invalid(end, "must be equal to or after `startTime`");
    }
    let never_starts = spec.suspend().get() && spec.completions().opt() == Some(0);
    if is_finished(status) && !start.is_set() && !never_starts && (start_moved || !is_finished(old)) {
        errs.required(start, "startTime is required for finished job");
    }
    if end_moved && end.is_set() && old.completion_time().is_set() {
        errs.invalid(end, IMMUTABLE);
    }
    let is_resumed = status.conditions().iter().any(|it| it.type_() == "Suspended" && it.status() == "False");
    let is_resuming = is_resumed && has_condition(old, "Suspended");
    if start_moved && old.start_time().is_set() && !spec.suspend().get() && !is_resuming {
        if release.is_at_least(Version::V1_36) {
            errs.invalid(start, "field is immutable for unsuspended job once set");
        } else {
            errs.required(start, "startTime cannot be removed for unsuspended job");
        }
    }
}

fn validate_indexes(errs: &mut FieldErrors, spec: JobSpec<'_>, status: JobStatus<'_>, old: JobStatus<'_>) {
    let (completed, failed) = (status.completed_indexes(), status.failed_indexes());
    let (completed_changed, failed_changed) =
        (!completed.same_as(old.completed_indexes()), !failed.same_as(old.failed_indexes()));
    if completed_changed && !completed.is_empty() && !is_indexed(spec) {
        errs.invalid(completed, "cannot set non-empty completedIndexes when non-indexed completion mode");
    }
    if failed_changed && failed.is_set() && !spec.backoff_limit_per_index().is_set() {
        errs.invalid(failed, "cannot set non-null failedIndexes when backoffLimitPerIndex is null");
    }
    let Some(completions) = spec.completions().opt().filter(|_| completed_changed || failed_changed) else { return };
    let mut read = |field: Text<'_>, name: &str, is_checked: bool| {
        parse_indexes(field.get(), completions).unwrap_or_else(|problem| {
            if is_checked {
                errs.invalid(field, format_args!("error parsing {name}: {problem}"));
            }
            Vec::new()
        })
    };
    let completed = read(completed, "completedIndexes", completed_changed);
    let failed_set = read(failed, "failedIndexes", failed_changed && spec.backoff_limit_per_index().is_set());
    if let Some(index) = first_common_index(&completed, &failed_set) {
        errs.invalid(failed, format_args!("failedIndexes and completedIndexes overlap at index: {index}"));
    }
}
