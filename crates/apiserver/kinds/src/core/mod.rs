//! The kinds of the core group that belong to no larger family.

mod component_status;
mod configmap;
mod key_pair;
mod namespace;
mod secret;
mod service_account;
mod token;

pub(crate) use namespace::SYSTEM_NAMESPACES;
use wherry_registry::Kind;
use wherry_views::authentication_v1::TokenRequest;

use crate::prelude::*;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let store = &context.store;
    let token_request = Kind::builtin(TokenRequest::schema()).with_form(token::TokenDefaults);
    vec![
        component_status::resource(),
        Resource::stored(store, "configmaps", configmap::ConfigMaps).namespaced().short_names(&["cm"]),
        Resource::stored(store, "namespaces", namespace::Namespaces)
            .short_names(&["ns"])
            .with_part("finalize", namespace::Finalize),
        Resource::stored(store, "secrets", secret::Secrets).namespaced(),
        Resource::stored(store, "serviceaccounts", service_account::ServiceAccounts(context.settings.release))
            .namespaced()
            .short_names(&["sa"])
            .with_action("token", token_request, token::IssueToken(context.authenticator.clone())),
    ]
}
