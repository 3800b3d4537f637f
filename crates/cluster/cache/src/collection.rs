use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use foldhash::HashMap;
use parking_lot::RwLock;
use tokio::sync::Notify;
use wherry_object::Str;

use crate::field_index::FieldIndex;
use crate::history::{Change, History, Log};
use crate::key::KeyRef;
use crate::pages::Pages;
use crate::snapshot::Objects;
use crate::subscribers::{Subscriber, Subscribers};
use crate::{Filter, HistoryError, Limits, Object, Revision, Snapshot, Start, Watch, WatchEnd};

/// How far the whole store has come.
#[derive(Default)]
pub struct Clock {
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
pub struct Collections {
    pub clock: Arc<Clock>,
    /// A new collection's history starts here.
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

    /// Drops the empty ones that nobody has a hold on, unless they are still served and have a history.
    pub fn drop_unused(&self) {
        let unused = Vec::from_iter(self.by_name.write().extract_if(|_, collection| {
            let is_unused = Arc::strong_count(&collection.0) == 1 && collection.0.state.read().is_dispensable();
            if is_unused {
                self.opened_at.fetch_max(collection.last_change(), Release);
            }
            is_unused
        }));
        // Freed here, outside the lock.
        drop(unused);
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
            state.history = History::starting_at(revision);
            state.pages = Pages::default();
            state.index = OnceLock::new();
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
    pages: Pages,
    subscribers: Subscribers,
    /// Built for the first reader who needs it, and kept up from then on.
    index: OnceLock<FieldIndex>,
    is_retired: bool,
}

impl State {
    fn is_dispensable(&self) -> bool {
        self.objects.is_empty() && (self.is_retired || self.history.namespaces().next().is_none())
    }

    /// Lets go of changes that history has forgotten, wherever else they are held.
    fn release(&mut self, forgotten: &[Arc<Change>], limits: &Limits, wakers: &mut Vec<Waker>) {
        for change in forgotten {
            self.pages.note_forgotten(change, limits.history_bytes);
            if Arc::strong_count(change) > 1 {
                let slack = limits.watcher_slack();
                self.subscribers.for_change(change, |it| it.end_if_behind(change.revision(), slack, wakers));
            }
        }
    }
}

impl Collection {
    fn new(name: Str, objects: Objects, revision: Revision, clock: &Arc<Clock>) -> Collection {
        let history = History::starting_at(revision);
        let state = State {
            objects,
            history,
            pages: Pages::default(),
            subscribers: Subscribers::default(),
            index: OnceLock::new(),
            is_retired: false,
        };
        Collection(Arc::new(Shared { name, clock: clock.clone(), last_change: revision.into(), state: state.into() }))
    }

    pub fn name(&self) -> &Str {
        &self.0.name
    }

    /// Whether the two are clones.
    pub fn is(&self, other: &Collection) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// How many clones there are.
    pub fn holds(&self) -> usize {
        Arc::strong_count(&self.0)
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

    /// With a `namespace`, the objects of all others may be of any time.
    pub fn snapshot_at(&self, revision: Revision, namespace: Option<&str>) -> Result<Snapshot, HistoryError> {
        if let Some(held) = self.0.state.read().pages.get(revision) {
            return Ok(held);
        }
        let (current, changes) = self.snapshot_with_changes_after(revision, namespace)?;
        if revision > current.revision {
            return Err(HistoryError::TooNew);
        }
        let mut objects = current.objects;
        for change in changes.iter().rev() {
            wherry_budget::pace();
            match &change.previous {
                Some(previous) => objects.insert(previous.key().clone(), previous.clone()),
                None => objects.remove(change.object.key()),
            };
        }
        Ok(Snapshot { objects, revision })
    }

    /// Keeps a whole snapshot for the next page of a list of all namespaces, while the limits of history allow.
    pub fn hold_for_next_page(&self, snapshot: &Snapshot) {
        let displaced = self.0.state.write().pages.hold(snapshot);
        drop(displaced);
    }

    pub fn release_after_last_page(&self, revision: Revision) {
        let released = self.0.state.write().pages.release(revision);
        drop(released);
    }

    pub fn watch(&self, Start::After(after): Start, filter: Filter) -> Result<Watch, HistoryError> {
        let namespace = filter.namespace.clone();
        let mut subscriber = Subscriber::new(filter, after);
        // The backlog is sifted outside the lock, which the writer needs.
        let (mut backlog, sifted) = {
            let history = &self.0.state.read().history;
            let missed = history.after(after, namespace.as_deref())?;
            let backlog = Vec::from_iter(history.companions(after, namespace.as_deref()).chain(missed).cloned());
            (backlog, self.last_change().max(after))
        };
        backlog.retain(|change| {
            wherry_budget::pace();
            subscriber.may_want(change)
        });
        for change in backlog {
            subscriber.inbox.get_mut().push(&change);
        }
        let mut state = self.0.state.write();
        // What history has forgotten meanwhile, nothing would take out of the inbox again.
        drop(state.history.after(after, namespace.as_deref())?);
        for change in state.history.after(sifted, namespace.as_deref())? {
            subscriber.offer(change, &mut Vec::new());
        }
        Ok(self.subscribe(&mut state, subscriber))
    }

    /// [`Collection::snapshot_for`] and every change to it, taken in one step that cannot fail.
    pub fn snapshot_and_watch(&self, filter: Filter) -> (Snapshot, Watch) {
        let mut subscriber = Subscriber::new(filter, 0);
        let mut state = self.0.state.write();
        let snapshot = self.narrowed(&state, &subscriber.filter);
        subscriber.after = snapshot.revision;
        (snapshot, self.subscribe(&mut state, subscriber))
    }

    /// For the collection of a resource that is gone. It goes too, with its history, once it is empty and nobody holds it.
    pub fn retire(&self) {
        self.0.state.write().is_retired = true;
    }

    pub(crate) fn snapshot_with_changes_after(
        &self,
        revision: Revision,
        namespace: Option<&str>,
    ) -> Result<(Snapshot, Vec<Arc<Change>>), HistoryError> {
        let state = self.0.state.read();
        Ok((self.snapshot_of(&state), state.history.after(revision, namespace)?.cloned().collect()))
    }

    /// The store's revision, at a moment when no change here is half published.
    pub(crate) fn settled_revision(&self) -> Revision {
        let _settled = self.0.state.read();
        self.0.clock.revision()
    }

    /// Makes a durable change visible.
    pub fn publish(&self, change: &Arc<Change>, wakers: &mut Vec<Waker>) {
        self.apply(&mut self.0.state.write(), change, wakers);
    }

    fn apply(&self, state: &mut State, change: &Arc<Change>, wakers: &mut Vec<Waker>) {
        match change.outcome() {
            Some(object) => state.objects.insert(object.key().clone(), object.clone()),
            None => state.objects.remove(change.object.key()),
        };
        state.index.get_mut().into_iter().for_each(|index| index.apply(change));
        state.history.push(change);
        state.is_retired = false;
        self.0.last_change.store(change.revision(), Release);
        self.0.clock.revision.store(change.revision(), Release);
        state.subscribers.for_change(change, |subscriber| subscriber.offer(change, wakers));
    }

    /// For each namespace in which it is not zero.
    pub(crate) fn measure_history(&self, measure: &dyn Fn(&Log) -> usize) -> Vec<(Str, usize)> {
        let history = &self.0.state.read().history;
        let measured = history.namespaces().map(|(namespace, log)| (namespace.clone(), measure(log)));
        measured.filter(|(_, amount)| *amount > 0).collect()
    }

    pub(crate) fn shed(&self, namespace: &str, weight: usize, limits: &Limits, wakers: &mut Vec<Waker>) {
        let mut state = self.0.state.write();
        let forgotten = state.history.shed(namespace, weight);
        state.release(&forgotten, limits, wakers);
        // The changes are freed after this.
        drop(state);
    }

    pub(crate) fn forget_up_to(&self, revision: Revision, limits: &Limits, wakers: &mut Vec<Waker>) {
        let mut state = self.0.state.write();
        let forgotten = state.history.forget_up_to(revision);
        state.pages.release_up_to(revision);
        state.release(&forgotten, limits, wakers);
        drop(state);
    }

    pub fn interrupt_watches(&self) {
        let mut wakers = Vec::new();
        self.0.state.write().subscribers.end(WatchEnd::TooSlow, self.0.clock.revision(), &mut wakers);
        wakers.into_iter().for_each(Waker::wake);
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
pub fn publish_together(changes: &[(Collection, Arc<Change>)], wakers: &mut Vec<Waker>) {
    let mut locked = HashMap::default();
    for (collection, _) in changes {
        locked.entry(collection.name()).or_insert_with(|| collection.0.state.write());
    }
    for (collection, change) in changes {
        locked.entry(collection.name()).and_modify(|state| collection.apply(state, change, wakers));
    }
}

impl fmt::Debug for Collection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
