use wherry_views::core_v1::{EndpointAddress, EndpointSubset, Endpoints, EndpointsMut};

use super::validation::validate_port_name;
use crate::addresses::refuse_ambiguous;
use crate::addresses::{validate_legacy_ip, validate_protocols, validate_routable, warn_about_ip};
use crate::cells::abridged;
use crate::checks::unset_or_well_formed;
use crate::prelude::*;

pub(super) struct EndpointSets(pub Release);

impl Strategy for EndpointSets {
    type View<'a> = Endpoints<'a>;
    type Edit<'a> = EndpointsMut<'a>;

    const TRAITS: Traits = Traits { create_on_update: true, ..Traits::DEFAULT };
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Endpoints", "string", Description::Field("io.k8s.api.core.v1.Endpoints", "subsets")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut endpoints: EndpointsMut<'_>) {
        endpoints.subsets().for_each(|mut subset| subset.ports().for_each(|mut port| port.protocol().default("TCP")));
    }

    fn validate(&self, errs: &mut FieldErrors, endpoints: Endpoints<'_>, old: Option<Endpoints<'_>>) {
        refuse_ambiguous(errs, self.0, (endpoints, old), |endpoints| {
            let subsets = endpoints.subsets().iter();
            subsets.flat_map(|it| it.addresses().iter().chain(it.not_ready_addresses().iter())).map(|it| it.ip())
        });
        for subset in endpoints.subsets().iter() {
            if subset.addresses().is_empty() && subset.not_ready_addresses().is_empty() {
                errs.required(subset, "must specify `addresses` or `notReadyAddresses`");
            }
            all_addresses(subset).for_each(|address| validate_address(errs, address));
            for port in subset.ports().iter() {
                validate_port_name(errs, port.name(), subset.ports().len());
                errs.invalid_each(port.port(), names::port_number(port.port().get()));
                validate_protocols(errs, port.protocol(), port.app_protocol());
            }
        }
    }

    fn warn(&self, call: &Call<'_>, endpoints: Endpoints<'_>, _: Option<Endpoints<'_>>) {
        if endpoints.metadata().labels().raw()["endpoints.kubernetes.io/managed-by"] != "endpoint-controller" {
            endpoints.subsets().iter().flat_map(all_addresses).for_each(|address| warn_about_ip(call, address.ip()));
        }
    }

    fn row(&self, endpoints: Endpoints<'_>, now: Timestamp) -> Row {
        let subsets = endpoints.subsets();
        let count = subsets.iter().map(|subset| subset.addresses().len() * subset.ports().len().max(1)).sum();
        let targets =
            if subsets.is_empty() { "<none>".into() } else { abridged(subsets.iter().flat_map(targets), count) };
        row![endpoints.raw().name(), targets, age(endpoints.raw(), now)]
    }
}

fn all_addresses(subset: EndpointSubset<'_>) -> impl Iterator<Item = EndpointAddress<'_>> {
    subset.addresses().iter().chain(subset.not_ready_addresses().iter())
}

fn validate_address(errs: &mut FieldErrors, address: EndpointAddress<'_>) {
    let ip = validate_legacy_ip(errs, address.ip());
    unset_or_well_formed(errs, address.hostname(), names::dns1123_label);
    unset_or_well_formed(errs, address.node_name(), names::dns1123_subdomain);
    match ip {
        Some(ip) => validate_routable(errs, address.ip(), ip),
        None => errs.invalid(address.ip(), "must be a valid IP address"),
    }
}

/// Each ready address with each port, or by itself where there are no ports.
fn targets(subset: EndpointSubset<'_>) -> impl Iterator<Item = String> {
    (0..subset.ports().len().max(1)).flat_map(move |at| {
        subset.addresses().iter().map(move |address| match (address.ip().get(), subset.ports().item(at).port().opt()) {
            (ip, None) => ip.into(),
            (ip, Some(port)) if ip.contains(':') => format!("[{ip}]:{port}"),
            (ip, Some(port)) => format!("{ip}:{port}"),
        })
    })
}
