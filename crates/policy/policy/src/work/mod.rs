//! Generating objects and mutating existing ones, after the request that calls for it.
//!
//! The queue is the collection of UpdateRequests. [`owed`] says which of them a write causes, and they commit with it.
//! The [`Worker`] removes one only at the revision that it worked on.

mod backlog;
mod downstream;
mod generate;
mod held;
mod mutate;
mod owed;
mod rule;
mod run;
mod task;
mod worker;

pub use backlog::Reservation;
pub(crate) use backlog::{Backlog, enqueue, writes};
pub(crate) use downstream::{Downstream, label_value};
pub(crate) use owed::owed;
pub(crate) use rule::WorkRule;
pub(crate) use task::stopped_policy;
use task::{Job, Task};
pub(crate) use worker::Worker;
