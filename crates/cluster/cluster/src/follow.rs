//! Feeds a controller the changes of its sources.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use wherry_budget::Budget;
use wherry_object::Str;
use wherry_registry::{Registry, Resource, Resources};
use wherry_store::{Collection, Event, Filter, Snapshot, WatchEnd};

use crate::{Controller, Queue, Sources};

pub(crate) trait Listener: Send + Sync {
    fn starts_from(&self, collection: &str, present: &Snapshot);

    fn changed(&self, collection: &str, event: &Event);

    fn missed_changes(&self);

    fn resource_added(&self, collection: &str);

    fn resource_removed(&self, collection: &str);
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

    fn resource_removed(&self, collection: &str) {
        self.0.resource_removed(collection);
    }
}

pub(crate) fn start(registry: &Arc<Registry>, sources: Sources, listener: Arc<dyn Listener>) {
    match sources {
        Sources::Named(names) => {
            for name in names {
                follow(registry.store.collection(name), &listener);
            }
        }
        Sources::All => follow_all(registry, listener),
    }
}

fn follow_all(registry: &Arc<Registry>, listener: Arc<dyn Listener>) {
    let mut changes = registry.catalog.changes();
    let mut followers = HashMap::<Str, Follower>::new();
    for collection in served_collections(&registry.catalog.snapshot()) {
        followers.entry(collection.name().clone()).or_insert_with(|| follow(collection.clone(), &listener));
    }
    tokio::spawn(async move {
        while let Some(change) = changes.recv().await {
            let served = change.after.iter().find_map(|resource| collection_of(resource));
            let dropped = change.before.iter().find_map(|resource| collection_of(resource));
            match (served, dropped) {
                (Some(collection), _) if !followers.contains_key(collection.name()) => {
                    followers.insert(collection.name().clone(), follow(collection.clone(), &listener));
                    listener.resource_added(collection.name());
                }
                (None, Some(collection)) => {
                    if let Some(follower) = followers.remove(collection.name()) {
                        follower.finish().await;
                        listener.resource_removed(collection.name());
                    }
                }
                _ => {}
            }
        }
    });
}

/// What [`Sources::All`] stands for. A collection comes once for each version that serves it.
pub fn served_collections(catalog: &Resources) -> impl Iterator<Item = &Collection> {
    catalog.iter().filter_map(|resource| collection_of(resource))
}

fn collection_of(resource: &Resource) -> Option<&Collection> {
    resource.storage().ok().map(|stored| stored.durable())
}

/// Goes on by itself if it is dropped.
struct Follower {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Follower {
    /// The changes that are on their way are still passed on.
    async fn finish(self) {
        _ = self.stop.send(());
        _ = self.task.await;
    }
}

fn follow(collection: Collection, listener: &Arc<dyn Listener>) -> Follower {
    let (present, mut changes) = collection.snapshot_and_watch(Filter::default());
    let (stop, mut stopped) = oneshot::channel();
    let listener = Arc::clone(listener);
    if !present.is_empty() {
        listener.missed_changes();
    }
    let work = async move {
        listener.starts_from(collection.name(), &present);
        drop(present);
        loop {
            let change = tokio::select! {
                biased;
                change = changes.next() => change,
                Ok(()) = &mut stopped, if !stopped.is_terminated() => return,
            };
            match change {
                Ok(event) => listener.changed(collection.name(), &event),
                Err(WatchEnd::Closed) => return,
                Err(WatchEnd::TooSlow) => {
                    let present;
                    (present, changes) = collection.snapshot_and_watch(Filter::default());
                    listener.starts_from(collection.name(), &present);
                    listener.missed_changes();
                }
            }
            wherry_budget::pace();
        }
    };
    let work = Box::pin(work);
    Follower { stop, task: tokio::spawn(async move { Budget::unlimited(None).run(work).await }) }
}
