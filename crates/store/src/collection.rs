use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;
use wherry_object::Str;

use crate::field_index::FieldIndex;
use crate::history::{Change, History};
use crate::key::KeyRef;
use crate::snapshot::Objects;
use crate::subscribers::{Inbox, Patience, Subscriber, Subscribers};
use crate::{Filter, HistoryError, Object, Revision, Snapshot, Start, Watch, WatchEnd};

/// How far the whole store has come.
#[derive(Default)]
pub(crate) struct Clock {
    revision: AtomicU64,
    closed: AtomicBool,
    pub advanced: Notify,
}

impl Clock {
    pub fn revision(&self) -> Revision {
        self.revision.load(Acquire)
    }

    pub fn reach(&self, revision: Revision) {
        self.revision.fetch_max(revision, Release);
        self.advanced.notify_waiters();
    }

    pub async fn wait_for(&self, revision: Revision) {
        while self.revision() < revision {
            let advanced = self.advanced.notified();
            if self.revision() < revision {
                advanced.await;
            }
        }
    }
}

/// All collections of a store, by name.
pub(crate) struct Collections {
    pub clock: Arc<Clock>,
    /// History starts here.
    opened_at: AtomicU64,
    by_name: RwLock<HashMap<Str, Collection>>,
}

impl Collections {
    pub fn new(revision: Revision, contents: HashMap<Str, Objects>) -> Collections {
        let clock = Arc::new(Clock { revision: revision.into(), ..Clock::default() });
        let by_name = contents.into_iter().map(|(name, objects)| {
            let collection = Collection::new(name.clone(), objects, revision, &clock);
            (name, collection)
        });
        Collections { by_name: RwLock::new(by_name.collect()), opened_at: revision.into(), clock }
    }

    pub fn get(&self, name: &str) -> Collection {
        if let Some(collection) = self.by_name.read().get(name) {
            return collection.clone();
        }
        let empty = || Collection::new(name.into(), Objects::new(), self.opened_at.load(Acquire), &self.clock);
        self.by_name.write().entry(name.into()).or_insert_with(empty).clone()
    }

    pub fn all(&self) -> Vec<Collection> {
        self.by_name.read().values().cloned().collect()
    }

    pub fn end_watches(&self) {
        self.clock.closed.store(true, Release);
        let mut wakers = Vec::new();
        for collection in self.all() {
            collection.0.state.write().subscribers.end(WatchEnd::Closed, self.clock.revision(), &mut wakers);
        }
        wakers.into_iter().for_each(Waker::wake);
    }

    /// Replaces every object and forgets all history. Watchers are told that they have missed changes.
    pub fn start_over(&self, mut contents: HashMap<Str, Objects>, revision: Revision) {
        self.opened_at.store(revision, Release);
        contents.keys().for_each(|name| drop(self.get(name)));
        let (all, mut wakers) = (self.all(), Vec::new());
        let mut states = Vec::from_iter(all.iter().map(|collection| collection.0.state.write()));
        for (collection, state) in all.iter().zip(&mut states) {
            state.objects = contents.remove(collection.name()).unwrap_or_default();
            (state.history, state.index) = (History::starting_at(revision), OnceLock::new());
            state.subscribers.end(WatchEnd::TooSlow, self.clock.revision(), &mut wakers);
            collection.0.last_change.store(revision, Release);
        }
        self.clock.reach(revision);
        drop(states);
        wakers.into_iter().for_each(Waker::wake);
    }
}

/// The objects of one resource. Cheap to clone.
#[derive(Clone)]
pub struct Collection(Arc<Shared>);

struct Shared {
    name: Str,
    clock: Arc<Clock>,
    last_change: AtomicU64,
    /// The clock passes a change of this collection only under the write lock, so readers see the two agree.
    state: RwLock<State>,
}

struct State {
    objects: Objects,
    history: History,
    subscribers: Subscribers,
    /// Built for the first reader who needs it, and kept up from then on.
    index: OnceLock<FieldIndex>,
}

impl Collection {
    fn new(name: Str, objects: Objects, revision: Revision, clock: &Arc<Clock>) -> Collection {
        let history = History::starting_at(revision);
        let state = State { objects, history, subscribers: Subscribers::default(), index: OnceLock::new() };
        Collection(Arc::new(Shared { name, clock: clock.clone(), last_change: revision.into(), state: state.into() }))
    }

    pub fn name(&self) -> &Str {
        &self.0.name
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.0.state.read().objects.get(&KeyRef { namespace, name }).cloned()
    }

    /// The revision of the latest change here, or that at which the store was opened.
    pub fn last_change(&self) -> Revision {
        self.0.last_change.load(Acquire)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.snapshot_of(&self.0.state.read())
    }

    /// May leave out objects that do not match the filter.
    pub fn snapshot_for(&self, filter: &Filter) -> Snapshot {
        self.narrowed(&self.0.state.read(), filter)
    }

    pub fn snapshot_at(&self, revision: Revision) -> Result<Snapshot, HistoryError> {
        let (current, changes) = self.snapshot_with_changes_after(revision)?;
        if revision > current.revision {
            return Err(HistoryError::TooNew);
        }
        let mut objects = current.objects;
        for change in changes.iter().rev() {
            match &change.previous {
                Some(previous) => objects.insert(previous.key().clone(), previous.clone()),
                None => objects.remove(change.object.key()),
            };
        }
        Ok(Snapshot { objects, revision })
    }

    pub fn watch(&self, Start::After(after): Start, filter: Filter) -> Result<Watch, HistoryError> {
        let mut subscriber = Subscriber { filter, after, inbox: Mutex::default() };
        let mut backlog = Inbox::default();
        let mut state = self.0.state.write();
        let missed = state.history.after(after)?.filter(|change| subscriber.is_concerned_by(change));
        let perhaps_missed = state.history.companions(after).filter(|change| subscriber.may_want(change));
        perhaps_missed.chain(missed).for_each(|change| backlog.push(change));
        subscriber.inbox = backlog.into();
        Ok(self.subscribe(&mut state, subscriber))
    }

    /// [`Collection::snapshot_for`] and every change to it, taken in one step that cannot fail.
    pub fn snapshot_and_watch(&self, filter: Filter) -> (Snapshot, Watch) {
        let mut state = self.0.state.write();
        let snapshot = self.narrowed(&state, &filter);
        let subscriber = Subscriber { filter, after: snapshot.revision, inbox: Mutex::default() };
        (snapshot, self.subscribe(&mut state, subscriber))
    }

    pub(crate) fn snapshot_with_changes_after(
        &self,
        revision: Revision,
    ) -> Result<(Snapshot, Vec<Arc<Change>>), HistoryError> {
        let state = self.0.state.read();
        Ok((self.snapshot_of(&state), state.history.after(revision)?.cloned().collect()))
    }

    /// The store's revision, at a moment when no change here is half published.
    pub(crate) fn settled_revision(&self) -> Revision {
        let _settled = self.0.state.read();
        self.0.clock.revision()
    }

    /// Makes a durable change visible. `slack` is how many bytes a watcher may lag behind history.
    pub(crate) fn publish(&self, change: &Arc<Change>, slack: usize, wakers: &mut Vec<Waker>) {
        self.apply(&mut self.0.state.write(), change, slack, wakers);
    }

    fn apply(&self, state: &mut State, change: &Arc<Change>, slack: usize, wakers: &mut Vec<Waker>) {
        match change.outcome() {
            Some(object) => state.objects.insert(object.key().clone(), object.clone()),
            None => state.objects.remove(change.object.key()),
        };
        state.index.get_mut().into_iter().for_each(|index| index.apply(change));
        state.history.push(change.clone());
        self.0.last_change.store(change.revision(), Release);
        self.0.clock.revision.store(change.revision(), Release);
        state.subscribers.notify(change, Patience { oldest_kept: state.history.oldest(), slack }, wakers);
    }

    pub(crate) fn forget_oldest_change(&self) {
        let forgotten = self.0.state.write().history.forget_oldest();
        // Freed here, outside the lock.
        drop(forgotten);
    }

    pub(crate) fn unsubscribe(&self, subscriber: &Arc<Subscriber>) {
        self.0.state.write().subscribers.remove(subscriber);
    }

    fn subscribe(&self, state: &mut State, mut subscriber: Subscriber) -> Watch {
        if self.0.clock.closed.load(Acquire) {
            subscriber.inbox.get_mut().end = Some((WatchEnd::Closed, self.0.clock.revision()));
        }
        let subscriber = Arc::new(subscriber);
        state.subscribers.add(&subscriber);
        Watch { collection: self.clone(), subscriber }
    }

    fn narrowed(&self, state: &State, filter: &Filter) -> Snapshot {
        let Some(value) = filter.indexed_value() else { return self.snapshot_of(state) };
        let objects = state.index.get_or_init(|| FieldIndex::of(&state.objects)).select(&state.objects, value);
        Snapshot { objects, revision: self.0.clock.revision() }
    }

    fn snapshot_of(&self, state: &State) -> Snapshot {
        Snapshot { objects: state.objects.clone(), revision: self.0.clock.revision() }
    }
}

/// Publishes changes that share a revision, so that no reader has that revision and lacks one of them.
pub(crate) fn publish_together(changes: &[(Collection, Arc<Change>)], slack: usize, wakers: &mut Vec<Waker>) {
    let mut locked = HashMap::default();
    for (collection, _) in changes {
        locked.entry(collection.name()).or_insert_with(|| collection.0.state.write());
    }
    for (collection, change) in changes {
        locked.entry(collection.name()).and_modify(|state| collection.apply(state, change, slack, wakers));
    }
}

impl fmt::Debug for Collection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
