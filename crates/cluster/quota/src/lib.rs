//! What objects use of a quota: the charge for one write, and the count for a whole namespace.
//!
//! Invariant: a charge commits with its object or not at all, on the quota's revision that it read. So usage is never
//! overspent, a failed write spends nothing, and a count made after reading the quota misses no charge. On etcd, a
//! charge that has to go ahead of its object keeps every replica from that namespace's quotas until it is decided.

mod amounts;
mod census;
mod demand;
mod evaluator;
mod extended;
mod scopes;
mod turns;
mod usage;

pub use amounts::Amounts;
pub use census::{Census, MEASURED, recount_delay};
pub use demand::Demand;
pub use turns::{Turn, Turns};
pub use usage::is_extended;
