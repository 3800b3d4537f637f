//! Recent changes, for watches that resume and pages that must agree.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::{Collection, Limits, Object, Revision};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HistoryError {
    #[error("the revision is no longer kept; the oldest is {oldest}")]
    TooOld { oldest: Revision },
    #[error("the revision has not been reached yet")]
    TooNew,
}

/// What one revision did to one object.
pub(crate) struct Change {
    /// The new state, or the last one if `deleted`.
    pub object: Arc<Object>,
    pub previous: Option<Arc<Object>>,
    pub deleted: bool,
    departed: OnceLock<Arc<Object>>,
}

impl Change {
    pub fn new(object: Arc<Object>, previous: Option<Arc<Object>>, deleted: bool) -> Arc<Change> {
        Arc::new(Change { object, previous, deleted, departed: OnceLock::new() })
    }

    pub fn revision(&self) -> Revision {
        self.object.revision()
    }

    /// What is stored after this change.
    pub fn outcome(&self) -> Option<&Arc<Object>> {
        (!self.deleted).then_some(&self.object)
    }

    /// The states before and after, as far as they exist.
    pub fn states(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.previous.iter().chain(self.outcome())
    }

    /// The previous state under this revision, for the watchers whose selector it has left.
    pub fn departed(&self, previous: &Object) -> Arc<Object> {
        self.departed.get_or_init(|| previous.at_revision(self.revision())).clone()
    }

    /// The memory that only history holds. A new state counts once it is superseded.
    fn weight(&self) -> usize {
        let last_state = if self.deleted { self.object.weight() } else { 0 };
        size_of::<Change>() + size_of::<Entry>() + last_state + self.previous.as_deref().map_or(0, Object::weight)
    }
}

/// Every change to one collection after `oldest`.
pub(crate) struct History {
    changes: VecDeque<Arc<Change>>,
    oldest: Revision,
    last_forgotten: Revision,
}

impl History {
    pub fn starting_at(oldest: Revision) -> History {
        History { changes: VecDeque::new(), oldest, last_forgotten: 0 }
    }

    pub fn oldest(&self) -> Revision {
        self.oldest
    }

    pub fn push(&mut self, change: Arc<Change>) {
        self.changes.push_back(change);
    }

    pub fn forget_oldest(&mut self) -> Option<Arc<Change>> {
        let change = self.changes.pop_front()?;
        // Nobody can resume at a revision whose later changes are gone: see `companions`.
        let is_companion = std::mem::replace(&mut self.last_forgotten, change.revision()) == change.revision();
        self.oldest = self.oldest.max(change.revision() + Revision::from(is_companion));
        Some(change)
    }

    /// On a shared store, a transaction's changes have one revision. Whoever resumes at it has seen the first of them,
    /// and perhaps no more. These are the others.
    pub fn companions(&self, revision: Revision) -> impl Iterator<Item = &Arc<Change>> {
        let from = self.changes.range(self.changes.partition_point(|change| change.revision() < revision)..);
        from.take_while(move |change| change.revision() == revision).skip(usize::from(self.last_forgotten != revision))
    }

    pub fn after(&self, revision: Revision) -> Result<impl Iterator<Item = &Arc<Change>>, HistoryError> {
        if revision < self.oldest {
            return Err(HistoryError::TooOld { oldest: self.oldest });
        }
        Ok(self.changes.range(self.changes.partition_point(|change| change.revision() <= revision)..))
    }
}

struct Entry {
    collection: Collection,
    weight: usize,
    made: Instant,
}

/// The order of all collections' changes, so that they share one budget and the oldest goes first.
#[derive(Default)]
pub(crate) struct Retention {
    entries: VecDeque<Entry>,
    weight: usize,
}

impl Retention {
    pub fn add(&mut self, collection: Collection, change: &Change, now: Instant) {
        let weight = change.weight();
        self.weight += weight;
        self.entries.push_back(Entry { collection, weight, made: now });
    }

    pub fn trim(&mut self, limits: &Limits, now: Instant) {
        while let Some(entry) = self
            .entries
            .pop_front_if(|entry| self.weight > limits.history_bytes || now - entry.made > limits.history_age)
        {
            self.weight -= entry.weight;
            entry.collection.forget_oldest_change();
        }
    }
}
