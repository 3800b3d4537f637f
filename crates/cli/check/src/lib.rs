//! `wherry check`: manifests go through a registry of their own, and what it says is traced back to their lines.
//!
//! Invariant: every verdict is the pipeline's. Nothing here has a rule of its own (`tests/interop/test_check.py`).
//! Invariant: what is not checked is listed as left out.

mod findings;
mod hints;
mod order;
mod rehearsal;
mod releases;
mod report;
mod workloads;

pub use findings::{Checked, Finding, Mutation, Report, Severity, SourceLine};
pub use rehearsal::{Rehearsal, Settings};
pub use report::Format;
