//! Flags, commands and wiring. The only crate that knows which profile is on.
//!
//! Invariant: every flag is honoured, warned about or refused by name (`tests/it/flags.rs`).
//! Invariant: a start that fails on a flag, a file, the port or the data folder changes nothing (`tests/it/serve.rs`).

mod commands;
mod envtest;
pub mod flags;
pub mod options;
mod process;
mod serve;

pub use commands::run;
pub use serve::pipeline::{Pipeline, Surroundings};
