//! Feeds a controller the changes of its sources.

use std::collections::HashSet;
use std::sync::Arc;

use wherry_object::Str;
use wherry_registry::Registry;
use wherry_store::{Collection, Event, Filter, WatchEnd};

use crate::{Controller, Queue, Sources};

pub(crate) trait Listener: Send + Sync {
    fn changed(&self, collection: &str, event: &Event);

    fn missed_changes(&self);

    fn resource_added(&self, collection: &str);
}

impl<C: Controller> Listener for (Arc<C>, Queue<C::Key>) {
    fn changed(&self, collection: &str, event: &Event) {
        self.0.react(collection, event, &self.1);
    }

    fn missed_changes(&self) {
        self.1.resurvey();
    }

    fn resource_added(&self, collection: &str) {
        self.0.resource_added(collection, &self.1);
    }
}

pub(crate) fn start(registry: &Arc<Registry>, sources: Sources, listener: Arc<dyn Listener>) {
    match sources {
        Sources::Named(names) => names.iter().for_each(|name| follow(registry.store.collection(name), &listener)),
        Sources::All => {
            let (registry, mut changes) = (Arc::clone(registry), registry.catalog.changes());
            let mut followed = HashSet::new();
            follow_catalog(&registry, &mut followed, &listener);
            tokio::spawn(async move {
                while changes.changed().await.is_ok() {
                    follow_catalog(&registry, &mut followed, &listener);
                }
            });
        }
    }
}

/// A collection that is no longer served is followed on: its last deletions may still be on their way.
fn follow_catalog(registry: &Registry, followed: &mut HashSet<Str>, listener: &Arc<dyn Listener>) {
    for stored in registry.catalog.snapshot().iter().filter_map(|resource| resource.storage().ok()) {
        if stored.own_store.is_none() && followed.insert(stored.collection.name().clone()) {
            follow(stored.collection.clone(), listener);
            listener.resource_added(stored.collection.name());
        }
    }
}

fn follow(collection: Collection, listener: &Arc<dyn Listener>) {
    let ((present, mut changes), listener) = (collection.snapshot_and_watch(Filter::default()), Arc::clone(listener));
    if !present.is_empty() {
        listener.missed_changes();
    }
    tokio::spawn(async move {
        loop {
            match changes.next().await {
                Ok(event) => listener.changed(collection.name(), &event),
                Err(WatchEnd::Closed) => return,
                Err(_) => {
                    (_, changes) = collection.snapshot_and_watch(Filter::default());
                    listener.missed_changes();
                }
            }
        }
    });
}
