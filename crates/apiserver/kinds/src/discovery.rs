use std::collections::HashSet;

use wherry_object::net::parse_ip;
use wherry_views::discovery_v1::{Endpoint, EndpointHints, EndpointSlice, EndpointSliceMut};

use crate::addresses::refuse_ambiguous;
use crate::addresses::*;
use crate::cells::{abridged, text_or};
use crate::checks::{empty_or_well_formed, limit_items, require_one_of, unset_or_well_formed};
use crate::prelude::*;

const MAX_ENDPOINTS: usize = 1000;
const MAX_ADDRESSES: usize = 100;
const MAX_PORTS: usize = 20_000;
const MAX_HINTS: usize = 8;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    vec![Resource::stored(&context.store, "endpointslices", EndpointSlices(context.settings.release)).namespaced()]
}

struct EndpointSlices(pub Release);

impl Strategy for EndpointSlices {
    type View<'a> = EndpointSlice<'a>;
    type Edit<'a> = EndpointSliceMut<'a>;

    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new(
            "AddressType",
            "string",
            Description::Field("io.k8s.api.discovery.v1.EndpointSlice", "addressType"),
        ),
        Column::new("Ports", "string", Description::Field("io.k8s.api.discovery.v1.EndpointSlice", "ports")),
        Column::new("Endpoints", "string", Description::Field("io.k8s.api.discovery.v1.EndpointSlice", "endpoints")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut slice: EndpointSliceMut<'_>) {
        for mut port in slice.ports().iter_mut() {
            port.name().default("");
            port.protocol().default("TCP");
        }
    }

    fn prepare(&self, _: &Call<'_>, mut slice: EndpointSliceMut<'_>, old: Option<EndpointSlice<'_>>) {
        // Only the withdrawn v1beta1 could write a topology. It lasts until the endpoints change.
        if old.is_some_and(|old| slice.view().endpoints().same_as(old.endpoints())) {
            return;
        }
        slice.endpoints().for_each(|mut endpoint| endpoint.deprecated_topology().clear());
        // Even a change that was just dropped counts.
        if let Some(old) = old {
            slice.metadata().ensure().generation().set(old.raw().generation().saturating_add(1));
        }
    }

    fn is_new_generation(&self, slice: EndpointSlice<'_>, old: EndpointSlice<'_>) -> bool {
        !(slice.ports().same_as(old.ports()) && slice.metadata().labels().same_as(old.metadata().labels()))
    }

    fn validate(&self, errs: &mut FieldErrors, slice: EndpointSlice<'_>, old: Option<EndpointSlice<'_>>) {
        if slice.address_type() == "IPv4" {
            refuse_ambiguous(errs, self.0, (slice, old), |it| {
                it.endpoints().iter().flat_map(|it| it.addresses().iter())
            });
        }
        let address_type = slice.address_type();
        require_one_of(errs, address_type, &["FQDN", "IPv4", "IPv6"]);
        let is_unchanged = old.is_some_and(|old| slice.endpoints().same_as(old.endpoints()));
        if !is_unchanged && limit_items(errs, slice.endpoints(), MAX_ENDPOINTS) {
            slice.endpoints().iter().for_each(|endpoint| validate_endpoint(errs, endpoint, address_type.get()));
        }
        if limit_items(errs, slice.ports(), MAX_PORTS) {
            let mut seen = HashSet::new();
            for port in slice.ports().iter() {
                empty_or_well_formed(errs, port.name(), names::dns1123_label);
                if !seen.insert(port.name().get()) {
                    errs.duplicate(port.name());
                }
                validate_protocols(errs, port.protocol(), port.app_protocol());
            }
        }
        if let Some(old) = old {
            validate_immutable(errs, address_type, old.address_type());
        }
    }

    fn warn(&self, call: &Call<'_>, slice: EndpointSlice<'_>, old: Option<EndpointSlice<'_>>) {
        let manager = slice.metadata().labels().raw()["endpointslice.kubernetes.io/managed-by"].text();
        if slice.address_type() == "FQDN" {
            if old.is_none() {
                call.warn("spec.addressType: FQDN endpoints are deprecated");
            }
        } else if !matches!(manager, "endpointslice-controller.k8s.io" | "endpointslicemirroring-controller.k8s.io") {
            addresses(slice).for_each(|address| warn_about_ip(call, address));
        }
    }

    fn row(&self, slice: EndpointSlice<'_>, now: Timestamp) -> Row {
        let ports =
            slice.ports().iter().map(|it| it.port().opt().map_or(it.name().to_string(), |port| port.to_string()));
        row![
            slice.raw().name(),
            slice.address_type().get(),
            text_or(abridged(ports, slice.ports().len()), "<unset>"),
            text_or(abridged(addresses(slice), addresses(slice).count()), "<unset>"),
            age(slice.raw(), now),
        ]
    }
}

fn addresses(slice: EndpointSlice<'_>) -> impl Iterator<Item = Text<'_>> {
    slice.endpoints().iter().flat_map(|endpoint| endpoint.addresses().iter())
}

fn validate_endpoint(errs: &mut FieldErrors, endpoint: Endpoint<'_>, address_type: &str) {
    let addresses = endpoint.addresses();
    if addresses.is_empty() {
        errs.required(addresses, "must contain at least 1 address");
    }
    limit_items(errs, addresses, MAX_ADDRESSES);
    for address in addresses.iter() {
        let ip = match address_type {
            "IPv4" => validate_legacy_ip(errs, address),
            "IPv6" => match canonical_ip_problem(address.get()) {
                None => parse_ip(address.get()),
                Some(problem) => {
                    errs.invalid(address, problem);
                    None
                }
            },
            "FQDN" => {
                validate_domain_name(errs, address);
                None
            }
            _ => None,
        };
        let Some(ip) = ip else { continue };
        if family_of(ip) != address_type {
            errs.invalid((addresses, address.get()), format_args!("must be an {address_type} address"));
        }
        validate_routable(errs, address, ip);
    }
    unset_or_well_formed(errs, endpoint.node_name(), names::dns1123_subdomain);
    unset_or_well_formed(errs, endpoint.hostname(), names::dns1123_label);
    validate_hints(errs, endpoint.hints());
}

fn validate_domain_name(errs: &mut FieldErrors, address: Text<'_>) {
    if address.is_empty() {
        return errs.required(address, "");
    }
    let name = address.get().strip_suffix('.').unwrap_or(address.get());
    let problems = names::dns1123_subdomain(name);
    if !problems.is_empty() {
        errs.invalid((address, name), problems.join(","));
    } else if !name.contains('.') {
        errs.invalid((address, name), "should be a domain with at least two segments separated by dots");
    } else if let Some(label) = name.split('.').find(|label| !names::dns1123_label(label).is_empty()) {
        errs.invalid((address, label), names::dns1123_label(label).join(","));
    }
}

fn validate_hints(errs: &mut FieldErrors, hints: EndpointHints<'_>) {
    if !limit_items(errs, hints.for_zones(), MAX_HINTS) {
        return;
    }
    validate_hinted_names(errs, hints.for_zones().iter().map(|zone| zone.name()), names::label_value);
    if limit_items(errs, hints.for_nodes(), MAX_HINTS) {
        validate_hinted_names(errs, hints.for_nodes().iter().map(|node| node.name()), names::dns1123_subdomain);
    }
}

fn validate_hinted_names<'a>(
    errs: &mut FieldErrors,
    hinted: impl Iterator<Item = Text<'a>>,
    check: fn(&str) -> Vec<String>,
) {
    let mut seen = HashSet::new();
    for name in hinted {
        if !seen.insert(name.get()) {
            errs.duplicate(name);
        }
        errs.invalid_each(name, check(name.get()));
    }
}
