//! Deletes objects whose owners are gone, and carries out foreground and orphaning deletes.
//!
//! Invariant: the index only suggests work. Whatever deletes an object or releases an owner has read the store itself.

mod dependents;
mod owners;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use wherry_object::{Status, Str, Value};
use wherry_reconcile::{Controller, Progress, Queue, Sources};
use wherry_registry::{Client, Registry, Resource};
use wherry_store::{Event, EventKind, Key, Object};

use crate::{mentions, read};

const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

#[derive(Default)]
pub(crate) struct GarbageCollector {
    index: Mutex<Index>,
}

/// An object of any kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    collection: Str,
    key: Key,
}

/// Both are keyed by the owner's UID.
#[derive(Default)]
struct Index {
    /// Each dependent, and whether it blocks its owner's deletion.
    dependents: HashMap<Str, HashMap<Place, bool>>,
    /// The owners that wait for their dependents to go.
    waiting: HashMap<Str, Place>,
}

fn owners_of(object: &Value) -> &[Value] {
    object.metadata()["ownerReferences"].items()
}

fn awaits(object: &Value, finalizer: &str) -> bool {
    object.is_deleting() && object.finalizers().iter().any(|it| *it == finalizer)
}

/// The object, if it may be a dependent or be in deletion. Most writes are spared the decoding.
fn parse_if_involved(stored: &Object) -> Value {
    let is_involved = mentions(stored, "\"ownerReferences\"") || mentions(stored, "\"deletionTimestamp\"");
    if is_involved { stored.parse() } else { Value::Null }
}

impl GarbageCollector {
    /// `before` and `now` are null where the object is absent or plays no part.
    fn note(&self, place: &Place, before: &Value, now: &Value, queue: &Queue<Place>) {
        let mut index = self.index.lock();
        if owners_of(before) != owners_of(now) {
            for owner in owners_of(before).iter().map(|owner| owner["uid"].text()) {
                if index.dependents.get_mut(owner).is_some_and(|all| all.remove(place).is_some() && all.is_empty()) {
                    index.dependents.remove(owner);
                }
                queue.extend(index.waiting.get(owner).cloned());
            }
            for owner in owners_of(now) {
                let blocks = !owner["blockOwnerDeletion"].is_zero();
                index.dependents.entry(owner["uid"].text().into()).or_default().insert(place.clone(), blocks);
                queue.add(place.clone());
            }
        }
        if awaits(now, FOREGROUND) || awaits(now, ORPHAN) {
            queue.add(place.clone());
            if index.waiting.insert(now.uid().into(), place.clone()).is_none() {
                queue.extend(index.dependents.get(now.uid()).into_iter().flat_map(|all| all.keys().cloned()));
            }
        } else {
            index.waiting.remove(before.uid());
        }
    }

    fn known_dependents(&self, owner: &str, only_blocking: bool) -> Vec<Place> {
        let index = self.index.lock();
        let all = index.dependents.get(owner).into_iter().flatten();
        all.filter(|(_, blocks)| **blocks || !only_blocking).map(|(place, _)| place.clone()).collect()
    }
}

/// An object as it is stored, with a resource through which it can be written.
struct Found {
    resource: Arc<Resource>,
    object: Value,
}

impl Found {
    fn at(registry: &Registry, place: &Place) -> Option<Found> {
        let resource = Arc::clone(registry.catalog.snapshot().by_collection(&place.collection)?);
        Some(Found { object: read(registry, &place.collection, &place.key)?, resource })
    }

    fn path(&self) -> (&str, &str) {
        (&self.resource.kind.api_version, &self.resource.id.resource)
    }

    /// Sets one field of the metadata, unless the object has changed since it was read.
    async fn set_metadata(&self, client: &Client<'_>, field: &str, value: Value) -> Result<Progress, Status> {
        let patch =
            wherry_object::value!({"metadata": {"resourceVersion": self.object.resource_version(), (field): value}});
        let patch = wherry_registry::Patch::new(wherry_registry::PatchType::Merge, patch);
        crate::done(client.patch(self.path(), self.object.namespace(), self.object.name(), &patch).await)
    }
}

#[async_trait]
impl Controller for GarbageCollector {
    type Key = Place;

    fn name(&self) -> &'static str {
        "generic-garbage-collector"
    }

    fn concurrency(&self) -> usize {
        128
    }

    fn sources(&self) -> Sources {
        Sources::All
    }

    fn survey(&self, registry: &Registry, queue: &Queue<Place>) {
        for collection in registry.store.collections() {
            for stored in collection.snapshot().range(None, None) {
                let place = Place { collection: collection.name().clone(), key: stored.key().clone() };
                self.note(&place, Value::null(), &parse_if_involved(stored), queue);
            }
        }
    }

    fn react(&self, collection: &str, event: &Event, queue: &Queue<Place>) {
        let place = Place { collection: collection.into(), key: event.object.key().clone() };
        if event.kind == EventKind::Deleted {
            let last = event.object.parse();
            self.note(&place, &last, Value::null(), queue);
            queue.extend(self.known_dependents(last.uid(), false));
        } else {
            let before = event.previous.as_deref().map(parse_if_involved).unwrap_or_default();
            self.note(&place, &before, &parse_if_involved(&event.object), queue);
        }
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
