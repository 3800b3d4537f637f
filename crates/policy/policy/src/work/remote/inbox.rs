//! The work that this replica has admitted, and keeps in memory alone.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use wherry_cache::Event;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Runner, Sources};
use wherry_object::time::Timestamp;
use wherry_object::{Reason, Status, Str};

use super::{attempt, has_nothing_to_remove, records};
use crate::Engine;
use crate::identity::Identity;
use crate::remote::{Awaited, Fate, Remote};
use crate::work::worker::RESTORE_DELAY;
use crate::work::{Job, Task};

const MOST_WRITES: usize = 10_000;
/// About the time that a write takes to commit.
const FIRST_LOOK: Duration = Duration::from_millis(10);

/// A namespace, and the number of an entry.
type Key = (Str, u64);

/// The work of one write.
#[derive(Clone)]
struct Entry {
    admitted: Timestamp,
    /// None once it has happened.
    awaited: Option<Awaited>,
    /// The next is last.
    tasks: Vec<Task>,
}

#[derive(Default)]
struct State {
    entries: BTreeMap<u64, Entry>,
    added: u64,
    /// Until when the leader takes this replica's lease to be alive.
    covered_until: Option<Instant>,
    is_closed: bool,
}

pub(crate) struct Inbox {
    /// Tells this replica from the others.
    pub(super) id: Str,
    state: Mutex<State>,
    queue: Queue<Key>,
}

impl Default for Inbox {
    fn default() -> Inbox {
        Inbox { id: wherry_object::new_uid(), state: Mutex::default(), queue: Queue::default() }
    }
}

impl Inbox {
    pub(super) fn has_room(&self) -> bool {
        let state = self.state.lock();
        state.entries.len() < MOST_WRITES && state.covered_until.is_some_and(|until| Instant::now() < until)
    }

    pub(super) fn cover_until(&self, until: Option<Instant>) {
        self.state.lock().covered_until = until;
    }

    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    pub(super) fn add(&self, awaited: Option<Awaited>, tasks: Vec<Task>) {
        // A removal also leaves time for what another replica has just generated to reach the cache.
        let (later, prompt) =
            tasks.into_iter().rev().partition(|it| matches!(it.job, Job::Restore(_) | Job::Remove(_)));
        for (tasks, delay) in [(prompt, FIRST_LOOK), (later, RESTORE_DELAY)] {
            let tasks: Vec<Task> = tasks;
            let Some(tenant) = tasks.first().map(Task::namespace) else { continue };
            let mut state = self.state.lock();
            state.added += 1;
            let number = state.added;
            state.entries.insert(number, Entry { admitted: Timestamp::now(), awaited: awaited.clone(), tasks });
            self.queue.add_after((tenant, number), delay);
        }
    }

    /// When the oldest work that is not done was admitted.
    pub(super) fn oldest(&self) -> Option<Timestamp> {
        self.state.lock().entries.first_key_value().map(|(_, entry)| entry.admitted)
    }

    pub(super) async fn emptied(&self) {
        while self.oldest().is_some() {
            tokio::time::sleep(FIRST_LOOK).await;
        }
    }
}

pub(super) fn start(engine: &Arc<Engine>, remote: &Arc<Remote>, runner: &Runner) {
    runner.start_on(Arc::new(Worker { engine: engine.clone(), remote: remote.clone() }), remote.inbox.queue.clone());
}

struct Worker {
    engine: Arc<Engine>,
    remote: Arc<Remote>,
}

impl Worker {
    /// What it leaves in the entry is still to do.
    async fn work_on(&self, entry: &mut Entry) -> Result<Progress, Status> {
        let engine = &self.engine;
        while let Some(task) = entry.tasks.last() {
            if !has_nothing_to_remove(engine, task).await {
                if let Some(awaited) = &entry.awaited {
                    match awaited.fate(engine).await {
                        Ok(Fate::Committed(_)) => entry.awaited = None,
                        Ok(Fate::Pending(pause)) => return Ok(Progress::After(pause)),
                        Ok(Fate::Failed) => return Ok(Progress::Done),
                        // A record shows which right is missing.
                        Err(refusal) if refusal.is(Reason::Forbidden) => {}
                        Err(failure) => return Err(failure),
                    }
                }
                if entry.awaited.is_some() || !self.succeeds(task).await {
                    records::record(engine, task, entry.awaited.as_ref()).await?;
                }
            }
            entry.tasks.pop();
        }
        Ok(Progress::Done)
    }

    async fn succeeds(&self, task: &Task) -> bool {
        let seen = Arc::default();
        match attempt(&self.engine, task, &seen).await {
            // Another replica had work for the same object.
            Err(clash) if task.generates && (clash.is(Reason::AlreadyExists) || clash.is(Reason::Conflict)) => {
                attempt(&self.engine, task, &seen).await.is_ok()
            }
            outcome => outcome.is_ok(),
        }
    }
}

#[async_trait]
impl Controller for Worker {
    type Key = Key;

    fn name(&self) -> &'static str {
        Identity::Background.controller()
    }

    fn concurrency(&self) -> usize {
        self.engine.settings.workers.clamp(1, 10_000)
    }

    fn namespace((tenant, _): &Key) -> &str {
        tenant
    }

    fn sources(&self) -> Sources {
        Sources::Named(Vec::new())
    }

    fn survey(&self, _: &dyn Cluster, _: &Queue<Key>) {}

    fn react(&self, _: &ApiResource, _: &Event, _: &Queue<Key>) {}

    async fn reconcile(&self, _: &Client<'_>, (_, number): &Key) -> Result<Progress, Status> {
        let state = &self.remote.inbox.state;
        let Some(mut entry) = state.lock().entries.get(number).cloned() else { return Ok(Progress::Done) };
        let outcome = self.work_on(&mut entry).await;
        match outcome {
            Ok(Progress::Done) => state.lock().entries.remove(number),
            _ => state.lock().entries.insert(*number, entry),
        };
        outcome
    }
}
