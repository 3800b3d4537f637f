//! kube-apiserver's stock admission plugins, a module each.
//!
//! Invariant: a plugin that cannot decide refuses. Look-ups read the store itself, so they are never stale.

mod always_pull_images;
mod bound_pods;
mod catalog;
mod certificates;
mod claim_resize;
pub mod configuration;
mod default_classes;
mod default_toleration_seconds;
mod dynamic;
mod limit_ranger;
mod namespace_lifecycle;
mod node_restriction;
mod owner_references;
mod plain_rules;
mod pod_node_selector;
mod pod_security;
mod pod_toleration_restriction;
mod pod_topology_labels;
mod priority;
mod resource_quota;
mod runtime_class;
mod service_account;
mod storage_protection;
mod taint_nodes_by_condition;
mod tolerations;

pub use catalog::{Choices, Entry, Plugins, Setup};
pub use configuration::Configurations;
pub use dynamic::{convert, request_options};
pub use namespace_lifecycle::find_namespace;
pub use pod_node_selector::parse_labels;
pub use pod_security::{CompletesTemplates, template_path};
