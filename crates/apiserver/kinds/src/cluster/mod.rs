//! The kinds that describe a cluster's machines and how their resources are shared out.

mod limit_range;
mod node;
mod node_annotations;
mod node_features;
mod priority_class;
pub(crate) mod resource_quota;
mod runtime_class;

pub(crate) use priority_class::system_classes;
use wherry_registry::Kind;

use crate::prelude::*;
use crate::service::PROXY_VERBS;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let store = &context.store;
    vec![
        Resource::stored(store, "limitranges", limit_range::LimitRanges).namespaced().short_names(&["limits"]),
        Resource::stored(store, "nodes", node::Nodes(context.settings.release)).short_names(&["no"]).with_connection(
            "proxy",
            Kind::of_options("NodeProxyOptions"),
            PROXY_VERBS,
        ),
        Resource::stored(store, "priorityclasses", priority_class::PriorityClasses)
            .short_names(&["pc"])
            .with_hooks(priority_class::SystemClassGuard),
        Resource::stored(store, "resourcequotas", resource_quota::ResourceQuotas).namespaced().short_names(&["quota"]),
        Resource::stored(store, "runtimeclasses", runtime_class::RuntimeClasses(context.settings.release)),
    ]
}
