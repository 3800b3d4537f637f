//! CronJobs, which make a Job at each time of their schedule.

mod schedule;

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashSet;
pub use schedule::scheduled_job;
use schedule::{has_missed_many, last_due, schedule_of};
use wherry_cache::Key;
use wherry_cluster::Runner;
use wherry_cluster::events::reference;
use wherry_cluster::resources::{CRON_JOBS, JOBS};
use wherry_object::time::{Timestamp, format_seconds};
use wherry_object::{Reason, Status, Value, value};
use wherry_views::View;
use wherry_views::batch_v1::{CronJob, Job};

use crate::Shared;
use crate::driver::{self, Identity, Workload};
use crate::index::ControllerRef;
use crate::job::finished_condition;
use crate::pass::{Pass, is_namespace_terminating, seconds_after, unless_gone};

struct CronJobs;

pub(crate) fn start(runner: &Runner, shared: &Arc<Shared>) {
    let account = "cronjob-controller";
    let queue = driver::start(runner, shared, Identity { resource: &CRON_JOBS, account, component: account }, CronJobs);
    shared.jobs.route_to(&*runner.cluster, &CRON_JOBS, &queue);
}

struct Runs<'a> {
    pass: &'a Pass<'a>,
    cron_job: CronJob<'a>,
    /// References to the Jobs that have not finished.
    active: Vec<Value>,
    last_schedule: Option<Timestamp>,
    last_success: Option<Timestamp>,
}

#[async_trait]
impl Workload for CronJobs {
    type Memory = ();

    async fn reconcile(&self, pass: &Pass<'_>, cron_job: Value, (): &mut ()) -> Result<(), Status> {
        let status = CronJob::of(&cron_job).status();
        let mut runs = Runs {
            pass,
            cron_job: CronJob::of(&cron_job),
            active: status.active().raw().items().to_vec(),
            last_schedule: status.last_schedule_time().opt(),
            last_success: status.last_successful_time().opt(),
        };
        let jobs = pass.shared.jobs.controlled_by(cron_job.namespace(), cron_job.uid());
        let jobs = Vec::from_iter(jobs.iter().map(|job| &job.facts));
        runs.observe(&jobs);
        let started = runs.start_due().await;
        let status = value!({
            "active": runs.active.clone(),
            "lastScheduleTime": runs.last_schedule.map(format_seconds),
            "lastSuccessfulTime": runs.last_success.map(format_seconds),
        });
        pass.write_status(&mut cron_job.clone(), status).await?;
        runs.trim_history(&jobs).await?;
        started
    }
}

impl Runs<'_> {
    fn listed(&self, reference: &Value) -> Option<Value> {
        let key = Key::new(self.cron_job.raw().namespace(), reference["name"].text());
        self.pass.shared.jobs.get(&key).filter(|job| reference["uid"] == &*job.uid).map(|job| job.facts.clone())
    }

    fn observe(&mut self, jobs: &[&Value]) {
        let listed = HashSet::from_iter(self.cron_job.status().active().iter().map(|job| job.uid().get()));
        for job in jobs {
            match finished_condition(job) {
                None if !listed.contains(job.uid()) && !job.is_deleting() => {
                    let message = format!("Saw a job that the controller did not create or forgot: {}", job.name());
                    self.pass.warn("UnexpectedJob", message);
                }
                Some(condition) if condition.type_() == "Complete" => {
                    self.last_success = self.last_success.max(Job::of(job).status().completion_time().opt());
                }
                _ => {}
            }
        }
        for reference in std::mem::take(&mut self.active) {
            let name = reference["name"].text();
            let Some(job) = self.listed(&reference) else {
                self.pass.report("MissingJob", format!("Active job went missing: {name}"));
                continue;
            };
            match finished_condition(&job) {
                Some(it) => {
                    self.pass.report("SawCompletedJob", format!("Saw completed job: {name}, condition: {}", it.type_()))
                }
                None => self.active.push(reference),
            }
        }
    }

    async fn start_due(&mut self) -> Result<(), Status> {
        let spec = self.cron_job.spec();
        let now = self.pass.now;
        if self.cron_job.raw().is_deleting() || spec.suspend().get() {
            return Ok(());
        }
        let schedule = match schedule_of(spec) {
            Ok(schedule) => schedule,
            Err(problem) => {
                self.pass
                    .warn("UnparseableSchedule", format!("unparseable schedule: \"{}\" : {problem}", spec.schedule()));
                return Ok(());
            }
        };
        let last = self.last_schedule.or(self.cron_job.metadata().creation_timestamp().opt()).unwrap_or(now);
        let due = last_due(&schedule, last, now);
        if let Some(next) = schedule.next_after(due.unwrap_or(last)) {
            self.pass.repeat_at(next);
        }
        let oldest_allowed = spec.starting_deadline_seconds().opt().map(|it| seconds_after(now, it.saturating_neg()));
        let Some(due) = due.filter(|due| Some(*due) >= oldest_allowed) else { return Ok(()) };
        if has_missed_many(&schedule, last.max(oldest_allowed.unwrap_or(last)), now) {
            let message =
                "too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew";
            self.pass.warn("TooManyMissedTimes", message);
        }
        let job = scheduled_job(self.cron_job.raw(), due);
        if self.active.iter().any(|reference| reference["name"] == job.name()) {
            return Ok(());
        }
        match spec.concurrency_policy().get() {
            "Forbid" if !self.active.is_empty() => {
                let message = "Not starting job because prior execution is running and concurrency policy is Forbid";
                self.pass.report("JobAlreadyActive", message);
                return Ok(());
            }
            "Replace" => {
                while let Some(reference) = self.active.last() {
                    self.delete(reference["name"].text(), reference["uid"].text()).await?;
                    self.active.pop();
                }
            }
            _ => {}
        }
        self.create(job, due).await
    }

    async fn create(&mut self, job: Value, due: Timestamp) -> Result<(), Status> {
        let key = Key::of(&job);
        let job = match self.pass.client.create(&JOBS, job).await {
            Ok(created) => {
                self.pass.report("SuccessfulCreate", format!("Created job {}", key.name));
                created
            }
            // An earlier pass may have failed to write the status.
            Err(error) if error.is(Reason::AlreadyExists) => {
                self.pass.client.get(&JOBS, &key.namespace, &key.name).await?
            }
            Err(error) if is_namespace_terminating(&error) => return Err(error),
            Err(error) => {
                self.pass.warn("FailedCreate", format!("Error creating job: {}", error.message));
                return Err(error);
            }
        };
        if ControllerRef::of(&job).is_some_and(|controller| controller.uid == self.cron_job.raw().uid()) {
            let mut reference = reference(&job);
            reference.set("resourceVersion", job.resource_version());
            self.active.push(reference);
            self.last_schedule = Some(due);
        }
        Ok(())
    }

    async fn delete(&self, name: &str, uid: &str) -> Result<(), Status> {
        let key = Key::new(self.cron_job.raw().namespace(), name);
        let outcome = unless_gone(self.pass.delete(&JOBS, &key, uid).await);
        match &outcome {
            Ok(()) => self.pass.report("SuccessfulDelete", format!("Deleted job {name}")),
            Err(error) => self.pass.warn("FailedDelete", format!("Deleted job: {}", error.message)),
        }
        outcome
    }

    async fn trim_history(&self, jobs: &[&Value]) -> Result<(), Status> {
        let spec = self.cron_job.spec();
        for (type_, limit) in
            [("Complete", spec.successful_jobs_history_limit()), ("Failed", spec.failed_jobs_history_limit())]
        {
            let Some(limit) = limit.opt().and_then(|limit| usize::try_from(limit).ok()) else { continue };
            let has_ended_so = |job: &&&Value| finished_condition(job).is_some_and(|it| it.type_() == type_);
            let mut finished = Vec::from_iter(jobs.iter().filter(has_ended_so).filter(|job| !job.is_deleting()));
            finished.sort_by_cached_key(|job| Job::of(job).status().start_time().opt().unwrap_or(Timestamp::MAX));
            for job in &finished[..finished.len().saturating_sub(limit)] {
                self.delete(job.name(), job.uid()).await?;
            }
        }
        Ok(())
    }
}
