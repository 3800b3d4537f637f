//! `wherry check`: manifests go through a registry of their own, and what it says is traced back to their lines.
//!
//! Invariant: every verdict is the pipeline's. Nothing here has a rule of its own (`tests/interop/test_check.py`).
//! Invariant: what is not checked is listed as left out.
//! Invariant: a unit's verdicts do not depend on the units that were checked before it, or beside it.

mod baseline;
mod checkpoint;
mod fields;
mod findings;
mod hints;
mod kinds;
mod loans;
mod offline;
mod order;
mod placement;
mod plan;
mod policies;
mod problems;
mod quotas;
mod rehearsal;
mod releases;
mod report;
mod sandbox;
mod stand_ins;
mod templates;
mod workloads;

pub use baseline::Baseline;
pub use checkpoint::copy_of;
pub use findings::{Checked, Finding, Mutation, Report, Severity, SourceLine};
pub use plan::{Knowledge, Plan, Settings};
pub use policies::is_kyvernos;
pub use rehearsal::rehearse;
pub use report::Format;
pub use sandbox::{Sandbox, administrator};
pub use templates::expand_templates;
pub use workloads::children_of;
