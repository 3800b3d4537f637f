#![allow(clippy::unwrap_used, clippy::panic)]

mod access;
mod allocation;
mod bad_input;
mod check;
mod cluster;
#[path = "../common/mod.rs"]
mod common;
mod crashes;
mod definitions;
mod discretion;
mod encryption;
mod endpoints;
mod envtest;
mod flags;
mod full_disk;
mod housekeeping;
mod kine;
mod observed;
mod openshift;
mod operations;
mod orphans;
mod outside;
mod policies;
mod policy_commands;
mod policy_inputs;
mod releases;
mod selectors;
mod serve;
mod simulation;
mod snapshots;
mod tenants;
mod tls;
mod webhook_answers;

use common::{api, scenarios, support};
