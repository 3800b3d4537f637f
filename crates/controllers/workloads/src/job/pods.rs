//! A Job's pods.

use wherry_object::{Value, value};
use wherry_views::batch_v1::Job;
use wherry_views::core_v1::{ContainerMut, PodMut};
use wherry_views::{Edit, View};

use crate::template::{pod_from, set_annotation, set_label};

/// Keeps a pod until the Job has counted it.
pub(crate) const TRACKING_FINALIZER: &str = "batch.kubernetes.io/job-tracking";
/// Both an annotation and a label.
pub(crate) const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";
pub(super) const FAILURE_COUNT: &str = "batch.kubernetes.io/job-index-failure-count";
pub(super) const IGNORED_FAILURE_COUNT: &str = "batch.kubernetes.io/job-index-ignored-failure-count";
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";
const LONGEST_PREFIX: usize = 58;

/// The first pod for an index, which a Job that is not indexed ignores.
pub fn job_pod(job: &Value, index: i64) -> Value {
    let spec = Job::of(job).spec();
    let mut pod = pod_from(job, spec.template());
    if !spec.template().metadata().finalizers().contains(TRACKING_FINALIZER) {
        PodMut::of(&mut pod).metadata().ensure().finalizers().push(TRACKING_FINALIZER);
    }
    if spec.completion_mode() != "Indexed" {
        return pod;
    }
    set_annotation(&mut pod, COMPLETION_INDEX, index.to_string());
    set_label(&mut pod, COMPLETION_INDEX, index.to_string());
    if spec.backoff_limit_per_index().is_set() {
        set_annotation(&mut pod, FAILURE_COUNT, "0");
    }
    let suffix = format!("-{index}-");
    let longest_stem = LONGEST_PREFIX - suffix.len();
    let mut edit = PodMut::of(&mut pod);
    edit.metadata().ensure().generate_name().set(format!("{:.longest_stem$}{suffix}", job.name()));
    let mut pod_spec = edit.spec().ensure();
    pod_spec.hostname().set(format!("{}-{index}", job.name()));
    pod_spec.init_containers().for_each(expose_index);
    pod_spec.containers().for_each(expose_index);
    pod
}

fn expose_index(mut container: ContainerMut<'_>) {
    if !container.view().env().iter().any(|variable| variable.name() == INDEX_VARIABLE) {
        let source = value!({"fieldRef": {"fieldPath": format!("metadata.labels['{COMPLETION_INDEX}']")}});
        container.env().push(value!({"name": INDEX_VARIABLE, "valueFrom": source}));
    }
}
