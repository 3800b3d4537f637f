use std::cell::Cell;

use crate::EvalError;

/// In bytes allocated, or steps of like effort. Well above what the cost limit buys where costs are honest.
const MAX_WORK: usize = 128 << 20;
/// How much work passes between two checkpoints of the request's budget.
const CHECK_EVERY: usize = 4096;

/// Counts an evaluation's cost, as upstream does, and its real work.
///
/// Upstream charges 1 for some calls that copy or compare without bound, such as `+` on `dyn` strings.
#[derive(Debug)]
pub struct Meter {
    pub(super) cost: Cell<u64>,
    limit: u64,
    work: Cell<usize>,
    /// The work at which the next checkpoint is due.
    next_check: Cell<usize>,
}

impl Meter {
    /// The work of storing one value.
    pub const ITEM: usize = size_of::<crate::Val<'_>>();

    pub fn new(limit: u64) -> Meter {
        Meter { cost: Cell::new(0), limit, work: Cell::new(0), next_check: Cell::new(CHECK_EVERY) }
    }

    /// For constants. Programs are cached, so a request that runs out must not spoil one.
    pub(super) fn uninterrupted(limit: u64) -> Meter {
        Meter { next_check: Cell::new(MAX_WORK + 1), ..Meter::new(limit) }
    }

    #[inline]
    pub fn charge(&self, cost: u64) -> Result<(), EvalError> {
        self.cost.set(self.cost.get().saturating_add(cost));
        if self.cost.get() > self.limit { Err(EvalError::cancelled("actual cost limit exceeded")) } else { Ok(()) }
    }

    /// Call it before allocating `bytes`.
    #[inline]
    pub fn work(&self, bytes: usize) -> Result<(), EvalError> {
        self.work.set(self.work.get().saturating_add(bytes));
        if self.work.get() < self.next_check.get() { Ok(()) } else { self.check_work() }
    }

    #[cold]
    fn check_work(&self) -> Result<(), EvalError> {
        if self.work.get() > MAX_WORK {
            return Err(EvalError::cancelled("memory and work limit exceeded"));
        }
        wherry_budget::checkpoint()?;
        self.next_check.set((self.work.get() + CHECK_EVERY).min(MAX_WORK + 1));
        Ok(())
    }

    /// Counts one pass over `bytes`.
    #[inline]
    pub fn scan(&self, bytes: usize) -> Result<(), EvalError> {
        self.work(4 + bytes / 16)
    }
}
