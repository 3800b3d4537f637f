//! Configurations, compiled once for each change.

use std::collections::BTreeMap;
use std::sync::Arc;

use wherry_object::{Str, Value};
use wherry_store::{Index, Key, Mirror, Object, Store};

use super::GROUP;

pub(super) trait Compile {
    fn compile(object: &Value) -> Self;
}

/// In the order of their names, which is the order in which they run.
pub(super) struct ByName<T>(pub BTreeMap<Str, Arc<T>>);

impl<T> Default for ByName<T> {
    fn default() -> Self {
        ByName(BTreeMap::new())
    }
}

impl<T: Compile> Index for ByName<T> {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        match object {
            Some(object) => self.0.insert(key.name.clone(), Arc::new(T::compile(&object.parse()))),
            None => self.0.remove(&key.name),
        };
    }
}

pub(super) fn mirror<T: Index>(store: &Store, plural: &str) -> Mirror<T> {
    Mirror::new(store.collection(&format!("{plural}.{GROUP}")))
}
