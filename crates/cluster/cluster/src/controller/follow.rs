//! Feeds a listener the changes of caches.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use wherry_budget::Budget;
use wherry_cache::{Collection, Event, Filter, Snapshot, WatchEnd};
use wherry_object::Str;

use crate::{ApiResource, Cluster, Controller, DiscoveryChange, Queue};

pub(crate) trait Listener: Send + Sync {
    /// The changes follow on from `present`: at the start, and again after some were missed.
    fn starts_from(&self, resource: &ApiResource, present: &Snapshot, has_missed_changes: bool);

    fn changed(&self, resource: &ApiResource, event: &Event);

    fn resource_added(&self, _resource: &ApiResource) {}

    /// Comes after the resource's last change.
    fn resource_removed(&self, _resource: &ApiResource) {}
}

impl<C: Controller> Listener for (Arc<C>, Queue<C::Key>) {
    fn starts_from(&self, _: &ApiResource, present: &Snapshot, has_missed_changes: bool) {
        if has_missed_changes || !present.is_empty() {
            self.1.resurvey();
        }
    }

    fn changed(&self, resource: &ApiResource, event: &Event) {
        self.0.react(resource, event, &self.1);
    }

    fn resource_added(&self, resource: &ApiResource) {
        self.0.resource_added(resource, &self.1);
    }
}

/// Follows the metadata of all resources but the `excepted`.
pub(crate) fn follow_all(cluster: &Arc<dyn Cluster>, excepted: Vec<&'static ApiResource>, listener: Arc<dyn Listener>) {
    let mut changes = cluster.discovery_changes();
    let is_wanted = move |resource: &ApiResource| !excepted.iter().any(|other| other.is(resource));
    let mut followers = HashMap::<Str, Follower>::new();
    for resource in cluster.discovery().stored().filter(|resource| is_wanted(resource)) {
        let follower = follow(resource.clone(), cluster.metadata_cache(resource), &listener);
        followers.insert(resource.name.clone(), follower);
    }
    let cluster = Arc::clone(cluster);
    tokio::spawn(async move {
        while let Some(change) = changes.next().await {
            match change {
                DiscoveryChange::Added(resource) if !followers.contains_key(&resource.name) => {
                    if is_wanted(&resource) {
                        let follower = follow(resource.clone(), cluster.metadata_cache(&resource), &listener);
                        followers.insert(resource.name.clone(), follower);
                    }
                    listener.resource_added(&resource);
                }
                DiscoveryChange::Added(_) => {}
                DiscoveryChange::Removed(resource) => {
                    if let Some(follower) = followers.remove(&resource.name) {
                        follower.finish().await;
                        listener.resource_removed(&resource);
                    }
                }
            }
        }
    });
}

/// The caches that a controller hears of beside its [`Sources`](crate::Sources), for as long as it has a use for them.
pub struct Following {
    listener: Arc<dyn Listener>,
    followers: Mutex<HashMap<Str, (Collection, Follower)>>,
}

impl Following {
    pub fn new<C: Controller>(controller: &Arc<C>, queue: &Queue<C::Key>) -> Following {
        Following { listener: Arc::new((Arc::clone(controller), queue.clone())), followers: Mutex::default() }
    }

    /// Follows these, one for each resource, and no others.
    pub fn set(&self, caches: Vec<(Arc<ApiResource>, Collection)>) {
        let mut followers = self.followers.lock();
        let mut earlier = std::mem::take(&mut *followers);
        for (resource, cache) in caches {
            let name = resource.name.clone();
            let kept = earlier.get(&name).is_some_and(|(known, _)| known.is(&cache)).then(|| earlier.remove(&name));
            let start = || (cache.clone(), follow(resource, cache, &self.listener));
            followers.insert(name, kept.flatten().unwrap_or_else(start));
        }
        for (_, follower) in earlier.into_values() {
            follower.task.abort();
        }
    }

    pub fn cache(&self, resource: &str) -> Option<Collection> {
        self.followers.lock().get(resource).map(|(cache, _)| cache.clone())
    }
}

/// Goes on by itself if it is dropped.
pub(super) struct Follower {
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

pub(super) fn follow(resource: Arc<ApiResource>, cache: Collection, listener: &Arc<dyn Listener>) -> Follower {
    let (present, mut changes) = cache.snapshot_and_watch(Filter::default());
    let (stop, mut stopped) = oneshot::channel();
    let listener = Arc::clone(listener);
    let work = Box::pin(async move {
        listener.starts_from(&resource, &present, false);
        drop(present);
        loop {
            let change = tokio::select! {
                biased;
                change = changes.next() => change,
                Ok(()) = &mut stopped, if !stopped.is_terminated() => return,
            };
            match change {
                Ok(event) => listener.changed(&resource, &event),
                Err(WatchEnd::Closed) => return,
                Err(WatchEnd::TooSlow) => {
                    let present;
                    (present, changes) = cache.snapshot_and_watch(Filter::default());
                    listener.starts_from(&resource, &present, true);
                }
            }
            wherry_budget::pace();
        }
    });
    Follower { stop, task: tokio::spawn(async move { Budget::unlimited(None).run(work).await }) }
}
