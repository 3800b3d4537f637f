//! The objects that configure webhooks and admission policies. Admission plugins act on them.

mod expressions;
mod matching;
mod mutating_policies;
mod policies;
mod webhooks;

use crate::prelude::*;

const TRAITS: Traits = Traits { standard_finalizers: false, unconditional_update: false, ..Traits::DEFAULT };

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let store = &context.store;
    let resources = [
        Resource::stored(store, "mutatingwebhookconfigurations", webhooks::MutatingConfigurations),
        Resource::stored(store, "validatingwebhookconfigurations", webhooks::ValidatingConfigurations),
        Resource::stored(store, "validatingadmissionpolicies", policies::Policies),
        Resource::stored(store, "validatingadmissionpolicybindings", policies::Bindings),
        Resource::stored(store, "mutatingadmissionpolicies", mutating_policies::Policies),
        Resource::stored(store, "mutatingadmissionpolicybindings", mutating_policies::Bindings),
    ];
    resources.map(|resource| resource.category("api-extensions")).into()
}
