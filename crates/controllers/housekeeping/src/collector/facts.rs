//! What the collector asks of an owner, so that an owner is decoded once however many references name it.

use std::collections::HashMap;

use parking_lot::Mutex;
use wherry_cache::{Collection, Object, Revision};
use wherry_object::Str;

use wherry_cluster::ObjectRef;
use wherry_cluster::owners::{FOREGROUND, awaits};

/// All are forgotten when there are this many.
const MOST_REMEMBERED: usize = 32_768;

#[derive(Clone)]
pub(super) struct Facts {
    /// The revision, and the address of the object: a cache that is made again counts its revisions anew.
    version: (Revision, usize),
    pub uid: Str,
    /// Whether it is being deleted in the foreground.
    pub is_waiting: bool,
}

fn version_of(stored: &Object) -> (Revision, usize) {
    (stored.revision(), std::ptr::from_ref(stored).addr())
}

impl Facts {
    pub fn of(stored: &Object) -> Facts {
        let owner = stored.parse();
        Facts { version: version_of(stored), uid: owner.uid().into(), is_waiting: awaits(&owner, FOREGROUND) }
    }
}

#[derive(Default)]
pub(super) struct KnownOwners(Mutex<HashMap<ObjectRef, Facts>>);

impl KnownOwners {
    /// Of the object that is cached now.
    pub fn facts(&self, collection: &Collection, namespace: &str, name: &str) -> Option<Facts> {
        let stored = collection.get(namespace, name)?;
        let place = ObjectRef { resource: collection.name().clone(), key: stored.key().clone() };
        if let Some(known) = self.0.lock().get(&place).filter(|known| known.version == version_of(&stored)) {
            return Some(known.clone());
        }
        let facts = Facts::of(&stored);
        let mut known = self.0.lock();
        if known.len() == MOST_REMEMBERED {
            known.clear();
        }
        known.insert(place, facts.clone());
        Some(facts)
    }
}
