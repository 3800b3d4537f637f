//! Deletes objects when they are due. Its thread exists only once there is such an object.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::{Duration, SystemTime};

use parking_lot::{Condvar, Mutex};

use crate::writer::Writer;
use crate::{Collection, Object, Revision, Write, WriteError};

const LARGEST_ROUND: usize = 512;
const RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Schedule {
    state: Mutex<State>,
    changed: Condvar,
    writer: OnceLock<Weak<Writer>>,
}

#[derive(Default)]
struct State {
    due: BTreeMap<(SystemTime, Revision), (Collection, Arc<Object>)>,
    running: bool,
    closed: bool,
}

impl Schedule {
    pub fn attach(&self, writer: &Arc<Writer>) {
        self.writer.get_or_init(|| Arc::downgrade(writer));
    }

    pub fn replace(self: &Arc<Self>, collection: &Collection, old: Option<&Object>, new: Option<&Arc<Object>>) {
        let slot_of = |object: &Object| Some((object.expires()?, object.revision()));
        if let Some(slot) = old.and_then(slot_of) {
            self.state.lock().due.remove(&slot);
        }
        let Some((slot, object)) = new.and_then(|object| Some((slot_of(object)?, object))) else { return };
        let mut state = self.state.lock();
        state.due.insert(slot, (collection.clone(), object.clone()));
        if !state.running {
            let schedule = self.clone();
            let started = thread::Builder::new().name("store-expiry".into()).spawn(move || schedule.run());
            state.running =
                started.inspect_err(|error| tracing::error!("cannot start to expire objects: {error}")).is_ok();
        } else if state.due.keys().next() == Some(&slot) {
            self.changed.notify_one();
        }
    }

    pub fn close(&self) {
        self.state.lock().closed = true;
        self.changed.notify_one();
    }

    fn run(&self) {
        while let Some(due) = self.wait_until_due() {
            let Some(writer) = self.writer.get().and_then(Weak::upgrade) else { return };
            // A transaction each, so that one object's renewal spares only itself.
            let answers: Vec<_> = due
                .iter()
                .map(|(collection, object)| writer.submit(vec![Write::removing(collection, object)], 0))
                .collect();
            let outcomes = answers.into_iter().map(|answer| answer.ok()?.blocking_recv().ok());
            let failures = outcomes.filter(|outcome| matches!(outcome, None | Some(Err(WriteError::Unavailable(_)))));
            if failures.count() > 0 {
                self.changed.wait_while_for(&mut self.state.lock(), |state| !state.closed, RETRY_DELAY);
            }
        }
    }

    fn wait_until_due(&self) -> Option<Vec<(Collection, Arc<Object>)>> {
        let mut state = self.state.lock();
        while !state.closed {
            let now = SystemTime::now();
            match state.due.keys().next().map(|(time, _)| time.duration_since(now)) {
                None => self.changed.wait(&mut state),
                Some(Ok(remaining)) => drop(self.changed.wait_for(&mut state, remaining)),
                Some(Err(_)) => {
                    let due = state.due.range(..(now, 0)).take(LARGEST_ROUND);
                    return Some(due.map(|(_, entry)| entry.clone()).collect());
                }
            }
        }
        None
    }
}
