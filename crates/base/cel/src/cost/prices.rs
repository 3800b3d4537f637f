//! Prices that several libraries share.

use super::{Estimate, Price, scaled, size_of, traversal};

/// One pass over the first argument.
pub const SCAN: Price =
    Price::new(|args| Estimate::of(traversal(args[0].size.max)), |args| traversal(size_of(&args[0])));

/// One pass, for a result no longer than the first argument.
pub const REWRITE: Price = Price::new(|args| (SCAN.estimate)(args).yielding(args[0].size), SCAN.actual);

pub const SCAN_TWICE: Price =
    Price::new(|args| Estimate::of(scaled(args[0].size.max, 0.2)), |args| scaled(size_of(&args[0]), 0.2));

/// One pass over the shorter of two arguments.
pub const COMPARE: Price = Price::new(
    |args| Estimate::of(traversal(args[0].size.max.min(args[1].size.max))),
    |args| traversal(size_of(&args[0]).min(size_of(&args[1]))),
)
.if_typed();

/// Matching a text of one size against a pattern of another.
pub fn pattern_match(text: u64, pattern: u64) -> u64 {
    traversal(text.saturating_add(1)).saturating_mul(scaled(pattern, 0.25))
}
