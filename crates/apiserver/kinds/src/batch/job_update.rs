use wherry_views::batch_v1::{Job, JobSpec};
use wherry_views::core_v1::PodTemplateSpecMut;

use super::job_spec::is_indexed;
use super::job_status::has_condition;
use crate::checks::under;
use crate::prelude::*;

pub(super) fn validate_job_update(errs: &mut FieldErrors, release: Release, spec: JobSpec<'_>, old_job: Job<'_>) {
    let old = old_job.spec();
    if !spec.completions().same_as(old.completions()) {
        if !is_indexed(spec) {
            errs.invalid((spec.completions(), spec.completions().raw()), IMMUTABLE);
        } else if spec.completions().is_set() && !spec.completions().same_as(spec.parallelism()) {
            errs.invalid(spec.completions(), "can only be modified in tandem with spec.parallelism");
        }
    }
    validate_immutable(errs, spec.selector(), old.selector());
    validate_template_update(errs, release, spec, old_job);
    validate_immutable(errs, spec.pod_failure_policy(), old.pod_failure_policy());
    for field in ["completionMode", "backoffLimitPerIndex", "managedBy"] {
        if spec.raw()[field] != old.raw()[field] {
            errs.invalid((under(spec, field), &spec.raw()[field]), IMMUTABLE);
        }
    }
    validate_immutable(errs, spec.success_policy(), old.success_policy());
}

/// A queue may still decide where a suspended job runs, and with how much.
fn validate_template_update(errs: &mut FieldErrors, release: Release, spec: JobSpec<'_>, old_job: Job<'_>) {
    let (old, status) = (old_job.spec(), old_job.status());
    let has_never_run = old.suspend().get() && !status.start_time().is_set();
    let is_known_to_rest = has_never_run && release.is_at_least(Version::V1_36);
    let is_resting =
        (is_known_to_rest || old.suspend().get() && has_condition(status, "Suspended")) && status.active().get() == 0;
    let mut allowed = old.template().raw().clone();
    let mut allowed = PodTemplateSpecMut::of(&mut allowed);
    let may_move =
        if release.has(Gate::MutableSchedulingDirectivesForSuspendedJobs) { is_resting } else { has_never_run };
    if may_move {
        copy_placement(allowed.reborrow(), spec);
    }
    if !(is_resting && release.has(Gate::MutablePodResourcesForSuspendedJobs)) {
        return validate_immutable(errs, spec.template(), allowed.view());
    }
    let (wanted, mut pod) = (spec.template().spec(), allowed.spec().ensure());
    for (mut container, wanted) in pod.containers().iter_mut().zip(wanted.containers().iter()) {
        container.resources().copy_from(wanted.resources());
    }
    for (mut container, wanted) in pod.init_containers().iter_mut().zip(wanted.init_containers().iter()) {
        container.resources().copy_from(wanted.resources());
    }
    validate_immutable(errs, wanted, pod.view());
}

fn copy_placement(mut template: PodTemplateSpecMut<'_>, from: JobSpec<'_>) {
    let (metadata, wanted) = (from.template().metadata(), from.template().spec());
    template.metadata().ensure().labels().copy_from(metadata.labels());
    template.metadata().ensure().annotations().copy_from(metadata.annotations());
    let mut spec = template.spec().ensure();
    spec.node_selector().copy_from(wanted.node_selector());
    spec.tolerations().copy_from(wanted.tolerations());
    spec.scheduling_gates().copy_from(wanted.scheduling_gates());
    spec.affinity().ensure().node_affinity().copy_from(wanted.affinity().node_affinity());
    if !wanted.affinity().is_set() && spec.view().affinity().raw().entries().is_empty() {
        spec.affinity().clear();
    }
}
