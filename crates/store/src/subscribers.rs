//! The writer's side of watches: finding those that a change concerns, and queueing it for them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use foldhash::HashMap;
use parking_lot::Mutex;
use wherry_object::Str;

use crate::history::Change;
use crate::{Filter, Revision, WatchEnd};

pub(crate) struct Subscriber {
    pub filter: Filter,
    pub after: Revision,
    pub inbox: Mutex<Inbox>,
}

#[derive(Default)]
pub(crate) struct Inbox {
    changes: VecDeque<Arc<Change>>,
    weight: usize,
    pub waker: Option<Waker>,
    /// Why nothing more will be queued, and the revision up to which everything was.
    pub end: Option<(WatchEnd, Revision)>,
}

impl Inbox {
    pub fn push(&mut self, change: &Arc<Change>) {
        self.weight += change.object.weight();
        self.changes.push_back(change.clone());
    }

    pub fn pop(&mut self) -> Option<Arc<Change>> {
        let change = self.changes.pop_front()?;
        self.weight -= change.object.weight();
        Some(change)
    }

    pub fn next_revision(&self) -> Option<Revision> {
        self.changes.front().map(|change| change.revision())
    }
}

/// A watcher is too slow once its queue is heavier than `slack` and holds what history has let go of.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub oldest_kept: Revision,
    pub slack: usize,
}

impl Subscriber {
    pub fn is_concerned_by(&self, change: &Change) -> bool {
        change.revision() > self.after && self.may_want(change)
    }

    pub fn may_want(&self, change: &Change) -> bool {
        change.states().any(|object| self.filter.may_match(object))
    }

    fn offer(&self, change: &Arc<Change>, patience: Patience, wakers: &mut Vec<Waker>) {
        if !self.is_concerned_by(change) {
            return;
        }
        let mut inbox = self.inbox.lock();
        if inbox.end.is_some() {
            return;
        }
        wakers.extend(inbox.waker.take());
        match inbox.next_revision() {
            Some(next) if next <= patience.oldest_kept && inbox.weight > patience.slack => {
                *inbox = Inbox { end: Some((WatchEnd::TooSlow, next - 1)), ..Inbox::default() };
            }
            _ => inbox.push(change),
        }
    }
}

type Group = Vec<Arc<Subscriber>>;

/// A collection's watchers, indexed by [`Filter::anchor`].
#[derive(Default)]
pub(crate) struct Subscribers {
    unanchored: Group,
    by_field: HashMap<Str, HashMap<Str, Group>>,
}

impl Subscribers {
    pub fn add(&mut self, subscriber: &Arc<Subscriber>) {
        let group = match subscriber.filter.anchor() {
            Some((field, value)) => self.by_field.entry(field.into()).or_default().entry(value.into()).or_default(),
            None => &mut self.unanchored,
        };
        group.push(subscriber.clone());
    }

    pub fn remove(&mut self, subscriber: &Arc<Subscriber>) {
        let is_other = |member: &Arc<Subscriber>| !Arc::ptr_eq(member, subscriber);
        let Some((field, value)) = subscriber.filter.anchor() else { return self.unanchored.retain(is_other) };
        let Some(groups) = self.by_field.get_mut(field) else { return };
        let Some(group) = groups.get_mut(value) else { return };
        group.retain(is_other);
        if group.is_empty() {
            groups.remove(value);
        }
        if groups.is_empty() {
            self.by_field.remove(field);
        }
    }

    pub fn notify(&self, change: &Arc<Change>, patience: Patience, wakers: &mut Vec<Waker>) {
        let mut offer = |group: &Group| group.iter().for_each(|member| member.offer(change, patience, wakers));
        offer(&self.unanchored);
        for (field, groups) in &self.by_field {
            let mut values = change.states().map(|object| object.field(field).unwrap_or_default());
            let first = values.next();
            let second = values.next().filter(|value| Some(*value) != first);
            first.into_iter().chain(second).filter_map(|value| groups.get(value)).for_each(&mut offer);
        }
    }

    pub fn end(&mut self, end: WatchEnd, revision: Revision, wakers: &mut Vec<Waker>) {
        let Subscribers { unanchored, by_field } = std::mem::take(self);
        for subscriber in by_field.into_values().flat_map(HashMap::into_values).flatten().chain(unanchored) {
            let mut inbox = subscriber.inbox.lock();
            inbox.end.get_or_insert((end, revision));
            wakers.extend(inbox.waker.take());
        }
    }
}
