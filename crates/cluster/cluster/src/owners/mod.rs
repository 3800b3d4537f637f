//! Which objects name which owners, across all resources.

mod graph;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use graph::{Graph, Ties};
use parking_lot::Mutex;
use tokio::sync::watch;
use wherry_cache::{Event, EventKind, Revision, Snapshot};
use wherry_object::{Status, Str, Value, value};

use crate::controller::{Listener, follow_all};
use crate::{ApiResource, Cluster, ObjectRef, Queue};

pub const ORPHAN: &str = "orphan";
pub const FOREGROUND: &str = "foregroundDeletion";
/// How long a step waits for the index before it fails, and is tried again.
const PATIENCE: Duration = Duration::from_secs(5);

pub fn owners_of(object: &Value) -> &[Value] {
    object.metadata()["ownerReferences"].items()
}

pub fn controller_reference(owner: &Value) -> Value {
    value!({
        "apiVersion": owner.api_version(),
        "kind": owner.kind(),
        "name": owner.name(),
        "uid": owner.uid(),
        "controller": true,
        "blockOwnerDeletion": true,
    })
}

/// Whether the object is being deleted, and waits for this finalizer.
pub fn awaits(object: &Value, finalizer: &str) -> bool {
    object.is_deleting() && object.finalizers().iter().any(|it| *it == finalizer)
}

/// [`Runner::owner_index`](crate::Runner::owner_index) gives the one that controllers share.
#[derive(Default)]
pub struct OwnerIndex {
    graph: Mutex<Graph>,
    /// For each resource, the revision of its cache up to which the graph is complete.
    indexed: watch::Sender<HashMap<Str, Revision>>,
    collector: OnceLock<Queue<ObjectRef>>,
}

impl OwnerIndex {
    pub(crate) fn start(cluster: &Arc<dyn Cluster>) -> Arc<OwnerIndex> {
        let index = Arc::new(OwnerIndex::default());
        follow_all(cluster, Vec::new(), index.clone());
        index
    }

    /// From now on, queues each object whose owners or dependents change. The first call counts.
    pub fn notify(&self, collector: Queue<ObjectRef>) {
        self.collector.get_or_init(|| collector);
    }

    /// All objects that have owners or wait for their dependents.
    pub fn objects(&self) -> Vec<ObjectRef> {
        self.graph.lock().places().collect()
    }

    /// Whether this owner was seen to go, and still has dependents.
    pub fn is_deleted(&self, uid: &str) -> bool {
        self.graph.lock().is_deleted(uid)
    }

    /// Waits until the index has all that the caches hold now.
    pub async fn catch_up(&self, cluster: &dyn Cluster) -> Result<(), Status> {
        let caches = Vec::from_iter(cluster.discovery().stored().map(|resource| cluster.metadata_cache(resource)));
        let mut indexed = self.indexed.subscribe();
        for cache in caches {
            cluster.wait_for_sync(&cache).await?;
            let revision = cache.last_change();
            let caught_up = indexed.wait_for(|indexed| indexed.get(cache.name()) >= Some(&revision));
            if !matches!(tokio::time::timeout(PATIENCE, caught_up).await, Ok(Ok(_))) {
                return Err(Status::internal(format_args!("the owners of {} are not known yet", cache.name())));
            }
        }
        Ok(())
    }

    /// All that name the owner and can belong to it, or only those that block its deletion.
    pub async fn dependents(
        &self,
        cluster: &dyn Cluster,
        owner: &Value,
        only_blocking: bool,
    ) -> Result<Vec<ObjectRef>, Status> {
        self.catch_up(cluster).await?;
        let mut dependents = self.graph.lock().dependents(owner.uid(), only_blocking);
        dependents.retain(|dependent| ["", &dependent.key.namespace].contains(&owner.namespace()));
        Ok(dependents)
    }

    fn reach(&self, resource: &ApiResource, revision: Revision, affected: Vec<ObjectRef>) {
        if let Some(collector) = self.collector.get() {
            collector.extend(affected);
        }
        self.indexed.send_modify(|indexed| _ = indexed.insert(resource.name.clone(), revision));
    }
}

impl Listener for OwnerIndex {
    fn starts_from(&self, resource: &ApiResource, present: &Snapshot, has_missed_changes: bool) {
        let all = present.range(None, None).map(|stored| (stored.key(), Ties::of(stored)));
        let involved = Vec::from_iter(all.filter(|(_, ties)| ties.are_any()));
        let mut affected = Vec::new();
        // Under one lock, so that no owner is seen without its dependents.
        let mut graph = self.graph.lock();
        if has_missed_changes {
            graph.forget(&resource.name);
        }
        for (key, ties) in involved {
            wherry_budget::pace();
            graph.note(&ObjectRef::new(resource, key), &Ties::default(), &ties, &mut affected);
        }
        drop(graph);
        if let Some(collector) = self.collector.get().filter(|_| has_missed_changes) {
            collector.resurvey();
        }
        self.reach(resource, present.revision(), affected);
    }

    fn changed(&self, resource: &ApiResource, event: &Event) {
        let place = ObjectRef::new(resource, event.object.key());
        let mut affected = Vec::new();
        if event.kind == EventKind::Deleted {
            // The write that removes an object may also have changed its owners.
            let last = Ties::read(event.previous.as_ref().unwrap_or(&event.object));
            let mut graph = self.graph.lock();
            graph.note(&place, &last, &Ties::default(), &mut affected);
            affected.extend(graph.dependents(&last.uid, false));
            graph.note_deleted(&last.uid);
        } else {
            let before = event.previous.as_deref().map(Ties::of).unwrap_or_default();
            let now = Ties::of(&event.object);
            self.graph.lock().note(&place, &before, &now, &mut affected);
        }
        self.reach(resource, event.object.revision(), affected);
    }

    fn resource_removed(&self, resource: &ApiResource) {
        self.graph.lock().forget(&resource.name);
        self.indexed.send_modify(|indexed| _ = indexed.remove(&resource.name));
    }
}

#[cfg(test)]
mod tests {
    use wherry_cache::source::{Encodings, Objects, Record};
    use wherry_cache::{Draft, Key, Object};
    use wherry_object::value;

    use super::*;
    use crate::resources::PODS;

    #[test]
    fn a_dependent_whose_deletion_was_missed_leaves_the_index() {
        let key = Key::new("a", "b");
        let draft = Draft::plain(value!({"metadata": {"ownerReferences": [{"uid": "owner"}]}}));
        let pod = Object::new(Record::from_draft(key.clone(), &draft, 1), &Encodings::new(0));
        let index = OwnerIndex::default();
        index.starts_from(&PODS, &Snapshot::of(Objects::unit(key.clone(), pod)), false);
        assert_eq!(index.objects(), [ObjectRef::new(&PODS, &key)]);
        index.starts_from(&PODS, &Snapshot::of(Objects::new()), true);
        assert_eq!(index.objects(), []);
    }
}
