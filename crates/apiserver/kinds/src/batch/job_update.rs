use wherry_views::batch_v1::{Job, JobSpec};
use wherry_views::core_v1::PodTemplateSpecMut;

use super::job_spec::is_indexed;
use crate::checks::under;
use crate::prelude::*;

pub(super) fn validate_job_update(errs: &mut FieldErrors, spec: JobSpec<'_>, old_job: Job<'_>) {
    let old = old_job.spec();
    if !spec.completions().same_as(old.completions()) {
        if !is_indexed(spec) {
            errs.invalid((spec.completions(), spec.completions().raw()), IMMUTABLE);
        } else if spec.completions().is_set() && !spec.completions().same_as(spec.parallelism()) {
            errs.invalid(spec.completions(), "can only be modified in tandem with spec.parallelism");
        }
    }
    validate_immutable(errs, spec.selector(), old.selector());
    let mut allowed = old.template().raw().clone();
    let mut allowed = PodTemplateSpecMut::of(&mut allowed);
    // A queue may still decide where a job runs that it has never let start.
    if old.suspend().get() && !old_job.status().start_time().is_set() {
        copy_placement(allowed.reborrow(), spec);
    }
    validate_immutable(errs, spec.template(), allowed.view());

    validate_immutable(errs, spec.pod_failure_policy(), old.pod_failure_policy());
    for field in ["completionMode", "backoffLimitPerIndex", "managedBy"] {
        if spec.raw()[field] != old.raw()[field] {
            errs.invalid((under(spec, field), &spec.raw()[field]), IMMUTABLE);
        }
    }
    validate_immutable(errs, spec.success_policy(), old.success_policy());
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
