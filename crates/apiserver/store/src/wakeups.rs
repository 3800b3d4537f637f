use std::sync::Arc;
use std::task::Waker;

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::{Object, WriteError};

pub(crate) type Outcome = Result<Vec<Arc<Object>>, WriteError>;
pub(crate) type Reply = oneshot::Sender<Outcome>;

/// Everyone whom one commit has news for. They are told when this is dropped, so none can be forgotten.
#[derive(Default)]
pub(crate) struct Wakeups {
    pub watchers: Vec<Waker>,
    pub writers: Vec<(Reply, Outcome)>,
}

impl Wakeups {
    /// Waking a task from outside its runtime costs a system call, so one task is woken to wake the rest.
    pub fn deliver(self, runtime: Option<&Handle>) {
        if let Some(runtime) = runtime.filter(|_| self.watchers.len() + self.writers.len() > 1) {
            runtime.spawn(async move { drop(self) });
        }
    }
}

impl Drop for Wakeups {
    fn drop(&mut self) {
        for (reply, outcome) in self.writers.drain(..) {
            // A writer may have stopped waiting.
            let _ = reply.send(outcome);
        }
        for watcher in self.watchers.drain(..) {
            watcher.wake();
        }
    }
}
