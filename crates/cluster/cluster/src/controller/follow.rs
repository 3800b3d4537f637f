//! Feeds a listener the changes of caches.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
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
