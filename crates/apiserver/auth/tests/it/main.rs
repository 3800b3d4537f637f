#![allow(clippy::unwrap_used, clippy::panic)]

mod authentication;
mod decisions;
