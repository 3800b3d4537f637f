//! The Pod Security level that an SCC amounts to.

use wherry_object::Value;
use wherry_podsecurity::{Level, SAFE_VOLUMES, Standard, Version};
use wherry_views::core_v1::{ContainerMut, PodMut, SysctlMut};
use wherry_views::{Edit, View};

use super::{Provider, seccomp};
use crate::api::SecurityContextConstraints;

const BASELINE: Standard = Standard { level: Level::Baseline, version: Version::Minor(0) };

/// The strictest level that every pod under this SCC keeps.
pub(crate) fn level_of(scc: &Value, provider: &Provider<'_>) -> Level {
    let scc = SecurityContextConstraints::of(scc);
    if exceeds_baseline(scc) {
        Level::Privileged
    } else if exceeds_restricted(scc, provider) {
        Level::Baseline
    } else {
        Level::Restricted
    }
}

fn exceeds_baseline(scc: SecurityContextConstraints<'_>) -> bool {
    let is_confining = |profile: &str| seccomp::is_runtime_default(profile) || profile.starts_with("localhost/");
    scc.allow_privileged_container().get()
        || scc.allow_host_network().get()
        || scc.allow_host_ports().get()
        || scc.allow_host_pid().get()
        || scc.allow_host_ipc().get()
        || scc.allow_host_dir_volume_plugin().get()
        || scc.volumes().contains("*")
        || scc.volumes().contains("hostPath")
        || !scc.seccomp_profiles().texts().all(is_confining)
        || scc.se_linux_context().type_() != "MustRunAs"
        || !BASELINE.check(34, &pod_at_limits(scc)).is_empty()
}

fn exceeds_restricted(scc: SecurityContextConstraints<'_>, provider: &Provider<'_>) -> bool {
    !provider.forbids_privilege_escalation()
        || scc.allowed_capabilities().texts().any(|capability| capability != "NET_BIND_SERVICE")
        || !scc.required_drop_capabilities().contains("ALL")
        || scc.volumes().texts().any(|volume| volume != "none" && !SAFE_VOLUMES.contains(&volume))
        || scc.seccomp_profiles().is_empty()
        || provider.may_run_as_root()
}

/// A pod with all the capabilities and sysctls that the SCC allows, and its SELinux options.
fn pod_at_limits(scc: SecurityContextConstraints<'_>) -> Value {
    let mut container = Value::empty_map();
    let mut editing = ContainerMut::of(&mut container);
    let mut context = editing.security_context().ensure();
    context.capabilities().ensure().add().copy_from(scc.allowed_capabilities());
    context.se_linux_options().copy_from(scc.se_linux_context().se_linux_options());

    let mut pod = Value::empty_map();
    let mut editing = PodMut::of(&mut pod);
    let mut spec = editing.spec().ensure();
    spec.containers().push(container);
    for name in scc.allowed_unsafe_sysctls().texts() {
        let mut sysctl = Value::empty_map();
        SysctlMut::of(&mut sysctl).name().set(name);
        spec.security_context().ensure().sysctls().push(sysctl);
    }
    pod
}
