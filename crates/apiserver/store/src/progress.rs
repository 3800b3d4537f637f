//! How far a replica has followed. Each waiter is woken once, by the revision that it waits for.

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::Revision;

#[derive(Default)]
pub(crate) struct Progress(Mutex<State>);

#[derive(Default)]
struct State {
    reached: Revision,
    waiting: Vec<(Revision, oneshot::Sender<()>)>,
}

impl Progress {
    pub fn reach(&self, revision: Revision) {
        let mut state = self.0.lock();
        state.reached = revision;
        // Dropping a sender wakes its receiver.
        state.waiting.retain(|(wanted, _)| *wanted > revision);
    }

    /// `None` if the revision has been reached.
    pub fn arrival_at(&self, revision: Revision) -> Option<oneshot::Receiver<()>> {
        let mut state = self.0.lock();
        if state.reached >= revision {
            return None;
        }
        if state.waiting.len() == state.waiting.capacity() {
            state.waiting.retain(|(_, sender)| !sender.is_closed());
        }
        let (sender, receiver) = oneshot::channel();
        state.waiting.push((revision, sender));
        Some(receiver)
    }
}
