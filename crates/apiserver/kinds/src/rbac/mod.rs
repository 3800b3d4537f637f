mod bindings;
mod escalation;
mod roles;

use self::escalation::{BindingGuard, RoleGuard};
use crate::prelude::*;

const GROUP: &str = "rbac.authorization.k8s.io";

/// Names such as `system:node` are no DNS names.
const TRAITS: Traits = Traits { name: NameRule::Custom(check_name), create_on_update: true, ..Traits::DEFAULT };

fn check_name(name: &str, _is_prefix: bool) -> Vec<String> {
    names::path_segment_name(name)
}

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let store = &context.store;
    vec![
        Resource::stored(store, "roles", roles::Roles).namespaced().with_hooks(RoleGuard),
        Resource::stored(store, "clusterroles", roles::ClusterRoles).with_hooks(RoleGuard),
        Resource::stored(store, "rolebindings", bindings::RoleBindings).namespaced().with_hooks(BindingGuard),
        Resource::stored(store, "clusterrolebindings", bindings::ClusterRoleBindings).with_hooks(BindingGuard),
    ]
}
