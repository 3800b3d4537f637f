use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use crate::history::Change;
use crate::subscribers::Subscriber;
use crate::{Collection, Object, Revision};

#[derive(Clone, Copy, Debug)]
pub enum Start {
    /// With the first change after this revision, which may lie in the future.
    After(Revision),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Added,
    Modified,
    Deleted,
}

/// A change as seen through a filter: an object that starts to match is added, one that stops is deleted.
#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    pub object: Arc<Object>,
    /// What was stored before, whether or not it matched.
    pub previous: Option<Arc<Object>>,
}

impl Event {
    /// What was stored before, if anything, and then the event's object.
    pub fn states(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.previous.iter().chain([&self.object])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WatchEnd {
    #[error("the watcher fell too far behind")]
    TooSlow,
    #[error("the store is closed")]
    Closed,
}

pub struct Watch {
    pub(crate) collection: Collection,
    pub(crate) subscriber: Arc<Subscriber>,
}

impl Watch {
    /// Appends what is waiting to `out`: at least one event, and at most `max`.
    pub fn poll_events(
        &mut self,
        cx: &mut Context<'_>,
        out: &mut Vec<Event>,
        max: usize,
    ) -> Poll<Result<(), WatchEnd>> {
        out.push(ready!(self.poll_next(cx))?);
        out.extend(std::iter::from_fn(|| self.try_next()).take(max.saturating_sub(1)));
        Poll::Ready(Ok(()))
    }

    /// Loses nothing when cancelled.
    pub async fn next(&mut self) -> Result<Event, WatchEnd> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// What is waiting, without waiting.
    pub fn try_next(&mut self) -> Option<Event> {
        std::iter::from_fn(|| self.subscriber.inbox.lock().pop()).find_map(|change| self.event(&change))
    }

    /// The revision up to which every event has been handed out.
    pub fn progress(&self) -> Revision {
        // Read first: whatever has been published by now is already in the inbox.
        let published = self.collection.settled_revision();
        let inbox = self.subscriber.inbox.lock();
        let queued_up_to = inbox.end.map_or(published, |(_, revision)| revision);
        inbox.next_revision().map_or(queued_up_to, |next| next - 1).max(self.subscriber.after)
    }

    fn poll_next(&self, cx: &mut Context<'_>) -> Poll<Result<Event, WatchEnd>> {
        loop {
            let mut inbox = self.subscriber.inbox.lock();
            let Some(change) = inbox.pop() else {
                if let Some((end, _)) = inbox.end {
                    return Poll::Ready(Err(end));
                }
                inbox.waker = Some(cx.waker().clone());
                return Poll::Pending;
            };
            // The filter may be slow, and the writer takes this lock.
            drop(inbox);
            if let Some(event) = self.event(&change) {
                return Poll::Ready(Ok(event));
            }
        }
    }

    fn event(&self, change: &Change) -> Option<Event> {
        let matches = |object: &&Arc<Object>| self.subscriber.filter.matches(object);
        let (kind, object) = match (change.previous.as_ref().filter(matches), change.outcome().filter(matches)) {
            (None, None) => return None,
            (None, Some(object)) => (EventKind::Added, object.clone()),
            (Some(_), Some(object)) => (EventKind::Modified, object.clone()),
            (Some(_), None) if change.deleted => (EventKind::Deleted, change.object.clone()),
            (Some(previous), None) => (EventKind::Deleted, change.departed(previous)),
        };
        Some(Event { kind, object, previous: change.previous.clone() })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.collection.unsubscribe(&self.subscriber);
    }
}
