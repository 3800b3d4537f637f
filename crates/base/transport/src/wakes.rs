//! Spares a connection's task needless wakes and polls.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use futures_util::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;

/// After this many, the future has meant to yield.
const MOST_POLLS: usize = 3;

enum State {
    Polling { is_woken: bool },
    Waiting(Waker),
}

struct Relay(Mutex<State>);

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let before = std::mem::replace(&mut *self.0.lock(), State::Polling { is_woken: true });
        if let State::Waiting(task) = before {
            task.wake();
        }
    }
}

/// Polls `future` again on the spot when it has woken itself, as a connection does to hand a body to its handler.
/// tokio takes such a wake for a yield, and rouses another thread.
pub(crate) async fn repolling<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    let relay = Arc::new(Relay(Mutex::new(State::Polling { is_woken: false })));
    let waker = Waker::from(relay.clone());
    poll_fn(|context| {
        for _ in 0..MOST_POLLS {
            *relay.0.lock() = State::Polling { is_woken: false };
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Poll::Ready(output);
            }
            let mut state = relay.0.lock();
            if matches!(*state, State::Polling { is_woken: false }) {
                *state = State::Waiting(context.waker().clone());
                return Poll::Pending;
            }
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

/// Polls `future` only after a wake of its own. For one that waits long beside a busy one, such as a shutdown signal.
pub async fn when_woken(future: impl Future<Output = ()>) {
    FuturesUnordered::from_iter([future]).next().await;
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[derive(Default)]
    struct Task(AtomicUsize);

    impl Wake for Task {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Relaxed);
        }
    }

    /// Whether a future that wakes itself `times` ends in one poll, and how often its task is woken.
    fn after_one_poll(mut times: usize) -> (bool, usize) {
        let restless = poll_fn(|context| {
            let Some(left) = times.checked_sub(1) else { return Poll::Ready(()) };
            times = left;
            context.waker().wake_by_ref();
            Poll::Pending
        });
        let task = Arc::new(Task::default());
        let outcome = pin!(repolling(restless)).poll(&mut Context::from_waker(&task.clone().into()));
        (outcome.is_ready(), task.0.load(Relaxed))
    }

    #[test]
    fn a_few_wakes_of_its_own_do_not_reach_the_task() {
        assert_eq!(after_one_poll(MOST_POLLS - 1), (true, 0));
    }

    #[test]
    fn a_future_that_keeps_waking_itself_yields() {
        assert_eq!(after_one_poll(usize::MAX), (false, 1));
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn no_wake_from_another_thread_is_lost() {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
        std::thread::spawn(move || (0..20_000).try_for_each(|number| sender.blocking_send(number)));
        let count = async {
            let mut received = 0;
            while receiver.recv().await.is_some() {
                received += 1;
            }
            received
        };
        assert_eq!(repolling(count).await, 20_000);
    }
}
