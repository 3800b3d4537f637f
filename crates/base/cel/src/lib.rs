//! The Common Expression Language with the libraries, costs and messages of Kubernetes.
//! Knows no kind and no schema format: callers describe their data with a [`Shape`].
//!
//! [`Env::compile`] parses (`syntax`), checks types (`check`), estimates the cost (`cost`) and plans (`eval`).
//! An [`Activation`] then runs the [`Program`] on values that borrow from the caller's tree.
//!
//! Invariant: no expression or input overflows a 16 MiB stack, runs without bound or exhausts memory.
//! `tests/it/limits.rs` holds the attempts.
//! Invariant: an evaluation that passes a limit fails. No operator absorbs that error.

mod check;
mod cost;
mod env;
mod eval;
pub mod library;
mod shape;
mod syntax;
mod types;
mod value;

pub use cost::{Estimate, Operand, Price, Size};
pub use env::{CompileError, Env, Slot};
pub use eval::{Activation, EvalError, Meter, Outcome, Program, Variable};
pub use shape::{ListSemantics, Property, Shape, escape_field_name};
pub use syntax::{Issue, Issues, Mention, mentions};
pub use types::{ObjectType, Type};
pub use value::{Instant, ListVal, MapVal, Opaque, Text, Val};

/// The cost at which one evaluation is stopped.
pub const PER_CALL_LIMIT: u64 = 1_000_000;
/// What all rules on one custom resource, or of one policy binding, may cost together.
pub const RUNTIME_BUDGET: u64 = 10_000_000;
