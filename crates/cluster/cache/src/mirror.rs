use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::{Collection, Key, Object, Revision};

const PATIENCE: Duration = Duration::from_millis(2);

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
        let mut state = off_worker_if_slow(self.state.try_read_for(PATIENCE), || self.state.read());
        if state.0 < wanted {
            drop(state);
            let mut stale = off_worker_if_slow(self.state.try_write_for(PATIENCE), || self.state.write());
            let (revision, index) = &mut *stale;
            if *revision < wanted {
                *revision = wherry_budget::unmetered(|| update(&self.collection, *revision, index));
            }
            state = RwLockWriteGuard::downgrade(stale);
        }
        RwLockReadGuard::map(state, |(_, index)| index)
    }
}

/// Another thread may be compiling something large.
fn off_worker_if_slow<G>(at_once: Option<G>, wait: impl FnOnce() -> G) -> G {
    at_once.unwrap_or_else(|| {
        wherry_budget::leave_worker();
        wait()
    })
}

fn update(collection: &Collection, seen: Revision, index: &mut impl Index) -> Revision {
    match collection.snapshot_with_changes_after(seen, None) {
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
