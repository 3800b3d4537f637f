//! The two plugins that keep users from drawing traffic that is not theirs. Unless configured, they follow the Network object.

use async_trait::async_trait;
use serde::Deserialize;
use wherry_config::{Document, Problem};
use wherry_object::net::{Cidr, parse_ip_sloppy};
use wherry_object::{FieldErrors, FieldPath, Status, Value};
use wherry_registry::admission::{Attempt, Plugin};

use crate::plugins::may;
use crate::{find, texts};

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
        let (addresses, mut errs) = (&service["spec"]["externalIPs"], FieldErrors::new());
        if addresses.is_zero() {
            return Ok(());
        }
        let ExternalRanges { ranges, allows_ingress } = self.0.clone().unwrap_or_else(|| {
            let policy = &network(attempt)["spec"]["externalIP"]["policy"];
            let rejected = texts(&policy["rejectedCIDRs"]).map(|range| format!("!{range}"));
            ExternalRanges {
                ranges: texts(&policy["allowedCIDRs"]).map(String::from).chain(rejected).collect(),
                allows_ingress: true,
            }
        });
        let old = attempt.old.filter(|_| allows_ingress && service["spec"]["type"] == "LoadBalancer");
        let own = old.map_or("", |old| old["status"]["loadBalancer"]["ingress"][0]["ip"].text());
        let (allowed, rejected) =
            (ranges.iter().map(String::as_str), ranges.iter().filter_map(|range| range.strip_prefix('!')));
        for (index, address) in texts(addresses).enumerate().filter(|(_, address)| *address != own) {
            if allowed.clone().all(|range| range.starts_with('!')) {
                errs.forbidden("spec.externalIPs", "externalIPs have been disabled");
                break;
            } else if is_within(address, rejected.clone()) || !is_within(address, allowed.clone()) {
                errs.forbidden(FieldPath::new("spec.externalIPs").index(index), "externalIP is not allowed");
            }
        }
        if errs.is_empty() || may(&attempt.call, "create", "network.openshift.io", "service/externalips").await {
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

/// The addresses and the ports of an Endpoints object or of an EndpointSlice.
fn targets(object: &Value) -> (Vec<&str>, Vec<&Value>) {
    let subsets = object["subsets"].items().iter();
    let listed =
        subsets.clone().flat_map(|subset| [&subset["addresses"], &subset["notReadyAddresses"]]).flat_map(Value::items);
    let sliced = object["endpoints"].items().iter().flat_map(|endpoint| texts(&endpoint["addresses"]));
    let ports = subsets.chain([object]).flat_map(|holder| holder["ports"].items());
    (listed.map(|address| address["ip"].text()).chain(sliced).collect(), ports.collect())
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
        if attempt.old.is_some_and(|old| targets(old) == targets(object)) {
            return Ok(());
        }
        let ((addresses, ports), network) = (targets(object), network(attempt));
        let pods = network["spec"]["clusterNetwork"].items().iter().map(|entry| entry["cidr"].text());
        let mut ranges = match &self.0 {
            Some(configured) => Vec::from_iter(configured.ranges.iter().map(String::as_str)),
            None => pods.chain(texts(&network["spec"]["serviceNetwork"])).collect(),
        };
        ranges.push("169.254.0.0/16");
        let address = addresses
            .iter()
            .find(|address| is_within(address, ranges.iter().copied()))
            .map(|it| format!("address {it}"));
        let mut numbers =
            ports.iter().filter(|port| port["protocol"] == "TCP").filter_map(|port| port["port"].as_int());
        let port = numbers.find(|port| RESTRICTED_PORTS.contains(port)).map(|port| format!("port TCP:{port}"));
        let Some(target) = address.or(port) else { return Ok(()) };
        let id = &attempt.call.resource.id;
        match may(&attempt.call, "create", &id.group, &format!("{}/restricted", id.resource)).await {
            true => Ok(()),
            false => Err(attempt.forbidden(object, format_args!("endpoint {target} is not allowed"))),
        }
    }
}
