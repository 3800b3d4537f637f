//! Feeds a controller the changes of its sources.

use std::collections::HashSet;
use std::sync::Arc;

use wherry_registry::{Registry, Resource, Resources};
use wherry_store::{Collection, Event, Filter, Snapshot, WatchEnd};

use crate::{Controller, Queue, Sources};

pub(crate) trait Listener: Send + Sync {
    fn starts_from(&self, collection: &str, present: &Snapshot);
    fn changed(&self, collection: &str, event: &Event);

    fn missed_changes(&self);

    fn resource_added(&self, collection: &str);
}

impl<C: Controller> Listener for (Arc<C>, Queue<C::Key>) {
    fn starts_from(&self, collection: &str, present: &Snapshot) {
        self.0.starts_from(collection, present, &self.1);
    }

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
            let (mut additions, mut followed) = (registry.catalog.additions(), HashSet::new());
            let mut is_new = move |collection: &&Collection| followed.insert(collection.name().clone());
            let catalog = registry.catalog.snapshot();
            served_collections(&catalog).filter(&mut is_new).for_each(|it| follow(it.clone(), &listener));
            // One that is no longer served is followed on: its last deletions may still be on their way.
            tokio::spawn(async move {
                while let Some(resource) = additions.recv().await {
                    if let Some(collection) = collection_of(&resource).filter(&mut is_new) {
                        follow(collection.clone(), &listener);
                        listener.resource_added(collection.name());
                    }
                }
            });
        }
    }
}

/// What [`Sources::All`] stands for. A collection comes once for each version that serves it.
pub fn served_collections(catalog: &Resources) -> impl Iterator<Item = &Collection> {
    catalog.iter().filter_map(|resource| collection_of(resource))
}

fn collection_of(resource: &Resource) -> Option<&Collection> {
    resource.storage().ok().filter(|stored| stored.own_store.is_none()).map(|stored| &stored.collection)
}

fn follow(collection: Collection, listener: &Arc<dyn Listener>) {
    let ((present, mut changes), listener) = (collection.snapshot_and_watch(Filter::default()), Arc::clone(listener));
    if !present.is_empty() {
        listener.missed_changes();
    }
    tokio::spawn(async move {
        listener.starts_from(collection.name(), &present);
        drop(present);
        loop {
            match changes.next().await {
                Ok(event) => listener.changed(collection.name(), &event),
                Err(WatchEnd::Closed) => return,
                Err(_) => {
                    let present;
                    (present, changes) = collection.snapshot_and_watch(Filter::default());
                    listener.starts_from(collection.name(), &present);
                    listener.missed_changes();
                }
            }
        }
    });
}
