//! Deletes a finished Job after its `ttlSecondsAfterFinished`.

use async_trait::async_trait;
use wherry_cache::Key;
use wherry_cluster::resources::JOBS;
use wherry_object::{Status, Value, value};
use wherry_views::View;
use wherry_views::batch_v1::Job;

use super::finished_condition;
use crate::driver::Workload;
use crate::pass::{Pass, seconds_after, unless_gone};

pub(super) struct TimeToLive;

#[async_trait]
impl Workload for TimeToLive {
    type Memory = ();

    async fn reconcile(&self, pass: &Pass<'_>, job: Value, (): &mut ()) -> Result<(), Status> {
        let finished = finished_condition(&job).and_then(|condition| condition.last_transition_time().opt());
        let time_to_live = Job::of(&job).spec().ttl_seconds_after_finished().opt();
        let Some((finished, seconds)) = finished.zip(time_to_live) else { return Ok(()) };
        if job.is_deleting() || !pass.has_come(seconds_after(finished, seconds)) {
            return Ok(());
        }
        // The time may have been prolonged since the Job was read.
        let preconditions = value!({"uid": job.uid(), "resourceVersion": job.resource_version()});
        let options = value!({"propagationPolicy": "Foreground", "preconditions": preconditions});
        unless_gone(pass.client.delete(&JOBS, Key::of(&job), options).await)
    }
}
