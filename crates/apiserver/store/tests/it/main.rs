#![allow(clippy::unwrap_used, clippy::panic)]

mod archive;
mod backends;
mod folder;
mod history;
mod log_damage;
mod model;
#[cfg(target_os = "linux")]
mod power_loss;
mod suite;
mod support;
