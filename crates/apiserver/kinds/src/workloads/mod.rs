//! PodTemplate and ReplicationController, and what all kinds that run pods from a template share.

mod pod_template;
mod replication_controller;
pub(crate) mod rules;
pub(crate) mod share;
pub(crate) mod table;

use wherry_registry::Resource;

use crate::Context;
use crate::pod::Templates;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let (store, templates) = (&context.store, Templates::new(context));
    vec![
        Resource::stored(store, "podtemplates", pod_template::PodTemplates(templates)).namespaced(),
        Resource::stored(store, "replicationcontrollers", replication_controller::ReplicationControllers(templates))
            .namespaced()
            .short_names(&["rc"])
            .category("all")
            .with_scale(replication_controller::Replicas),
    ]
}
