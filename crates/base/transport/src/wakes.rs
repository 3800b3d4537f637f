//! Spares a connection's task needless wakes and polls.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Release};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::task::AtomicWaker;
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

struct Signal {
    is_raised: AtomicBool,
    task: AtomicWaker,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.is_raised.store(true, Release);
        self.task.wake();
    }
}

/// Polls a future only after a wake of its own. For one that waits long beside a busy one, such as a shutdown signal.
pub struct WhenWoken<F> {
    future: F,
    signal: Arc<Signal>,
}

impl<F> WhenWoken<F> {
    pub fn new(future: F) -> WhenWoken<F> {
        WhenWoken { future, signal: Arc::new(Signal { is_raised: true.into(), task: AtomicWaker::new() }) }
    }
}

impl<F: Future + Unpin> Future for WhenWoken<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        self.signal.task.register(context.waker());
        if !self.signal.is_raised.swap(false, AcqRel) {
            return Poll::Pending;
        }
        let waker = Waker::from(self.signal.clone());
        Pin::new(&mut self.future).poll(&mut Context::from_waker(&waker))
    }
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

    #[test]
    fn a_waiting_future_is_polled_once_for_each_wake_of_its_own() {
        let wakers = Mutex::new(Vec::new());
        let mut waiting = WhenWoken::new(poll_fn(|context| {
            wakers.lock().push(context.waker().clone());
            Poll::<()>::Pending
        }));
        let task = Arc::new(Task::default());
        let mut polls_after_three_more = || {
            for _ in 0..3 {
                assert!(Pin::new(&mut waiting).poll(&mut Context::from_waker(&task.clone().into())).is_pending());
            }
            wakers.lock().len()
        };
        assert_eq!(polls_after_three_more(), 1);
        wakers.lock()[0].wake_by_ref();
        assert_eq!((task.0.load(Relaxed), polls_after_three_more()), (1, 2));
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
        assert_eq!(repolling(WhenWoken::new(pin!(count))).await, 20_000);
    }
}
