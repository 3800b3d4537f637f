//! The Node object of a simulated node, and the refusal to be taken for a real cluster.

use wherry_cache::Collection;
use wherry_cluster::simulated::{PROVIDER, is_simulated};
use wherry_object::time::{Timestamp, format_seconds};
use wherry_object::{Value, new_uid, value};

use crate::Settings;
use crate::fleet::{node_index, node_name};

pub(crate) const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];

/// The type, the status and the reason that a sound kubelet reports.
pub(crate) const CONDITIONS: [[&str; 3]; 4] = [
    ["MemoryPressure", "False", "KubeletHasSufficientMemory"],
    ["DiskPressure", "False", "KubeletHasNoDiskPressure"],
    ["PIDPressure", "False", "KubeletHasSufficientPID"],
    ["Ready", "True", "KubeletReady"],
];

/// Fails with the reason why `count` nodes cannot be simulated beside the stored ones.
pub fn confirm_none_is_real(nodes: &Collection, count: u16) -> Result<(), String> {
    for stored in nodes.snapshot().range(None, None).filter(|node| !is_simulated(node)) {
        let node = stored.parse();
        let name = node.name();
        if !node["status"]["nodeInfo"]["kubeletVersion"].is_zero() {
            return Err(format!("a real kubelet has registered the node {name:?}"));
        }
        if node_index(name).is_some_and(|index| index < count && node_name(index) == name) {
            return Err(format!("the node {name:?} exists, and is not a simulated one"));
        }
    }
    Ok(())
}

pub(crate) fn condition([kind, status, reason]: [&str; 3], message: &str, now: Timestamp) -> Value {
    let now = format_seconds(now);
    value!({
        "type": kind,
        "status": status,
        "reason": reason,
        "message": message,
        "lastHeartbeatTime": &now,
        "lastTransitionTime": &now,
    })
}

pub(crate) fn sound_condition(condition_of: [&str; 3], now: Timestamp) -> Value {
    condition(condition_of, "the node is simulated", now)
}

pub(crate) fn new_node(index: u16, settings: &Settings, version: &str, now: Timestamp) -> Value {
    let name = node_name(index);
    let labels = value!({
        "wherry.io/simulated": "true",
        "kubernetes.io/hostname": &name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/os": "linux",
        "beta.kubernetes.io/arch": "amd64",
        "topology.kubernetes.io/region": "simulated",
        (ZONE_LABEL): ZONES[usize::from(index) % ZONES.len()],
    });
    let ranges = Value::from_iter(settings.families.iter().map(|family| family.pod_range(index)));
    let addresses =
        settings.families.iter().map(|family| value!({"type": "InternalIP", "address": family.node(index)}));
    let capacity = value!({"cpu": "32", "memory": "128Gi", "ephemeral-storage": "1Ti", "pods": "110"});
    let system = value!({
        "architecture": "amd64",
        "operatingSystem": "linux",
        "osImage": "wherry (simulated)",
        "containerRuntimeVersion": "wherry://simulated",
        "kubeletVersion": version,
        "systemUUID": new_uid(),
    });
    value!({
        "metadata": {"name": &name, "labels": labels},
        "spec": {"providerID": format!("{PROVIDER}{name}"), "podCIDR": &ranges[0], "podCIDRs": &ranges},
        "status": {
            "addresses": Value::from_iter(addresses.chain([value!({"type": "Hostname", "address": &name})])),
            "allocatable": &capacity,
            "capacity": &capacity,
            "conditions": Value::from_iter(CONDITIONS.map(|it| sound_condition(it, now))),
            "nodeInfo": system,
        },
    })
}
