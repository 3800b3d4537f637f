//! Measures the poll that this thread is in.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::account::Account;
use crate::turns::Turn;
use crate::{Commit, Exhausted, Tenant, allocator};

/// How often a poll's accounts are settled, and how much CPU after the first time makes it a long one.
const SLICE: Duration = Duration::from_millis(1);
/// A shorter pause may only mean that the system ran another thread.
const SURELY_LONG: Duration = Duration::from_millis(10);
/// Work on this much input takes several slices.
const LARGE_INPUT: usize = 128 << 10;

thread_local! {
    static CURRENT: RefCell<Option<Frame>> = const { RefCell::new(None) };
}

/// One budget's part of a poll.
struct Frame {
    account: Arc<Account>,
    turn: Option<Turn>,
    is_exempt: bool,
    stint: Stint,
}

/// The whole poll, which passes from an outer frame to an inner one and back.
#[derive(Clone, Copy)]
struct Stint {
    /// When the accounts were last settled, and the allocator's balance then.
    settled: Instant,
    balance: isize,
    next_look: Instant,
    /// The thread's CPU time at the first look, and when last settled. Reading it is a system call, which short polls are spared.
    cpu: Option<(Duration, Duration)>,
    worker: Worker,
}

/// What has become of the runtime's worker that began the poll.
#[derive(Clone, Copy, PartialEq)]
enum Worker {
    Held,
    /// Tokio does not tell whether a hand-over has worked, so it is repeated at intervals that double.
    Offered {
        first: Instant,
        last: Instant,
    },
    /// The whole poll runs off it.
    Left,
}

impl Worker {
    /// Whether it is time for one.
    fn begin_hand_over(&mut self) -> bool {
        let now = Instant::now();
        let first = match *self {
            Worker::Held => now,
            Worker::Offered { first, last } if now - last >= SURELY_LONG.max(last - first) => first,
            Worker::Offered { .. } | Worker::Left => return false,
        };
        *self = Worker::Offered { first, last: now };
        true
    }
}

fn thread_cpu() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

impl Frame {
    fn settle(&mut self, now: Instant) {
        let stint = &mut self.stint;
        let cpu = match &mut stint.cpu {
            Some((_, last)) => {
                let before = std::mem::replace(last, thread_cpu());
                last.saturating_sub(before)
            }
            None => now - stint.settled,
        };
        let balance = allocator::balance();
        if !self.is_exempt {
            self.account.charge(cpu, balance.wrapping_sub(stint.balance), now);
        }
        stint.settled = now;
        stint.balance = balance;
    }

    /// Whether the poll has turned out long.
    fn look(&mut self) -> bool {
        let now = Instant::now();
        if now < self.stint.next_look {
            return false;
        }
        let is_overdue = now - self.stint.next_look > SURELY_LONG;
        self.settle(now);
        self.stint.next_look = now + SLICE;
        let (first, last) = *self.stint.cpu.get_or_insert_with(|| [thread_cpu(); 2].into());
        is_overdue || last - first >= SLICE
    }

    fn verdict(&self) -> Result<(), Exhausted> {
        if self.is_exempt { Ok(()) } else { self.account.verdict() }
    }
}

fn with_frame<T>(work: impl FnOnce(&mut Frame) -> T) -> Option<T> {
    CURRENT.with_borrow_mut(|frame| frame.as_mut().map(work))
}

/// Puts the outer frame back, even after a panic.
struct Entered {
    outer: Option<Frame>,
}

impl Drop for Entered {
    fn drop(&mut self) {
        let Some(mut frame) = CURRENT.take() else { return };
        let now = Instant::now();
        frame.settle(now);
        // Only time that passed under this frame says anything about its next poll.
        let was_long =
            frame.turn.as_ref().is_some_and(|turn| now - turn.began >= SLICE) && frame.stint.worker != Worker::Held;
        frame.account.was_long.store(was_long || now > frame.stint.next_look + SURELY_LONG, Relaxed);
        CURRENT.set(self.outer.take().map(|outer| Frame { stint: frame.stint, ..outer }));
    }
}

pub(crate) fn poll<T>(account: &Arc<Account>, turn: Option<Turn>, work: impl FnOnce() -> T) -> T {
    let now = Instant::now();
    let mut outer = CURRENT.take();
    let mut stint = match &mut outer {
        Some(outer) => {
            outer.settle(now);
            outer.stint
        }
        None => Stint {
            settled: now,
            balance: allocator::balance(),
            next_look: now + SLICE,
            cpu: None,
            worker: Worker::Held,
        },
    };
    let leaves_worker =
        turn.as_ref().is_some_and(|turn| turn.is_long) && stint.worker == Worker::Held && can_leave_worker();
    if leaves_worker {
        stint.worker = Worker::Left;
    }
    CURRENT.set(Some(Frame { account: Arc::clone(account), turn, is_exempt: false, stint }));
    let _entered = Entered { outer };
    if leaves_worker { tokio::task::block_in_place(work) } else { work() }
}

/// Whether this thread is in a poll that has one of the tenant's turns.
pub(crate) fn has_turn(tenant: Tenant) -> bool {
    with_frame(|frame| frame.turn.is_some() && frame.account.tenant.get() == Some(&tenant)).unwrap_or(false)
}

fn can_leave_worker() -> bool {
    Handle::try_current().is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread)
}

/// Hands this thread's share of the runtime to another, for the rest of the poll. For a step that is known to be long.
pub fn leave_worker() {
    let is_due = with_frame(|frame| {
        if frame.turn.is_none() {
            frame.turn = Some(Turn::overdraw(frame.account.tenant.get().copied()));
        }
        frame.stint.worker.begin_hand_over()
    });
    if is_due == Some(true) && can_leave_worker() {
        // Tokio takes the worker back afterwards, unless another thread has picked it up. Its pool starts tasks in
        // order, so one nearly always has by the time that a later task runs.
        tokio::task::block_in_place(|| {
            let (started, has_started) = mpsc::sync_channel(1);
            tokio::task::spawn_blocking(move || started.send(()));
            _ = has_started.recv_timeout(SURELY_LONG);
        });
    }
}

/// For each round of a loop whose length a user chooses. It costs a reading of the clock.
pub fn checkpoint() -> Result<(), Exhausted> {
    let Some((is_long, verdict)) = with_frame(|frame| (frame.look(), frame.verdict())) else { return Ok(()) };
    if is_long {
        leave_worker();
    }
    verdict
}

/// A [`checkpoint`] for work that must run to its end, as when its result is cached.
pub fn pace() {
    _ = checkpoint();
}

/// To [`pace`] work that is about to go through this much input.
pub fn expect_bytes(bytes: usize) {
    if bytes >= LARGE_INPUT { leave_worker() } else { pace() }
}

/// Call it before each look-up.
pub fn spend_lookup() -> Result<(), Exhausted> {
    with_frame(|frame| {
        if !frame.is_exempt {
            frame.account.charge_lookup();
        }
    });
    checkpoint()
}

/// Whether what runs now is charged to a budget with limits.
pub fn is_limited() -> bool {
    with_frame(|frame| frame.account.limits.is_some() && !frame.is_exempt).unwrap_or(false)
}

/// Forgets what has been spent, once a request has finished one of many independent parts. Its deadline stays.
pub fn renew() {
    with_frame(|frame| {
        frame.settle(Instant::now());
        frame.account.renew();
    });
}

/// Call it just before a write goes to the store, and keep the result until the write's answer is ready.
pub fn begin_commit() -> Result<Commit, Exhausted> {
    let account = with_frame(|frame| {
        frame.settle(Instant::now());
        frame.verdict().map(|()| Arc::clone(&frame.account))
    });
    Ok(Commit::begin(account.transpose()?))
}

/// Runs work that everybody shares, such as bringing an index up to date. It is neither charged nor cut short.
pub fn unmetered<T>(work: impl FnOnce() -> T) -> T {
    fn set_exempt(is_exempt: bool) -> bool {
        let replace = |frame: &mut Frame| {
            frame.settle(Instant::now());
            std::mem::replace(&mut frame.is_exempt, is_exempt)
        };
        with_frame(replace).unwrap_or(false)
    }
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            set_exempt(self.0);
        }
    }
    let _restore = Restore(set_exempt(true));
    work()
}

/// Like [`unmetered`], for what must follow a write whatever its budget says, such as giving back an address.
pub async fn exempt<F: Future>(work: F) -> F::Output {
    let mut work = pin!(work);
    poll_fn(|context| unmetered(|| work.as_mut().poll(context))).await
}
