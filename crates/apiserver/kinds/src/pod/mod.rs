//! Pods, their subresources, and the rules of the pod template that every workload holds.
//!
//! Invariant: checking a valid pod renders no path and builds no message.

mod affinity;
mod allowances;
mod annotations;
mod binding;
mod conditions;
mod containers;
mod defaults;
mod environment;
mod ephemeral;
mod eviction;
mod gates;
mod image;
mod label_keys;
mod mounts;
mod network;
pub(crate) mod node_selector;
mod operating_system;
mod pod_resources;
mod probes;
mod profiles;
mod projections;
mod ratcheting;
mod resize;
pub(crate) mod resources;
mod restarts;
mod scheduling;
mod scope;
mod security;
mod spec;
mod status;
mod status_resources;
mod strategy;
mod table;
mod template;
mod update;
mod volumes;
mod warnings;

use std::sync::Arc;

use wherry_registry::{Handler, Kind, Resource};
use wherry_release::Gate;
use wherry_views::{View, core_v1, policy_v1};

pub(crate) use node_selector::{
    node_label_advice, successor_of_node_label, validate_node_selector, warn_about_node_selector_term,
};
pub(crate) use ratcheting::has_invalid_values;
pub(crate) use scheduling::validate_tolerations;
pub(crate) use spec::validate_overhead;
pub(crate) use template::{Templates, default_template, prepare_template, warn_about_template};

use crate::Context;
use crate::service::PROXY_VERBS;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let rules = Templates::new(context);
    let binding = Kind::builtin(core_v1::Binding::schema());
    let mut pods = Resource::stored(&context.store, "pods", strategy::Pods(rules))
        .namespaced()
        .short_names(&["po"])
        .category("all")
        .with_part("ephemeralcontainers", ephemeral::EphemeralContainers(rules))
        .with_part("resize", resize::Resize(rules))
        .with_action("binding", binding.clone(), binding::Bind)
        .with_action(
            "eviction",
            Kind::builtin(policy_v1::Eviction::schema()).with_form(eviction::Evict),
            eviction::Evict,
        )
        .with_connection("attach", Kind::of_options("PodAttachOptions"), &["create", "get"])
        .with_connection("exec", Kind::of_options("PodExecOptions"), &["create", "get"])
        .with_connection("log", Kind::builtin(core_v1::Pod::schema()), &["get"])
        .with_connection("portforward", Kind::of_options("PodPortForwardOptions"), &["create", "get"])
        .with_connection("proxy", Kind::of_options("PodProxyOptions"), PROXY_VERBS);
    if !rules.release.has(Gate::InPlacePodVerticalScaling) {
        pods.subresources.retain(|subresource| subresource.name != "resize");
    }
    vec![Resource::new("bindings", binding, Handler::Action(Arc::new(binding::Bind))).namespaced(), pods]
}
