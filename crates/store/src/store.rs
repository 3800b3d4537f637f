use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use wherry_object::Str;

use crate::backend::{Backend, Memory, Sqlite};
use crate::collection::Collections;
use crate::commit::Committer;
use crate::encodings::Encodings;
use crate::expiry::Schedule;
use crate::history::Retention;
use crate::snapshot::Objects;
use crate::writer::Writer;
use crate::{Collection, Limits, Object, OpenError, Revision, Sealer, Write, WriteError};

/// Cheap to clone. Closes when the last clone is dropped.
#[derive(Clone)]
pub struct Store(Arc<Parts>);

struct Parts {
    collections: Arc<Collections>,
    schedule: Arc<Schedule>,
    writer: Arc<Writer>,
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
        Store::open_sealed(folder, limits, None)
    }

    /// Records that the `sealer` finds stale are written again, now and after each commit that follows a change of it.
    pub fn open_sealed(folder: &Path, limits: Limits, sealer: Option<Arc<dyn Sealer>>) -> Result<Store, OpenError> {
        let encodings = Encodings::new(limits.alternate_bytes);
        let mut contents = HashMap::<Str, Objects>::default();
        let (backend, revision) = Sqlite::open(folder, &limits, sealer, &mut |collection, record, deleted| {
            let objects = contents.entry(collection.into()).or_default();
            if deleted {
                objects.remove(&record.key)
            } else {
                objects.insert(record.key.clone(), Object::new(record, &encodings))
            }
        })?;
        let committer = committer(backend, Collections::new(revision, contents), encodings, limits);
        let (collections, schedule) = (committer.collections.clone(), committer.schedule.clone());
        let writer = Writer::threaded(committer).map_err(|cause| OpenError::unusable(folder, cause))?;
        Ok(Store::new(collections, schedule, writer))
    }

    fn new(collections: Arc<Collections>, schedule: Arc<Schedule>, writer: Writer) -> Store {
        let writer = Arc::new(writer);
        schedule.attach(&writer);
        for collection in collections.all() {
            let loaded = collection.snapshot();
            loaded.range(None, None).for_each(|object| schedule.replace(&collection, None, Some(object)));
        }
        Store(Arc::new(Parts { collections, schedule, writer }))
    }

    /// The collection of this name, such as `pods` or `deployments.apps`. It starts out empty.
    pub fn collection(&self, name: &str) -> Collection {
        self.0.collections.get(name)
    }

    /// Every collection that holds objects or has been asked for.
    pub fn collections(&self) -> Vec<Collection> {
        self.0.collections.all()
    }

    pub fn revision(&self) -> Revision {
        self.0.collections.clock.revision()
    }

    /// Returns once every write that has been answered anywhere is visible here. With an embedded
    /// backend that always holds: there is no other server, and a write is published before its answer.
    pub async fn catch_up(&self) {}

    /// Returns once `revision` is visible, which may be never.
    pub async fn wait_for(&self, revision: Revision) {
        while self.revision() < revision {
            let advanced = self.0.collections.clock.advanced.notified();
            if self.revision() < revision {
                advanced.await;
            }
        }
    }

    /// Returns the object as stored, or for a delete its last state under the deletion's revision.
    pub async fn write(&self, write: Write) -> Result<Arc<Object>, WriteError> {
        self.write_all(vec![write]).await?.pop().ok_or(WriteError::Missing)
    }

    /// Commits all of the writes or none. Each gets a revision, and sees those before it.
    pub async fn write_all(&self, writes: Vec<Write>) -> Result<Vec<Arc<Object>>, WriteError> {
        let answer = self.0.writer.submit(writes)?.await;
        answer.unwrap_or_else(|_| Err(WriteError::Unavailable(self.health().err().unwrap_or_default())))
    }

    /// Why the store takes no more writes. A full disk is no such reason, since it can pass.
    pub fn health(&self) -> Result<(), String> {
        self.0.writer.health()
    }

    /// Ends all watches, present and future, while writes go on. The first step of a shutdown.
    pub fn end_watches(&self) {
        self.0.collections.end_watches();
    }

    /// Blocks until the submitted writes are durable, then ends all watches and unlocks the folder.
    pub fn close(&self) {
        self.0.close();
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
        self.schedule.close();
        self.writer.close();
        self.collections.end_watches();
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.close();
    }
}
