//! kube-apiserver's stock admission plugins, a module each.
//!
//! Invariant: a plugin that cannot decide refuses. Look-ups read the store itself, so they are never stale.

mod always_pull_images;
mod catalog;
mod certificates;
mod default_toleration_seconds;
mod dynamic;
mod namespace_lifecycle;
mod owner_references;
mod pod_node_selector;
mod pod_toleration_restriction;
mod priority;
mod runtime_class;
mod service_account;
mod storage_protection;
mod taint_nodes_by_condition;
mod tolerations;

pub use catalog::{chain, missing_plugins};
pub use dynamic::{Access, Objects, Target, equivalents, request_options};
