use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use wherry_object::Str;

use crate::backend::{Backend, Durability, Memory, Sqlite};
use crate::commit::Committer;
use crate::expiry::Schedule;
use crate::replica::Replica;
use crate::writer::Writer;
use crate::{Collection, Key, Limits, Object, OpenError, Revision, Sealer, Unreadable, Write, WriteError};
use wherry_cache::source::Collections;
use wherry_cache::source::Encodings;
use wherry_cache::source::Objects;
use wherry_cache::source::Retention;

/// How many of the writes of [`Store::write_each`] a shared store has under way.
const AT_ONCE: usize = 64;
const SLOW_COMMIT: Duration = Duration::from_millis(500);

/// Cheap to clone. Closes when the last clone is dropped.
#[derive(Clone)]
pub struct Store(Arc<Parts>);

struct Parts {
    collections: Arc<Collections>,
    source: Source,
    elsewhere: OnceLock<HashMap<Str, Store>>,
    last_slow_commit: Mutex<Option<(Instant, Duration)>>,
}

/// Who gives out the revisions.
enum Source {
    Embedded { writer: Arc<Writer>, schedule: Arc<Schedule> },
    Shared(Replica),
}

impl Store {
    pub fn in_memory() -> Store {
        Store::in_memory_with(Limits::default())
    }

    pub fn in_memory_with(limits: Limits) -> Store {
        Store::in_memory_from(1, limits)
    }

    /// With revisions that start above those of an earlier store, whose watchers must then list again.
    pub fn in_memory_from(revision: Revision, limits: Limits) -> Store {
        let encodings = Encodings::new(limits.alternate_bytes);
        let committer = committer(Memory, Collections::new(revision, HashMap::default()), encodings, limits);
        Store::new(committer.collections.clone(), committer.schedule.clone(), Writer::inline(committer))
    }

    /// Loads the store in `folder`, or makes one there.
    pub fn open(folder: impl AsRef<Path>) -> Result<Store, OpenError> {
        Store::open_with(folder.as_ref(), Limits::default())
    }

    pub fn open_with(folder: &Path, limits: Limits) -> Result<Store, OpenError> {
        Store::open_sealed(folder, limits, None, Durability::Synced)
    }

    /// Records that the `sealer` finds stale are written again, now and after each commit that follows a change of it.
    pub fn open_sealed(
        folder: &Path,
        limits: Limits,
        sealer: Option<Arc<dyn Sealer>>,
        durability: Durability,
    ) -> Result<Store, OpenError> {
        let encodings = Encodings::new(limits.alternate_bytes);
        let mut contents = HashMap::<Str, Objects>::default();
        let (backend, revision) =
            Sqlite::open(folder, &limits, sealer, durability, &mut |collection, record, deleted| {
                let objects = contents.entry(collection.into()).or_default();
                if deleted {
                    objects.remove(&record.key)
                } else {
                    objects.insert(record.key.clone(), Object::new(record, &encodings))
                }
            })?;
        let committer = committer(backend, Collections::new(revision, contents), encodings, limits);
        let collections = committer.collections.clone();
        let schedule = committer.schedule.clone();
        let writer = Writer::threaded(committer).map_err(|cause| OpenError::unusable(folder, cause))?;
        Ok(Store::new(collections, schedule, writer))
    }

    fn new(collections: Arc<Collections>, schedule: Arc<Schedule>, writer: Writer) -> Store {
        let writer = Arc::new(writer);
        schedule.attach(&writer);
        for collection in collections.all() {
            let loaded = collection.snapshot();
            for object in loaded.range(None, None) {
                schedule.replace(&collection, None, Some(object));
            }
        }
        Store::from_parts(collections, Source::Embedded { writer, schedule })
    }

    pub(crate) fn replicating(collections: Arc<Collections>, replica: Replica) -> Store {
        Store::from_parts(collections, Source::Shared(replica))
    }

    fn from_parts(collections: Arc<Collections>, source: Source) -> Store {
        Store(Arc::new(Parts { collections, source, elsewhere: OnceLock::new(), last_slow_commit: Mutex::default() }))
    }

    /// Leaves the collections of these names to other stores, which have revisions of their own. Only the first call counts.
    pub fn delegate(&self, collections: impl IntoIterator<Item = (Str, Store)>) {
        self.0.elsewhere.get_or_init(|| collections.into_iter().collect());
    }

    /// The store whose revisions the collection has.
    pub fn holding(&self, collection: &Collection) -> &Store {
        self.delegate_for(collection.name()).unwrap_or(self)
    }

    /// Whether the two are clones.
    pub fn is(&self, other: &Store) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn delegate_for(&self, collection: &str) -> Option<&Store> {
        self.0.elsewhere.get()?.get(collection)
    }

    fn delegates(&self) -> impl Iterator<Item = (&Str, &Store)> {
        self.0.elsewhere.get().into_iter().flatten()
    }

    fn replica(&self) -> Option<&Replica> {
        match &self.0.source {
            Source::Shared(replica) => Some(replica),
            Source::Embedded { .. } => None,
        }
    }

    /// Whether other servers may write to it too.
    pub fn is_shared(&self) -> bool {
        self.replica().is_some()
    }

    /// The collection of this name, such as `pods` or `deployments.apps`. It starts out empty.
    pub fn collection(&self, name: &str) -> Collection {
        self.delegate_for(name).unwrap_or(self).0.collections.get(name)
    }

    /// Every collection that holds objects or has been asked for.
    pub fn collections(&self) -> Vec<Collection> {
        let own = self.0.collections.all().into_iter().filter(|it| self.delegate_for(it.name()).is_none());
        own.chain(self.delegates().map(|(name, store)| store.collection(name))).collect()
    }

    pub fn revision(&self) -> Revision {
        self.0.collections.clock.revision()
    }

    /// Returns once every write that has been answered anywhere is visible here. With an embedded
    /// backend that always holds: there is no other server, and a write is published before its answer.
    pub async fn catch_up(&self) -> Result<(), String> {
        match self.replica() {
            Some(replica) => Box::pin(replica.catch_up()).await,
            None => Ok(()),
        }
    }

    /// Returns once `revision` is visible, which may be never.
    pub async fn wait_for(&self, revision: Revision) {
        self.0.collections.clock.wait_for(revision).await;
    }

    /// Fails, and names the record, if another server has stored something in the collection that cannot be read.
    pub fn confirm_readable(&self, collection: &Collection) -> Result<(), String> {
        let unreadable = self.unreadable().into_iter().find(|it| it.collection == *collection.name());
        unreadable.map_or(Ok(()), |it| Err(it.message))
    }

    /// The records that memory lacks, or has in an earlier state.
    pub fn unreadable(&self) -> Vec<Unreadable> {
        let own = self.replica().into_iter().flat_map(|replica| replica.backend.unreadable());
        own.chain(self.delegates().flat_map(|(_, store)| store.unreadable())).collect()
    }

    /// Whether an object should be written again although it is unchanged, which is how etcd's records move to a new
    /// encryption key. An embedded store sees to that by itself.
    pub async fn is_stale(&self, collection: &Collection, key: &Key) -> Result<bool, String> {
        match self.replica() {
            Some(replica) => replica.backend.is_stale(collection.name(), key).await,
            None => Ok(false),
        }
    }

    /// Returns the object as stored, or for a delete its last state under the deletion's revision.
    pub async fn write(&self, write: Write) -> Result<Arc<Object>, WriteError> {
        self.write_all(vec![write]).await?.pop().ok_or(WriteError::Missing)
    }

    /// Commits all of the writes or none. On an embedded store each gets a revision, and sees those before it. On a
    /// shared one a key can have only one of them, and [`SharedBackend::commit`](crate::SharedBackend::commit) gives their revisions.
    /// What is delegated commits apart.
    pub async fn write_all(&self, mut writes: Vec<Write>) -> Result<Vec<Arc<Object>>, WriteError> {
        let mut written = Vec::new();
        loop {
            let store = writes.first().map_or(self, |first| self.holding(&first.collection));
            let together = writes.iter().take_while(|it| self.holding(&it.collection).is(store));
            let others = writes.split_off(together.count());
            written.extend(store.write_all_above(0, std::mem::replace(&mut writes, others)).await?);
            if writes.is_empty() {
                return Ok(written);
            }
        }
    }

    /// For any number of writes that do not depend on each other. After an error, some of them may have been made.
    pub async fn write_each(&self, writes: Vec<Write>) -> Result<(), WriteError> {
        if !self.is_shared() {
            return self.write_all(writes).await.map(drop);
        }
        let mut writes = writes.into_iter();
        let mut under_way = JoinSet::new();
        let mut outcome = Ok(());
        loop {
            while under_way.len() < AT_ONCE
                && !matches!(outcome, Err(WriteError::Unavailable(_)))
                && let Some(write) = writes.next()
            {
                let store = self.clone();
                under_way.spawn(async move { store.write(write).await.map(drop) });
            }
            let Some(done) = under_way.join_next().await else { return outcome };
            outcome = outcome.and(done.unwrap_or_else(|error| Err(WriteError::Unavailable(error.to_string()))));
        }
    }

    /// The `floor` of the revisions holds for an embedded store.
    pub(crate) async fn write_all_above(
        &self,
        floor: Revision,
        writes: Vec<Write>,
    ) -> Result<Vec<Arc<Object>>, WriteError> {
        let began = Instant::now();
        let answer = match &self.0.source {
            Source::Embedded { writer, .. } => writer.submit(writes, floor)?.await.ok(),
            Source::Shared(replica) => tokio::spawn(replica.clone().write_all(writes)).await.ok(),
        };
        let taken = began.elapsed();
        if taken >= SLOW_COMMIT {
            *self.0.last_slow_commit.lock() = Some((began, taken));
        }
        answer.unwrap_or_else(|| Err(WriteError::Unavailable(self.health().err().unwrap_or_default())))
    }

    /// When the last commit of half a second or more began, and how long it took.
    pub fn last_slow_commit(&self) -> Option<(Instant, Duration)> {
        *self.0.last_slow_commit.lock()
    }

    /// Why the store takes no writes. A full disk is no such reason, since it can pass.
    pub fn health(&self) -> Result<(), String> {
        match &self.0.source {
            Source::Embedded { writer, .. } => writer.health(),
            Source::Shared(replica) => {
                replica.backend.health().and_then(|()| self.delegates().try_for_each(|(_, it)| it.health()))
            }
        }
    }

    /// Like [`Store::health`], and also fails for what a restart would not mend.
    pub fn readiness(&self) -> Result<(), String> {
        self.health()?;
        match &self.0.source {
            Source::Embedded { writer, .. } => writer.shortage().map_or(Ok(()), Err)?,
            Source::Shared(replica) => replica.backend.readiness()?,
        }
        self.delegates().try_for_each(|(_, store)| store.readiness())
    }

    /// Ends all watches. An embedded store first blocks until the submitted writes are durable, and unlocks its folder.
    pub fn close(&self) {
        self.0.close();
        for (_, store) in self.delegates() {
            store.close();
        }
    }
}

fn committer(backend: impl Backend, collections: Collections, encodings: Arc<Encodings>, limits: Limits) -> Committer {
    Committer {
        backend: Box::new(backend),
        collections: Arc::new(collections),
        encodings,
        schedule: Arc::default(),
        retention: Retention::default(),
        limits,
    }
}

impl Parts {
    fn close(&self) {
        match &self.source {
            Source::Embedded { writer, schedule } => {
                schedule.close();
                writer.close();
            }
            Source::Shared(replica) => replica.backend.close(),
        }
        self.collections.end_watches();
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.close();
    }
}
