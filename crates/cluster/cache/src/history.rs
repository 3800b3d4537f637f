//! Recent changes, for watches that resume and pages that must agree.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use wherry_object::Str;

use crate::{Object, Revision};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HistoryError {
    #[error("the revision is no longer kept; the oldest is {oldest}")]
    TooOld { oldest: Revision },
    #[error("the revision has not been reached yet")]
    TooNew,
}

/// What one revision did to one object.
pub struct Change {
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
    pub fn weight(&self) -> usize {
        const BOOKKEEPING: usize = size_of::<Change>() + 4 * size_of::<usize>();
        let last_state = if self.deleted { self.object.weight() } else { 0 };
        BOOKKEEPING + last_state + self.previous.as_deref().map_or(0, Object::weight)
    }
}

/// Every change after `oldest`, of a collection or of one namespace in it.
#[derive(Default)]
pub(crate) struct Log {
    changes: VecDeque<Arc<Change>>,
    weight: usize,
    oldest: Revision,
    last_forgotten: Revision,
}

impl Log {
    fn push(&mut self, change: &Arc<Change>) {
        self.weight += change.weight();
        self.changes.push_back(Arc::clone(change));
    }

    fn forget_oldest(&mut self) -> Option<Arc<Change>> {
        let change = self.changes.pop_front()?;
        self.weight -= change.weight();
        // Nobody can resume at a revision whose later changes are gone: see `companions`.
        let is_companion = std::mem::replace(&mut self.last_forgotten, change.revision()) == change.revision();
        self.oldest = self.oldest.max(change.revision() + Revision::from(is_companion));
        Some(change)
    }

    fn forget_up_to(&mut self, revision: Revision, forgotten: &mut Vec<Arc<Change>>) {
        while self.changes.front().is_some_and(|change| change.revision() <= revision) {
            forgotten.extend(self.forget_oldest());
        }
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    /// The weight of all but the latest changes.
    pub fn surplus(&self, latest: usize) -> usize {
        if self.changes.len() <= latest {
            return 0;
        }
        self.weight - self.changes.iter().rev().take(latest).map(|change| change.weight()).sum::<usize>()
    }
}

/// Each namespace has a log of its own, so that what one must forget is lost only to its readers, and to those of all.
pub(crate) struct History {
    all: Log,
    by_namespace: HashMap<Str, Log>,
    /// No log goes back further.
    oldest: Revision,
}

impl History {
    pub fn starting_at(oldest: Revision) -> History {
        History { all: Log::default(), by_namespace: HashMap::default(), oldest }
    }

    pub fn push(&mut self, change: &Arc<Change>) {
        self.all.push(change);
        self.by_namespace.entry(change.object.key().namespace.clone()).or_default().push(change);
    }

    pub fn namespaces(&self) -> impl Iterator<Item = (&Str, &Log)> {
        self.by_namespace.iter()
    }

    /// Forgets a namespace's oldest changes, until that has freed `weight`. Returns them.
    pub fn shed(&mut self, namespace: &str, weight: usize) -> Vec<Arc<Change>> {
        let Some(log) = self.by_namespace.get_mut(namespace) else { return Vec::new() };
        let target = log.weight.saturating_sub(weight);
        let mut forgotten = Vec::new();
        while log.weight > target {
            forgotten.extend(log.forget_oldest());
        }
        if let Some(last) = forgotten.last() {
            self.all.forget_up_to(last.revision(), &mut Vec::new());
        }
        forgotten
    }

    /// Forgets every namespace's changes up to `revision`, and returns them.
    pub fn forget_up_to(&mut self, revision: Revision) -> Vec<Arc<Change>> {
        let mut forgotten = Vec::new();
        self.all.forget_up_to(revision, &mut Vec::new());
        self.by_namespace.retain(|_, log| {
            log.forget_up_to(revision, &mut forgotten);
            // One that was cut short must remember that for as long as others remember that time.
            let is_over = log.changes.is_empty() && log.last_forgotten <= revision;
            if is_over {
                self.oldest = self.oldest.max(log.oldest);
            }
            !is_over
        });
        forgotten
    }

    /// On a shared store, changes can have one revision, as when a lease ends. Whoever resumes at it has seen the first of
    /// them, and perhaps no more. These are the others.
    pub fn companions(&self, revision: Revision, namespace: Option<&str>) -> impl Iterator<Item = &Arc<Change>> {
        self.log(namespace).into_iter().flat_map(move |log| {
            let from = log.changes.range(log.changes.partition_point(|change| change.revision() < revision)..);
            let seen = usize::from(log.last_forgotten != revision);
            from.take_while(move |change| change.revision() == revision).skip(seen)
        })
    }

    pub fn after(
        &self,
        revision: Revision,
        namespace: Option<&str>,
    ) -> Result<impl Iterator<Item = &Arc<Change>>, HistoryError> {
        let log = self.log(namespace);
        let oldest = self.oldest.max(log.map_or(0, |log| log.oldest));
        if revision < oldest {
            return Err(HistoryError::TooOld { oldest });
        }
        Ok(log.into_iter().flat_map(move |log| {
            log.changes.range(log.changes.partition_point(|change| change.revision() <= revision)..)
        }))
    }

    fn log(&self, namespace: Option<&str>) -> Option<&Log> {
        namespace.map_or(Some(&self.all), |namespace| self.by_namespace.get(namespace))
    }
}
