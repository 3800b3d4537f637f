//! The stored record of what is held: an IPAddress for each cluster IP, and a [`PortMap`] of the node ports.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::Arc;

use wherry_object::format_str;
use wherry_object::net::parse_ip_sloppy;
use wherry_registry::Registry;
use wherry_store::{Collection, Key, Object, Store, Write, WriteError};
use wherry_views::core_v1::ServiceSpec;
use wherry_views::networking_v1::IPAddress;

use super::port_map::PortMap;
use crate::Settings;
use crate::addresses::family_of;
use crate::prelude::*;
use crate::service::Exposure;
use crate::service::transitions::node_ports;

/// Lists a stored Service's holdings beside it, so that start-up need not decode it.
pub(in crate::service) const HOLDINGS_FIELD: &str = "holdings";

const MANAGED_BY: &str = "ipaddress.kubernetes.io/managed-by";
const MANAGER: &str = "ipallocator.k8s.io";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::service) enum Holding {
    Address(IpAddr),
    NodePort(i64),
}

impl Holding {
    pub fn parse(name: &str) -> Option<Holding> {
        name.parse().map(Holding::NodePort).or_else(|_| name.parse().map(Holding::Address)).ok()
    }
}

impl fmt::Display for Holding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Holding::Address(ip) => ip.fmt(out),
            Holding::NodePort(port) => port.fmt(out),
        }
    }
}

pub(in crate::service) fn holdings(spec: ServiceSpec<'_>) -> BTreeSet<Holding> {
    let mut held: BTreeSet<_> = spec.cluster_ips().texts().filter_map(parse_ip_sloppy).map(Holding::Address).collect();
    if spec.may_have_node_ports() {
        held.extend(node_ports(spec).into_iter().chain(spec.health_check_node_port().opt()).map(Holding::NodePort));
    }
    held
}

pub(in crate::service) fn address_record(ip: IpAddr, owner: &Key) -> Value {
    let labels = value!({"ipaddress.kubernetes.io/ip-family": family_of(ip), (MANAGED_BY): MANAGER});
    value!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "IPAddress",
        "metadata": {"name": ip.to_string(), "labels": labels},
        "spec": {"parentRef": {"resource": "services", "namespace": &owner.namespace, "name": &owner.name}},
    })
}

pub(super) fn parent_of(record: &Value) -> Key {
    let parent = IPAddress::of(record).spec().parent_ref();
    Key::new(parent.namespace().get(), parent.name().get())
}

/// What can be given back.
#[derive(Default)]
pub(super) struct Held {
    pub records: Vec<Arc<Object>>,
    pub ports: BTreeSet<i64>,
}

#[derive(Clone)]
pub(in crate::service) struct Ledger {
    store: Store,
    addresses: Collection,
    ranges: Collection,
    pub(super) port_range: RangeInclusive<u16>,
}

impl Ledger {
    pub fn new(store: &Store, settings: &Settings) -> Ledger {
        let (addresses, ranges) = (store.collection("ipaddresses.networking.k8s.io"), store.collection("ranges"));
        Ledger { store: store.clone(), addresses, ranges, port_range: settings.node_ports.clone() }
    }

    pub fn record(&self, ip: IpAddr) -> Option<Arc<Object>> {
        self.addresses.get("", &format_str!("{ip}"))
    }

    pub fn holder(&self, ip: IpAddr) -> Option<Key> {
        self.record(ip).map(|record| parent_of(&record.parse()))
    }

    pub fn taken_ports(&self) -> BTreeSet<i64> {
        PortMap::read(&self.ranges).taken
    }

    /// Without the addresses that have passed to another Service.
    pub(super) fn held_by(&self, owner: &Key, holdings: impl Iterator<Item = Holding>) -> Held {
        let mut held = Held::default();
        for holding in holdings {
            match holding {
                Holding::Address(ip) => {
                    held.records.extend(self.record(ip).filter(|it| parent_of(&it.parse()) == *owner))
                }
                Holding::NodePort(port) => _ = held.ports.insert(port),
            }
        }
        held
    }

    /// All but the IPAddresses that others made for purposes of their own.
    pub(super) fn all_held(&self) -> Held {
        let addresses = self.addresses.snapshot();
        let own = addresses.range(None, None).filter(|record| record.attributes().label(MANAGED_BY) == Some(MANAGER));
        Held { records: own.cloned().collect(), ports: self.taken_ports() }
    }

    /// Records all of the holdings in one commit, or none if one of them is taken or another claim came first.
    pub(super) async fn claim(
        &self,
        registry: &Registry,
        owner: &Key,
        wanted: &BTreeSet<Holding>,
    ) -> Result<Option<Held>, Status> {
        let (mut writes, mut ports) = (Vec::new(), BTreeSet::new());
        for holding in wanted {
            match holding {
                Holding::Address(ip) => writes.push(registry.creation(address_record(*ip, owner))?),
                Holding::NodePort(port) => _ = ports.insert(*port),
            }
        }
        let addresses = writes.len();
        if !ports.is_empty() {
            let mut map = PortMap::read(&self.ranges);
            let are_free = ports.iter().all(|port| map.taken.insert(*port));
            writes.push(are_free.then(|| map.write(&self.ranges, &self.port_range)));
        }
        let Some(writes) = writes.into_iter().collect() else { return Ok(None) };
        match self.store.write_all(writes).await {
            Ok(written) => Ok(Some(Held { records: written.into_iter().take(addresses).collect(), ports })),
            Err(WriteError::Unavailable(cause)) => Err(Status::internal(cause)),
            Err(WriteError::Exists | WriteError::Missing | WriteError::Conflict) => Ok(None),
        }
    }

    /// A failure is logged, and made good by the next repair.
    pub(super) async fn release(&self, Held { records, ports }: Held) {
        let removals =
            || records.iter().filter_map(|it| self.latest_version(it)).map(|it| Write::removing(&self.addresses, &it));
        self.insist(|| removals().collect()).await;
        self.insist(|| {
            let mut map = PortMap::read(&self.ranges);
            let has_changed = ports.iter().filter(|port| map.taken.remove(port)).count() > 0;
            Vec::from_iter(has_changed.then(|| map.write(&self.ranges, &self.port_range)))
        })
        .await;
    }

    async fn insist(&self, writes: impl Fn() -> Vec<Write>) {
        while let Some(writes) = Some(writes()).filter(|writes| !writes.is_empty()) {
            match self.store.write_each(writes).await {
                Ok(()) => return,
                Err(WriteError::Unavailable(cause)) => {
                    return tracing::error!("cannot release a Service's addresses and ports: {cause}");
                }
                Err(_) => {}
            }
        }
    }

    /// An IPAddress may have been edited meanwhile. One that was replaced is somebody else's.
    fn latest_version(&self, record: &Object) -> Option<Arc<Object>> {
        let latest = self.addresses.get("", &record.key().name)?;
        (latest.revision() == record.revision() || latest.parse().uid() == record.parse().uid()).then_some(latest)
    }
}
