//! The controls that keep a pod from the known ways to gain privileges.

use wherry_object::{Value, gofmt};

use crate::inspection::{Inspection, read};
use crate::wording::{Culprits, added_capabilities, annotations, noun, quoted, set_to, setters, values};
use crate::{Control, Holder, Level, Offence, Version};

pub(crate) const SECCOMP_TYPE: &str = "securityContext.seccompProfile.type";

const DEFAULT_CAPABILITIES: &[&str] = &[
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each with the minor version that first allowed it.
const SAFE_SYSCTLS: &[(&str, u32)] = &[
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_notsent_lowat", 37),
];
const SELINUX_TYPES: &[(&str, u32)] =
    &[("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

const HANDLERS: [&str; 5] =
    ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];

const fn control(
    id: &'static str,
    inspect: fn(&mut Inspection<'_>),
    describe: fn(&[Offence<'_>]) -> (&'static str, String),
) -> Control {
    Control { id, level: Level::Baseline, since: 0, replaces: "", inspect, describe }
}

pub(crate) static CONTROLS: &[Control] = &[
    control("appArmorProfile", inspect_app_armor, describe_app_armor),
    control(
        "capabilities_baseline",
        |pod| pod.allow_only_capabilities(DEFAULT_CAPABILITIES),
        |all| ("non-default capabilities", added_capabilities(all.iter())),
    ),
    control(
        "hostNamespaces",
        |pod| ["hostNetwork", "hostPID", "hostIPC"].into_iter().for_each(|field| pod.forbid_in_pod(field, is_true)),
        |all| ("host namespaces", gofmt::join(all.iter().map(|it| format!("{}=true", it.field)), ", ")),
    ),
    control("hostPathVolumes", inspect_host_paths, |all| ("hostPath volumes", Culprits::of(all).phrase())),
    control("hostPorts", inspect_host_ports, |all| {
        let ports = values(all);
        ("hostPort", format!("{} {}", Culprits::of(all).using("hostPort", ports.len()), gofmt::join(ports, ", ")))
    }),
    Control { since: 34, ..control("hostProbesAndHostLifecycle", inspect_handler_hosts, describe_handler_hosts) },
    control(
        "privileged",
        |pod| pod.forbid_in_containers("securityContext.privileged", is_true),
        |all| ("privileged", format!("{} must not set securityContext.privileged=true", setters(all))),
    ),
    control("procMount", |pod| pod.unless_in_user_namespace(inspect_proc_mount), describe_proc_mount),
    control("seLinuxOptions", inspect_selinux, describe_selinux),
    control("seccompProfile_baseline", inspect_seccomp, |all| match annotations(all) {
        pairs if pairs.is_empty() => ("seccompProfile", set_to(all, SECCOMP_TYPE)),
        pairs => ("seccompProfile", format!("forbidden {} {}", noun("annotation", pairs.len()), pairs.join(", "))),
    }),
    control("sysctls", inspect_sysctls, |all| {
        ("forbidden sysctls", gofmt::join(all.iter().map(|it| it.value.text()), ", "))
    }),
    control(
        "windowsHostProcess",
        |pod| pod.forbid_anywhere("securityContext.windowsOptions.hostProcess", is_true),
        |all| ("hostProcess", format!("{} must not set securityContext.windowsOptions.hostProcess=true", setters(all))),
    ),
];

pub(crate) fn is_true(value: &Value) -> bool {
    value.as_bool() == Some(true)
}

pub(crate) fn is_confining(profile_type: &Value) -> bool {
    matches!(profile_type.text(), "RuntimeDefault" | "Localhost")
}

fn inspect_app_armor(pod: &mut Inspection<'_>) {
    pod.forbid_anywhere("securityContext.appArmorProfile.type", |it| !it.is_null() && !is_confining(it));
    pod.forbid_annotations(|key, profile| {
        key.starts_with("container.apparmor.security.beta.kubernetes.io/")
            && !(matches!(profile, "" | "runtime/default") || profile.starts_with("localhost/"))
    });
}

fn describe_app_armor(all: &[Offence<'_>]) -> (&'static str, String) {
    let types = values(all.iter().filter(|offence| !matches!(offence.holder, Holder::Annotation(_))));
    let profiles = Vec::from_iter(types.into_iter().chain(annotations(all)));
    let reason = if profiles.len() == 1 { "forbidden AppArmor profile" } else { "forbidden AppArmor profiles" };
    (reason, format!("{} must not set AppArmor profile type to {}", setters(all), quoted(profiles)))
}

fn inspect_host_paths(pod: &mut Inspection<'_>) {
    for (holder, volume) in pod.volumes().filter(|(_, volume)| !volume["hostPath"].is_null()) {
        pod.note(holder, "hostPath", volume["hostPath"]["path"].text());
    }
}

fn inspect_host_ports(pod: &mut Inspection<'_>) {
    for (holder, container) in pod.containers() {
        let ports = container["ports"].items().iter().map(|port| port["hostPort"].as_float().unwrap_or(0.0) as i64);
        for (index, port) in ports.enumerate().filter(|(_, port)| *port != 0) {
            pod.note(holder, format!("ports[{index}].hostPort"), port);
        }
    }
}

fn inspect_handler_hosts(pod: &mut Inspection<'_>) {
    for (holder, container) in pod.containers() {
        for field in HANDLERS {
            let handler = read(container, field);
            for action in ["httpGet", "tcpSocket"].into_iter().filter(|it| !handler[*it]["host"].text().is_empty()) {
                pod.note(holder, format!("{field}.{action}.host"), &handler[action]["host"]);
            }
        }
    }
}

fn describe_handler_hosts(all: &[Offence<'_>]) -> (&'static str, String) {
    const REASON: &str = "probe or lifecycle host";
    let (mut containers, hosts) = (Culprits::of(all), values(all));
    containers.names.sort_unstable();
    (REASON, format!("{} {}", containers.using(REASON, hosts.len()), quoted(&hosts)))
}

pub(crate) fn inspect_proc_mount(pod: &mut Inspection<'_>) {
    pod.forbid_in_containers("securityContext.procMount", |it| !it.is_null() && *it != "Default");
}

pub(crate) fn describe_proc_mount(all: &[Offence<'_>]) -> (&'static str, String) {
    ("procMount", set_to(all, "securityContext.procMount"))
}

fn inspect_selinux(pod: &mut Inspection<'_>) {
    let version = pod.version;
    let is_allowed =
        |it: &Value| SELINUX_TYPES.iter().any(|(name, since)| *name == it.text() && version.is_at_least(*since));
    pod.forbid_anywhere("securityContext.seLinuxOptions.type", |it| !is_allowed(it));
    pod.forbid_anywhere("securityContext.seLinuxOptions.user", |it| !it.text().is_empty());
    pod.forbid_anywhere("securityContext.seLinuxOptions.role", |it| !it.text().is_empty());
}

fn describe_selinux(all: &[Offence<'_>]) -> (&'static str, String) {
    let of = |key: &'static str| all.iter().filter(move |offence| offence.field.ends_with(key));
    let types = values(of("type"));
    let set = ["user", "role"].into_iter().filter(|key| of(key).next().is_some());
    let faults = (!types.is_empty()).then(|| format!("{} {}", noun("type", types.len()), quoted(&types)));
    let faults = gofmt::join(faults.into_iter().chain(set.map(|key| format!("{key} may not be set"))), "; ");
    ("seLinuxOptions", format!("{} set forbidden securityContext.seLinuxOptions: {faults}", setters(all)))
}

/// Annotations chose the profile until 1.19.
fn inspect_seccomp(pod: &mut Inspection<'_>) {
    if pod.version.is_at_least(19) {
        return pod.forbid_anywhere(SECCOMP_TYPE, |it| !it.is_null() && !is_confining(it));
    }
    let names = Vec::from_iter(pod.containers().map(|(_, container)| container["name"].text()));
    pod.forbid_annotations(|key, profile| {
        let container = key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/");
        (key == "seccomp.security.alpha.kubernetes.io/pod" || container.is_some_and(|name| names.contains(&name)))
            && !(matches!(profile, "runtime/default" | "docker/default") || profile.starts_with("localhost/"))
    });
}

fn inspect_sysctls(pod: &mut Inspection<'_>) {
    for (index, sysctl) in pod.spec["securityContext"]["sysctls"].items().iter().enumerate() {
        if !is_safe_sysctl(sysctl["name"].text(), pod.version) {
            pod.note(Holder::Pod, format!("securityContext.sysctls[{index}].name"), sysctl["name"].text());
        }
    }
}

pub fn is_safe_sysctl(name: &str, version: Version) -> bool {
    SAFE_SYSCTLS.iter().any(|(safe, since)| *safe == name && version.is_at_least(*since))
}
