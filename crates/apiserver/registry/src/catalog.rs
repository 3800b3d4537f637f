use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use foldhash::fast::RandomState;
use futures_util::future::BoxFuture;
use imbl::shared_ptr::DefaultSharedPtr;
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use wherry_object::{GroupResource, Str};

use crate::Resource;

/// The resources that are served. Requests read it without a lock.
#[derive(Default)]
pub struct Catalog {
    current: ArcSwap<Resources>,
    /// Locked for each change.
    listeners: Mutex<Vec<UnboundedSender<Replacement>>>,
    before_removal: OnceLock<Box<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>>,
}

/// The versions of one resource, before and after a change.
#[derive(Clone)]
pub struct Replacement {
    pub before: Vec<Arc<Resource>>,
    pub after: Vec<Arc<Resource>>,
}

/// Persistent, so that a change costs the same however many resources there are.
type Table = imbl::GenericHashMap<Str, Arc<[Arc<Resource>]>, RandomState, DefaultSharedPtr>;

fn insert(table: &mut Table, key: Str, resource: &Arc<Resource>) {
    let known = table.entry(key).or_default();
    *known = known.iter().chain([resource]).cloned().collect();
}

fn remove(table: &mut Table, key: Str, resource: &Arc<Resource>) {
    let known = table.remove(&key).unwrap_or_default();
    let kept = Arc::from_iter(known.iter().filter(|other| !Arc::ptr_eq(other, resource)).cloned());
    if !kept.is_empty() {
        table.insert(key, kept);
    }
}

/// The catalog at one moment.
#[derive(Clone, Default)]
pub struct Resources {
    /// The versions of each resource, under its plural name and across groups.
    by_plural: Table,
    by_kind: Table,
    /// The built-in groups, most preferred first.
    group_order: Vec<Str>,
    generation: u64,
}

impl Catalog {
    /// Discovery lists groups in the order in which they first appear here.
    pub fn new(resources: impl IntoIterator<Item = Resource>) -> Catalog {
        let mut all = Resources::default();
        for resource in resources {
            if !all.group_order.contains(&resource.id.group) {
                all.group_order.push(resource.id.group.clone());
            }
            all.add(&Arc::new(resource));
        }
        Catalog { current: ArcSwap::from_pointee(all), ..Catalog::default() }
    }

    pub fn find(&self, group: &str, version: &str, plural: &str) -> Option<Arc<Resource>> {
        self.current.load().versions(group, plural).find(|resource| resource.kind.version() == version).cloned()
    }

    pub fn snapshot(&self) -> Arc<Resources> {
        self.current.load_full()
    }

    /// Serves these versions of a resource in place of any before, whose watches end.
    pub fn replace(&self, id: &GroupResource, versions: Vec<Resource>) {
        let mut listeners = self.listeners.lock();
        let mut next = Resources::clone(&self.current.load());
        let before = Vec::from_iter(next.versions(&id.group, &id.resource).cloned());
        let after = Vec::from_iter(versions.into_iter().map(Arc::new));
        for resource in &before {
            remove(&mut next.by_plural, resource.id.resource.clone(), resource);
            remove(&mut next.by_kind, resource.kind.name.clone(), resource);
        }
        for resource in &after {
            next.add(resource);
        }
        next.generation += 1;
        self.current.store(Arc::new(next));
        for resource in &before {
            resource.retire();
        }
        let replacement = Replacement { before, after };
        listeners.retain(|listener| listener.send(replacement.clone()).is_ok());
    }

    /// Each change from now on.
    pub fn changes(&self) -> UnboundedReceiver<Replacement> {
        let (listener, changes) = unbounded_channel();
        self.listeners.lock().push(listener);
        changes
    }

    /// For the garbage collector, which can tell that an owner is gone only while its kind is served. The first call counts.
    pub fn delay_removals(&self, until: impl Fn() -> BoxFuture<'static, ()> + Send + Sync + 'static) {
        self.before_removal.get_or_init(|| Box::new(until));
    }

    /// To be awaited between deleting the last object of a resource and removing the resource.
    pub async fn prepare_removal(&self) {
        if let Some(until) = self.before_removal.get() {
            until().await;
        }
    }
}

impl Resources {
    fn add(&mut self, resource: &Arc<Resource>) {
        insert(&mut self.by_plural, resource.id.resource.clone(), resource);
        insert(&mut self.by_kind, resource.kind.name.clone(), resource);
    }

    /// Changes whenever the catalog does.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.by_plural.values().flat_map(|versions| versions.iter())
    }

    pub fn versions(&self, group: &str, plural: &str) -> impl Iterator<Item = &Arc<Resource>> {
        self.by_plural.get(plural).into_iter().flat_map(|all| all.iter()).filter(move |it| it.id.group == group)
    }

    /// The version that the store holds, or else the most mature one, of the resource that a collection is named after.
    pub fn by_collection(&self, collection: &str) -> Option<&Arc<Resource>> {
        let (plural, group) = collection.split_once('.').unwrap_or((collection, ""));
        let stored = self.versions(group, plural).filter_map(|resource| Some((resource, resource.storage().ok()?)));
        let best = stored.max_by_key(|(resource, stored)| {
            let is_as_stored = stored.api_version.as_ref().is_none_or(|it| *it == resource.kind.api_version);
            (is_as_stored, crate::maturity(resource.kind.version()))
        });
        best.map(|(resource, _)| resource)
    }

    pub fn by_kind(&self, api_version: &str, kind: &str) -> Option<&Arc<Resource>> {
        self.by_kind.get(kind)?.iter().find(|resource| resource.kind.api_version == api_version)
    }

    /// A built-in group's place in discovery. Other groups follow them.
    pub fn group_rank(&self, group: &str) -> Option<usize> {
        self.group_order.iter().position(|known| known == group)
    }
}
