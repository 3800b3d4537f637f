//! Jobs, which run pods until enough have succeeded or too many have failed.

mod backoff;
mod indexes;
mod leftovers;
mod pods;
mod policies;
mod staffing;
mod tally;
mod time_to_live;
mod tracking;

use std::sync::Arc;

use async_trait::async_trait;
use backoff::Backoff;
pub use pods::job_pod;
pub(crate) use pods::{COMPLETION_INDEX, TRACKING_FINALIZER};
use tally::{Tally, Verdict};
use wherry_cluster::Runner;
use wherry_cluster::resources::JOBS;
use wherry_object::time::{Timestamp, format_seconds};
use wherry_object::{Status, Value};
use wherry_release::Gate;
use wherry_views::View;
use wherry_views::batch_v1::{Job, JobCondition, JobStatus};

use crate::Shared;
use crate::adoption::Claim;
use crate::conditions::{Conditions, condition};
use crate::driver::{self, Identity, Workload};
use crate::pass::{Pass, seconds_after};
use crate::pod::Pod;

const ACCOUNT: &str = "job-controller";
const SUSPENDED: &str = "Suspended";

struct Jobs;

pub(crate) fn start(runner: &Runner, shared: &Arc<Shared>) {
    let queue = driver::start(runner, shared, Identity { resource: &JOBS, account: ACCOUNT, component: ACCOUNT }, Jobs);
    shared.pods.route_to(&*runner.cluster, &JOBS, &queue);
    leftovers::start(runner, shared);
    let account = "ttl-after-finished-controller";
    driver::start(runner, shared, Identity { resource: &JOBS, account, component: account }, time_to_live::TimeToLive);
}

/// Its condition `Complete` or `Failed`.
pub(crate) fn finished_condition(job: &Value) -> Option<JobCondition<'_>> {
    let mut conditions = Job::of(job).status().conditions().iter();
    conditions.find(|it| matches!(it.type_().get(), "Complete" | "Failed") && it.status() == "True")
}

fn is_managed_elsewhere(job: &Value) -> bool {
    Job::of(job).spec().managed_by().opt().is_some_and(|manager| manager != "kubernetes.io/job-controller")
}

#[async_trait]
impl Workload for Jobs {
    type Memory = Backoff;

    async fn reconcile(&self, pass: &Pass<'_>, job: Value, backoff: &mut Backoff) -> Result<(), Status> {
        if is_managed_elsewhere(&job) || finished_condition(&job).is_some() {
            return Ok(());
        }
        let claim = Claim { finalizer: Some(TRACKING_FINALIZER), ..Claim::among(&pass.shared.pods) };
        let pods = claim.settle(pass, &job).await?;
        let tally = Tally::new(Job::of(&job), &pods);
        let news = tally.ended.iter().filter(|ended| ended.is_news);
        let next_backoff = backoff.after(news.map(|ended| (ended.at, ended.failure.is_none())).collect());

        let mut status = job["status"].clone();
        let mut conditions = Conditions::of(&job);
        let start = start_time(pass, tally.job, &conditions);
        let verdict = tally.verdict(is_past_deadline(pass, tally.job, start));
        let outcome = match &verdict {
            Some(_) => pass.delete_pods(&tally.active).await,
            None if job.is_deleting() => Ok(()),
            None => staffing::adjust(pass, &tally, next_backoff).await,
        };
        status.set("startTime", start.map(format_seconds));
        let mut suspension_event = None;
        match &verdict {
            Some(verdict) => {
                let type_ = if verdict.is_success { "SuccessCriteriaMet" } else { "FailureTarget" };
                if !conditions.is_true(type_) {
                    conditions.put(probed(type_, "True", &verdict.reason, &verdict.message, pass.now));
                }
                // Even a Job that was never resumed needs one to finish.
                status.set("startTime", format_seconds(tally.job.status().start_time().opt().unwrap_or(pass.now)));
            }
            None if job.is_deleting() => {}
            None => suspension_event = note_suspension(pass, tally.job, &mut conditions, &mut status),
        }
        status.set("conditions", conditions.to_value());

        let present_pods = || pass.shared.pods.controlled_by(job.namespace(), job.uid());
        let mut stored = job.clone();
        tracking::count(&mut status, &pods);
        let done = tracking::note(&tally, verdict.as_ref(), job.is_deleting(), &mut status);
        set_counts(&mut status, &present_pods());
        pass.write_status(&mut stored, status.clone()).await?;
        *backoff = next_backoff;
        if let Some((reason, message)) = suspension_event {
            pass.report(reason, message);
        }

        let untracked = tracking::untrack(pass, &done).await;
        let pods = present_pods();
        tracking::count(&mut status, &pods);
        set_counts(&mut status, &pods);
        // Those that are left have yet to end, or to be counted.
        match verdict.filter(|_| pods.is_empty()) {
            Some(verdict) => finish(pass, &mut stored, status, &verdict).await?,
            None => pass.write_status(&mut stored, status).await?,
        }
        outcome.and(untracked)
    }
}

fn probed(type_: &str, status: &str, reason: &str, message: &str, now: Timestamp) -> Value {
    let mut probed = condition(type_, status, reason, message, now);
    probed.set("lastProbeTime", format_seconds(now));
    probed
}

/// Resuming starts the Job anew.
fn start_time(pass: &Pass<'_>, job: Job<'_>, conditions: &Conditions) -> Option<Timestamp> {
    let recorded = job.status().start_time().opt();
    if job.spec().suspend().get() {
        return recorded;
    }
    let is_resuming = conditions.is_true(SUSPENDED) && !job.raw().is_deleting();
    if is_resuming { Some(pass.now) } else { recorded.or(Some(pass.now)) }
}

fn is_past_deadline(pass: &Pass<'_>, job: Job<'_>, start: Option<Timestamp>) -> bool {
    let deadline = start.zip(job.spec().active_deadline_seconds().opt());
    !job.spec().suspend().get() && deadline.is_some_and(|(start, seconds)| pass.has_come(seconds_after(start, seconds)))
}

/// Returns the reason and the message of the event, if the condition changes.
fn note_suspension(
    pass: &Pass<'_>,
    job: Job<'_>,
    conditions: &mut Conditions,
    status: &mut Value,
) -> Option<(&'static str, &'static str)> {
    match (job.spec().suspend().get(), conditions.is_true(SUSPENDED)) {
        (true, false) => {
            conditions.put(probed(SUSPENDED, "True", "JobSuspended", "Job suspended", pass.now));
            if pass.shared.release.has(Gate::MutableSchedulingDirectivesForSuspendedJobs) {
                status.remove("startTime");
            }
            Some(("Suspended", "Job suspended"))
        }
        (false, true) => {
            conditions.put(probed(SUSPENDED, "False", "JobResumed", "Job resumed", pass.now));
            Some(("Resumed", "Job resumed"))
        }
        _ => None,
    }
}

fn set_counts(status: &mut Value, pods: &[Pod]) {
    let active = pods.iter().filter(|pod| pod.is_active());
    status.set("active", active.clone().count());
    status.set("ready", active.filter(|pod| pod.is_ready()).count());
    status.set("terminating", pods.iter().filter(|pod| pod.is_terminating()).count());
}

async fn finish(pass: &Pass<'_>, job: &mut Value, mut status: Value, verdict: &Verdict) -> Result<(), Status> {
    let mut conditions = Conditions::of(job);
    let type_ = if verdict.is_success { "Complete" } else { "Failed" };
    conditions.put(probed(type_, "True", &verdict.reason, &verdict.message, pass.now));
    status.set("conditions", conditions.to_value());
    if verdict.is_success {
        status.set("completionTime", format_seconds(pass.now));
    }
    let succeeded = JobStatus::of(&status).succeeded().get();
    pass.write_status(job, status).await?;
    if !verdict.is_success {
        pass.warn(&verdict.reason, &verdict.message);
        return Ok(());
    }
    if Job::of(job).spec().completions().opt().is_some_and(|completions| succeeded > completions) {
        pass.warn("TooManySucceededPods", "Too many succeeded pods running after completion count reached");
    }
    pass.report("Completed", "Job completed");
    Ok(())
}
