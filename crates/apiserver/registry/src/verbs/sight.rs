//! For a watch whose objects can come into view, or leave it, without changing themselves.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::task::{Context, Poll};

use wherry_object::Str;
use wherry_store::{Collection, Event, EventKind, Filter, Object, Watch, WatchEnd};

/// The objects are cluster-scoped.
pub struct Sight {
    collection: Collection,
    filter: Filter,
    causes: Vec<Watch>,
    /// What the watcher has been told of.
    known: HashMap<Str, Arc<Object>>,
}

impl Sight {
    /// `causes` watch what the filter's visibility depends on.
    pub(super) fn new(collection: &Collection, filter: Filter, causes: Vec<Watch>) -> Sight {
        Sight { collection: collection.clone(), filter, causes, known: HashMap::new() }
    }

    /// For a watcher that has listed before.
    pub(super) fn knowing_the_present(mut self) -> Sight {
        let all = self.collection.snapshot();
        self.known.extend(
            all.range(None, None).filter(|it| self.filter.matches(it)).map(|it| (it.key().name.clone(), it.clone())),
        );
        self
    }

    /// Appends what has come into view or left it, which may be nothing. Each event must still pass [`Sight::tell`].
    pub fn poll_events(&mut self, context: &mut Context<'_>, out: &mut Vec<Event>) -> Poll<Result<(), WatchEnd>> {
        let mut changes = Vec::new();
        for cause in &mut self.causes {
            if let Poll::Ready(Err(end)) = cause.poll_events(context, &mut changes, usize::MAX) {
                return Poll::Ready(Err(end));
            }
        }
        if changes.is_empty() {
            return Poll::Pending;
        }
        let names = BTreeSet::from_iter(changes.iter().map(|change| change.object.key().namespace.as_str()));
        let all = self.collection.snapshot();
        let concerned = match names.contains("") {
            true => Vec::from_iter(all.range(None, None)),
            false => names.into_iter().filter_map(|name| all.get("", name)).collect(),
        };
        for object in concerned {
            // What has left the view is told as it was last seen.
            match (self.filter.matches(object), self.known.get(&object.key().name)) {
                (true, None) => out.push(Event { kind: EventKind::Added, object: object.clone(), previous: None }),
                (false, Some(last)) => {
                    out.push(Event { kind: EventKind::Deleted, object: last.clone(), previous: None })
                }
                _ => {}
            }
        }
        Poll::Ready(Ok(()))
    }

    /// The event as it fits what the watcher knows.
    pub fn tell(&mut self, event: Event) -> Option<Event> {
        let name = &event.object.key().name;
        if event.kind == EventKind::Deleted {
            return self.known.remove(name).map(|_| event);
        }
        match self.known.insert(name.clone(), event.object.clone()) {
            None => Some(Event { kind: EventKind::Added, ..event }),
            Some(_) => Some(event),
        }
    }
}
