//! The kinds of the core group that belong to no larger family.

mod component_status;
mod configmap;
mod key_pair;
mod namespace;
mod secret;
mod service_account;

pub(crate) use namespace::SYSTEM_NAMESPACES;

use crate::prelude::*;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let store = &context.store;
    vec![
        component_status::resource(),
        Resource::stored(store, "configmaps", configmap::ConfigMaps).namespaced().short_names(&["cm"]),
        Resource::stored(store, "namespaces", namespace::Namespaces)
            .short_names(&["ns"])
            .with_part("finalize", namespace::Finalize),
        Resource::stored(store, "secrets", secret::Secrets).namespaced(),
        Resource::stored(store, "serviceaccounts", service_account::ServiceAccounts).namespaced().short_names(&["sa"]),
    ]
}
