//! Unless a job asks to choose its own selector, it selects its pods by its UID.

use wherry_object::Map;
use wherry_object::selector::LabelSelector;
use wherry_views::batch_v1::{Job, JobMut};

use crate::prelude::*;
use crate::workloads::rules::{validate_selector, validate_selects_template};

const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";

/// The first two are the older ones.
fn generated_labels(job: &Value) -> [(&'static str, Str); 4] {
    let (uid, name) = (Str::new(job.uid()), Str::new(job.name()));
    [
        ("controller-uid", uid.clone()),
        ("job-name", name.clone()),
        (UID_LABEL, uid),
        ("batch.kubernetes.io/job-name", name),
    ]
}

/// What the author set to other values is left for validation to refuse.
pub(super) fn generate_selector(mut job: JobMut<'_>) {
    let labels = generated_labels(job.view().raw());
    let mut spec = job.spec().ensure();
    for (key, value) in labels {
        if key == UID_LABEL && !spec.view().selector().match_labels().contains_key(key) {
            spec.selector().ensure().match_labels().insert(key, &value);
        }
        if !spec.view().template().metadata().labels().contains_key(key) {
            spec.template().ensure().metadata().ensure().labels().insert(key, value);
        }
    }
}

pub(super) fn validate_job_selector(errs: &mut FieldErrors, job: Job<'_>, old: Option<Job<'_>>) {
    let (selector, template) = (job.spec().selector(), job.spec().template());
    if !selector.is_set() {
        errs.required(selector, "");
    } else if !job.spec().manual_selector().get() {
        validate_generated(errs, job, old);
    }
    validate_selector(errs, selector, old.map(|old| old.spec().selector()));
    validate_selects_template(errs, selector, template);
}

fn validate_generated(errs: &mut FieldErrors, job: Job<'_>, old: Option<Job<'_>>) {
    let (labels, selector) = (job.spec().template().metadata().labels(), job.spec().selector());
    let predates_prefix = old.is_some_and(|old| !old.spec().template().metadata().labels().contains_key(UID_LABEL));
    let expected: Map = generated_labels(job.raw()).into_iter().take(if predates_prefix { 2 } else { 4 }).collect();
    for (key, value) in &expected {
        let demand = format_args!("must be '{}'", value.text());
        match labels.get(key) {
            None => errs.required(labels.field_path().key(key), demand),
            Some(label) if label != value.text() => errs.invalid((label, labels.raw()), demand),
            Some(_) => {}
        }
    }
    if LabelSelector::from_value(selector.raw()).is_ok_and(|selector| !selector.matches(&expected)) {
        errs.invalid(selector, "`selector` not auto-generated");
    }
}
