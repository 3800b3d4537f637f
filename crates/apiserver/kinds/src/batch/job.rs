use wherry_object::{format_str, time};
use wherry_registry::Propagation;
use wherry_views::batch_v1::{Job, JobMut};

use super::job_selector::{generate_selector, validate_job_selector};
use super::job_spec::{default_job_spec, is_indexed, validate_job_spec, warn_about_job_spec};
use super::job_status::{has_condition, validate_job_status};
use super::job_update::validate_job_update;
use crate::pod::{Templates, prepare_template};
use crate::prelude::*;
use crate::warnings::warn_about_name;
use crate::workloads::rules::has_new_spec;
use crate::workloads::table::{CONTAINERS, IMAGES, containers, images, selector};

pub(super) struct Jobs(pub Templates);

impl Strategy for Jobs {
    type View<'a> = Job<'a>;
    type Edit<'a> = JobMut<'a>;

    const TRAITS: Traits = Traits {
        propagation: Propagation::Orphan,
        propagation_warning: "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress this warning",
        ..Traits::DEFAULT
    };
    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const FIELDS: &'static [&'static str] = &["status.successful"];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Status", "string", Description::text("Where the job stands.")),
        Column::new("Completions", "string", Description::Field("io.k8s.api.batch.v1.JobStatus", "succeeded")),
        Column::new("Duration", "string", Description::text("How long the job has run.")),
        Column::AGE,
        CONTAINERS,
        IMAGES,
        Column::wide("Selector", "string", Description::Field("io.k8s.api.batch.v1.JobSpec", "selector")),
    ];

    fn apply_defaults(&self, mut job: JobMut<'_>) {
        let mut spec = job.spec().ensure();
        let given = spec.view();
        let retries = if given.backoff_limit_per_index().is_set() { i32::MAX } else { 6 };
        let replacement = if given.pod_failure_policy().is_set() { "Failed" } else { "TerminatingOrFailed" };
        if !given.parallelism().is_set() {
            spec.completions().default(1);
            spec.parallelism().set(1);
        }
        spec.backoff_limit().default(retries);
        spec.completion_mode().default("NonIndexed");
        spec.suspend().default(false);
        spec.manual_selector().default(false);
        spec.pod_replacement_policy().default(replacement);
        default_job_spec(self.0.release, spec);
        inherit_labels(job);
    }

    fn prepare(&self, _: &Call<'_>, mut job: JobMut<'_>, old: Option<Job<'_>>) {
        prepare_template(self.0.release, job.spec().ensure().template().ensure(), old.map(|old| old.spec().template()));
        if old.is_some() || job.view().spec().manual_selector().get() {
            return;
        }
        // Labels that are only the template's, by default, go on following it.
        let own = job.view().raw().labels();
        let of_pods = job.view().spec().template().raw().labels();
        let inherits = !own.is_empty() && own.is_same(of_pods);
        generate_selector(job.reborrow());
        if inherits {
            job.metadata().ensure().labels().clear();
            inherit_labels(job);
        }
    }

    fn validate(&self, errs: &mut FieldErrors, job: Job<'_>, old: Option<Job<'_>>) {
        let spec = job.spec();
        validate_job_spec(errs, self.0, spec, old.map(Job::spec));
        validate_job_selector(errs, job, old);
        if is_indexed(spec) && spec.completions().get() > 0 {
            let last_hostname = format!("{}-{}", job.raw().name(), spec.completions().get() - 1);
            if !names::dns1123_label(&last_hostname).is_empty() {
                errs.invalid(
                    job.metadata().name(),
                    format_args!("will not able to create pod with invalid DNS label: {last_hostname}"),
                );
            }
        }
        if let Some(old) = old {
            validate_job_update(errs, self.0.release, spec, old);
        }
    }

    fn warn(&self, call: &Call<'_>, job: Job<'_>, old: Option<Job<'_>>) {
        if old.is_none() {
            warn_about_name(call, job.raw(), "Pod names and hostnames");
        }
        if has_new_spec(job, old) {
            warn_about_job_spec(call, job.spec());
        }
    }

    /// A template that had no labels has the generated ones by now.
    fn canonicalize(&self, job: JobMut<'_>) {
        inherit_labels(job);
    }

    fn validate_status(&self, errs: &mut FieldErrors, job: Job<'_>, old: Job<'_>) {
        validate_job_status(errs, self.0.release, job.spec(), job.status(), old.status());
    }

    fn unknown_field(&self, label: &str) -> String {
        format!("field label {} not supported for Job", Quoted(label))
    }

    fn field(&self, job: Job<'_>, _: &str) -> Option<Str> {
        Some(format_str!("{}", job.status().succeeded().get()))
    }

    fn row(&self, job: Job<'_>, now: Timestamp) -> Row {
        let spec = job.spec();
        let status = job.status();
        let first_of = |kinds: &[&'static str]| kinds.iter().copied().find(|kind| has_condition(status, kind));
        let state = first_of(&["Complete", "Failed"])
            .or(job.raw().is_deleting().then_some("Terminating"))
            .or_else(|| first_of(&["Suspended", "FailureTarget", "SuccessCriteriaMet"]));
        let succeeded = status.succeeded().get();
        let completions = match (spec.completions().opt(), spec.parallelism().get()) {
            (None, parallelism @ 2..) => format!("{succeeded}/1 of {parallelism}"),
            (wanted, _) => format!("{succeeded}/{}", wanted.unwrap_or(1)),
        };
        let end = status.completion_time().opt().unwrap_or(now);
        row![
            job.raw().name(),
            state.unwrap_or("Running"),
            completions,
            status.start_time().opt().map(|start| time::human_duration(end.duration_since(start))).unwrap_or_default(),
            age(job.raw(), now),
            containers(spec.template()),
            images(spec.template()),
            selector(spec.selector()),
        ]
    }
}

/// The two share one map, which is how `prepare` tells inherited labels from equal ones.
fn inherit_labels(mut job: JobMut<'_>) {
    let of_pods = job.view().spec().template().raw().labels().clone();
    if job.view().raw().labels().is_empty() && !of_pods.is_empty() {
        job.raw_mut().metadata_mut().insert("labels", of_pods);
    }
}
