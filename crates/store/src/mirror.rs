use std::ops::Deref;
use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::{Collection, Key, Object, Revision};

/// A value compiled from the objects of one collection.
pub trait Index: Default {
    /// Takes in that `key` now holds `object`, or nothing.
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>);
}

/// Keeps an [`Index`] in step with a collection by updating it when it is read. So it reflects every
/// answered write, and costs nothing until somebody asks.
pub struct Mirror<T> {
    collection: Collection,
    state: RwLock<(Revision, T)>,
}

impl<T: Index> Mirror<T> {
    pub fn new(collection: Collection) -> Mirror<T> {
        Mirror { collection, state: RwLock::new((0, T::default())) }
    }

    /// Drop the result before reading the same mirror again: an update waits for all readers.
    pub fn read(&self) -> impl Deref<Target = T> + '_ {
        let wanted = self.collection.last_change();
        let mut state = self.state.read();
        if state.0 < wanted {
            drop(state);
            let mut stale = self.state.write();
            let (revision, index) = &mut *stale;
            if *revision < wanted {
                *revision = update(&self.collection, *revision, index);
            }
            state = RwLockWriteGuard::downgrade(stale);
        }
        RwLockReadGuard::map(state, |(_, index)| index)
    }
}

fn update(collection: &Collection, seen: Revision, index: &mut impl Index) -> Revision {
    match collection.snapshot_with_changes_after(seen) {
        // Otherwise starting over is less work.
        Ok((current, changes)) if changes.len() <= current.len() => {
            changes.iter().for_each(|change| index.apply(change.object.key(), change.outcome()));
            current.revision()
        }
        _ => {
            let current = collection.snapshot();
            *index = Default::default();
            current.range(None, None).for_each(|object| index.apply(object.key(), Some(object)));
            current.revision()
        }
    }
}
