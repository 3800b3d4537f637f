//! A store whose objects are kept by a server that others write to as well. Memory follows that server's changes, and
//! nothing else feeds it.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use wherry_object::Str;

use crate::commit::Outcome;
use crate::progress::Progress;
use crate::wakeups::Wakeups;
use crate::{Collection, Draft, Expect, Guard, Key, Limits, Object, Revision, Store, Write, WriteError};
use wherry_cache::source::Change;
use wherry_cache::source::Encodings;
use wherry_cache::source::Objects;
use wherry_cache::source::Record;
use wherry_cache::source::Retention;
use wherry_cache::source::{Collections, publish_together};

/// How long the changes may take to arrive after the server has confirmed them.
const LONGEST_LAG: Duration = Duration::from_secs(10);
/// For a transaction that is refused although all that it expects is so.
const MOST_TRIES: usize = 100;

pub type Reply<'a, T> = Pin<Box<dyn Future<Output = Result<T, String>> + Send + 'a>>;

/// What the server made of a transaction, and its revision after that.
pub struct Verdict {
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
pub trait Keeper: Send + Sync {
    /// Makes all of the writes or none, those of one collection each under a revision of its own. After an error, they
    /// may or may not take effect. It may take their trees.
    fn commit<'a>(&'a self, writes: &'a mut [Write]) -> Reply<'a, Verdict>;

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

/// What one revision did to one key.
pub struct Update {
    pub collection: Str,
    pub key: Key,
    pub revision: Revision,
    /// Absent for a delete.
    pub draft: Option<Draft>,
}

/// The only one who changes a replica's memory.
pub struct Feed {
    collections: Arc<Collections>,
    encodings: Arc<Encodings>,
    retention: Retention,
    limits: Limits,
    /// The revision up to which all is published and tidied.
    settled: Arc<Progress>,
}

impl Feed {
    pub fn new(limits: Limits) -> Feed {
        let collections = Arc::new(Collections::new(0, HashMap::default()));
        let encodings = Encodings::new(limits.alternate_bytes);
        Feed { collections, encodings, retention: Retention::default(), limits, settled: Arc::default() }
    }

    pub fn store(&self, keeper: Arc<dyn Keeper>) -> Store {
        let replica = Replica { keeper, settled: self.settled.clone(), encodings: self.encodings.clone() };
        Store::replicating(self.collections.clone(), replica)
    }

    pub fn revision(&self) -> Revision {
        self.collections.clock.revision()
    }

    /// Publishes whole revisions, in order, up to `reached`. One that concerns no object has no update.
    pub fn advance(&mut self, updates: Vec<Update>, reached: Revision) {
        let mut wakeups = Wakeups::default();
        let mut updates = updates.into_iter().peekable();
        while let Some(revision) = updates.peek().map(|update| update.revision) {
            let together = std::iter::from_fn(|| updates.next_if(|update| update.revision == revision));
            let changes = Vec::from_iter(together.filter_map(|update| self.change(update)));
            publish_together(&changes, &mut wakeups.watchers);
            for (_, change) in changes {
                self.retention.add(&change);
            }
        }
        self.retention.trim(&self.collections, &self.limits, &mut wakeups.watchers);
        self.collections.clock.reach(reached);
        self.settled.reach(reached);
    }

    /// For when a change of the collection is left out, which its watchers must not skip.
    pub fn end_watches(&self, collection: &str) {
        self.collections.get(collection).interrupt_watches();
    }

    fn change(&self, Update { collection, key, revision, draft }: Update) -> Option<(Collection, Arc<Change>)> {
        let collection = self.collections.get(&collection);
        let (previous, deleted) = (collection.get(&key.namespace, &key.name), draft.is_none());
        let object = match draft {
            Some(draft) => Object::new(Record::from_draft(key, &draft, revision), &self.encodings),
            None => previous.as_ref()?.at_revision(revision),
        };
        Some((collection, Change::new(object, previous, deleted)))
    }

    /// Starts to replace all objects, for when the changes in between are lost.
    pub fn reload(&mut self) -> Reload<'_> {
        Reload { feed: self, contents: HashMap::default() }
    }
}

pub struct Reload<'a> {
    feed: &'a mut Feed,
    contents: HashMap<Str, Objects>,
}

impl Reload<'_> {
    pub fn add(&mut self, Update { collection, key, revision, draft }: Update) {
        let Some(draft) = draft else { return };
        let known = self.feed.collections.get(&collection).get(&key.namespace, &key.name);
        let fresh = || Object::new(Record::from_draft(key.clone(), &draft, revision), &self.feed.encodings);
        let object = known.filter(|known| known.revision() == revision).unwrap_or_else(fresh);
        self.contents.entry(collection).or_default().insert(key, object);
    }

    /// Every watch ends, and none can resume from before `revision`.
    pub fn finish(self, revision: Revision) {
        self.feed.retention = Retention::default();
        self.feed.collections.start_over(self.contents, revision);
        self.feed.settled.reach(revision);
    }
}

#[derive(Clone)]
pub(crate) struct Replica {
    pub keeper: Arc<dyn Keeper>,
    settled: Arc<Progress>,
    encodings: Arc<Encodings>,
}

impl Replica {
    pub async fn catch_up(&self) -> Result<(), String> {
        self.follow_to(self.keeper.revision().await?).await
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
            let Verdict { written, revision } =
                self.keeper.commit(&mut writes).await.map_err(WriteError::Unavailable)?;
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
        self.keeper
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
