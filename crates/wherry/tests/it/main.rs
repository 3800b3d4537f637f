#![allow(clippy::unwrap_used, clippy::panic)]

mod envtest;
mod flags;
mod serve;
mod support;
