//! The `kubernetes` Service, through which pods reach this server, and the default ServiceCIDR.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use wherry_object::time;
use wherry_registry::{Hooks, Registry, Seed};
use wherry_store::{Draft, Key, Store, Write};

use super::allocation::{Ledger, address_record, first_address};
use crate::Settings;
use crate::addresses::family_of;
use crate::prelude::*;

const NAMESPACE: &str = "default";
const NAME: &str = "kubernetes";
/// On a shared store, each running server keeps a record here under its address, as kube-apiserver does.
const SERVERS: &str = "masterleases";
const RECORD_LIFETIME: Duration = Duration::from_secs(15);
const RENEWAL: Duration = Duration::from_secs(10);

pub fn seeds(store: &Store, settings: &Settings) -> Vec<Seed> {
    let mut seeds = vec![Seed { object: default_range(settings), reconcile: Some(add_second_family) }];
    let owner = Key::new(NAMESPACE, NAME);
    if let Some(ip) = settings.service_ranges.first().and_then(|range| first_address(range)) {
        let seed = Seed { object: service(ip, settings.secure_port), reconcile: Some(restore_ports) };
        if store.collection("services").get(NAMESPACE, NAME).is_some() {
            seeds.push(seed);
        } else if let Some(holder) = Ledger::new(store, settings).holder(ip).filter(|holder| *holder != owner) {
            tracing::error!("cannot create the Service {owner}: its address {ip} belongs to {:?}", holder.to_string());
        } else {
            seeds.extend([Seed::if_absent(address_record(ip, &owner)), seed]);
        }
    }
    if settings.endpoint_address.is_some_and(|address| address.is_unspecified()) {
        tracing::warn!(
            "the Service {owner} gets no endpoints; give --advertise-address an address that pods can reach"
        );
    } else if let Some(address) = settings.endpoint_address {
        let others = store.collection(SERVERS).snapshot();
        let others = others.range(None, None).filter_map(|record| record.key().name.parse::<IpAddr>().ok());
        let all = others.filter(|other| other.is_ipv4() == address.is_ipv4()).chain([address]);
        let all = BTreeSet::from_iter(all.map(|ip| ip.to_string()));
        let objects =
            [endpoints(&all, settings.secure_port), endpoint_slice(&all, family_of(address), settings.secure_port)];
        seeds.extend(objects.map(|object| Seed { object, reconcile: Some(restore_endpoints) }));
    }
    seeds
}

/// Keeps this server among the endpoints of a shared store, and takes out those that have stopped.
pub async fn keep_announcing(registry: Arc<Registry>, settings: Settings) {
    let Some(address) = settings.endpoint_address.filter(|address| !address.is_unspecified()) else { return };
    let (servers, key) = (registry.store.collection(SERVERS), Key::new("", address.to_string()));
    let record = wherry_store::Draft::plain(
        value!({"apiVersion": "v1", "kind": "Endpoints", "subsets": [{"addresses": [{"ip": &key.name}]}]}),
    );
    loop {
        let draft = Draft { expires: Some(SystemTime::now() + RECORD_LIFETIME), ..record.clone() };
        let renewal = Write::putting(&servers, key.clone(), draft, servers.get("", &key.name).as_deref());
        // The store has logged why it fails.
        if registry.store.write(renewal).await.is_ok()
            && registry.plant(seeds(&registry.store, &settings)).await.is_ok()
        {
            tokio::time::sleep(RENEWAL).await;
        } else {
            tokio::time::sleep(RENEWAL / 10).await;
        }
    }
}

/// Puts the Service back when it is deleted, as `kubectl delete services --all` does.
pub(super) struct Restorer(pub Settings);

#[async_trait]
impl Hooks for Restorer {
    async fn after_commit(&self, call: &Call<'_>, object: Option<&Value>, _: Option<&Value>) {
        if object.is_none()
            && (call.namespace, call.name) == (NAMESPACE, NAME)
            && let Err(error) = call.registry.plant(seeds(&call.registry.store, &self.0)).await
        {
            tracing::error!("cannot restore the Service {NAMESPACE}/{NAME}: {error}");
        }
    }
}

fn default_range(settings: &Settings) -> Value {
    let ready = value!({
        "type": "Ready",
        "status": "True",
        "lastTransitionTime": time::now(),
        "message": "Kubernetes default Service CIDR is ready",
    });
    value!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "ServiceCIDR",
        "metadata": {"name": NAME},
        "spec": {"cidrs": settings.service_ranges.clone()},
        "status": {"conditions": [ready]},
    })
}

/// Services may live in the stored ranges, so a changed flag can only add to them.
fn add_second_family(existing: &mut Value, wanted: &Value) {
    let (stored, flagged) = (existing["spec"]["cidrs"].clone(), &wanted["spec"]["cidrs"]);
    if flagged.items().starts_with(stored.items()) {
        existing.copy_from(wanted, "spec");
    } else {
        tracing::warn!(
            "the ServiceCIDR {NAME} keeps {stored} although --service-cluster-ip-range says {flagged}; delete it and restart to change it"
        );
    }
}

fn service(ip: IpAddr, secure_port: u16) -> Value {
    value!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": NAME, "namespace": NAMESPACE, "labels": {"component": "apiserver", "provider": "kubernetes"}},
        "spec": {
            "ports": [{"name": "https", "port": 443, "targetPort": i64::from(secure_port)}],
            "clusterIP": ip.to_string(),
            "clusterIPs": [ip.to_string()],
            "ipFamilies": [family_of(ip)],
            "ipFamilyPolicy": "SingleStack",
        },
    })
}

/// Only the target follows the flags. A node port that somebody added is an allocation, and stays.
fn restore_ports(existing: &mut Value, wanted: &Value) {
    let wanted = &wanted["spec"]["ports"][0];
    for port in existing.entry("spec").entry("ports").make_list().make_mut() {
        if port["port"] == wanted["port"] {
            port.copy_from(wanted, "targetPort");
        }
    }
}

fn endpoints(addresses: &BTreeSet<String>, port: u16) -> Value {
    let addresses = Value::from_iter(addresses.iter().map(|ip| value!({"ip": ip})));
    value!({
        "apiVersion": "v1",
        "kind": "Endpoints",
        "metadata": {"name": NAME, "namespace": NAMESPACE, "labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}},
        "subsets": [{"addresses": addresses, "ports": [{"name": "https", "port": i64::from(port)}]}],
    })
}

fn endpoint_slice(addresses: &BTreeSet<String>, family: &str, port: u16) -> Value {
    let endpoints =
        Value::from_iter(addresses.iter().map(|ip| value!({"addresses": [ip], "conditions": {"ready": true}})));
    value!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": NAME, "namespace": NAMESPACE, "labels": {"kubernetes.io/service-name": NAME}},
        "addressType": family,
        "endpoints": endpoints,
        "ports": [{"name": "https", "port": i64::from(port)}],
    })
}

fn restore_endpoints(existing: &mut Value, wanted: &Value) {
    for (key, value) in wanted.entries().iter().filter(|(key, _)| *key != "metadata") {
        existing.set(key.clone(), value);
    }
}
