//! How much an SCC allows, as one number.

use crate::api::SecurityContextConstraints;

const HARMLESS_VOLUMES: [&str; 6] = ["secret", "configMap", "emptyDir", "downwardAPI", "projected", "none"];

pub(super) fn points(scc: SecurityContextConstraints<'_>) -> i64 {
    let switches = [
        (scc.allow_privileged_container(), 1_600_000),
        (scc.allow_host_ports(), 800_000),
        (scc.allow_host_network(), 400_000),
    ];
    switches.iter().filter(|(switch, _)| switch.get()).map(|(_, points)| points).sum::<i64>()
        + scc.volumes().texts().map(volume_points).max().unwrap_or(0)
        + strategy_points(scc.run_as_user().type_().get())
        + strategy_points(scc.se_linux_context().type_().get())
        + capability_points(scc)
}

fn volume_points(volume: &str) -> i64 {
    match volume {
        "hostPath" | "*" => 200_000,
        _ if HARMLESS_VOLUMES.contains(&volume) => 0,
        _ => 100_000,
    }
}

fn strategy_points(strategy: &str) -> i64 {
    match strategy {
        "RunAsAny" => 40_000,
        "MustRunAsNonRoot" => 30_000,
        "MustRunAsRange" => 20_000,
        "MustRunAs" => 10_000,
        _ => 0,
    }
}

fn capability_points(scc: SecurityContextConstraints<'_>) -> i64 {
    let allowed = scc.allowed_capabilities();
    let dropped = scc.required_drop_capabilities();
    let added = 300 * scc.default_add_capabilities().len() as i64;
    let gained = if allowed.contains("*") || allowed.contains("ALL") { 4000 } else { 10 * allowed.len() as i64 };
    let lost = if dropped.contains("ALL") { 3000 } else { 50 * dropped.len() as i64 };
    (5000 + added + gained - lost).clamp(0, 9999)
}
