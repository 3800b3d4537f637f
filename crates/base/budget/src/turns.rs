//! Lets each tenant run a few long polls at once. The operating system then shares the cores among them.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use parking_lot::Mutex;

use crate::account::Account;
use crate::meter;

const TURNS: usize = 2;
/// Work that holds this much is long in each of its polls.
const LARGE_MEMORY: usize = 2 << 20;
/// While a tenant's large work holds more, its other work waits.
const TENANT_MEMORY: usize = 128 << 20;

/// Only tenants with long or large work have a lane.
static LANES: LazyLock<Mutex<HashMap<Tenant, Lane>>> = LazyLock::new(Mutex::default);
static HAS_LANES: AtomicBool = AtomicBool::new(false);

/// A user at work in one namespace, or in none. So a controller that is slow in one namespace is not in the next, and an
/// administrator does not queue behind a namespace's own users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tenant(u64);

impl Tenant {
    pub fn new(user: &str, namespace: &str) -> Tenant {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        // Whoever has one service account can make more. The control plane's own are told apart.
        let home = user.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
        let party = match home {
            Some((home, name)) if home != "kube-system" => &user[..user.len() - name.len()],
            _ => user,
        };
        Tenant(HASHER.hash_one((party, namespace)))
    }

    pub(crate) fn is_busy(self) -> bool {
        HAS_LANES.load(Relaxed) && LANES.lock().get(&self).is_some_and(|lane| !lane.admits(false))
    }

    /// Afterwards, wakes whoever may go on.
    fn with_lane<T>(self, change: impl FnOnce(&mut Lane) -> T) -> T {
        let mut lanes = LANES.lock();
        let lane = lanes.entry(self).or_default();
        let result = change(lane);
        let is_due = lane.waiting.first_key_value().is_some_and(|(ticket, _)| lane.admits(!ticket.is_small));
        let next = if is_due { lane.waiting.pop_first() } else { None };
        if lane.running == 0 && lane.memory == 0 && lane.waiting.is_empty() {
            lanes.remove(&self);
        }
        HAS_LANES.store(!lanes.is_empty(), Relaxed);
        drop(lanes);
        if let Some((_, waker)) = next {
            waker.wake();
        }
        result
    }
}

#[derive(Default)]
struct Lane {
    running: usize,
    memory: usize,
    waiting: BTreeMap<Ticket, Waker>,
}

impl Lane {
    fn admits(&self, is_large: bool) -> bool {
        self.running < TURNS && (is_large || self.memory <= TENANT_MEMORY)
    }
}

/// Large work goes first, and then the oldest, so that what holds memory is finished before more is begun.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ticket {
    is_small: bool,
    number: u64,
}

/// The right to one poll.
pub(crate) struct Turn {
    tenant: Option<Tenant>,
    pub is_long: bool,
    pub began: Instant,
}

impl Turn {
    /// For a poll that has begun, and so cannot wait.
    pub fn overdraw(tenant: Option<Tenant>) -> Turn {
        if let Some(tenant) = tenant {
            tenant.with_lane(|lane| lane.running += 1);
        }
        Turn { tenant, is_long: true, began: Instant::now() }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some(tenant) = self.tenant {
            tenant.with_lane(|lane| lane.running -= 1);
        }
    }
}

/// What one piece of work has in its tenant's lane.
#[derive(Default)]
pub struct Claim {
    tenant: Option<Tenant>,
    number: Option<u64>,
    waiting: Option<Ticket>,
    memory: usize,
}

impl Claim {
    /// Most polls need no turn.
    pub(crate) fn poll_turn(&mut self, account: &Account, context: &Context<'_>) -> Poll<Option<Turn>> {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let is_large = self.memory > 0;
        let is_long = is_large || account.was_long.load(Relaxed);
        self.tenant = account.tenant.get().copied();
        let Some(tenant) = self.tenant else { return Poll::Ready(is_long.then(|| Turn::overdraw(None))) };
        if !is_long && self.waiting.is_none() && !tenant.is_busy() {
            return Poll::Ready(None);
        }
        // A commit may hold what others wait for, such as a quota.
        let goes_ahead = account.is_committing() || meter::has_turn(tenant);
        let number = *self.number.get_or_insert_with(|| NUMBERS.fetch_add(1, Relaxed));
        tenant.with_lane(|lane| {
            if let Some(ticket) = self.waiting.take() {
                lane.waiting.remove(&ticket);
            }
            if goes_ahead || lane.admits(is_large) {
                lane.running += 1;
                return Poll::Ready(Some(Turn { tenant: Some(tenant), is_long, began: Instant::now() }));
            }
            let ticket = *self.waiting.insert(Ticket { is_small: !is_large, number });
            lane.waiting.insert(ticket, context.waker().clone());
            Poll::Pending
        })
    }

    /// Counts what the work holds while it waits.
    pub(crate) fn note_memory(&mut self, account: &Account) {
        let memory = if account.memory() >= LARGE_MEMORY { account.memory() } else { 0 };
        self.tenant = account.tenant.get().copied();
        if let Some(tenant) = self.tenant
            && memory != self.memory
        {
            tenant.with_lane(|lane| lane.memory = lane.memory + memory - self.memory);
            self.memory = memory;
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(tenant) = self.tenant
            && (self.memory > 0 || self.waiting.is_some())
        {
            tenant.with_lane(|lane| {
                lane.memory -= self.memory;
                if let Some(ticket) = self.waiting {
                    lane.waiting.remove(&ticket);
                }
            });
        }
    }
}
