//! What pods take up of a node.

use std::collections::BTreeMap;

use foldhash::HashMap;
use wherry_object::{Quantity, Str};

use crate::pod::{HostPort, PodInfo};

/// Wide enough that no sum overflows.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Resources {
    pub pods: i128,
    pub milli_cpu: i128,
    pub memory: i128,
    pub others: BTreeMap<Str, i128>,
}

impl FromIterator<(Str, Quantity)> for Resources {
    fn from_iter<I: IntoIterator<Item = (Str, Quantity)>>(amounts: I) -> Resources {
        let mut resources = Resources::default();
        for (name, amount) in amounts {
            match name.as_str() {
                "pods" => resources.pods = amount.value().into(),
                "cpu" => resources.milli_cpu = amount.milli_value().into(),
                "memory" => resources.memory = amount.value().into(),
                _ => _ = resources.others.insert(name, amount.value().into()),
            }
        }
        resources
    }
}

impl Resources {
    fn add(&mut self, other: &Resources, sign: i128) {
        self.pods += sign * other.pods;
        self.milli_cpu += sign * other.milli_cpu;
        self.memory += sign * other.memory;
        for (name, amount) in &other.others {
            *self.others.entry(name.clone()).or_default() += sign * amount;
        }
    }

    /// The resources of which a node with `total` has too little left.
    pub fn lacking<'a>(&'a self, used: &'a Resources, total: &'a Resources) -> impl Iterator<Item = Lack<'a>> {
        let usual = [
            ("pods", self.pods, used.pods, total.pods),
            ("cpu", self.milli_cpu, used.milli_cpu, total.milli_cpu),
            ("memory", self.memory, used.memory, total.memory),
        ];
        let others = self.others.iter().map(|(name, wanted)| {
            let of = |resources: &Resources| resources.others.get(name).copied().unwrap_or(0);
            (name.as_str(), *wanted, of(used), of(total))
        });
        usual.into_iter().chain(others).filter_map(|(name, wanted, used, total)| {
            (wanted > 0 && wanted > total - used).then_some(Lack { name, exceeds_node: wanted > total })
        })
    }
}

pub(crate) struct Lack<'a> {
    pub name: &'a str,
    pub exceeds_node: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Usage {
    pub requested: Resources,
    /// By [`PodInfo::weight`].
    pub weight: [i128; 2],
    ports: HashMap<(Str, i64), Vec<Str>>,
}

impl Usage {
    /// `sign` is 1 or -1.
    pub fn add(&mut self, pod: &PodInfo, sign: i64) {
        self.requested.add(&pod.requests, sign.into());
        for (total, own) in self.weight.iter_mut().zip(pod.weight()) {
            *total += i128::from(sign) * own;
        }
        for HostPort { protocol, port, address } in &pod.ports {
            let addresses = self.ports.entry((protocol.clone(), *port)).or_default();
            if sign > 0 {
                addresses.push(address.clone());
            } else if let Some(at) = addresses.iter().position(|taken| taken == address) {
                addresses.swap_remove(at);
            }
        }
    }

    pub fn has_taken(&self, HostPort { protocol, port, address }: &HostPort) -> bool {
        let mut taken = self.ports.get(&(protocol.clone(), *port)).into_iter().flatten();
        taken.any(|taken| taken.is_empty() || address.is_empty() || taken == address)
    }
}
