//! The addresses behind a Service.

use wherry_cluster::simulated::{confirm_real_address, confirm_real_service};
use wherry_object::gofmt::Quoted;
use wherry_object::{Reason, Status, Value};
use wherry_store::Store;

use super::{Target, bracketed, confirm_proxyable, find};

fn unavailable(message: impl std::fmt::Display) -> Status {
    Status::new(Reason::ServiceUnavailable, message)
}

fn port_name(service: &Value, port: i64) -> Result<&str, Status> {
    let found = service["spec"]["ports"].items().iter().find(|it| it["port"].as_int() == Some(port));
    let missing = || unavailable(format_args!("no service port {port} found for service {}", Quoted(service.name())));
    found.map(|port| port["name"].text()).ok_or_else(missing)
}

/// Fails if the Service's pods are simulated.
pub fn confirm_real(store: &Store, service: &Value) -> Result<(), Status> {
    confirm_real_service(&store.collection("nodes"), service).map_err(unavailable)
}

/// `HOST:PORT` by way of the cluster IP or the external name.
pub fn cluster_address(store: &Store, service: &Value, port: i64) -> Result<String, Status> {
    confirm_real(store, service)?;
    let spec = &service["spec"];
    match spec["clusterIP"].text() {
        _ if spec["type"] == "ExternalName" => Ok(format!("{}:{port}", spec["externalName"].text())),
        "None" => Err(unavailable("cannot route to service with ClusterIP \"None\"")),
        address => port_name(service, port).map(|_| format!("{}:{port}", bracketed(address))),
    }
}

/// `HOST:PORT` of a ready endpoint, picked at random, for a server that cannot reach cluster IPs.
pub fn endpoint(store: &Store, service: &Value, port: i64) -> Result<String, Status> {
    if service["spec"]["type"] == "ExternalName" {
        return cluster_address(store, service, port);
    }
    confirm_real(store, service)?;
    let (name, slices) = (port_name(service, port)?, store.collection("endpointslices.discovery.k8s.io").snapshot());
    let own = slices.range(Some(service.namespace()), None);
    let own = own.filter(|slice| slice.attributes().label("kubernetes.io/service-name") == Some(service.name()));
    let mut ready = Vec::new();
    for slice in own.map(|slice| slice.parse()) {
        let port =
            slice["ports"].items().iter().find(|port| port["name"].text() == name).and_then(|it| it["port"].as_int());
        let endpoints =
            slice["endpoints"].items().iter().filter(|it| it["conditions"]["ready"].as_bool() != Some(false));
        ready.extend(endpoints.filter_map(|it| Some((it["addresses"][0].as_str()?.to_owned(), port?))));
    }
    let (address, port) = fastrand::choice(ready)
        .ok_or_else(|| unavailable(format_args!("no endpoints available for service {}", Quoted(service.name()))))?;
    confirm_real_address(&store.collection("nodes"), &address).map_err(unavailable)?;
    Ok(format!("{}:{port}", bracketed(&address)))
}

/// The origin for `services/proxy`. Only an address that belongs to a pod counts, since users can write Endpoints.
pub fn service_origin(store: &Store, namespace: &str, name: &str) -> Result<String, Status> {
    let target = Target::parse(name, "service")?;
    let port_name = match target.port.parse() {
        Ok(number) => port_name(&find(store, "services", namespace, target.name)?, number)?.to_owned(),
        Err(_) => target.port.into(),
    };
    let endpoints = find(store, "endpoints", namespace, target.name)?;
    let belongs_to_pod = |address: &&Value| {
        let pod = find(store, "pods", namespace, address["targetRef"]["name"].text()).unwrap_or_default();
        pod["status"]["podIPs"].items().iter().any(|own| own["ip"] == address["ip"])
    };
    let candidates = endpoints["subsets"].items().iter().flat_map(|subset| {
        let port = subset["ports"].items().iter().find(|port| port["name"].text() == port_name);
        subset["addresses"].items().iter().filter_map(move |address| Some((address, &port?["port"])))
    });
    let mut candidates = Vec::from_iter(candidates);
    fastrand::shuffle(&mut candidates);
    let found = candidates.into_iter().find(|(address, _)| belongs_to_pod(address));
    let shown = if endpoints["subsets"].is_zero() { target.name } else { name };
    let (address, port) =
        found.ok_or_else(|| unavailable(format_args!("no endpoints available for service {}", Quoted(shown))))?;
    confirm_real_address(&store.collection("nodes"), address["ip"].text()).map_err(unavailable)?;
    confirm_proxyable(address["ip"].text().parse().ok())?;
    target.origin(address["ip"].text(), &port.to_string())
}
