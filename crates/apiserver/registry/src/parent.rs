//! What a new object lives in: its namespace, or its definition. A create commits only while that is not being deleted,
//! so whoever empties it finds every object.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wherry_object::Status;
use wherry_store::{Collection, Guard, Object};

use crate::Call;

/// Why a parent takes no more objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Closed {
    Terminating,
    /// Another of the same name may have taken its place.
    Gone,
}

/// The answer to the create of the named object.
pub type Refusal = fn(&Call<'_>, &str, Closed) -> Status;

pub struct Parent {
    collection: Collection,
    seen: Arc<Object>,
    /// A revision at which it was open, so that it need not be decoded for each create.
    open_at: AtomicU64,
    refusal: Refusal,
}

impl Parent {
    pub fn new(collection: Collection, seen: Arc<Object>, refusal: Refusal) -> Parent {
        Parent { collection, seen, open_at: AtomicU64::new(0), refusal }
    }

    fn guard(&self, call: &Call<'_>, name: &str) -> Result<Guard, Status> {
        let key = self.seen.key();
        let refuse = |closed| (self.refusal)(call, name, closed);
        let stored = self.collection.get(&key.namespace, &key.name).ok_or_else(|| refuse(Closed::Gone))?;
        if stored.revision() != self.open_at.load(Relaxed) {
            let current = stored.parse();
            if stored.revision() != self.seen.revision() && current.uid() != self.seen.parse().uid() {
                return Err(refuse(Closed::Gone));
            }
            if current.is_deleting() {
                return Err(refuse(Closed::Terminating));
            }
            self.open_at.store(stored.revision(), Relaxed);
        }
        Ok(Guard { collection: self.collection.clone(), key: key.clone(), revision: stored.revision() })
    }
}

impl Call<'_> {
    /// Has this request's create commit only while the namespace, which is active, stays so.
    pub fn require_namespace(&self, namespaces: &Collection, active: Arc<Object>, refusal: Refusal) {
        let parent = Parent { open_at: active.revision().into(), ..Parent::new(namespaces.clone(), active, refusal) };
        self.notes.namespaces.lock().insert(self.namespace.into(), Arc::new(parent));
    }

    /// The conditions for committing a create now, or its refusal.
    pub(crate) fn guards(&self, name: &str) -> Result<Vec<Guard>, Status> {
        let namespace = self.notes.namespaces.lock().get(self.namespace).cloned();
        let definition = self.resource.storage()?.definition.as_ref();
        namespace.iter().chain(definition).map(|parent| parent.guard(self, name)).collect()
    }
}
