//! How much an SCC allows, as one number.

use wherry_object::Value;

use crate::{is_true, lists, texts};

const HARMLESS_VOLUMES: [&str; 6] = ["secret", "configMap", "emptyDir", "downwardAPI", "projected", "none"];

pub(super) fn points(scc: &Value) -> i64 {
    let switches =
        [("allowPrivilegedContainer", 1_600_000), ("allowHostPorts", 800_000), ("allowHostNetwork", 400_000)];
    let volume = |volume| match volume {
        "hostPath" | "*" => 200_000,
        _ if HARMLESS_VOLUMES.contains(&volume) => 0,
        _ => 100_000,
    };
    let strategy = |field: &str| match scc[field]["type"].text() {
        "RunAsAny" => 40_000,
        "MustRunAsNonRoot" => 30_000,
        "MustRunAsRange" => 20_000,
        "MustRunAs" => 10_000,
        _ => 0,
    };
    switches.iter().filter(|(field, _)| is_true(&scc[*field])).map(|(_, points)| points).sum::<i64>()
        + texts(&scc["volumes"]).map(volume).max().unwrap_or(0)
        + strategy("runAsUser")
        + strategy("seLinuxContext")
        + capability_points(scc)
}

fn capability_points(scc: &Value) -> i64 {
    let (allowed, dropped) = (&scc["allowedCapabilities"], &scc["requiredDropCapabilities"]);
    let count = |list: &Value| list.items().len() as i64;
    let gained = if lists(allowed, "*") || lists(allowed, "ALL") { 4000 } else { 10 * count(allowed) };
    let lost = if lists(dropped, "ALL") { 3000 } else { 50 * count(dropped) };
    (5000 + 300 * count(&scc["defaultAddCapabilities"]) + gained - lost).clamp(0, 9999)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_standard_constraints_have_their_known_points() {
        let points = Vec::from_iter(crate::scc::standard_constraints().iter().map(super::points));
        let expected = [
            154_950, 132_010, 132_010, 134_800, 135_020, 142_010, 144_800, 254_950, 284_950, 1_332_010, 1_334_800,
            1_434_800, 3_089_000,
        ];
        assert_eq!(points, expected);
    }
}
