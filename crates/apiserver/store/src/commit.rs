//! One group commit: check, number, persist, publish.

use std::sync::Arc;

use foldhash::HashMap;
use wherry_cache::source::{Change, Collections, Encodings, Record, Retention};
use wherry_object::Str;

use crate::backend::{Backend, CommitError};
use crate::expiry::Schedule;
use crate::wakeups::{Outcome, Reply, Wakeups};
use crate::{Collection, Guard, Key, Limits, Object, Revision, Write, WriteError};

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
        let mut persisted = self.persist(&transactions);
        if let Err(CommitError::Full(_)) = persisted {
            // The backend has made room since, or now knows that it is short of it.
            persisted = self.persist(&transactions);
        }
        let replies = transactions.into_iter().map(|transaction| transaction.reply);
        match persisted {
            Ok((group, outcomes)) => {
                wakeups.writers.extend(replies.zip(outcomes));
                if !group.changes.is_empty() {
                    self.publish(group.changes, wakeups);
                }
                Ok(())
            }
            Err(error) => {
                // Refusals too: what they clashed with may never have happened.
                wakeups.writers.extend(replies.map(|reply| (reply, Err(WriteError::Unavailable(error.to_string())))));
                Err(error)
            }
        }
    }

    fn persist(&mut self, transactions: &[Transaction]) -> Result<(Group, Vec<Outcome>), CommitError> {
        let mut group = Group::after(self.collections.clock.revision());
        let mut outcomes = Vec::with_capacity(transactions.len());
        let shortage = self.backend.shortage();
        for Transaction { writes, floor, .. } in transactions {
            group.base = group.base.max(*floor);
            outcomes.push(match shortage {
                Some(cause) if !may_use_reserve(writes) => Err(WriteError::Unavailable(cause.into())),
                _ => group.add(writes, &self.encodings),
            });
        }
        if !group.changes.is_empty() {
            self.backend.commit(&group.changes)?;
        }
        Ok((group, outcomes))
    }

    fn publish(&mut self, changes: Vec<(Collection, Arc<Change>)>, wakeups: &mut Wakeups) {
        for (collection, change) in changes {
            collection.publish(&change, &mut wakeups.watchers);
            self.schedule.replace(&collection, change.previous.as_deref(), change.outcome());
            self.retention.add(&change);
        }
        self.retention.trim(&self.collections, &self.limits, &mut wakeups.watchers);
        self.collections.clock.advanced.notify_waiters();
    }
}

/// What is charged for a deletion goes ahead with it. So does whatever takes no more room, such as a lease's renewal.
fn may_use_reserve(writes: &[Write]) -> bool {
    let grows = |write: &Write| write.stored().is_none_or(|it| write.draft.json.len() > it.to_draft().json.len());
    writes.iter().any(|write| write.delete || write.is_essential) || !writes.iter().any(grows)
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

    fn add(&mut self, writes: &[Write], encodings: &Arc<Encodings>) -> Outcome {
        let before = self.changes.len();
        let outcome: Outcome = writes.iter().map(|write| self.add_write(write, encodings)).collect();
        if outcome.is_err() {
            for (collection, change) in self.changes.drain(before..).rev() {
                self.outcomes.insert((collection.name().clone(), change.object.key().clone()), change.previous.clone());
            }
        }
        outcome
    }

    fn add_write(&mut self, write: &Write, encodings: &Arc<Encodings>) -> Result<Arc<Object>, WriteError> {
        if !write.guards.iter().all(|guard| self.upholds(guard)) {
            return Err(WriteError::Conflict);
        }
        let place = (write.collection.name().clone(), write.key.clone());
        let stored = self.outcomes.entry(place).or_insert_with(|| write.stored());
        write.check(stored.as_deref().map(Object::revision))?;
        let revision = self.base + self.changes.len() as Revision + 1;
        let object = Object::new(Record::from_draft(write.key.clone(), &write.draft, revision), encodings);
        let change = Change::new(object.clone(), stored.take(), write.delete);
        *stored = change.outcome().cloned();
        self.changes.push((write.collection.clone(), change));
        Ok(object)
    }

    fn upholds(&self, guard: &Guard) -> bool {
        match self.outcomes.get(&(guard.collection.name().clone(), guard.key.clone())) {
            Some(outcome) => outcome.as_ref().is_some_and(|object| object.revision() == guard.revision),
            None => guard.holds(),
        }
    }
}
