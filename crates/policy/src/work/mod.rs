//! Generating objects and mutating existing ones, after the request that calls for it.
//!
//! The queue is the collection of UpdateRequests. [`owed`] says which of them a write causes, and they commit with it.
//! The [`Worker`] removes one only when it is done, and only at the revision that it worked on.

mod downstream;
mod generate;
mod mutate;
mod owed;
mod rule;
mod run;
mod task;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use downstream::Downstream;
pub(crate) use owed::{is_committed, is_triggered, owed};
pub(crate) use rule::WorkRule;
use task::{Job, Task};
use wherry_auth::User;
use wherry_object::{Status, Str, Value, value};
use wherry_reconcile::{Controller, Progress, Queue, Sources};
use wherry_registry::{Client, Registry};
use wherry_store::{Event, EventKind, Write, WriteError};

use crate::identity::Identity;
use crate::{Engine, NAMESPACE, metrics, records};

const COLLECTION: &str = "updaterequests.kyverno.io";
/// Under this key, the engine's own requests carry how many tasks led to them.
const DEPTH: &str = "policy depth";
/// Before a generated object is put back. A client that polls for its delete gets to see it, and a fight with another
/// controller stays slow.
const RESTORE_DELAY: std::time::Duration = std::time::Duration::from_millis(500);
/// A failure is written down this often, and after that only when its cause changes.
const RECORDED_RETRIES: i64 = 4;

/// A task takes the place of an earlier one with the same name.
pub(crate) fn writes(engine: &Engine, tasks: &[Task]) -> Vec<Write> {
    if tasks.is_empty() {
        return Vec::new();
    }
    let (requests, mut names) = (engine.store.collection(COLLECTION), foldhash::HashSet::default());
    let distinct = tasks.iter().rev().filter(|task| names.insert(task.name()));
    distinct
        .map(|task| records::put(&requests, task.to_value(), requests.get(NAMESPACE, &task.name()).as_ref()))
        .collect()
}

/// For work that no commit carries.
pub(crate) async fn enqueue(engine: &Engine, tasks: &[Task]) -> Result<(), Status> {
    while !tasks.is_empty() {
        match engine.store.write_each(writes(engine, tasks)).await {
            Ok(()) => break,
            Err(WriteError::Unavailable(cause)) => return Err(Status::internal(cause)),
            Err(_) => {}
        }
    }
    Ok(())
}

pub(crate) struct Worker(pub Arc<Engine>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Request(Str),
    /// The time at which rules for existing objects run again.
    Interval,
}

#[async_trait]
impl Controller for Worker {
    type Key = Key;

    fn name(&self) -> &'static str {
        Identity::Background.controller()
    }

    fn user(&self) -> User {
        Identity::Background.user().clone()
    }

    fn concurrency(&self) -> usize {
        self.0.settings.workers.clamp(1, 10_000)
    }

    fn sources(&self) -> Sources {
        Sources::Named(&[COLLECTION])
    }

    fn survey(&self, registry: &Registry, queue: &Queue<Key>) {
        let requests = registry.store.collection(COLLECTION).snapshot();
        queue.extend(requests.range(Some(NAMESPACE), None).map(|it| Key::Request(it.key().name.clone())));
        queue.add_after(Key::Interval, self.0.settings.scan_interval);
    }

    fn react(&self, _: &str, event: &Event, queue: &Queue<Key>) {
        if event.kind == EventKind::Deleted {
            return;
        }
        let (record, key) = (event.object.parse(), Key::Request(event.object.key().name.clone()));
        match Task::from_value(&record).job {
            // Noting a failure must not cut its delay short.
            _ if record["status"]["state"] == "Failed" => {}
            Job::Restore(_) => queue.add_after(key, RESTORE_DELAY),
            _ => queue.add(key),
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        match key {
            Key::Request(name) => self.carry_out(client, name).await,
            Key::Interval => {
                let set = self.0.policies.current();
                let rules = set.all.iter().flat_map(|policy| policy.work.iter().map(move |rule| (policy, rule)));
                let due = rules.filter(|(_, rule)| rule.covers_existing);
                enqueue(&self.0, &Vec::from_iter(due.map(|(policy, rule)| Task::new(&policy.id, rule, Job::Existing))))
                    .await?;
                Ok(Progress::After(self.0.settings.scan_interval))
            }
        }
    }
}

impl Worker {
    async fn carry_out(&self, client: &Client<'_>, name: &str) -> Result<Progress, Status> {
        let (engine, requests) = (&self.0, self.0.store.collection(COLLECTION));
        let Some(stored) = requests.get(NAMESPACE, name) else { return Ok(Progress::Done) };
        let mut record = stored.parse();
        let task = Task::from_value(&record);
        client.notes.keep(DEPTH.into(), task.depth + 1);
        metrics::RECONCILED.with([self.name()]).inc();
        let (write, progress) = match run::run(engine, client, &task).await {
            Ok(()) => (Write::removing(&requests, &stored), Progress::Done),
            Err(failure) => {
                metrics::REQUEUED.with([self.name()]).inc();
                let (cause, retries) = (failure.to_string(), record["status"]["retryCount"].as_int().unwrap_or(0));
                if record["status"]["message"] != cause.as_str() {
                    self.tell_of_failure(&task, &cause);
                } else if retries >= RECORDED_RETRIES {
                    return Ok(Progress::Waiting);
                }
                record.set(
                    "status",
                    value!({"state": "Failed", "message": cause, "retryCount": retries.saturating_add(1)}),
                );
                (records::put(&requests, record, Some(&stored)), Progress::Waiting)
            }
        };
        match engine.store.write(write).await {
            Err(WriteError::Unavailable(cause)) => Err(Status::internal(cause)),
            // Otherwise a newer task has taken its place, and is in the queue.
            _ => Ok(progress),
        }
    }

    fn tell_of_failure(&self, task: &Task, cause: &str) {
        if let Some(policy) = self.0.policies.current().get(&task.policy) {
            let subject = task.job.subject();
            let related = subject
                .as_map()
                .map(|_| value!({"apiVersion": subject.api_version(), "kind": subject.kind(), "metadata": subject}));
            self.0.reporter(task.controller()).failure(&policy.source, &task.rule, &Value::from(related), cause);
        }
    }
}
