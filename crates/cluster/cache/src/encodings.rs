//! The byte budget for the objects' second encodings.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::{Packed, Revision};

const RECENT_SLOTS: usize = 256;
const LARGEST_RECENT: usize = 32 << 10;

/// Tells objects apart. The revision alone does not: a selector transition shows old content under a new one.
pub(crate) type Identity = (Revision, usize);

pub struct Encodings {
    available: AtomicUsize,
    /// Lets the watchers of one change share its encoding even when a large list has used the budget up.
    recent: Mutex<Vec<Option<(Identity, Packed)>>>,
}

impl Encodings {
    pub fn new(budget: usize) -> Arc<Encodings> {
        Arc::new(Encodings { available: AtomicUsize::new(budget), recent: Mutex::default() })
    }

    pub fn reserve(&self, bytes: usize) -> bool {
        self.available.fetch_update(Relaxed, Relaxed, |available| available.checked_sub(bytes)).is_ok()
    }

    pub fn release(&self, bytes: usize) {
        self.available.fetch_add(bytes, Relaxed);
    }

    pub fn recent(&self, identity: Identity) -> Option<Packed> {
        let recent = self.recent.lock();
        let (holder, encoding) = recent.get(slot(identity))?.as_ref()?;
        (*holder == identity).then(|| encoding.clone())
    }

    /// Keeps the encoding unless a newer object has its slot, so that lists displace nothing fresh.
    pub fn offer(&self, identity: Identity, encoding: &Packed) {
        if encoding.len() > LARGEST_RECENT {
            return;
        }
        let mut recent = self.recent.lock();
        recent.resize(RECENT_SLOTS, None);
        let entry = &mut recent[slot(identity)];
        if entry.as_ref().is_none_or(|((revision, _), _)| *revision <= identity.0) {
            *entry = Some((identity, encoding.clone()));
        }
    }
}

fn slot((revision, _): Identity) -> usize {
    revision as usize % RECENT_SLOTS
}
