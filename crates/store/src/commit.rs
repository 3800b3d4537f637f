//! One group commit: check, number, persist, publish.

use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;
use tokio::sync::oneshot;
use wherry_object::Str;

use crate::backend::{Backend, CommitError};
use crate::collection::Collections;
use crate::encodings::Encodings;
use crate::expiry::Schedule;
use crate::history::{Change, Retention};
use crate::object::Record;
use crate::wakeups::Wakeups;
use crate::{Collection, Key, Limits, Object, Revision, Write, WriteError};

pub(crate) type Outcome = Result<Vec<Arc<Object>>, WriteError>;
pub(crate) type Reply = oneshot::Sender<Outcome>;

/// Writes that happen together or not at all.
pub(crate) struct Transaction {
    pub writes: Vec<Write>,
    /// Their revisions lie above this.
    pub floor: Revision,
    pub reply: Reply,
}

/// The only one who changes a store.
pub(crate) struct Committer {
    pub backend: Box<dyn Backend>,
    pub collections: Arc<Collections>,
    pub encodings: Arc<Encodings>,
    pub schedule: Arc<Schedule>,
    pub retention: Retention,
    pub limits: Limits,
}

impl Committer {
    /// Leaves every transaction's outcome in `wakeups`. If the backend fails, so do they all.
    pub fn commit(&mut self, transactions: Vec<Transaction>, wakeups: &mut Wakeups) -> Result<(), CommitError> {
        let mut group = Group::after(self.collections.clock.revision());
        for Transaction { writes, floor, reply } in transactions {
            group.base = group.base.max(floor);
            wakeups.writers.push((reply, group.add(writes, &self.encodings)));
        }
        if group.changes.is_empty() {
            return Ok(());
        }
        if let Err(error) = self.backend.commit(&group.changes) {
            // Refusals too: what they clashed with may never have happened.
            for (_, outcome) in &mut wakeups.writers {
                *outcome = Err(WriteError::Unavailable(error.to_string()));
            }
            return Err(error);
        }
        self.publish(group.changes, wakeups);
        Ok(())
    }

    fn publish(&mut self, changes: Vec<(Collection, Arc<Change>)>, wakeups: &mut Wakeups) {
        let now = Instant::now();
        for (collection, change) in changes {
            collection.publish(&change, self.limits.watcher_slack(), &mut wakeups.watchers);
            self.schedule.replace(&collection, change.previous.as_deref(), change.outcome());
            self.retention.add(collection, &change, now);
        }
        self.retention.trim(&self.limits, now);
        self.collections.clock.advanced.notify_waiters();
    }
}

/// Changes that have passed their checks and are not durable yet.
struct Group {
    base: Revision,
    changes: Vec<(Collection, Arc<Change>)>,
    /// What they leave under each key that they touch.
    outcomes: HashMap<(Str, Key), Option<Arc<Object>>>,
}

impl Group {
    fn after(base: Revision) -> Group {
        Group { base, changes: Vec::new(), outcomes: HashMap::default() }
    }

    fn add(&mut self, writes: Vec<Write>, encodings: &Arc<Encodings>) -> Outcome {
        let before = self.changes.len();
        let outcome: Outcome = writes.into_iter().map(|write| self.add_write(write, encodings)).collect();
        if outcome.is_err() {
            for (collection, change) in self.changes.drain(before..).rev() {
                self.outcomes.insert((collection.name().clone(), change.object.key().clone()), change.previous.clone());
            }
        }
        outcome
    }

    fn add_write(&mut self, write: Write, encodings: &Arc<Encodings>) -> Result<Arc<Object>, WriteError> {
        let stored = self
            .outcomes
            .entry((write.collection.name().clone(), write.key.clone()))
            .or_insert_with(|| write.collection.get(&write.key.namespace, &write.key.name));
        write.check(stored.as_deref().map(Object::revision))?;
        let revision = self.base + self.changes.len() as Revision + 1;
        let object = Object::new(Record::from_draft(write.key, write.draft, revision), encodings);
        let change = Change::new(object.clone(), stored.take(), write.delete);
        *stored = change.outcome().cloned();
        self.changes.push((write.collection, change));
        Ok(object)
    }
}
