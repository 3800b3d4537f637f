//! Charges work to whoever asked for it. Knows nothing of what the work is.
//!
//! A request, or a unit of background work, runs under a [`Budget`]. The budget is ambient: code that may run long calls
//! [`checkpoint`] or [`pace`], which do nothing where there is none. A task that is spawned needs a budget of its own.
//!
//! Invariant: once a budget is exhausted it stays so, and no commit begins under it.
//! Invariant: a poll that passes checkpoints gives up its runtime worker after about two milliseconds of CPU.
//! Invariant: a [`Tenant`] with two long polls under way starts no other. Nothing waits for a turn in the middle of a poll,
//! where it might hold a lock.

mod account;
mod allocator;
mod meter;
mod turns;

pub use account::{Budget, Commit, Exhausted, Limits};
pub use allocator::Counting;
pub use meter::{
    begin_commit, checkpoint, exempt, expect_bytes, is_limited, leave_worker, pace, renew, spend_lookup, unmetered,
};
pub use turns::{Claim, Tenant};
