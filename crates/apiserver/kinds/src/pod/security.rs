//! The security contexts of a pod and of its containers.

use wherry_object::{FieldErrors, names};
use wherry_views::core_v1::{PodSpec, SecurityContext};
use wherry_views::{Int, View};

use super::allowances::Allowances;
use super::containers::all_containers;
use super::operating_system::validate_windows_options;
use super::profiles::{validate_apparmor_profile, validate_seccomp_profile};
use super::scope::Scope;
use crate::checks::{Seen, forbid, under, unset_or_one_of};

const MAX_SYSCTL_LENGTH: usize = 253;

fn validate_id(errs: &mut FieldErrors, id: Int<'_>) {
    errs.invalid_each(id, names::user_id(id.get()));
}

pub(super) fn validate_pod_security(errs: &mut FieldErrors, spec: PodSpec<'_>, allow: Allowances) {
    let context = spec.security_context();
    if spec.share_process_namespace().get() && spec.host_pid().get() {
        errs.invalid(
            (under(context, "shareProcessNamespace"), true),
            "ShareProcessNamespace and HostPID cannot both be enabled",
        );
    }
    if context.raw().entries().is_empty() {
        return;
    }
    for id in [context.fs_group(), context.run_as_user(), context.run_as_group()]
        .into_iter()
        .chain(context.supplemental_groups().iter())
    {
        validate_id(errs, id);
    }
    validate_sysctls(errs, spec, allow.host_namespace_sysctls);
    unset_or_one_of(errs, context.fs_group_change_policy(), &["Always", "OnRootMismatch"]);
    validate_seccomp_profile(errs, context.seccomp_profile());
    validate_windows_options(errs, context.windows_options());
    validate_apparmor_profile(errs, context.app_armor_profile());
    unset_or_one_of(errs, context.supplemental_groups_policy(), &["Merge", "Strict"]);
    let relabellings: &[&str] = if allow.selinux_mount_option { &["MountOption", "Recursive"] } else { &["Recursive"] };
    unset_or_one_of(errs, context.se_linux_change_policy(), relabellings);
}

pub(super) fn validate_sysctls(errs: &mut FieldErrors, spec: PodSpec<'_>, allow_host_namespaces: bool) {
    let mut known = Seen::new();
    for name in spec.security_context().sysctls().iter().map(|sysctl| sysctl.name()) {
        if name.is_empty() {
            errs.required(name, "");
        } else if !is_sysctl_name(name.get()) {
            let pattern = r"^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$";
            errs.invalid(
                name,
                format_args!("must have at most {MAX_SYSCTL_LENGTH} characters and match regex {pattern}"),
            );
        } else if !known.insert(name.get()) {
            errs.duplicate(name);
        }
        if let Some(shared) = host_switch_of(name.get())
            .filter(|switch| !allow_host_namespaces && spec.raw()[*switch].as_bool() == Some(true))
        {
            errs.invalid(name, format_args!("may not be specified when '{shared}' is true"));
        }
    }
}

fn is_sysctl_name(name: &str) -> bool {
    let is_edge = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(is_edge)
            && part.ends_with(is_edge)
            && part.chars().all(|letter| is_edge(letter) || "-_".contains(letter))
    };
    name.len() <= MAX_SYSCTL_LENGTH && name.split(['.', '/']).all(is_part)
}

/// The field that would make a sysctl apply to the node.
fn host_switch_of(sysctl: &str) -> Option<&'static str> {
    let mut parts = sysctl.split(['.', '/']);
    match (parts.next()?, parts.next()?, parts.next()) {
        ("net", ..) => Some("hostNetwork"),
        ("fs", "mqueue", Some(_)) => Some("hostIPC"),
        (
            "kernel",
            "sem" | "shmall" | "shmmax" | "shmmni" | "shm_rmid_forced" | "msgmax" | "msgmnb" | "msgmni" | "shm" | "msg",
            None,
        ) => Some("hostIPC"),
        _ => None,
    }
}

pub(super) fn validate_container_security(errs: &mut FieldErrors, context: SecurityContext<'_>, scope: &Scope<'_>) {
    if !context.is_set() {
        return;
    }
    if context.privileged().get() && !scope.allow.privileged {
        errs.forbidden(context.privileged(), "disallowed by cluster policy");
    }
    validate_id(errs, context.run_as_user());
    validate_id(errs, context.run_as_group());
    unset_or_one_of(errs, context.proc_mount(), &["Default", "Unmasked"]);
    if context.proc_mount() == "Unmasked" && scope.spec.host_users().opt() != Some(false) {
        errs.invalid(context.proc_mount(), "`hostUsers` must be false to use `Unmasked`");
    }
    validate_seccomp_profile(errs, context.seccomp_profile());
    if context.allow_privilege_escalation().opt() == Some(false) {
        if context.privileged().get() {
            errs.invalid(context, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true");
        }
        if context.capabilities().add().contains("CAP_SYS_ADMIN") {
            errs.invalid(
                context,
                "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN",
            );
        }
    }
    validate_windows_options(errs, context.windows_options());
    validate_apparmor_profile(errs, context.app_armor_profile());
}

/// A pod with users of its own cannot share the node's other namespaces or devices.
pub(super) fn validate_user_namespace(errs: &mut FieldErrors, spec: PodSpec<'_>) {
    const OWN_USERS: &str = "when `hostUsers` is false";
    if spec.host_users().opt() != Some(false) {
        return;
    }
    for (shared, name) in
        [(spec.host_network(), "hostNetwork"), (spec.host_pid(), "HostPID"), (spec.host_ipc(), "HostIPC")]
    {
        if shared.get() {
            errs.forbidden(under(spec, name), OWN_USERS);
        }
    }
    for container in all_containers(spec) {
        forbid(errs, container.volume_devices(), OWN_USERS);
    }
}
