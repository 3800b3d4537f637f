//! The Pod Security level that an SCC amounts to.

use wherry_object::{Value, value};
use wherry_podsecurity::{Level, SAFE_VOLUMES, Standard, Version};

use super::Provider;
use crate::{is_true, lists, texts};

const BASELINE: Standard = Standard { level: Level::Baseline, version: Version::Minor(0) };

/// The strictest level that every pod under this SCC keeps. A pod at the SCC's limits decides.
pub(crate) fn level_of(scc: &Value, provider: &Provider<'_>) -> Level {
    let any = |field: &str, holds: &dyn Fn(&str) -> bool| texts(&scc[field]).any(holds);
    let is_confining =
        |profile: &str| matches!(profile, "runtime/default" | "docker/default") || profile.starts_with("localhost/");
    let context = value!({"capabilities": {"add": &scc["allowedCapabilities"]}, "seLinuxOptions": &scc["seLinuxContext"]["seLinuxOptions"]});
    let sysctls = Value::from_iter(texts(&scc["allowedUnsafeSysctls"]).map(|name| value!({"name": name})));
    let boldest =
        value!({"spec": {"containers": [{"securityContext": context}], "securityContext": {"sysctls": sysctls}}});
    let switches = [
        "allowPrivilegedContainer",
        "allowHostNetwork",
        "allowHostPorts",
        "allowHostPID",
        "allowHostIPC",
        "allowHostDirVolumePlugin",
    ];
    if switches.iter().any(|switch| is_true(&scc[*switch]))
        || any("volumes", &|volume| matches!(volume, "*" | "hostPath"))
        || any("seccompProfiles", &|profile| !is_confining(profile))
        || scc["seLinuxContext"]["type"] != "MustRunAs"
        || !BASELINE.check(&boldest).is_empty()
    {
        Level::Privileged
    } else if scc["allowPrivilegeEscalation"].as_bool() != Some(false)
        || any("allowedCapabilities", &|capability| capability != "NET_BIND_SERVICE")
        || !lists(&scc["requiredDropCapabilities"], "ALL")
        || any("volumes", &|volume| volume != "none" && !SAFE_VOLUMES.contains(&volume))
        || scc["seccompProfiles"].is_zero()
        || provider.may_run_as_root()
    {
        Level::Baseline
    } else {
        Level::Restricted
    }
}
