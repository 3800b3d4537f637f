//! The two plugins that keep users from drawing traffic that is not theirs. Unless configured, they follow the Network object.

use async_trait::async_trait;
use serde::Deserialize;
use wherry_auth::Attributes;
use wherry_config::{Document, Problem};
use wherry_object::net::{Cidr, parse_ip_sloppy};
use wherry_object::{FieldErrors, FieldPath, Status, Value};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_views::View;
use wherry_views::core_v1::{Endpoints, Service};
use wherry_views::discovery_v1::{EndpointPort, EndpointSlice};

use crate::api::Network;
use crate::find;
use crate::plugins::may;

const VERSIONS: &[&str] = &["network.openshift.io/v1", "v1"];
/// Those of the machine config server, which hands out a node's credentials.
const RESTRICTED_PORTS: [i64; 2] = [22623, 22624];

fn network(attempt: &Attempt<'_>) -> Value {
    find(&attempt.call.registry.store, "networks.config.openshift.io", "cluster")
}

fn is_within<'a>(address: &str, mut ranges: impl Iterator<Item = &'a str>) -> bool {
    let address = parse_ip_sloppy(address);
    address.is_some_and(|address| {
        ranges.any(|range| Cidr::parse_sloppy(range).is_some_and(|range| range.contains(address)))
    })
}

fn validate_ranges<'a>(errs: &mut FieldErrors, field: &str, ranges: impl Iterator<Item = &'a str>) {
    for (index, range) in ranges.enumerate() {
        errs.invalid_each((FieldPath::new(field).index(index), range), Cidr::parse(range).err());
    }
}

#[allow(clippy::upper_case_acronyms, reason = "the plugin's name")]
pub(crate) struct ExternalIPRanger(Option<ExternalRanges>);

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ExternalRanges {
    /// A `!` in front rejects the range.
    #[serde(rename = "externalIPNetworkCIDRs")]
    ranges: Vec<String>,
    #[serde(rename = "allowIngressIP")]
    allows_ingress: bool,
}

impl Document for ExternalRanges {
    const KIND: &'static str = "ExternalIPRangerAdmissionConfig";
    const API_VERSIONS: &'static [&'static str] = VERSIONS;

    fn validate(&self, errs: &mut FieldErrors) {
        validate_ranges(errs, "externalIPNetworkCIDRs", self.ranges.iter().map(|range| range.trim_start_matches('!')));
    }
}

impl ExternalRanges {
    fn of_network(network: Network<'_>) -> ExternalRanges {
        let policy = network.spec().external_ip().policy();
        let allowed = policy.allowed_cidrs().texts().map(String::from);
        let rejected = policy.rejected_cidrs().texts().map(|range| format!("!{range}"));
        ExternalRanges { ranges: allowed.chain(rejected).collect(), allows_ingress: true }
    }

    fn allowed(&self) -> impl Iterator<Item = &str> {
        self.ranges.iter().map(String::as_str).filter(|range| !range.starts_with('!'))
    }

    fn rejected(&self) -> impl Iterator<Item = &str> {
        self.ranges.iter().filter_map(|range| range.strip_prefix('!'))
    }
}

impl ExternalIPRanger {
    pub fn new(configuration: Option<&Value>) -> Result<ExternalIPRanger, Problem> {
        configuration.map(wherry_config::from_value).transpose().map(ExternalIPRanger)
    }
}

#[async_trait]
impl Plugin for ExternalIPRanger {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("", "services")
    }

    async fn validate(&self, attempt: &Attempt<'_>, service: &Value) -> Result<(), Status> {
        let spec = Service::of(service).spec();
        if spec.external_ips().is_empty() {
            return Ok(());
        }
        let ranges = self.0.clone().unwrap_or_else(|| ExternalRanges::of_network(Network::of(&network(attempt))));
        let ingress_ip = match attempt.old {
            Some(old) if ranges.allows_ingress && spec.type_() == "LoadBalancer" => {
                Service::of(old).status().load_balancer().ingress().item(0).ip().get()
            }
            _ => "",
        };
        let mut errs = FieldErrors::new();
        for address in spec.external_ips().iter().filter(|address| *address != ingress_ip) {
            if ranges.allowed().next().is_none() {
                errs.forbidden(spec.external_ips(), "externalIPs have been disabled");
                break;
            }
            if is_within(address.get(), ranges.rejected()) || !is_within(address.get(), ranges.allowed()) {
                errs.forbidden(address, "externalIP is not allowed");
            }
        }
        // A grant within a project does not count, or its administrator could take over any address.
        let anywhere = Attributes::for_resource(attempt.call.user, "create", "network.openshift.io", "service");
        if errs.is_empty()
            || attempt.call.authorize(&Attributes { subresource: "externalips", ..anywhere }).await.is_ok()
        {
            return Ok(());
        }
        Err(attempt.forbidden(service, errs))
    }
}

pub(crate) struct RestrictedEndpointsAdmission(Option<RestrictedRanges>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RestrictedRanges {
    #[serde(rename = "restrictedCIDRs")]
    ranges: Vec<String>,
}

impl Document for RestrictedRanges {
    const KIND: &'static str = "RestrictedEndpointsAdmissionConfig";
    const API_VERSIONS: &'static [&'static str] = VERSIONS;

    fn validate(&self, errs: &mut FieldErrors) {
        validate_ranges(errs, "restrictedCIDRs", self.ranges.iter().map(String::as_str));
    }
}

/// Where an Endpoints object or an EndpointSlice sends traffic.
#[derive(Default, PartialEq)]
struct Targets<'a> {
    addresses: Vec<&'a str>,
    ports: Vec<&'a Value>,
}

impl<'a> Targets<'a> {
    fn of(attempt: &Attempt<'_>, object: &'a Value) -> Targets<'a> {
        let mut targets = Targets::default();
        if attempt.concerns("", "endpoints") {
            for subset in Endpoints::of(object).subsets().iter() {
                let addresses = subset.addresses().iter().chain(subset.not_ready_addresses().iter());
                targets.addresses.extend(addresses.map(|address| address.ip().get()));
                targets.ports.extend(subset.ports().iter().map(View::raw));
            }
        } else {
            let slice = EndpointSlice::of(object);
            targets.addresses.extend(slice.endpoints().iter().flat_map(|endpoint| endpoint.addresses().texts()));
            targets.ports.extend(slice.ports().iter().map(View::raw));
        }
        targets
    }

    /// Describes the first address in one of the `ranges`, or else the first restricted port.
    fn first_restricted(&self, ranges: &[&str]) -> Option<String> {
        if let Some(address) = self.addresses.iter().find(|address| is_within(address, ranges.iter().copied())) {
            return Some(format!("address {address}"));
        }
        let mut ports = self.ports.iter().map(|port| EndpointPort::of(port));
        let port = ports.find(|port| port.protocol() == "TCP" && RESTRICTED_PORTS.contains(&port.port().get()))?;
        Some(format!("port TCP:{}", port.port().get()))
    }
}

impl RestrictedEndpointsAdmission {
    pub fn new(configuration: Option<&Value>) -> Result<RestrictedEndpointsAdmission, Problem> {
        configuration.map(wherry_config::from_value).transpose().map(RestrictedEndpointsAdmission)
    }
}

#[async_trait]
impl Plugin for RestrictedEndpointsAdmission {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("", "endpoints") || attempt.writes("discovery.k8s.io", "endpointslices")
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let targets = Targets::of(attempt, object);
        if attempt.old.is_some_and(|old| Targets::of(attempt, old) == targets) {
            return Ok(());
        }
        let network = network(attempt);
        let mut ranges = vec!["169.254.0.0/16"];
        match &self.0 {
            Some(configured) => ranges.extend(configured.ranges.iter().map(String::as_str)),
            None => {
                let spec = Network::of(&network).spec();
                ranges.extend(spec.cluster_network().iter().map(|entry| entry.cidr().get()));
                ranges.extend(spec.service_network().texts());
            }
        }
        let Some(target) = targets.first_restricted(&ranges) else { return Ok(()) };
        let id = &attempt.call.resource.id;
        if may(&attempt.call, "create", &id.group, &format!("{}/restricted", id.resource)).await {
            return Ok(());
        }
        Err(attempt.forbidden(object, format_args!("endpoint {target} is not allowed")))
    }
}
