//! Where a request for a node, a pod or a service has to go.

mod kubelet;
mod service;

use std::net::IpAddr;
use std::time::Duration;

pub use kubelet::{Kubelet, command_path, log_path, port_forward_path};
pub use service::{cluster_address, confirm_real, endpoint, service_origin};
use wherry_cluster::simulated::confirm_real_address;
use wherry_object::gofmt::Quoted;
use wherry_object::{GroupResource, Status, Value};
use wherry_store::Store;
use wherry_transport::{Client, ClientTls, Trust};

/// The clients for what runs in the cluster, and how nodes are addressed.
pub struct Nodes {
    /// Most preferred first.
    address_types: Vec<String>,
    pub usual_port: i64,
    pub kubelets: Client,
    /// For logs that are asked for with `insecureSkipTLSVerifyBackend`.
    pub unverified_kubelets: Client,
    /// For pods and services, whose certificates nobody knows and who are shown none.
    pub workloads: Client,
}

/// `[SCHEME:]NAME[:PORT]`, as the name in a proxy's path.
#[derive(Debug, PartialEq)]
pub struct Target<'a> {
    pub scheme: &'a str,
    pub name: &'a str,
    pub port: &'a str,
}

impl<'a> Target<'a> {
    pub fn parse(text: &'a str, what: &str) -> Result<Target<'a>, Status> {
        let (scheme, name, port) = match Vec::from_iter(text.split(':'))[..] {
            [name] => ("", name, ""),
            [name, port] => ("", name, port),
            [scheme @ ("" | "http" | "https"), name, port] => (scheme, name, port),
            _ => ("", "", ""),
        };
        let invalid = || Status::bad_request(format_args!("invalid {what} request {}", Quoted(text)));
        if name.is_empty() { Err(invalid()) } else { Ok(Target { scheme, name, port }) }
    }

    fn origin(&self, host: &str, port: &str) -> Result<String, Status> {
        let scheme = if self.scheme.is_empty() { "http" } else { self.scheme };
        match port.parse::<u16>() {
            Ok(port) => Ok(format!("{scheme}://{}:{port}", bracketed(host))),
            Err(_) if port.is_empty() => Ok(format!("{scheme}://{}", bracketed(host))),
            Err(_) => Err(Status::bad_request(format_args!("invalid port {}", Quoted(port)))),
        }
    }
}

impl Nodes {
    pub fn new(tls: ClientTls, connect_timeout: Duration, address_types: Vec<String>, usual_port: u16) -> Nodes {
        let client = |tls| Client::new(tls).with_connect_timeout(connect_timeout);
        Nodes {
            address_types,
            usual_port: usual_port.into(),
            unverified_kubelets: client(ClientTls { trust: Trust::Anyone, ..tls.clone() }),
            kubelets: client(tls),
            workloads: Client::new(ClientTls { trust: Trust::Anyone, ..ClientTls::default() }),
        }
    }

    /// The client and the origin for `nodes/proxy`.
    pub async fn node_origin(&self, store: &Store, name: &str) -> Result<(&Client, String), Status> {
        let target = Target::parse(name, "node")?;
        let kubelet = self.kubelet(store, target.name)?;
        let resolved = tokio::net::lookup_host((kubelet.host.as_str(), 0)).await.map_err(Status::bad_request)?;
        resolved.into_iter().try_for_each(|address| confirm_proxyable(Some(address.ip())))?;
        match target.port.is_empty() || target.port == kubelet.port.to_string() {
            true => Ok((&self.kubelets, kubelet.origin())),
            false => Ok((&self.workloads, target.origin(&kubelet.host, target.port)?)),
        }
    }
}

/// The origin for `pods/proxy`. Without a port, the pod's first is meant.
pub fn pod_origin(store: &Store, namespace: &str, name: &str) -> Result<String, Status> {
    let target = Target::parse(name, "pod")?;
    let pod = find(store, "pods", namespace, target.name)?;
    let address = pod["status"]["podIP"].text();
    confirm_real_address(&store.collection("nodes"), address).map_err(Status::bad_request)?;
    confirm_proxyable(address.parse().ok())?;
    let first = pod["spec"]["containers"].items().iter().find_map(|it| it["ports"][0]["containerPort"].as_int());
    target
        .origin(address, &first.filter(|_| target.port.is_empty()).map_or(target.port.into(), |port| port.to_string()))
}

/// Whoever may write a status must not be able to reach what only this machine can.
fn confirm_proxyable(address: Option<IpAddr>) -> Result<(), Status> {
    let is_allowed = address.map(|address| address.to_canonical()).is_some_and(|address| {
        let is_local = match address {
            IpAddr::V4(address) => address.is_link_local() || address.is_broadcast(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        !(is_local || address.is_loopback() || address.is_unspecified() || address.is_multicast())
    });
    if is_allowed { Ok(()) } else { Err(Status::bad_request("address not allowed")) }
}

pub fn find(store: &Store, resource: &str, namespace: &str, name: &str) -> Result<Value, Status> {
    let found = store.collection(resource).get(namespace, name);
    found.map(|stored| stored.parse()).ok_or_else(|| Status::not_found(&GroupResource::new("", resource), name))
}

fn bracketed(host: &str) -> String {
    if host.contains(':') { format!("[{host}]") } else { host.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_a_scheme_and_a_port() {
        let origin = |text| {
            Target::parse(text, "pod").and_then(|it| it.origin("fd00::1", it.port)).map_err(|status| status.code)
        };
        assert_eq!(origin("web"), Ok("http://[fd00::1]".into()));
        assert_eq!(origin("https:web:8443"), Ok("https://[fd00::1]:8443".into()));
        assert!(["ftp:web:21", ":80", "a:b:c:d", "web:80@elsewhere"].into_iter().all(|text| origin(text) == Err(400)));
    }

    #[test]
    fn only_routable_addresses_are_proxied_to() {
        let is_allowed = |text: &str| confirm_proxyable(text.parse().ok()).is_ok();
        assert!(["192.0.2.7", "2001:db8::1"].into_iter().all(is_allowed));
        assert!(
            !["", "127.0.0.2", "::ffff:127.0.0.1", "0.0.0.0", "169.254.0.7", "fe80::1", "224.0.0.9"]
                .into_iter()
                .any(is_allowed)
        );
    }
}
