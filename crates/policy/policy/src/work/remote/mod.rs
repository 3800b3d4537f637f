//! Background work in another server's cluster.
//!
//! The replica that admits a write keeps its work in the [`Inbox`], and does it once the write shows. Each replica has a
//! lease that says up to when it is done. If one runs out, the leader goes over the triggers written since. Work that
//! could not be found again that way is recorded as an UpdateRequest before the answer, and so is work that fails.
//!
//! Invariant: admitted work is always covered by a lease or by a record.
//! Invariant: no work is done for a write that did not happen.

mod inbox;
mod kinds;
mod leader;
mod lease;
mod records;
mod secret_values;
mod sources;

use std::sync::Arc;

pub(crate) use inbox::Inbox;
pub(crate) use kinds::{generate_targets, generated_kinds, kinds_of, watch_generated};
pub(crate) use leader::Agenda;
pub(super) use records::record_all;
use wherry_cluster::Runner;
use wherry_object::{Status, Value};

use super::{Cause, Job, Task, owed, run};
use crate::identity::Identity;
use crate::remote::{Awaited, Remote};
use crate::secrecy::Seen;
use crate::{AdmissionRequest, Engine, metrics};

pub(crate) fn start(engine: &Arc<Engine>, remote: &Arc<Remote>, runner: &Runner) {
    inbox::start(engine, remote, &runner.on_every_replica());
    leader::Leader::start(engine, &remote.agenda, runner);
    tokio::spawn(lease::keep(engine.clone(), remote.clone()));
}

/// Returns once the work that the request causes can no longer be lost.
pub(crate) async fn take_on(
    engine: &Arc<Engine>,
    call: &AdmissionRequest<'_>,
    object: &Value,
    cause: Cause,
) -> Result<(), Status> {
    let Some(remote) = engine.remote() else { return Ok(()) };
    let is_idle = call.old == Some(object);
    if is_idle && (cause != Cause::Trigger || call.user.name == Identity::Background.user().name) {
        return Ok(());
    }
    if cause == Cause::Synchronization {
        let set = engine.policies.of(call.namespace);
        if set.synchronizing_rules().any(|(policy, _)| kinds::may_generate(policy, call.resource)) {
            // If nobody may list them, the work that follows says so.
            _ = engine.downstream.watch(vec![Arc::new(call.resource.clone())]).await;
        }
    }
    let mut tasks = owed(engine, call, object, cause).await?;
    if tasks.is_empty() {
        return Ok(());
    }
    let awaited = Awaited::of(call, object);
    let is_covered = remote.inbox.has_room();
    let mut kept = Vec::new();
    for mut task in tasks.drain(..) {
        task.held = None;
        let is_lost_in_a_crash = !call.is_committed || is_idle || !can_be_found_again(engine, &task).await;
        if is_covered && !is_lost_in_a_crash {
            kept.push(task);
        } else {
            records::record(engine, &task, awaited.as_ref()).await?;
        }
    }
    remote.inbox.add(awaited, kept);
    Ok(())
}

/// Whether going over the existing triggers would come to the same.
async fn can_be_found_again(engine: &Engine, task: &Task) -> bool {
    match &task.job {
        Job::Trigger(_, request) => {
            let can_replay = engine
                .policies
                .get(&task.policy)
                .is_some_and(|policy| policy.work.iter().any(|rule| rule.name == task.rule && policy.can_replay(rule)));
            can_replay && request.subresource.is_empty() && request.object.is_null() && request.old_object.is_null()
        }
        // It only has to be tried in case the cache is behind.
        Job::Remove(_) => has_nothing_to_remove(engine, task).await,
        Job::RemoveAll | Job::Release(_) => false,
        Job::Restore(_)
        | Job::RestoreAll
        | Job::Existing
        | Job::Missed { .. }
        | Job::WrittenSince(_)
        | Job::Stop(_) => true,
    }
}

async fn has_nothing_to_remove(engine: &Engine, task: &Task) -> bool {
    let Job::Remove(origin) = &task.job else { return false };
    watch_generated(engine, engine.policies.get(&task.policy).as_deref()).await.is_ok()
        && engine.downstream.of(&task.policy, &task.rule, Some(origin["uid"].text())).is_empty()
}

/// `seen` is told of the Secrets that an error might quote.
async fn attempt(engine: &Arc<Engine>, task: &Task, seen: &Arc<Seen>) -> Result<(), Status> {
    metrics::RECONCILED.with([Identity::Background.controller()]).inc();
    let policy = engine.policies.get(&task.policy);
    match task.job {
        // What the rule generated, its present form does not tell.
        Job::RemoveAll | Job::Release(_) => watch_generated(engine, None).await?,
        Job::Remove(_) | Job::RestoreAll => watch_generated(engine, policy.as_deref()).await?,
        _ if policy.as_ref().is_some_and(|it| it.work.iter().any(|rule| rule.synchronizes)) => {
            // Only what is left over would go unnoticed, which is no reason to generate nothing.
            _ = watch_generated(engine, policy.as_deref()).await;
        }
        _ => {}
    }
    run::run(engine, task, seen).await
}

impl Engine {
    /// For a replica that takes no more requests. What it cannot finish in time, the leader makes up for.
    pub async fn finish_work(&self, patience: std::time::Duration) {
        let Some(remote) = self.remote() else { return };
        if tokio::time::timeout(patience, remote.inbox.emptied()).await.is_ok() {
            lease::give_up(self, remote).await;
        }
    }
}
