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
    anchor: Option<(Str, Str)>,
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
        self.weight += change.states().map(|object| object.weight()).sum::<usize>();
        self.changes.push_back(change.clone());
    }

    pub fn pop(&mut self) -> Option<Arc<Change>> {
        let change = self.changes.pop_front()?;
        self.weight -= change.states().map(|object| object.weight()).sum::<usize>();
        Some(change)
    }

    pub fn next_revision(&self) -> Option<Revision> {
        self.changes.front().map(|change| change.revision())
    }
}

impl Subscriber {
    pub fn new(filter: Filter, after: Revision) -> Subscriber {
        Subscriber { anchor: filter.anchor(), filter, after, inbox: Mutex::default() }
    }

    pub fn may_want(&self, change: &Change) -> bool {
        change.states().any(|object| self.filter.may_match(object))
    }

    pub fn offer(&self, change: &Arc<Change>, wakers: &mut Vec<Waker>) {
        if change.revision() <= self.after || !self.may_want(change) {
            return;
        }
        let mut inbox = self.inbox.lock();
        if inbox.end.is_none() {
            wakers.extend(inbox.waker.take());
            inbox.push(change);
        }
    }

    /// A watcher is too slow once its queue holds what history has let go of, and is heavier than `slack`.
    pub fn end_if_behind(&self, forgotten: Revision, slack: usize, wakers: &mut Vec<Waker>) {
        let mut inbox = self.inbox.lock();
        if let Some(next) = inbox.next_revision()
            && next <= forgotten
            && inbox.weight > slack
        {
            wakers.extend(inbox.waker.take());
            *inbox = Inbox { end: Some((WatchEnd::TooSlow, next - 1)), ..Inbox::default() };
        }
    }
}

type Group = Vec<Arc<Subscriber>>;

/// A collection's watchers. Those of one namespace cost the writer nothing for a change in another.
#[derive(Default)]
pub(crate) struct Subscribers {
    everywhere: Scope,
    by_namespace: HashMap<Str, Scope>,
}

/// Indexed by [`Filter::anchor`].
#[derive(Default)]
struct Scope {
    unanchored: Group,
    by_field: HashMap<Str, HashMap<Str, Group>>,
}

impl Subscribers {
    pub fn add(&mut self, subscriber: &Arc<Subscriber>) {
        let scope = self.scope_of(subscriber);
        let group = match subscriber.anchor.clone() {
            Some((field, value)) => scope.by_field.entry(field).or_default().entry(value).or_default(),
            None => &mut scope.unanchored,
        };
        group.push(subscriber.clone());
    }

    pub fn remove(&mut self, subscriber: &Arc<Subscriber>) {
        let scope = self.scope_of(subscriber);
        scope.remove(subscriber);
        if scope.unanchored.is_empty()
            && scope.by_field.is_empty()
            && let Some(namespace) = &subscriber.filter.namespace
        {
            self.by_namespace.remove(namespace);
        }
    }

    /// Visits those that the change may concern.
    pub fn for_change(&self, change: &Change, mut visit: impl FnMut(&Subscriber)) {
        for scope in [&self.everywhere].into_iter().chain(self.by_namespace.get(&change.object.key().namespace)) {
            for member in &scope.unanchored {
                visit(member);
            }
            for (field, groups) in &scope.by_field {
                let mut values = change.states().map(|object| object.field(field).unwrap_or_default());
                let first = values.next();
                let second = values.next().filter(|value| Some(*value) != first);
                for member in first.into_iter().chain(second).filter_map(|value| groups.get(value)).flatten() {
                    visit(member);
                }
            }
        }
    }

    pub fn end(&mut self, end: WatchEnd, revision: Revision, wakers: &mut Vec<Waker>) {
        let Subscribers { everywhere, by_namespace } = std::mem::take(self);
        for Scope { unanchored, by_field } in by_namespace.into_values().chain([everywhere]) {
            for subscriber in by_field.into_values().flat_map(HashMap::into_values).flatten().chain(unanchored) {
                let mut inbox = subscriber.inbox.lock();
                inbox.end.get_or_insert((end, revision));
                wakers.extend(inbox.waker.take());
            }
        }
    }

    fn scope_of(&mut self, subscriber: &Subscriber) -> &mut Scope {
        match &subscriber.filter.namespace {
            Some(namespace) => self.by_namespace.entry(namespace.clone()).or_default(),
            None => &mut self.everywhere,
        }
    }
}

impl Scope {
    fn remove(&mut self, subscriber: &Arc<Subscriber>) {
        let is_other = |member: &Arc<Subscriber>| !Arc::ptr_eq(member, subscriber);
        let Some((field, value)) = &subscriber.anchor else { return self.unanchored.retain(is_other) };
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
}
