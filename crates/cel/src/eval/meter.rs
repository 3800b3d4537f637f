use std::cell::Cell;

use crate::EvalError;

/// In bytes allocated, or steps of like effort. Well above what the cost limit buys where costs are honest.
const MAX_WORK: usize = 128 << 20;

/// Counts an evaluation's cost, as upstream does, and its real work.
///
/// Upstream charges 1 for some calls that copy or compare without bound, such as `+` on `dyn` strings.
#[derive(Debug)]
pub struct Meter {
    pub(super) cost: Cell<u64>,
    limit: u64,
    work: Cell<usize>,
}

impl Meter {
    /// The work of storing one value.
    pub const ITEM: usize = size_of::<crate::Val<'_>>();

    pub fn new(limit: u64) -> Meter {
        Meter { cost: Cell::new(0), limit, work: Cell::new(0) }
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
        if self.work.get() > MAX_WORK { Err(EvalError::cancelled("memory and work limit exceeded")) } else { Ok(()) }
    }

    /// Counts one pass over `bytes`.
    #[inline]
    pub fn scan(&self, bytes: usize) -> Result<(), EvalError> {
        self.work(4 + bytes / 16)
    }
}
