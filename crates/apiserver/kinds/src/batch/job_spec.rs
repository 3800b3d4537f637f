//! The spec of a job, which a cron job also holds as a template.

use wherry_views::batch_v1::{JobSpec, JobSpecMut};

use super::job_policies::{validate_failure_policy, validate_success_policy};
use crate::checks::{limit_bytes, require_domain_prefixed_path, unset_or_one_of};
use crate::pod::{Templates, default_template, warn_about_template};
use crate::prelude::*;
use crate::workloads::rules::validate_all_not_negative;

// The status lists indexes, and these limits keep it within the size of an object.
const MANY_INDEXES: i64 = 100_000;
const AT_ONCE_AMONG_MANY: i64 = 10_000;
const MAX_MANAGER_LENGTH: usize = 63;
const NEEDS_INDEXES: &str = "requires indexed completion mode";

pub(super) fn is_indexed(spec: JobSpec<'_>) -> bool {
    spec.completion_mode() == "Indexed"
}

/// The defaults of the spec wherever it stands. A Job has more.
pub(super) fn default_job_spec(release: Release, mut spec: JobSpecMut<'_>) {
    default_template(release, spec.template().ensure());
    if let Some(mut policy) = spec.pod_failure_policy().if_set() {
        policy
            .rules()
            .for_each(|mut rule| rule.on_pod_conditions().for_each(|mut pattern| pattern.status().default("True")));
    }
}

/// Everything but the selector.
pub(super) fn validate_job_spec(
    errs: &mut FieldErrors,
    templates: Templates,
    spec: JobSpec<'_>,
    old: Option<JobSpec<'_>>,
) {
    let (per_index, max_failed) = (spec.backoff_limit_per_index(), spec.max_failed_indexes());
    validate_all_not_negative(
        errs,
        [
            spec.parallelism(),
            spec.completions(),
            spec.active_deadline_seconds(),
            spec.backoff_limit(),
            spec.ttl_seconds_after_finished(),
            per_index,
            max_failed,
        ],
    );
    if max_failed.is_set() && !per_index.is_set() {
        errs.required(per_index, "when maxFailedIndexes is specified");
    }
    if let Some(manager) = spec.managed_by().if_set() {
        require_domain_prefixed_path(errs, manager);
        limit_bytes(errs, manager, MAX_MANAGER_LENGTH);
    }
    unset_or_one_of(errs, spec.completion_mode(), &["NonIndexed", "Indexed"]);
    if is_indexed(spec) {
        validate_indexed(errs, spec);
    } else if spec.completion_mode().opt().is_none_or(|mode| mode == "NonIndexed") {
        [per_index, max_failed]
            .into_iter()
            .filter(|it| it.is_set())
            .for_each(|field| errs.invalid(field, NEEDS_INDEXES));
    }
    validate_failure_policy(errs, spec);
    match spec.success_policy().if_set() {
        Some(policy) if !is_indexed(spec) => errs.invalid(policy, NEEDS_INDEXES),
        Some(_) => validate_success_policy(errs, spec),
        None => {}
    }
    let has_failure_policy = spec.pod_failure_policy().is_set();
    unset_or_one_of(
        errs,
        spec.pod_replacement_policy(),
        if has_failure_policy { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] },
    );
    templates.validate(errs, spec.template(), old.map(JobSpec::template));
    let restart = spec.template().spec().restart_policy();
    match restart.get() {
        "OnFailure" if has_failure_policy => {
            errs.invalid(restart, "only \"Never\" is supported when podFailurePolicy is specified")
        }
        "OnFailure" | "Never" => {}
        // Most likely the default, so the author wrote nothing.
        "Always" => errs.required(restart, "valid values: \"OnFailure\", \"Never\""),
        _ => errs.not_supported(restart, &["OnFailure", "Never"]),
    }
}

fn validate_indexed(errs: &mut FieldErrors, spec: JobSpec<'_>) {
    let (completions, parallelism, max_failed) = (spec.completions(), spec.parallelism(), spec.max_failed_indexes());
    if !completions.is_set() {
        errs.required(completions, "when completion mode is Indexed");
    }
    if parallelism.get() > MANY_INDEXES {
        errs.invalid(
            parallelism,
            format_args!("must be less than or equal to {MANY_INDEXES} when completion mode is Indexed"),
        );
    }
    if completions.is_set() && max_failed.opt() > completions.opt() {
        errs.invalid(max_failed, "must be less than or equal to completions");
    }
    if max_failed.get() > MANY_INDEXES {
        errs.invalid(max_failed, format_args!("must be less than or equal to {MANY_INDEXES}"));
    }
    if completions.get() > MANY_INDEXES && spec.backoff_limit_per_index().is_set() {
        if !max_failed.is_set() {
            errs.required(max_failed, format_args!("must be specified when completions is above {MANY_INDEXES}"));
        }
        for field in [parallelism, max_failed].into_iter().filter(|field| field.get() > AT_ONCE_AMONG_MANY) {
            errs.invalid(field, format_args!("must be less than or equal to {AT_ONCE_AMONG_MANY} when completions are above {MANY_INDEXES} and used with backoff limit per index"));
        }
    }
}

pub(super) fn warn_about_job_spec(call: &Call<'_>, spec: JobSpec<'_>) {
    if is_indexed(spec) && spec.completions().get() > MANY_INDEXES && spec.parallelism().get() > AT_ONCE_AMONG_MANY {
        call.warn(format!("{}: In Indexed Jobs with a number of completions higher than 10^5 and a parallelism higher than 10^4, Kubernetes might not be able to track completedIndexes when a big number of indexes fail", spec.field_path()));
    }
    warn_about_template(call, spec.template());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// kube-apiserver crashes on this one, so no recording has it.
    #[test]
    fn an_indexed_job_without_completions_is_told_only_that() {
        let spec = value!({"completionMode": "Indexed", "maxFailedIndexes": 1, "successPolicy": {"rules": [{"succeededIndexes": "0-2"}]}});
        let mut errs = FieldErrors::new();
        validate_indexed(&mut errs, View::of(&spec));
        validate_success_policy(&mut errs, View::of(&spec));
        assert_eq!(errs.to_string(), "completions: Required value: when completion mode is Indexed");
    }
}
