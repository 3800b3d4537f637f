//! Dynamic resource allocation: the devices that drivers offer, and the claims on them.

mod claim_spec;
mod claim_status;
mod claims;
mod classes;
mod common;
mod selector;
mod slices;

use crate::prelude::*;

const TRAITS: Traits = Traits { returns_deleted: true, ..Traits::DEFAULT };

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let store = &context.store;
    vec![
        Resource::stored(store, "deviceclasses", classes::Classes),
        Resource::stored(store, "resourceclaims", claims::Claims(claims::AdminAccess::new(store))).namespaced(),
        Resource::stored(store, "resourceclaimtemplates", claims::Templates(claims::AdminAccess::new(store)))
            .namespaced(),
        Resource::stored(store, "resourceslices", slices::Slices),
    ]
}
