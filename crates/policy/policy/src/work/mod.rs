//! Generating objects and mutating existing ones, after the request that calls for it.
//!
//! The queue is the collection of UpdateRequests. [`owed`] says which of them a write causes, and they commit with it.
//! The [`Worker`] removes one only at the revision that it worked on. As a webhook, the engine does as [`remote`] says.

mod backlog;
mod downstream;
mod generate;
mod held;
mod mutate;
mod owed;
mod remote;
mod retries;
mod rule;
mod run;
mod task;
mod triggers;
mod worker;

pub use backlog::Reservation;
pub(crate) use backlog::{Backlog, enqueue, writes};
pub(crate) use downstream::{ANYWHERE, Downstream, POLICY_NAME, is_clone};
pub(crate) use owed::{Cause, owed};
pub(crate) use remote::{
    Agenda, Inbox, generate_targets, generated_kinds, kinds_of, start as start_remotely, take_on, watch_generated,
};
pub(crate) use rule::WorkRule;
pub(crate) use task::stopped_policy;
use task::{Job, Task};
pub(crate) use worker::Worker;
