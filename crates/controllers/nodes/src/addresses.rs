//! The addresses of nodes, pods and load balancers. They are from ranges that are reserved, and routed nowhere.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use foldhash::HashMap;
use parking_lot::Mutex;
use wherry_cache::{Key, Object};
use wherry_cluster::simulated::IPV6_PREFIX;

use crate::fleet::{Fleet, has_ended, node_name};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    V4,
    V6,
}

#[derive(Clone, Copy)]
enum Range {
    Pods = 240,
    Nodes = 241,
    LoadBalancers = 242,
}

/// The bits of a pod's address that tell it from others on its node.
const HOST_BITS: u32 = 10;
const FIRST_HOST: u16 = 2;
const HOSTS: u16 = (1 << HOST_BITS) - 1 - FIRST_HOST;

impl Family {
    pub fn of(address: IpAddr) -> Family {
        if address.is_ipv4() { Family::V4 } else { Family::V6 }
    }

    /// The `offset` has 24 bits.
    fn address(self, range: Range, offset: u32) -> IpAddr {
        let offset = offset & 0xff_ffff;
        match self {
            Family::V4 => Ipv4Addr::from((range as u32) << 24 | offset).into(),
            Family::V6 => Ipv6Addr::from(IPV6_PREFIX << 96 | (range as u128) << 80 | u128::from(offset)).into(),
        }
    }

    pub(crate) fn node(self, node: u16) -> String {
        self.address(Range::Nodes, u32::from(node) + 1).to_string()
    }

    pub(crate) fn pod(self, node: u16, host: u16) -> String {
        self.address(Range::Pods, u32::from(node) << HOST_BITS | u32::from(host)).to_string()
    }

    pub(crate) fn pod_range(self, node: u16) -> String {
        format!("{}/{}", self.pod(node, 0), if self == Family::V4 { 32 } else { 128 } - HOST_BITS)
    }
}

fn low_bits(address: IpAddr) -> u32 {
    match address {
        IpAddr::V4(address) => address.to_bits(),
        IpAddr::V6(address) => address.to_bits() as u32,
    }
}

/// As unique as the Service's own address.
pub(crate) fn load_balancer(cluster_address: IpAddr) -> String {
    Family::of(cluster_address).address(Range::LoadBalancers, low_bits(cluster_address)).to_string()
}

fn host_of(pod: &Object) -> Option<u16> {
    Some((low_bits(pod.field("status.podIP")?.parse().ok()?) % (1 << HOST_BITS)) as u16)
}

/// Hands out the addresses of each node in turn. One is free again once its pod has ended or gone.
#[derive(Default)]
pub(crate) struct PodAddresses(Mutex<HashMap<u16, Leases>>);

struct Leases {
    holders: HashMap<u16, Key>,
    last: u16,
}

impl PodAddresses {
    pub fn lease(&self, fleet: &Fleet, node: u16, pod: &Key) -> Option<u16> {
        let (mut nodes, name) = (self.0.lock(), node_name(node));
        let leases = nodes.entry(node).or_insert_with(|| {
            let pods = fleet.pods_on(&name);
            let holding = pods.range(None, None).filter(|pod| !has_ended(pod) && !pod.mentions("\"hostNetwork\":true"));
            Leases {
                holders: holding.filter_map(|pod| Some((host_of(pod)?, pod.key().clone()))).collect(),
                last: HOSTS - 1,
            }
        });
        let is_held = |host: u16| {
            let holder = leases.holders.get(&host).filter(|holder| *holder != pod);
            holder.and_then(|holder| fleet.pods.get(&holder.namespace, &holder.name)).is_some_and(|holder| {
                holder.field("spec.nodeName") == Some(name.as_str())
                    && !has_ended(&holder)
                    && host_of(&holder).is_none_or(|own| own == host)
            })
        };
        let free = (1..=HOSTS).map(|step| (leases.last + step) % HOSTS).find(|at| !is_held(FIRST_HOST + at))?;
        leases.last = free;
        leases.holders.insert(FIRST_HOST + free, pod.clone());
        Some(FIRST_HOST + free)
    }
}
