//! Brings the changes of a shared backend into a replica's memory.

use std::sync::Arc;

use foldhash::HashMap;
use wherry_cache::source::{Change, Collections, Encodings, Objects, Record, Retention, publish_together};
use wherry_object::Str;

use crate::progress::Progress;
use crate::replica::{Replica, SharedBackend};
use crate::wakeups::Wakeups;
use crate::{Collection, Draft, Key, Limits, Object, Revision, Store};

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

    pub fn store(&self, backend: Arc<dyn SharedBackend>) -> Store {
        let replica = Replica { backend, settled: self.settled.clone(), encodings: self.encodings.clone() };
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
        let previous = collection.get(&key.namespace, &key.name);
        let deleted = draft.is_none();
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
