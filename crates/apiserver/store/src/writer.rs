//! Gets transactions to the committer: in groups on a thread of its own, or at once if nothing can block.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, mem};

use parking_lot::{Condvar, Mutex};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::oneshot;

use crate::backend::CommitError;
use crate::commit::{Committer, Transaction};
use crate::wakeups::{Outcome, Wakeups};
use crate::{Revision, Write, WriteError};

const CLOSED: &str = "the store is closed";
/// After a group of this many, the next is given time to fill. Fewer writers never wait for each other.
const CROWD: usize = 8;
const FULL_GROUP: usize = 32;
const LULL: Duration = Duration::from_micros(400);
const LONGEST_GATHERING: Duration = Duration::from_millis(3);
/// How often a full disk is looked at. A server that is not ready may get no write that would show the room.
const ROOM_CHECK_PERIOD: Duration = Duration::from_secs(1);

pub(crate) enum Writer {
    /// Empty once closed.
    Inline(Mutex<Option<Committer>>),
    Threaded {
        queue: Arc<Queue>,
        thread: Mutex<Option<JoinHandle<()>>>,
    },
}

impl Writer {
    pub fn inline(committer: Committer) -> Writer {
        Writer::Inline(Mutex::new(Some(committer)))
    }

    pub fn threaded(committer: Committer) -> io::Result<Writer> {
        let limit = committer.limits.queue_bytes;
        let queue = Arc::new(Queue { state: Mutex::default(), filled: Condvar::new(), limit });
        queue.note_shortage(committer.backend.shortage());
        let drained = StopOnDrop(queue.clone());
        let thread = thread::Builder::new().name("store-writer".into()).spawn(move || drained.commit_all(committer))?;
        Ok(Writer::Threaded { queue, thread: Mutex::new(Some(thread)) })
    }

    /// The writes go ahead whether or not anybody waits for the answer.
    pub fn submit(&self, writes: Vec<Write>, floor: Revision) -> Result<oneshot::Receiver<Outcome>, WriteError> {
        let (reply, answer) = oneshot::channel();
        let transaction = Transaction { writes, floor, reply };
        let submitted = match self {
            Writer::Threaded { queue, .. } => queue.push(transaction),
            Writer::Inline(committer) => {
                let mut wakeups = Wakeups::default();
                let committed = committer.lock().as_mut().map(|open| open.commit(vec![transaction], &mut wakeups));
                committed.map_or(Err(CLOSED.into()), |result| result.map_err(|error| error.to_string()))
            }
        };
        submitted.map(|()| answer).map_err(WriteError::Unavailable)
    }

    pub fn health(&self) -> Result<(), String> {
        let problem = match self {
            Writer::Inline(committer) => committer.lock().is_none().then(|| CLOSED.into()),
            Writer::Threaded { queue, .. } => queue.state.lock().stopped.clone(),
        };
        problem.map_or(Ok(()), Err)
    }

    /// Why only deletes and what adds nothing are taken for now.
    pub fn shortage(&self) -> Option<String> {
        match self {
            Writer::Inline(_) => None,
            Writer::Threaded { queue, .. } => queue.state.lock().shortage.clone(),
        }
    }

    /// Finishes what has been submitted, and refuses the rest.
    pub fn close(&self) {
        match self {
            Writer::Inline(committer) => *committer.lock() = None,
            Writer::Threaded { queue, thread } => {
                queue.stop(CLOSED);
                if thread.lock().take().is_some_and(|thread| thread.join().is_err()) {
                    tracing::error!("the store's writer panicked");
                }
            }
        }
    }
}

pub(crate) struct Queue {
    state: Mutex<QueueState>,
    filled: Condvar,
    limit: usize,
}

#[derive(Default)]
struct QueueState {
    waiting: Waiting,
    /// Why no more writes are taken.
    stopped: Option<String>,
    shortage: Option<String>,
}

#[derive(Default)]
struct Waiting {
    transactions: Vec<Transaction>,
    bytes: usize,
    /// Where the submitters run.
    runtime: Option<Handle>,
}

impl Queue {
    fn push(&self, transaction: Transaction) -> Result<(), String> {
        let mut state = self.state.lock();
        if let Some(reason) = &state.stopped {
            return Err(reason.clone());
        }
        let waiting = &mut state.waiting;
        if waiting.bytes > self.limit {
            return Err("too many writes are waiting for the disk".into());
        }
        if waiting.transactions.is_empty() {
            // A single-threaded runtime runs only while somebody blocks on it, so it cannot be relied on.
            waiting.runtime = Handle::try_current().ok().filter(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
        }
        waiting.bytes += transaction.writes.iter().map(|write| write.draft.json.len()).sum::<usize>();
        waiting.transactions.push(transaction);
        drop(state);
        self.filled.notify_one();
        Ok(())
    }

    /// Waits while transactions keep coming. A sync costs as much CPU as several writes, so this raises throughput.
    fn gather(&self) {
        let began = Instant::now();
        let mut before = None;
        while began.elapsed() < LONGEST_GATHERING {
            let waiting = self.state.lock().waiting.transactions.len();
            if waiting >= FULL_GROUP || before.replace(waiting) == Some(waiting) {
                return;
            }
            thread::sleep(LULL);
        }
    }

    /// Nothing once it has stopped and is empty. During a shortage, an empty group now and then.
    fn take(&self) -> Option<Waiting> {
        let mut state = self.state.lock();
        let is_idle = |state: &mut QueueState| state.waiting.transactions.is_empty() && state.stopped.is_none();
        if state.shortage.is_some() {
            self.filled.wait_while_for(&mut state, is_idle, ROOM_CHECK_PERIOD);
        } else {
            self.filled.wait_while(&mut state, is_idle);
        }
        let has_ended = state.waiting.transactions.is_empty() && state.stopped.is_some();
        (!has_ended).then(|| mem::take(&mut state.waiting))
    }

    fn note_shortage(&self, shortage: Option<&str>) {
        let before = mem::replace(&mut self.state.lock().shortage, shortage.map(String::from));
        match (before, shortage) {
            (None, Some(cause)) => tracing::error!("{cause}"),
            (Some(_), None) => tracing::info!("the data folder has room again"),
            _ => {}
        }
    }

    fn stop(&self, reason: &str) {
        self.state.lock().stopped.get_or_insert_with(|| reason.into());
        self.filled.notify_one();
    }
}

/// The thread's hold on the queue. However the thread ends, no submitter is left waiting.
struct StopOnDrop(Arc<Queue>);

impl StopOnDrop {
    fn commit_all(&self, mut committer: Committer) {
        let mut has_failed = false;
        while let Some(Waiting { transactions, runtime, .. }) = self.0.take() {
            let mut wakeups = Wakeups::default();
            let was_crowded = transactions.len() >= CROWD;
            if committer.backend.shortage().is_some() {
                committer.backend.look_for_room();
            }
            match committer.commit(transactions, &mut wakeups) {
                Ok(()) => has_failed = false,
                Err(error @ CommitError::Broken(_)) => return self.halt(&error),
                Err(error) => {
                    if !mem::replace(&mut has_failed, true) {
                        tracing::error!("{error}");
                    }
                }
            }
            self.0.note_shortage(committer.backend.shortage());
            wakeups.deliver(runtime.as_ref());
            if let Err(error @ CommitError::Broken(_)) = committer.backend.tidy() {
                return self.halt(&error);
            }
            self.0.note_shortage(committer.backend.shortage());
            if was_crowded {
                self.0.gather();
            }
        }
    }

    fn halt(&self, error: &CommitError) {
        tracing::error!("{error}");
        self.0.stop(&error.to_string());
    }
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop("the store's writer has stopped");
        drop(self.0.take());
    }
}
