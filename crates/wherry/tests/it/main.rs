#![allow(clippy::unwrap_used, clippy::panic)]

mod allocation;
mod api;
mod bad_input;
mod crashes;
mod envtest;
mod flags;
mod housekeeping;
mod policies;
mod policy_commands;
mod scenarios;
mod serve;
mod support;
