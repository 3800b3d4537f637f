//! Runs scripts of requests. `tests/scenarios/README.md` has the format.

pub mod answer;
pub mod stage;
pub mod steps;
pub mod webhooks;
