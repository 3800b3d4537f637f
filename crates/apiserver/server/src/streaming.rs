//! An answer that is made as it is sent. Making it is its reader's work, and a reader that stops holds on to nothing.

use std::sync::{Arc, Weak};
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use parking_lot::Mutex;
use tokio::time::Instant;
use wherry_budget::{Budget, Claim, Tenant};
use wherry_object::Status;

/// After an error the answer breaks off, so that the client cannot take it for whole.
pub type Chunks = BoxStream<'static, Result<Bytes, Status>>;

/// A stream that has only sent less at a time has no backlog worth a timer.
const LARGE_CHUNK: usize = 16 << 10;

struct Flow {
    /// Absent once the reader has been given up.
    chunks: Option<Chunks>,
    /// Since when the reader has had a chunk, and not asked for the next.
    waiting_since: Option<Instant>,
}

pub(crate) fn supervised(chunks: Chunks, tenant: Option<Tenant>, patience: Duration) -> Chunks {
    let (budget, mut claim) = (Budget::unlimited(tenant), Claim::default());
    let shared = Arc::new(Mutex::new(Flow { chunks: Some(chunks), waiting_since: None }));
    let mut is_timed = false;
    let next = move |context: &mut std::task::Context<'_>| {
        let mut flow = shared.lock();
        let Some(chunks) = &mut flow.chunks else {
            return Poll::Ready(Some(Err(Status::timeout("the client has stopped reading", 0))));
        };
        let next = budget.poll(&mut claim, context, |context| chunks.poll_next_unpin(context));
        if !is_timed && matches!(&next, Poll::Ready(Some(Ok(chunk))) if chunk.len() >= LARGE_CHUNK) {
            is_timed = true;
            tokio::spawn(give_up_when_stuck(Arc::downgrade(&shared), patience));
        }
        flow.waiting_since = (is_timed && next.is_ready()).then(Instant::now);
        next
    };
    stream::poll_fn(next).boxed()
}

async fn give_up_when_stuck(flow: Weak<Mutex<Flow>>, patience: Duration) {
    loop {
        tokio::time::sleep(patience).await;
        let Some(flow) = flow.upgrade() else { return };
        if let Some(mut flow) = flow.try_lock()
            && flow.waiting_since.is_some_and(|since| since.elapsed() >= patience)
        {
            flow.chunks = None;
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_reader_that_has_stopped_loses_its_answer() {
        let patience = Duration::from_secs(60);
        let backlog = Arc::new(());
        let held = Arc::clone(&backlog);
        let chunk = move |()| Ok(Bytes::from(vec![0; LARGE_CHUNK + Arc::strong_count(&held)]));
        let mut chunks = supervised(stream::repeat(()).map(chunk).boxed(), None, patience);
        for _ in 0..10 {
            assert!(chunks.next().await.unwrap().is_ok());
            tokio::time::sleep(patience / 2).await;
        }
        tokio::time::sleep(2 * patience).await;
        assert_eq!(Arc::strong_count(&backlog), 1);
        assert!(chunks.next().await.unwrap().is_err());
    }
}
