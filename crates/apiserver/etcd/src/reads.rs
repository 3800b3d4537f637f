//! Asks etcd for its revision, once for all who are waiting, and now and then to see whether it is there.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout};
use wherry_store::Revision;

use crate::messages::{Page, Range};
use crate::state::Etcd;

const PROBE_PERIOD: Duration = Duration::from_secs(1);
/// Long enough for an election.
pub const READ_TIME: Duration = Duration::from_secs(5);

type Answer = Result<Revision, String>;

#[derive(Default)]
pub struct Reads {
    waiting: Mutex<Vec<oneshot::Sender<Answer>>>,
    wanted: Notify,
    /// Why the last question got no answer.
    failure: Mutex<Option<String>>,
    /// When the question that is under way makes etcd count as failing.
    overdue_at: Mutex<Option<Instant>>,
}

impl Reads {
    pub async fn revision(&self) -> Answer {
        let (reply, answer) = oneshot::channel();
        self.waiting.lock().push(reply);
        self.wanted.notify_one();
        // The question before this one may have to run out first.
        timeout(3 * READ_TIME, answer).await.ok().and_then(Result::ok).unwrap_or(Err("etcd does not answer".into()))
    }

    pub fn health(&self) -> Result<(), String> {
        let is_overdue = self.overdue_at.lock().is_some_and(|deadline| Instant::now() > deadline);
        self.failure.lock().clone().or(is_overdue.then(|| "etcd does not answer in time".into())).map_or(Ok(()), Err)
    }
}

pub async fn answer(etcd: Arc<Etcd>, health_timeout: Duration) {
    let reads = &etcd.reads;
    let question = Range::of(etcd.codec.prefix().to_owned());
    loop {
        let _ = timeout(PROBE_PERIOD, reads.wanted.notified()).await;
        // Taken first: an answer to an earlier question could be older than a write that they know of.
        let waiting = std::mem::take(&mut *reads.waiting.lock());
        *reads.overdue_at.lock() = Instant::now().checked_add(health_timeout);
        let page = etcd.members.insist::<Page>(Range::METHOD, &question, READ_TIME).await;
        let answer = page.map(|page| page.header.revision).map_err(|failure| failure.message);
        match (std::mem::replace(&mut *reads.failure.lock(), answer.clone().err()), &answer) {
            (None, Err(cause)) => tracing::error!(cause = ?cause, "etcd is away: writes and consistent reads fail"),
            (Some(_), Ok(_)) => tracing::info!("etcd is back"),
            _ => {}
        }
        *reads.overdue_at.lock() = None;
        for reply in waiting {
            // A reader may have stopped waiting.
            let _ = reply.send(answer.clone());
        }
    }
}
