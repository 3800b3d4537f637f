use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use wherry_object::{GroupResource, Str};

use crate::Resource;

/// The resources that are served. Requests read it without a lock.
#[derive(Default)]
pub struct Catalog {
    current: ArcSwap<Resources>,
    /// Locked for each change.
    listeners: Mutex<Vec<UnboundedSender<Arc<Resource>>>>,
}

/// The catalog at one moment.
#[derive(Clone, Default)]
pub struct Resources {
    /// The versions of each resource, under its plural name and across groups.
    by_plural: foldhash::HashMap<Str, Arc<[Arc<Resource>]>>,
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
            let known = all.by_plural.entry(resource.id.resource.clone()).or_default();
            *known = known.iter().cloned().chain([Arc::new(resource)]).collect();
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
        let (mut listeners, versions) = (self.listeners.lock(), Vec::from_iter(versions.into_iter().map(Arc::new)));
        let mut next = Resources::clone(&self.current.load());
        let known = next.by_plural.remove(&id.resource).unwrap_or_default();
        let (replaced, mut kept): (Vec<_>, Vec<_>) = known.iter().cloned().partition(|resource| resource.id == *id);
        kept.extend_from_slice(&versions);
        if !kept.is_empty() {
            next.by_plural.insert(id.resource.clone(), kept.into());
        }
        next.generation += 1;
        self.current.store(Arc::new(next));
        replaced.iter().for_each(|resource| resource.retire());
        listeners.retain(|listener| versions.iter().all(|version| listener.send(version.clone()).is_ok()));
    }

    /// Each version of a resource that is put in from now on.
    pub fn additions(&self) -> UnboundedReceiver<Arc<Resource>> {
        let (listener, additions) = unbounded_channel();
        self.listeners.lock().push(listener);
        additions
    }
}

impl Resources {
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
        self.iter().find(|resource| resource.kind.name == kind && resource.kind.api_version == api_version)
    }

    /// A built-in group's place in discovery. Other groups follow them.
    pub fn group_rank(&self, group: &str) -> Option<usize> {
        self.group_order.iter().position(|known| known == group)
    }
}
