//! The stored record of who holds what: an IPAddress for each cluster IP, and a like entry, which the API does not
//! serve, for each node port.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::{fmt, iter};

use wherry_object::format_str;
use wherry_object::net::parse_ip_sloppy;
use wherry_registry::Registry;
use wherry_store::{Attributes, Collection, Draft, Expect, Key, Object, Store, Write, WriteError};
use wherry_views::core_v1::ServiceSpec;
use wherry_views::networking_v1::IPAddress;

use crate::addresses::family_of;
use crate::prelude::*;
use crate::service::Exposure;
use crate::service::transitions::node_ports;

/// Lists a stored Service's holdings beside it, so that start-up need not decode it.
pub(in crate::service) const HOLDINGS_FIELD: &str = "holdings";

const MANAGED_BY: &str = "ipaddress.kubernetes.io/managed-by";
const MANAGER: &str = "ipallocator.k8s.io";

/// Displays as the name of its record.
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
        "spec": record_spec(owner),
    })
}

fn record_spec(owner: &Key) -> Value {
    value!({"parentRef": {"resource": "services", "namespace": &owner.namespace, "name": &owner.name}})
}

pub(super) fn parent_of(record: &Value) -> Key {
    let parent = IPAddress::of(record).spec().parent_ref();
    Key::new(parent.namespace().get(), parent.name().get())
}

#[derive(Clone)]
pub(in crate::service) struct Ledger {
    store: Store,
    addresses: Collection,
    node_ports: Collection,
}

impl Ledger {
    pub fn new(store: &Store) -> Ledger {
        let addresses = store.collection("ipaddresses.networking.k8s.io");
        Ledger { store: store.clone(), addresses, node_ports: store.collection("servicenodeports") }
    }

    fn collection(&self, holding: Option<Holding>) -> &Collection {
        if matches!(holding, Some(Holding::NodePort(_))) { &self.node_ports } else { &self.addresses }
    }

    pub fn record(&self, holding: Holding) -> Option<Arc<Object>> {
        self.collection(Some(holding)).get("", &format_str!("{holding}"))
    }

    pub fn holder(&self, holding: Holding) -> Option<Key> {
        self.record(holding).map(|record| parent_of(&record.parse()))
    }

    pub fn record_for(&self, holding: Holding, owner: &Key) -> Option<Arc<Object>> {
        self.record(holding).filter(|record| parent_of(&record.parse()) == *owner)
    }

    /// Every record but the IPAddresses that others made for purposes of their own.
    pub fn own_records(&self) -> Vec<Arc<Object>> {
        let (addresses, ports) = (self.addresses.snapshot(), self.node_ports.snapshot());
        let own = addresses.range(None, None).filter(|record| record.attributes().label(MANAGED_BY) == Some(MANAGER));
        own.chain(ports.range(None, None)).cloned().collect()
    }

    /// Records all of the holdings in one commit, or none if one of them is taken.
    pub async fn claim(
        &self,
        registry: &Registry,
        wanted: impl Iterator<Item = (Holding, &Key)>,
    ) -> Result<Option<Vec<Arc<Object>>>, Status> {
        let writes = wanted.map(|(holding, owner)| match holding {
            Holding::Address(ip) => registry.creation(address_record(ip, owner)),
            Holding::NodePort(port) => Ok(Some(self.port_creation(port, owner))),
        });
        let Some(writes) = writes.collect::<Result<Option<Vec<_>>, _>>()? else { return Ok(None) };
        match self.store.write_all(writes).await {
            Ok(records) => Ok(Some(records)),
            Err(WriteError::Unavailable(cause)) => Err(Status::internal(cause)),
            Err(WriteError::Exists | WriteError::Missing | WriteError::Conflict) => Ok(None),
        }
    }

    fn port_creation(&self, port: i64, owner: &Key) -> Write {
        let key = Key::new("", format_str!("{port}"));
        let mut record = value!({"metadata": {"name": &key.name}, "spec": record_spec(owner)});
        let (json, revision_at) = wherry_schema::json::to_vec_for_storage(IPAddress::schema(), &mut record);
        let draft =
            Draft { json, revision_at, attributes: Attributes::new(iter::empty(), iter::empty()), expires: None };
        Write { collection: self.node_ports.clone(), key, expect: Expect::Absent, draft, delete: false }
    }

    /// Removes the records in one commit. A failure is logged, and made good at the next start.
    pub async fn release(&self, mut records: Vec<Arc<Object>>) {
        while !records.is_empty() {
            let removals = records.iter().map(|record| Write {
                collection: self.collection_of(record).clone(),
                key: record.key().clone(),
                expect: Expect::Revision(record.revision()),
                draft: record.to_draft(),
                delete: true,
            });
            match self.store.write_all(removals.collect()).await {
                Ok(_) => return,
                Err(WriteError::Unavailable(cause)) => {
                    return tracing::error!("cannot release a Service's addresses and ports: {cause}");
                }
                Err(_) => records = records.iter().filter_map(|record| self.latest_version(record)).collect(),
            }
        }
    }

    fn collection_of(&self, record: &Object) -> &Collection {
        self.collection(Holding::parse(&record.key().name))
    }

    /// An IPAddress may have been edited meanwhile. One that was replaced is somebody else's.
    fn latest_version(&self, record: &Object) -> Option<Arc<Object>> {
        let latest = self.collection_of(record).get("", &record.key().name)?;
        let uid = Str::new(record.parse().uid());
        (latest.revision() == record.revision() || !uid.is_empty() && latest.parse().uid() == uid).then_some(latest)
    }
}
