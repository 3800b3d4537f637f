//! What one piece of work may spend, and what it has spent.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use wherry_object::{Reason, Status};

use crate::turns::Claim;
use crate::{Tenant, meter};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub cpu: Duration,
    /// In bytes that are allocated and not yet freed.
    pub memory: usize,
    pub lookups: u32,
}

impl Default for Limits {
    /// Kyverno's webhooks have ten seconds, and so get less done.
    fn default() -> Limits {
        Limits { cpu: Duration::from_secs(10), memory: 256 << 20, lookups: 10_000 }
    }
}

/// The limit that was passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exhausted {
    #[error("request did not complete within the allotted timeout")]
    Deadline,
    #[error("the work takes more CPU time than the limit of {0:?} for one request")]
    Cpu(Duration),
    #[error("the work takes more memory than the limit of {} MiB for one request", .0 >> 20)]
    Memory(usize),
    #[error("the work takes more look-ups than the limit of {0} for one request")]
    Lookups(u32),
}

impl From<Exhausted> for Status {
    fn from(exhausted: Exhausted) -> Status {
        match exhausted {
            Exhausted::Deadline => Status::timeout(exhausted, 0),
            _ => Status::new(Reason::Forbidden, exhausted),
        }
    }
}

/// Cheap to clone, and clones are one budget.
#[derive(Clone)]
pub struct Budget(pub(crate) Arc<Account>);

#[derive(Default)]
pub(crate) struct Account {
    pub limits: Option<Limits>,
    deadline: Option<Instant>,
    pub tenant: OnceLock<Tenant>,
    cpu_nanos: AtomicU64,
    memory: AtomicIsize,
    lookups: AtomicU32,
    commits: AtomicU32,
    exhausted: OnceLock<Exhausted>,
    /// Whether the last poll was long, as the next one is then taken to be.
    pub was_long: AtomicBool,
}

impl Budget {
    /// For a request, whose tenant is not known until [`Budget::assign`].
    pub fn until(deadline: Instant) -> Budget {
        Budget(Arc::new(Account { limits: Some(Limits::default()), deadline: Some(deadline), ..Account::default() }))
    }

    /// For a unit of background work, such as the scan of one object. It may spend what a request may.
    pub fn new(tenant: Tenant) -> Budget {
        Budget::with_limits(tenant, Limits::default())
    }

    pub fn with_limits(tenant: Tenant, limits: Limits) -> Budget {
        Budget(Arc::new(Account { limits: Some(limits), tenant: tenant.into(), ..Account::default() }))
    }

    /// For work without an end, such as a watch. It only leaves the workers, and takes turns if it has a tenant.
    pub fn unlimited(tenant: Option<Tenant>) -> Budget {
        Budget(Arc::new(Account { tenant: tenant.map(OnceLock::from).unwrap_or_default(), ..Account::default() }))
    }

    pub fn tenant(&self) -> Option<Tenant> {
        self.0.tenant.get().copied()
    }

    /// Names whose work this is, and waits if that tenant has no turn free. For use within [`Budget::run`].
    pub async fn assign(&self, tenant: Tenant) {
        if self.0.tenant.set(tenant).is_ok() && tenant.is_busy() {
            tokio::task::yield_now().await;
        }
    }

    /// Within another budget's work, this one alone is charged.
    pub async fn run<F: Future>(&self, work: F) -> F::Output {
        let mut work = pin!(work);
        let mut claim = Claim::default();
        poll_fn(|context| self.poll(&mut claim, context, |context| work.as_mut().poll(context))).await
    }

    /// One poll of [`Budget::run`], for work that is no future. Keep the claim from one poll to the next.
    pub fn poll<T>(
        &self,
        claim: &mut Claim,
        context: &mut Context<'_>,
        work: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let turn = ready!(claim.poll_turn(&self.0, context));
        let progress = meter::poll(&self.0, turn, || work(context));
        match progress {
            Poll::Pending => claim.note_memory(&self.0),
            Poll::Ready(_) => *claim = Claim::default(),
        }
        progress
    }

    /// Work that was cut short may have ended in any error, or none. This is the cause.
    pub fn exhausted(&self) -> Option<Exhausted> {
        self.0.exhausted.get().copied()
    }

    /// Ends the budget at its deadline. Pending while a commit is under way, whose answer the client should get instead.
    /// The task that runs the work is woken when that commit ends.
    pub fn expire(&self) -> Poll<Exhausted> {
        let cause = self.0.exhaust(Exhausted::Deadline);
        if self.0.is_committing() { Poll::Pending } else { Poll::Ready(cause) }
    }
}

impl Account {
    fn exhaust(&self, cause: Exhausted) -> Exhausted {
        *self.exhausted.get_or_init(|| cause)
    }

    pub fn verdict(&self) -> Result<(), Exhausted> {
        self.exhausted.get().copied().map_or(Ok(()), Err)
    }

    pub fn charge(&self, cpu: Duration, memory: isize, now: Instant) {
        let Some(limits) = self.limits else { return };
        let nanos = cpu.as_nanos() as u64;
        let cpu = Duration::from_nanos(self.cpu_nanos.fetch_add(nanos, Relaxed) + nanos);
        self.memory.fetch_add(memory, Relaxed);
        if cpu > limits.cpu {
            self.exhaust(Exhausted::Cpu(limits.cpu));
        } else if self.memory() > limits.memory {
            self.exhaust(Exhausted::Memory(limits.memory));
        } else if self.deadline.is_some_and(|deadline| now >= deadline) {
            self.exhaust(Exhausted::Deadline);
        }
    }

    pub fn charge_lookup(&self) {
        if let Some(limits) = self.limits
            && self.lookups.fetch_add(1, Relaxed) >= limits.lookups
        {
            self.exhaust(Exhausted::Lookups(limits.lookups));
        }
    }

    pub fn renew(&self) {
        self.cpu_nanos.store(0, Relaxed);
        self.memory.store(0, Relaxed);
        self.lookups.store(0, Relaxed);
    }

    pub fn memory(&self) -> usize {
        self.memory.load(Relaxed).try_into().unwrap_or(0)
    }

    pub fn is_committing(&self) -> bool {
        self.commits.load(Relaxed) > 0
    }
}

/// While it lives, the client is not told that the request has timed out.
#[must_use]
pub struct Commit(Option<Arc<Account>>);

impl Commit {
    pub(crate) fn begin(account: Option<Arc<Account>>) -> Commit {
        if let Some(account) = &account {
            account.commits.fetch_add(1, Relaxed);
        }
        Commit(account)
    }
}

impl Drop for Commit {
    fn drop(&mut self) {
        if let Some(account) = &self.0 {
            account.commits.fetch_sub(1, Relaxed);
        }
    }
}
