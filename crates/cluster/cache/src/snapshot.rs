use std::ops::Bound;
use std::sync::Arc;

use equivalent::Comparable;

use crate::key::KeyRef;
use crate::{Key, Object, Revision};

pub type Objects = imbl::OrdMap<Key, Arc<Object>>;

/// A collection as it was at one revision. Taking or cloning one copies nothing.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) objects: Objects,
    pub(crate) revision: Revision,
}

impl Snapshot {
    /// For objects that are in no collection.
    pub fn of(objects: Objects) -> Snapshot {
        Snapshot { objects, revision: 0 }
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn len(&self) -> usize {
        self.objects.len()
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<Object>> {
        self.objects.get(&KeyRef { namespace, name })
    }

    /// The objects of one namespace or of all, in key order, beginning behind `after`.
    pub fn range<'a>(
        &'a self,
        namespace: Option<&'a str>,
        after: Option<&Key>,
    ) -> impl Iterator<Item = &'a Arc<Object>> + Send + use<'a> {
        let first = namespace.map(|namespace| KeyRef { namespace, name: "" });
        let start = match (first, after) {
            (Some(first), after) if after.is_none_or(|after| first.compare(after).is_gt()) => Bound::Included(first),
            (_, Some(after)) => Bound::Excluded(after.borrowed()),
            (_, None) => Bound::Unbounded,
        };
        self.objects
            .range::<_, KeyRef<'_>>((start, Bound::Unbounded))
            .take_while(move |(key, _)| namespace.is_none_or(|namespace| key.namespace == namespace))
            .map(|(_, object)| object)
    }

    /// How many objects [`Snapshot::range`] yields.
    pub fn count(&self, namespace: Option<&str>, after: Option<&Key>) -> usize {
        match (namespace, after) {
            (None, None) => self.len(),
            _ => self.range(namespace, after).count(),
        }
    }
}
