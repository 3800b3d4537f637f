//! How what is simulated is told from what is real, so that the server never dials it.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use wherry_cache::{Collection, Key, Object};
use wherry_object::Value;

/// Starts the `providerID` of a simulated node. Unlike a label, that cannot be changed or removed.
pub const PROVIDER: &str = "wherry://";
pub const NAME_PREFIX: &str = "simulated-";
/// The first 32 bits of each simulated IPv6 address: the range for documentation.
pub const IPV6_PREFIX: u128 = 0x2001_0db8;
const CAUSE: &str = "no container runs in a cluster with simulated nodes";

static IS_ON: AtomicBool = AtomicBool::new(false);

/// Says that this process simulates nodes. That holds even if all of them are deleted.
pub fn announce() {
    IS_ON.store(true, Relaxed);
}

pub fn is_simulated(node: &Object) -> bool {
    node.key().name.starts_with(NAME_PREFIX) && is_simulated_tree(&node.tree())
}

pub fn is_simulated_tree(node: &Value) -> bool {
    node["spec"]["providerID"].text().starts_with(PROVIDER)
}

/// Also where another replica, or an earlier start, has made the nodes.
fn is_simulation(nodes: &Collection) -> bool {
    IS_ON.load(Relaxed)
        || (nodes.snapshot().range(None, Some(&Key::new("", NAME_PREFIX))))
            .take_while(|node| node.key().name.starts_with(NAME_PREFIX))
            .any(|node| is_simulated(node))
}

/// Fails with the reason why nothing is behind the Service. One without a selector may lead to a real process.
pub fn confirm_real_service(nodes: &Collection, service: &Value) -> Result<(), String> {
    let spec = &service["spec"];
    if spec["type"] != "ExternalName" && !spec["selector"].is_zero() && is_simulation(nodes) {
        return Err(format!("the pods of service {}/{} are simulated: {CAUSE}", service.namespace(), service.name()));
    }
    Ok(())
}

/// Fails with the reason why nothing is at the address.
pub fn confirm_real_address(nodes: &Collection, address: &str) -> Result<(), String> {
    let is_reserved = address.parse::<IpAddr>().is_ok_and(|address| match address.to_canonical() {
        IpAddr::V4(address) => (240..=242).contains(&address.octets()[0]),
        IpAddr::V6(address) => address.to_bits() >> 96 == IPV6_PREFIX,
    });
    if is_reserved && is_simulation(nodes) {
        Err(format!("the address {address} is simulated: {CAUSE}"))
    } else {
        Ok(())
    }
}

/// Fails with the reason why the node has no kubelet.
pub fn confirm_real_node(node: &Value) -> Result<(), String> {
    if is_simulated_tree(node) { Err(format!("the node {} is simulated: {CAUSE}", node.name())) } else { Ok(()) }
}

/// The same for the Service that a `WebhookClientConfig` names.
pub fn confirm_real_webhook(nodes: &Collection, services: &Collection, config: &Value) -> Result<(), String> {
    let service = config.get("service").and_then(|it| services.get(it["namespace"].text(), it["name"].text()));
    service.map_or(Ok(()), |service| confirm_real_service(nodes, &service.tree()))
}

#[cfg(test)]
mod tests {
    use wherry_cache::source::Collections;

    use super::*;

    #[test]
    fn a_reserved_address_is_refused_only_in_a_simulation() {
        let nodes = Collections::new(1, Default::default()).get("nodes");
        let is_real = |address: &str| confirm_real_address(&nodes, address).is_ok();
        let simulated = ["240.0.0.2", "241.0.0.1", "::ffff:242.96.0.9", "2001:db8:f0::2"];
        assert!(simulated.into_iter().all(is_real));
        announce();
        assert!(!simulated.into_iter().any(is_real));
        assert!(["127.0.0.1", "10.0.0.2", "fd00::2"].into_iter().all(is_real));
    }
}
