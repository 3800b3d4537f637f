//! Deletes objects whose owners are gone, and carries out foreground and orphaning deletes.
//!
//! Invariant: an owner counts as gone only if it was seen to go, or the cluster itself has been asked.
//! Invariant: an owner is released only after the index has caught up with the caches.

mod dependents;
mod facts;
mod owners;

use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use wherry_cache::{Event, Key};
use wherry_cluster::owners::{FOREGROUND, ORPHAN, OwnerIndex, awaits};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, ObjectRef, Progress, Queue, Runner, Sources};
use wherry_object::{Status, Value, value};

use self::facts::KnownOwners;
use crate::done;

/// How long a definition's removal waits for the collector.
const LONGEST_SETTLING: Duration = Duration::from_secs(10);

pub(crate) struct GarbageCollector {
    index: Arc<OwnerIndex>,
    owners: KnownOwners,
}

impl GarbageCollector {
    pub fn start(runner: &Runner) {
        let index = runner.owner_index();
        let queue = Queue::default();
        index.notify(queue.clone());
        let collector = GarbageCollector { index: index.clone(), owners: KnownOwners::default() };
        runner.start_on(Arc::new(collector), queue.clone());
        let cluster = Arc::downgrade(&runner.cluster);
        runner
            .cluster
            .delay_removals(Box::new(move || Box::pin(settle(cluster.clone(), index.clone(), queue.clone()))));
    }
}

/// Gives each dependent of what has been deleted so far its turn. A restart would forget that its owner is gone.
async fn settle(cluster: Weak<dyn Cluster>, index: Arc<OwnerIndex>, queue: Queue<ObjectRef>) {
    let Some(cluster) = cluster.upgrade() else { return };
    let work = async {
        while index.catch_up(&*cluster).await.is_err() || !queue.is_idle() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    _ = tokio::time::timeout(LONGEST_SETTLING, work).await;
}

/// A cached object, with a resource through which it can be written.
struct Found {
    resource: Arc<ApiResource>,
    object: Value,
    bytes: usize,
}

impl Found {
    fn at(cluster: &dyn Cluster, place: &ObjectRef) -> Option<Found> {
        let resource = cluster.discovery().storage_version(&place.resource)?.clone();
        let cached = cluster.metadata_cache(&resource).get(&place.key.namespace, &place.key.name)?;
        Some(Found { resource, object: cached.parse(), bytes: cached.json().len() })
    }

    /// Sets one field of the metadata, unless the object has changed since it was read.
    async fn set_metadata(&self, client: &Client<'_>, field: &str, value: Value) -> Result<Progress, Status> {
        let patch = value!({"metadata": {"resourceVersion": self.object.resource_version(), (field): value}});
        done(client.merge_patch(&self.resource, Key::of(&self.object), patch).await)
    }
}

#[async_trait]
impl Controller for GarbageCollector {
    type Key = ObjectRef;

    fn name(&self) -> &'static str {
        "generic-garbage-collector"
    }

    fn concurrency(&self) -> usize {
        256
    }

    fn namespace(place: &ObjectRef) -> &str {
        &place.key.namespace
    }

    /// The index fills the queue.
    fn sources(&self) -> Sources {
        Sources::Named(Vec::new())
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<ObjectRef>) {
        queue.extend(self.index.objects());
    }

    fn react(&self, _: &ApiResource, _: &Event, _: &Queue<ObjectRef>) {}

    async fn reconcile(&self, client: &Client<'_>, place: &ObjectRef) -> Result<Progress, Status> {
        let Some(found) = Found::at(client.cluster, place) else { return Ok(Progress::Done) };
        if awaits(&found.object, ORPHAN) {
            self.orphan_dependents(client, &found).await
        } else if awaits(&found.object, FOREGROUND) {
            self.release_if_unblocked(client, &found).await
        } else {
            self.collect_if_abandoned(client, &found).await
        }
    }
}
