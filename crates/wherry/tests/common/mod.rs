//! What the two test programs share: servers, clients, and the parts of a scenario.
#![allow(dead_code, reason = "each program uses a part")]

pub mod api;
pub mod scenarios;
pub mod support;
