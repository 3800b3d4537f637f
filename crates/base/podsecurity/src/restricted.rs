//! The controls that ask a pod to be hardened.

use wherry_object::{Value, gofmt};

use crate::baseline::{SECCOMP_TYPE, is_confining, is_true};
use crate::inspection::{Inspection, read};
use crate::wording::{Culprits, added_capabilities, quoted, set_to, setters, values};
use crate::{Control, Level, Offence};

const DROP: &str = "securityContext.capabilities.drop";
pub const SAFE_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

pub(crate) static CONTROLS: &[Control] = &[
    Control {
        id: "allowPrivilegeEscalation",
        level: Level::Restricted,
        since: 8,
        replaces: "",
        inspect: |pod| {
            if !pod.is_excused_as_windows() {
                pod.forbid_in_containers("securityContext.allowPrivilegeEscalation", |it| it.as_bool() != Some(false));
            }
        },
        describe: |all| {
            let detail = format!("{} must set securityContext.allowPrivilegeEscalation=false", setters(all));
            ("allowPrivilegeEscalation != false", detail)
        },
    },
    Control {
        id: "capabilities_restricted",
        level: Level::Restricted,
        since: 22,
        replaces: "capabilities_baseline",
        inspect: inspect_capabilities,
        describe: describe_capabilities,
    },
    Control {
        id: "procMount_restricted",
        level: Level::Restricted,
        since: 35,
        replaces: "procMount",
        inspect: |pod| {
            if pod.version.is_at_least(35) {
                crate::baseline::inspect_proc_mount(pod);
            }
        },
        describe: crate::baseline::describe_proc_mount,
    },
    Control {
        id: "restrictedVolumes",
        level: Level::Restricted,
        since: 0,
        replaces: "hostPathVolumes",
        inspect: inspect_volumes,
        describe: |all| {
            let types = values(all);
            let subject = Culprits::of(all).using("restricted volume type", types.len());
            ("restricted volume types", format!("{subject} {}", quoted(types)))
        },
    },
    Control {
        id: "runAsNonRoot",
        level: Level::Restricted,
        since: 0,
        replaces: "",
        inspect: |pod| {
            pod.unless_in_user_namespace(|pod| pod.require_everywhere("securityContext.runAsNonRoot", is_true))
        },
        describe: |all| {
            let detail = match are_omissions(all) {
                true => format!("pod or {} must set securityContext.runAsNonRoot=true", setters(all)),
                false => format!("{} must not set securityContext.runAsNonRoot=false", setters(all)),
            };
            ("runAsNonRoot != true", detail)
        },
    },
    Control {
        id: "runAsUser",
        level: Level::Restricted,
        since: 23,
        replaces: "",
        inspect: |pod| {
            pod.unless_in_user_namespace(|pod| {
                pod.forbid_anywhere("securityContext.runAsUser", |user| user.as_float() == Some(0.0))
            })
        },
        describe: |all| ("runAsUser=0", format!("{} must not set runAsUser=0", setters(all))),
    },
    Control {
        id: "seccompProfile_restricted",
        level: Level::Restricted,
        since: 19,
        replaces: "seccompProfile_baseline",
        inspect: |pod| {
            if !pod.is_excused_as_windows() {
                pod.require_everywhere(SECCOMP_TYPE, is_confining);
            }
        },
        describe: |all| {
            let detail = match are_omissions(all) {
                true => {
                    format!(r#"pod or {} must set {SECCOMP_TYPE} to "RuntimeDefault" or "Localhost""#, setters(all))
                }
                false => set_to(all, SECCOMP_TYPE),
            };
            ("seccompProfile", detail)
        },
    },
];

fn are_omissions(all: &[Offence<'_>]) -> bool {
    all.iter().all(|offence| offence.value.is_null())
}

fn inspect_capabilities(pod: &mut Inspection<'_>) {
    if pod.is_excused_as_windows() {
        return;
    }
    for (holder, container) in pod.containers() {
        let dropped = read(container, DROP);
        if !dropped.items().iter().any(|capability| *capability == "ALL") {
            pod.note(holder, DROP, if dropped.is_zero() { Value::null() } else { dropped });
        }
    }
    pod.allow_only_capabilities(&["NET_BIND_SERVICE"]);
}

fn describe_capabilities(all: &[Offence<'_>]) -> (&'static str, String) {
    let (kept, added): (Vec<_>, Vec<_>) = all.iter().partition(|offence| offence.field == DROP);
    let details = [
        (!kept.is_empty()).then(|| format!(r#"{} must set {DROP}=["ALL"]"#, Culprits::of(kept).phrase())),
        (!added.is_empty()).then(|| added_capabilities(added.into_iter())),
    ];
    ("unrestricted capabilities", gofmt::join(details.into_iter().flatten(), "; "))
}

fn inspect_volumes(pod: &mut Inspection<'_>) {
    for (holder, volume) in pod.volumes() {
        let sources = volume.entries().iter().filter(|(key, source)| *key != "name" && !source.is_null());
        let mut sources = sources.map(|(key, _)| key.as_str());
        if !sources.clone().any(|source| SAFE_VOLUMES.contains(&source)) {
            let source = sources.next().unwrap_or("unknown");
            pod.note(holder, source, source);
        }
    }
}
