//! kube-apiserver's stock admission plugins, a module each.
//!
//! Invariant: a plugin that cannot decide refuses. Look-ups read the store itself, so they are never stale.

mod catalog;
mod namespace_lifecycle;

pub use catalog::chain;
