//! Deletes objects whose owners are gone, and carries out foreground and orphaning deletes.
//!
//! Invariant: an object is deleted only after its owners have been looked for in the store itself.
//! Invariant: an owner is released only after the index has caught up with every write that came before.

mod dependents;
mod facts;
mod index;
mod owners;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::watch;
use wherry_object::{Status, Str, Value, value};
use wherry_reconcile::{Controller, Progress, Queue, Runner, Sources, served_collections};
use wherry_registry::{Client, Patch, PatchType, Registry, Resource};
use wherry_store::{Event, EventKind, Key, Revision, Snapshot};

use self::facts::KnownOwners;
use self::index::{Index, Ties};
use crate::done;

const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";
/// How long a step waits for the index before it fails, and is tried again.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a definition's removal waits for the collector.
const LONGEST_SETTLING: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct GarbageCollector {
    index: Mutex<Index>,
    /// For each collection, the revision up to which the index is complete.
    indexed: watch::Sender<HashMap<Str, Revision>>,
    owners: KnownOwners,
}

/// An object of any kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    collection: Str,
    key: Key,
}

fn owners_of(object: &Value) -> &[Value] {
    object.metadata()["ownerReferences"].items()
}

fn awaits(object: &Value, finalizer: &str) -> bool {
    object.is_deleting() && object.finalizers().iter().any(|it| *it == finalizer)
}

impl GarbageCollector {
    pub fn start(runner: &Runner) {
        let collector = Arc::new(GarbageCollector::default());
        let queue = runner.start(Arc::clone(&collector));
        let registry = Arc::downgrade(&runner.registry);
        runner
            .registry
            .catalog
            .delay_removals(move || Box::pin(Arc::clone(&collector).settle(registry.clone(), queue.clone())));
    }

    /// Gives each dependent of what has been deleted so far its turn. A restart would forget that its owner is gone.
    async fn settle(self: Arc<Self>, registry: Weak<Registry>, queue: Queue<Place>) {
        let Some(registry) = registry.upgrade() else { return };
        let work = async {
            while self.catch_up(&registry).await.is_err() || !queue.is_idle() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        _ = tokio::time::timeout(LONGEST_SETTLING, work).await;
    }

    fn reach(&self, collection: &str, revision: Revision) {
        self.indexed.send_modify(|indexed| _ = indexed.insert(collection.into(), revision));
    }

    /// Waits until the index has every write that came before.
    async fn catch_up(&self, registry: &Registry) -> Result<(), Status> {
        let catalog = registry.catalog.snapshot();
        let latest = Vec::from_iter(served_collections(&catalog).map(|it| (it.name(), it.last_change())));
        let mut indexed = self.indexed.subscribe();
        for (collection, revision) in latest {
            let caught_up = indexed.wait_for(|indexed| indexed.get(collection) >= Some(&revision));
            if !matches!(tokio::time::timeout(PATIENCE, caught_up).await, Ok(Ok(_))) {
                return Err(Status::internal(format_args!("the owners of {collection} are not known yet")));
            }
        }
        Ok(())
    }

    /// All that name the owner and can belong to it, even one that has just been made.
    async fn dependents_of(
        &self,
        registry: &Registry,
        owner: &Value,
        only_blocking: bool,
    ) -> Result<Vec<Place>, Status> {
        self.catch_up(registry).await?;
        let mut places = self.index.lock().dependents(owner.uid(), only_blocking);
        places.retain(|place| ["", &place.key.namespace].contains(&owner.namespace()));
        Ok(places)
    }
}

/// An object as it is stored, with a resource through which it can be written.
struct Found {
    resource: Arc<Resource>,
    object: Value,
    bytes: usize,
}

impl Found {
    fn at(registry: &Registry, place: &Place) -> Option<Found> {
        let resource = Arc::clone(registry.catalog.snapshot().by_collection(&place.collection)?);
        let stored = resource.storage().ok()?.collection.get(&place.key.namespace, &place.key.name)?;
        Some(Found { resource, object: stored.parse(), bytes: stored.json().len() })
    }

    fn path(&self) -> (&str, &str) {
        (&self.resource.kind.api_version, &self.resource.id.resource)
    }

    /// Sets one field of the metadata, unless the object has changed since it was read.
    async fn set_metadata(&self, client: &Client<'_>, field: &str, value: Value) -> Result<Progress, Status> {
        let patch = value!({"metadata": {"resourceVersion": self.object.resource_version(), (field): value}});
        let patch = Patch::new(PatchType::Merge, patch);
        done(client.patch(self.path(), self.object.namespace(), self.object.name(), &patch).await)
    }
}

#[async_trait]
impl Controller for GarbageCollector {
    type Key = Place;

    fn name(&self) -> &'static str {
        "generic-garbage-collector"
    }

    fn concurrency(&self) -> usize {
        256
    }

    fn namespace(place: &Place) -> &str {
        &place.key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::All
    }

    fn survey(&self, _: &Registry, queue: &Queue<Place>) {
        queue.extend(self.index.lock().places());
    }

    fn starts_from(&self, collection: &str, present: &Snapshot, queue: &Queue<Place>) {
        let all = present.range(None, None).map(|stored| (stored.key(), Ties::of(stored)));
        let involved = Vec::from_iter(all.filter(|(_, ties)| ties.are_any()));
        let is_known = self.indexed.borrow().contains_key(collection);
        // Under one lock, so that no owner is seen without its dependents.
        let mut index = self.index.lock();
        if is_known {
            index.forget(collection);
        }
        for (key, ties) in involved {
            wherry_budget::pace();
            index.note(&Place { collection: collection.into(), key: key.clone() }, &Ties::default(), &ties, queue);
        }
        drop(index);
        self.reach(collection, present.revision());
    }

    fn react(&self, collection: &str, event: &Event, queue: &Queue<Place>) {
        let place = Place { collection: collection.into(), key: event.object.key().clone() };
        if event.kind == EventKind::Deleted {
            // The write that removes an object may also have changed its owners.
            let last = Ties::read(event.previous.as_ref().unwrap_or(&event.object));
            let mut index = self.index.lock();
            index.note(&place, &last, &Ties::default(), queue);
            queue.extend(index.dependents(&last.uid, false));
            index.note_deleted(&last.uid);
            self.owners.forget(&place);
        } else {
            let (before, now) = (event.previous.as_deref().map(Ties::of).unwrap_or_default(), Ties::of(&event.object));
            self.index.lock().note(&place, &before, &now, queue);
        }
        self.reach(collection, event.object.revision());
    }

    fn resource_removed(&self, collection: &str) {
        self.index.lock().forget(collection);
        self.indexed.send_modify(|indexed| _ = indexed.remove(collection));
    }

    async fn reconcile(&self, client: &Client<'_>, place: &Place) -> Result<Progress, Status> {
        let Some(found) = Found::at(client.registry(), place) else { return Ok(Progress::Done) };
        if awaits(&found.object, ORPHAN) {
            self.orphan_dependents(client, &found).await
        } else if awaits(&found.object, FOREGROUND) {
            self.release_if_unblocked(client, &found).await
        } else {
            self.collect_if_abandoned(client, &found).await
        }
    }
}

#[cfg(test)]
mod tests {
    use wherry_store::{Store, Write};

    use super::*;

    #[tokio::test]
    async fn a_dependent_whose_deletion_was_missed_leaves_the_index() {
        let (store, collector, queue) = (Store::in_memory(), GarbageCollector::default(), Queue::default());
        let (pods, pod) = (store.collection("pods"), value!({"metadata": {"ownerReferences": [{"uid": "owner"}]}}));
        let stored = store
            .write(Write::putting(&pods, Key::new("a", "b"), wherry_store::Draft::plain(pod), None))
            .await
            .unwrap();
        let indexed = || {
            collector.starts_from("pods", &pods.snapshot(), &queue);
            collector.index.lock().places().count()
        };
        assert_eq!(indexed(), 1);
        store.write(Write::removing(&pods, &stored)).await.unwrap();
        assert_eq!(indexed(), 0);
    }
}
