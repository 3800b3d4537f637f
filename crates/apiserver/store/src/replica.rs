//! A store whose objects are kept by a server that others write to as well. Memory follows that server's changes, and
//! nothing else feeds it.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use wherry_cache::source::{Encodings, Record};
use wherry_object::Str;

use crate::progress::Progress;
use crate::wakeups::Outcome;
use crate::{Expect, Guard, Key, Object, Revision, Write, WriteError};

/// How long the changes may take to arrive after the server has confirmed them.
const LONGEST_LAG: Duration = Duration::from_secs(10);
/// For a transaction that is refused although all that it expects is so.
const MOST_TRIES: usize = 100;

pub type Reply<'a, T> = Pin<Box<dyn Future<Output = Result<T, String>> + Send + 'a>>;

/// What the server made of a transaction, and its revision after that.
pub struct TransactionResult {
    /// The revision of each write, unless they were refused.
    pub written: Option<Vec<Revision>>,
    pub revision: Revision,
}

/// A record whose latest state cannot be decoded.
#[derive(Clone)]
pub struct Unreadable {
    pub collection: Str,
    pub key: Key,
    /// Names the record and the cause.
    pub message: String,
}

/// The server that keeps the objects. Every call ends within a deadline of its own.
pub trait SharedBackend: Send + Sync {
    /// Makes all of the writes or none, those of one collection each under a revision of its own. After an error, they
    /// may or may not take effect. It may take their trees.
    fn commit<'a>(&'a self, writes: &'a mut [Write]) -> Reply<'a, TransactionResult>;

    /// At least the revision of every write that was answered before this call.
    fn revision(&self) -> Reply<'_, Revision>;

    /// Whether this object would now be encrypted otherwise than it is.
    fn is_stale<'a>(&'a self, collection: &'a str, key: &'a Key) -> Reply<'a, bool>;

    fn unreadable(&self) -> Vec<Unreadable>;

    fn health(&self) -> Result<(), String>;

    /// Why memory does not show what the server keeps.
    fn readiness(&self) -> Result<(), String>;

    fn close(&self);
}

#[derive(Clone)]
pub(crate) struct Replica {
    pub backend: Arc<dyn SharedBackend>,
    pub settled: Arc<Progress>,
    pub encodings: Arc<Encodings>,
}

impl Replica {
    pub async fn catch_up(&self) -> Result<(), String> {
        self.follow_to(self.backend.revision().await?).await
    }

    async fn follow_to(&self, revision: Revision) -> Result<(), String> {
        let Some(arrival) = self.settled.arrival_at(revision) else { return Ok(()) };
        let arrived = tokio::time::timeout(LONGEST_LAG, arrival).await;
        arrived.map(drop).map_err(|_| format!("the changes up to revision {revision} have not reached this server"))
    }

    pub async fn write_all(self, mut writes: Vec<Write>) -> Outcome {
        if writes.is_empty() {
            return Ok(Vec::new());
        }
        for (at, write) in writes.iter().enumerate() {
            let is_same = |other: &Write| other.key == write.key && other.collection.name() == write.collection.name();
            match write.expect {
                Expect::Absent if writes[..at].iter().any(is_same) => return Err(WriteError::Exists),
                Expect::Absent if write.delete => return Err(WriteError::Missing),
                _ if writes[..at].iter().any(is_same) => return Err(WriteError::Conflict),
                _ => {}
            }
        }
        for _ in 0..MOST_TRIES {
            let TransactionResult { written, revision } =
                self.backend.commit(&mut writes).await.map_err(WriteError::Unavailable)?;
            self.follow_to(revision).await.map_err(WriteError::Unavailable)?;
            match written {
                Some(revisions) => return Ok(writes.into_iter().zip(revisions).map(|it| self.written(it)).collect()),
                // If nothing is wrong, what it clashed with is gone again.
                None => self.find_clash(&writes)?,
            }
        }
        Err(WriteError::Conflict)
    }

    fn find_clash(&self, writes: &[Write]) -> Result<(), WriteError> {
        for write in writes {
            write.check(write.stored().map(|stored| stored.revision()))?;
            if !write.guards.iter().all(Guard::holds) {
                return Err(WriteError::Conflict);
            }
        }
        let places = || {
            let guards = writes.iter().flat_map(|write| &write.guards).map(|it| (&it.collection, &it.key));
            writes.iter().map(|it| (&it.collection, &it.key)).chain(guards)
        };
        let is_concerned =
            |it: &Unreadable| places().any(|(collection, key)| *collection.name() == it.collection && *key == it.key);
        self.backend
            .unreadable()
            .into_iter()
            .find(is_concerned)
            .map_or(Ok(()), |it| Err(WriteError::Unavailable(it.message)))
    }

    fn written(&self, (write, revision): (Write, Revision)) -> Arc<Object> {
        match write.stored().filter(|stored| stored.revision() == revision) {
            Some(stored) => stored,
            None => Object::new(Record::from_draft(write.key, &write.draft, revision), &self.encodings),
        }
    }
}
