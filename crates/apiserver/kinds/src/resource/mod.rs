//! Dynamic resource allocation: the devices that drivers offer, and the claims on them.

mod capacity;
mod claim_access;
mod claim_spec;
mod claim_status;
mod claims;
mod classes;
mod common;
mod counters;
mod devices;
mod pool_status;
mod selector;
mod slices;
mod taints;
mod v1beta1;

use crate::prelude::*;

const TRAITS: Traits = Traits { returns_deleted: true, ..Traits::DEFAULT };

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let (store, release) = (&context.store, context.settings.release);
    vec![
        Resource::stored(store, "deviceclasses", classes::Classes(release)),
        Resource::stored(store, "devicetaintrules", taints::Rules(release)),
        Resource::stored(store, "resourceclaims", claims::Claims(claims::AdminAccess::new(store), release))
            .namespaced()
            .with_hooks(claim_access::StatusGuard)
            .with_reshape(&v1beta1::CLAIM),
        Resource::stored(store, "resourceclaimtemplates", claims::Templates(claims::AdminAccess::new(store), release))
            .namespaced()
            .with_reshape(&v1beta1::TEMPLATE),
        Resource::stored(store, "resourcepoolstatusrequests", pool_status::Requests),
        Resource::stored(store, "resourceslices", slices::Slices(release)).with_reshape(&v1beta1::SLICE),
    ]
}
