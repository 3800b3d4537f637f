//! The resource behind an owner reference.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use wherry_object::{Str, Value};
use wherry_registry::{Registry, Resource};

/// The plural of each group and kind that was found. That spares a search of the catalog for every dependent.
#[derive(Default)]
pub(super) struct Kinds(Mutex<HashMap<(Str, Str), Str>>);

/// Kinds can come and go without end.
const MOST_REMEMBERED: usize = 4096;

impl Kinds {
    /// In any version, since the one that the reference names may no longer be served.
    pub fn resource_of(&self, registry: &Registry, reference: &Value) -> Option<Arc<Resource>> {
        let (group, kind) = (reference.api_version().rsplit_once('/').map_or("", |it| it.0), reference.kind());
        let (catalog, key, mut plurals) = (registry.catalog.snapshot(), (group.into(), kind.into()), self.0.lock());
        let is_meant = |it: &&Arc<Resource>| it.kind.name == kind && it.id.group == group;
        if let Some(known) = plurals.get(&key).and_then(|plural| catalog.versions(group, plural).find(is_meant)) {
            return Some(Arc::clone(known));
        }
        let found = catalog.iter().find(is_meant)?;
        if plurals.len() == MOST_REMEMBERED {
            plurals.clear();
        }
        plurals.insert(key, found.id.resource.clone());
        Some(Arc::clone(found))
    }
}
