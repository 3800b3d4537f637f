mod ingress;
mod ingress_class;
mod ip_address;
mod network_policy;
mod service_cidr;

use crate::checks::{require_well_formed, unset_or_well_formed};
use crate::prelude::*;
use crate::service::AddressKeeper;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let store = &context.store;
    vec![
        Resource::stored(store, "ingressclasses", ingress_class::IngressClasses(context.settings.release)),
        Resource::stored(store, "ingresses", ingress::Ingresses(context.settings.release))
            .namespaced()
            .short_names(&["ing"]),
        Resource::stored(store, "ipaddresses", ip_address::IpAddresses)
            .short_names(&["ip"])
            .with_hooks(AddressKeeper::new(context)),
        Resource::stored(store, "networkpolicies", network_policy::NetworkPolicies(context.settings.release))
            .namespaced()
            .short_names(&["netpol"]),
        Resource::stored(store, "servicecidrs", service_cidr::ServiceCidrs),
    ]
}

/// The parts of a reference to an object of any kind. `kind` may be a resource's name too.
fn validate_reference(errs: &mut FieldErrors, group: Text<'_>, kind: Text<'_>, name: Text<'_>) {
    unset_or_well_formed(errs, group, names::dns1123_subdomain);
    for part in [kind, name] {
        require_well_formed(errs, part, names::path_segment_name);
    }
}
