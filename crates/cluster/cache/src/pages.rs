//! The states that lists of all namespaces are being paged through. One busy namespace cuts the history of all, and these
//! outlast that.

use std::collections::VecDeque;

use crate::history::Change;
use crate::{Revision, Snapshot};

const MOST_HELD: usize = 16;

/// Each with the weight of the objects that only it still has. The one that was last used comes last.
#[derive(Default)]
pub(crate) struct Pages(VecDeque<(Snapshot, usize)>);

impl Pages {
    pub fn get(&self, revision: Revision) -> Option<Snapshot> {
        self.0.iter().find(|(held, _)| held.revision == revision).map(|(held, _)| held.clone())
    }

    /// Returns what it displaces, to be freed outside the lock.
    pub fn hold(&mut self, snapshot: &Snapshot) -> Option<Snapshot> {
        let held = self.take(snapshot.revision).unwrap_or_else(|| (snapshot.clone(), 0));
        self.0.push_back(held);
        if self.0.len() > MOST_HELD { self.0.pop_front().map(|(displaced, _)| displaced) } else { None }
    }

    pub fn release(&mut self, revision: Revision) -> Option<Snapshot> {
        self.take(revision).map(|(released, _)| released)
    }

    pub fn release_up_to(&mut self, revision: Revision) {
        self.0.retain(|(held, _)| held.revision > revision);
    }

    /// Takes in that history no longer holds what the change replaced.
    pub fn note_forgotten(&mut self, change: &Change, limit: usize) {
        let Some(previous) = &change.previous else { return };
        let is_in = |held: &Snapshot| (previous.revision()..change.revision()).contains(&held.revision);
        for (_, weight) in self.0.iter_mut().filter(|(held, _)| is_in(held)) {
            *weight += previous.weight();
        }
        while self.0.iter().map(|(_, weight)| weight).sum::<usize>() > limit {
            self.0.pop_front();
        }
    }

    fn take(&mut self, revision: Revision) -> Option<(Snapshot, usize)> {
        self.0.remove(self.0.iter().position(|(held, _)| held.revision == revision)?)
    }
}
