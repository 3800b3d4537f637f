use wherry_registry::table::since;
use wherry_views::batch_v1::{CronJob, CronJobMut, CronJobSpec};

use super::job_spec::{default_job_spec, validate_job_spec, warn_about_job_spec};
use crate::checks::{require, require_one_of};
use crate::pod::{Templates, prepare_template};
use crate::prelude::*;
use crate::warnings::warn_about_name;
use crate::workloads::rules::{has_new_spec, validate_all_not_negative};
use crate::workloads::table::{CONTAINERS, IMAGES, containers, images, selector};
use wherry_object::cron::{Schedule, time_zone_problems};

const SPEC: &str = "io.k8s.api.batch.v1.CronJobSpec";
const STATUS: &str = "io.k8s.api.batch.v1.CronJobStatus";
/// Leaves room in a label for the suffix of each job's name.
const MAX_NAME_LENGTH: usize = 52;

pub(super) struct CronJobs(pub Templates);

impl Strategy for CronJobs {
    type View<'a> = CronJob<'a>;
    type Edit<'a> = CronJobMut<'a>;

    const TRAITS: Traits = Traits { rechecks_metadata: false, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Schedule", "string", Description::Field(SPEC, "schedule")),
        Column::new("Timezone", "string", Description::Field(SPEC, "timeZone")),
        Column::new("Suspend", "boolean", Description::Field(SPEC, "suspend")),
        Column::new("Active", "integer", Description::Field(STATUS, "active")),
        Column::new("Last Schedule", "string", Description::Field(STATUS, "lastScheduleTime")),
        Column::AGE,
        CONTAINERS,
        IMAGES,
        Column::wide("Selector", "string", Description::Field("io.k8s.api.batch.v1.JobSpec", "selector")),
    ];

    fn apply_defaults(&self, mut cron: CronJobMut<'_>) {
        let mut spec = cron.spec().ensure();
        spec.concurrency_policy().default("Allow");
        spec.suspend().default(false);
        spec.successful_jobs_history_limit().default(3);
        spec.failed_jobs_history_limit().default(1);
        default_job_spec(self.0.release, spec.job_template().ensure().spec().ensure());
    }

    fn prepare(&self, _: &Call<'_>, mut cron: CronJobMut<'_>, old: Option<CronJob<'_>>) {
        let old = old.map(|old| old.spec().job_template().spec().template());
        prepare_template(
            self.0.release,
            cron.spec().ensure().job_template().ensure().spec().ensure().template().ensure(),
            old,
        );
    }

    fn validate(&self, errs: &mut FieldErrors, cron: CronJob<'_>, old: Option<CronJob<'_>>) {
        let spec = cron.spec();
        let job = spec.job_template().spec();
        let old = old.map(CronJob::spec);
        validate_schedule(errs, spec, old);
        validate_all_not_negative(
            errs,
            [spec.starting_deadline_seconds(), spec.successful_jobs_history_limit(), spec.failed_jobs_history_limit()],
        );
        require_one_of(errs, spec.concurrency_policy(), &["Allow", "Forbid", "Replace"]);
        validate_job_spec(errs, self.0, job, old.map(|old| old.job_template().spec()));
        if job.selector().is_set() {
            errs.invalid(job.selector(), "`selector` will be auto-generated");
        }
        if job.manual_selector().get() {
            errs.not_supported(job.manual_selector(), &["nil", "false"]);
        }
        if old.is_none() && cron.raw().name().len() > MAX_NAME_LENGTH {
            errs.invalid(cron.metadata().name(), names::max_len_error(MAX_NAME_LENGTH));
        }
    }

    fn warn(&self, call: &Call<'_>, cron: CronJob<'_>, old: Option<CronJob<'_>>) {
        if old.is_none() {
            warn_about_name(call, cron.raw(), "Pod names and hostnames");
        }
        if has_new_spec(cron, old) {
            warn_about_job_spec(call, cron.spec().job_template().spec());
        }
        if names_zone(cron.spec()) {
            call.warn("cannot use TZ or CRON_TZ in spec.schedule, use timeZone instead, see https://kubernetes.io/docs/concepts/workloads/controllers/cron-jobs/ for more details");
        }
    }

    fn row(&self, cron: CronJob<'_>, now: Timestamp) -> Row {
        let spec = cron.spec();
        let job = cron.spec().job_template().spec();
        let last = cron.status().last_schedule_time().opt();
        row![
            cron.raw().name(),
            spec.schedule().get(),
            spec.time_zone().opt().unwrap_or("<none>"),
            if spec.suspend().get() { "True" } else { "False" },
            cron.status().active().len(),
            if last.is_some() { since(last, now) } else { "<none>".into() },
            age(cron.raw(), now),
            containers(job.template()),
            images(job.template()),
            selector(job.selector()),
        ]
    }
}

fn names_zone(spec: CronJobSpec<'_>) -> bool {
    spec.schedule().get().contains("TZ")
}

fn validate_schedule(errs: &mut FieldErrors, spec: CronJobSpec<'_>, old: Option<CronJobSpec<'_>>) {
    let schedule = spec.schedule();
    let zone = spec.time_zone();
    if require(errs, schedule) {
        errs.invalid_each(schedule, Schedule::parse(schedule.get()).err());
    }
    if names_zone(spec) && !old.is_some_and(names_zone) {
        errs.invalid(schedule, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead");
    } else if names_zone(spec) && zone.is_set() {
        errs.invalid(schedule, "cannot use both timeZone field and TZ or CRON_TZ in schedule");
    }
    if zone.is_set() && old.is_none_or(|old| !zone.same_as(old.time_zone())) {
        errs.invalid_each(zone, time_zone_problems(zone.get()));
    }
}
