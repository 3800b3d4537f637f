//! What is left to do of transactions that take several revisions. It is kept in etcd, so any replica can finish it.
//!
//! A journal either lists reservations, which are taken back unless their transaction commits, or writes that a
//! committed transaction still owes. Each step is conditional on the journal's revision.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use wherry_store::Revision;

use crate::failure::Failure;
use crate::messages::{Condition, Entry, Operation, Page, Range, Transaction};
use crate::reads::READ_TIME;
use crate::state::Etcd;

/// Under the prefix. No resource has this name.
pub const FOLDER: &str = "wherry-journal/";
/// A journal that has not changed for this long has lost its server.
const ABANDONED_AFTER: Duration = Duration::from_secs(3);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Message)]
pub struct Journal {
    #[prost(message, repeated, tag = 1)]
    pub reserved: Vec<Reservation>,
    /// Their values are encrypted as they will be stored.
    #[prost(message, repeated, tag = 2)]
    pub owed: Vec<Operation>,
}

#[derive(Clone, Message)]
pub struct Reservation {
    #[prost(bytes = "bytes", tag = 1)]
    pub key: Bytes,
    /// Zero if it was written together with the journal.
    #[prost(uint64, tag = 2)]
    pub revision: Revision,
}

/// A journal as it is stored.
#[derive(Clone)]
pub struct Open {
    pub key: Bytes,
    pub revision: Revision,
    pub journal: Journal,
}

impl Open {
    pub fn new(key: Bytes, revision: Revision, mut journal: Journal) -> Open {
        for reservation in journal.reserved.iter_mut().filter(|it| it.revision == 0) {
            reservation.revision = revision;
        }
        Open { key, revision, journal }
    }

    /// Returns the revisions of the owed writes, as far as it was this call that made them.
    pub async fn finish(mut self, etcd: &Etcd) -> Result<Vec<Revision>, Failure> {
        while let Some(reservation) = self.journal.reserved.pop() {
            let mut step = take_back(etcd, &reservation).await?;
            step.conditions.push(Condition::new(self.key.clone(), self.revision));
            step.operations.push(match self.journal.reserved.is_empty() {
                true => Operation::delete(self.key.clone()),
                false => Operation::put(self.key.clone(), self.journal.encode_to_vec()),
            });
            let outcome = etcd.send(&step).await?;
            if outcome.has_succeeded {
                self.revision = outcome.header.revision;
            } else if read(etcd, &self.key, 0).await?.is_some_and(|it| it.revision == self.revision) {
                self.journal.reserved.push(reservation);
            } else {
                break;
            }
        }
        let mut revisions = Vec::new();
        let mut owed = self.journal.owed.into_iter().peekable();
        while let Some(operation) = owed.next() {
            let conditions = vec![Condition::new(self.key.clone(), self.revision)];
            let mut step = Transaction { conditions, operations: vec![operation] };
            if owed.peek().is_none() {
                step.operations.push(Operation::delete(self.key.clone()));
            }
            let outcome = etcd.send(&step).await?;
            if !outcome.has_succeeded {
                break;
            }
            revisions.push(outcome.header.revision);
        }
        Ok(revisions)
    }
}

/// Only a kube-apiserver can have changed the object since, and its change is kept.
async fn take_back(etcd: &Etcd, Reservation { key, revision }: &Reservation) -> Result<Transaction, Failure> {
    let states =
        tokio::try_join!(read(etcd, key, revision.saturating_sub(1)), read(etcd, key, *revision), read(etcd, key, 0));
    let (before, reserved, now) = match states {
        // It is minutes old, so the object has been counted again or repaired since.
        Err(failure) if failure.is_out_of_range() => return Ok(Transaction::default()),
        states => states?,
    };
    let revision_of = |entry: &Option<Entry>| entry.as_ref().map_or(0, |it| it.revision);
    let conditions = vec![Condition::new(key.clone(), revision_of(&now))];
    let is_untouched = revision_of(&reserved) == revision_of(&now);
    let operation = match (before, reserved, now) {
        (None, ..) if is_untouched => Some(Operation::delete(key.clone())),
        (Some(before), ..) if is_untouched => Some(Operation::put(key.clone(), before.value)),
        (Some(before), Some(reserved), Some(now)) => {
            let path = String::from_utf8_lossy(key);
            let refunded = etcd.codec.refund(&path, [&before.value, &reserved.value, &now.value]);
            let refunded = refunded.inspect_err(|cause| tracing::warn!(key = ?path, cause = ?cause, "cannot refund"));
            refunded.ok().map(|value| Operation::put(key.clone(), value))
        }
        _ => None,
    };
    Ok(Transaction { conditions, operations: Vec::from_iter(operation) })
}

async fn read(etcd: &Etcd, key: &Bytes, revision: Revision) -> Result<Option<Entry>, Failure> {
    let question = Range { revision, ..Range::of(key.clone()) };
    Ok(etcd.members.insist::<Page>(Range::METHOD, &question, READ_TIME).await?.entries.pop())
}

#[derive(Default)]
struct Known {
    open: BTreeMap<Bytes, Arc<Open>>,
    /// When one was last changed.
    revision: Revision,
}

/// The journals that the watch has shown.
#[derive(Default)]
pub struct Journals(watch::Sender<Known>);

impl Journals {
    pub fn note(&self, entry: &Entry, is_delete: bool) {
        self.0.send_modify(|known| known.apply(entry, is_delete));
    }

    pub fn replace(&self, entries: &[Entry], revision: Revision) {
        let mut known = Known::default();
        for entry in entries {
            known.apply(entry, false);
        }
        self.0.send_replace(Known { revision, ..known });
    }

    /// Waits while a journal is, or owes a write to, one of the keys. If there was any, returns a revision without it.
    pub async fn wait_for_keys(&self, keys: &BTreeMap<Bytes, Revision>) -> Result<Option<Revision>, String> {
        let concerns = |open: &Arc<Open>| {
            keys.contains_key(&open.key) || open.journal.owed.iter().any(|it| keys.contains_key(it.key()))
        };
        let is_clear = |known: &Known| !known.open.values().any(concerns);
        if is_clear(&self.0.borrow()) {
            return Ok(None);
        }
        match timeout(LONGEST_WAIT, self.0.subscribe().wait_for(is_clear)).await {
            Ok(Ok(known)) => Ok(Some(known.revision)),
            _ => Err("an earlier write to the same objects in etcd is not finished".into()),
        }
    }

    /// So that a start, or a snapshot, after a crash sees whole transactions.
    pub async fn wait_for_earlier(&self) -> Revision {
        let keys = BTreeMap::from_iter(self.0.borrow().open.keys().map(|key| (key.clone(), 0)));
        self.wait_for_keys(&keys).await.ok().flatten().unwrap_or(0)
    }
}

impl Known {
    fn apply(&mut self, entry: &Entry, is_delete: bool) {
        self.revision = entry.revision;
        self.open.remove(&entry.key);
        if is_delete {
            return;
        }
        let key = Bytes::copy_from_slice(&entry.key);
        match Journal::decode(&entry.value[..]) {
            Ok(journal) => drop(self.open.insert(key.clone(), Arc::new(Open::new(key, entry.revision, journal)))),
            Err(_) => {
                tracing::error!(key = ?String::from_utf8_lossy(&key), "this key in etcd holds no journal: remove it")
            }
        }
    }
}

pub async fn finish_abandoned(etcd: Arc<Etcd>) {
    let mut known = etcd.journals.0.subscribe();
    while let Ok(earlier) = known.wait_for(|it| !it.open.is_empty()).await.map(|it| it.open.clone()) {
        sleep(ABANDONED_AFTER).await;
        for open in earlier.into_values() {
            let is_unchanged = known.borrow().open.get(&open.key).is_some_and(|it| it.revision == open.revision);
            if is_unchanged && let Err(failure) = Open::clone(&open).finish(&etcd).await {
                tracing::warn!(cause = ?failure.message, "cannot finish a write that broke off");
            }
        }
    }
}
