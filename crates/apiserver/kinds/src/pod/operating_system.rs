//! What only Linux pods or only Windows pods may set.

use wherry_object::{FieldErrors, names};
use wherry_views::core_v1::{PodSpec, WindowsSecurityContextOptions};
use wherry_views::{Text, View};

use super::containers::all_containers;
use crate::checks::{forbid, under, unset_or_well_formed};

const MAX_CREDENTIAL_SPEC_KIB: usize = 64;
const MAX_DOMAIN_LENGTH: usize = 256;
const MAX_USER_LENGTH: usize = 104;

pub(super) fn validate_os(errs: &mut FieldErrors, spec: PodSpec<'_>) {
    let Some(os) = spec.os().if_set() else { return };
    match os.name().get() {
        "" => errs.required(os.name(), ""),
        "linux" => {
            const NOT_LINUX: &str = "windows options cannot be set for a linux pod";
            forbid(errs, spec.security_context().windows_options(), NOT_LINUX);
            all_containers(spec)
                .for_each(|container| forbid(errs, container.security_context().windows_options(), NOT_LINUX));
        }
        "windows" => validate_windows_pod(errs, spec),
        other => errs.not_supported((os, other), &["linux", "windows"]),
    }
}

fn validate_windows_pod(errs: &mut FieldErrors, spec: PodSpec<'_>) {
    const NOT_WINDOWS: &str = "cannot be set for a windows pod";
    const BOTH: [&str; 5] = ["appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup"];
    const POD: [&str; 6] = [
        "fsGroup",
        "fsGroupChangePolicy",
        "sysctls",
        "supplementalGroups",
        "supplementalGroupsPolicy",
        "seLinuxChangePolicy",
    ];
    const CONTAINER: [&str; 5] =
        ["capabilities", "readOnlyRootFilesystem", "privileged", "allowPrivilegeEscalation", "procMount"];
    for shared in [spec.host_users(), spec.host_pid(), spec.host_ipc(), spec.share_process_namespace()] {
        forbid(errs, shared, NOT_WINDOWS);
    }
    let context = spec.security_context();
    for field in BOTH.into_iter().chain(POD).filter(|field| !context.raw()[*field].is_null()) {
        errs.forbidden(under(context, field), NOT_WINDOWS);
    }
    for context in all_containers(spec).map(|container| container.security_context()) {
        for field in BOTH.into_iter().chain(CONTAINER).filter(|field| !context.raw()[*field].is_null()) {
            errs.forbidden(under(context, field), NOT_WINDOWS);
        }
    }
}

pub(super) fn validate_windows_options(errs: &mut FieldErrors, options: WindowsSecurityContextOptions<'_>) {
    if !options.is_set() {
        return;
    }
    unset_or_well_formed(errs, options.gmsa_credential_spec_name(), names::dns1123_subdomain);
    let credentials = options.gmsa_credential_spec();
    if credentials.opt() == Some("") {
        errs.invalid(credentials, "gmsaCredentialSpec cannot be an empty string");
    } else if credentials.get().len() > MAX_CREDENTIAL_SPEC_KIB * 1024 {
        errs.invalid(credentials, format_args!("gmsaCredentialSpec size must be under {MAX_CREDENTIAL_SPEC_KIB} KiB"));
    }
    if options.run_as_user_name().is_set() {
        validate_user_name(errs, options.run_as_user_name());
    }
}

fn validate_user_name(errs: &mut FieldErrors, name: Text<'_>) {
    if name.is_empty() {
        return errs.invalid(name, "runAsUserName cannot be an empty string");
    }
    if name.get().contains(|letter: char| letter.is_ascii_control()) {
        return errs.invalid(name, "runAsUserName cannot contain control characters");
    }
    let (domain, user) = name.get().split_once('\\').map_or((None, name.get()), |(domain, user)| (Some(domain), user));
    if user.contains('\\') {
        return errs.invalid(name, "runAsUserName cannot contain more than one backslash");
    }
    if domain.is_some_and(|domain| domain.len() >= MAX_DOMAIN_LENGTH) {
        errs.invalid(name, format_args!("runAsUserName's Domain length must be under {MAX_DOMAIN_LENGTH} characters"));
    }
    if domain.is_some_and(|domain| !is_windows_domain(domain)) {
        errs.invalid(name, "runAsUserName's Domain doesn't match the NetBios nor the DNS format");
    }
    if user.is_empty() {
        errs.invalid(name, "runAsUserName's User cannot be empty");
    } else if user.len() > MAX_USER_LENGTH {
        errs.invalid(
            name,
            format_args!("runAsUserName's User length must not be longer than {MAX_USER_LENGTH} characters"),
        );
    }
    if !user.is_empty() && user.trim_matches(['.', ' ']).is_empty() {
        errs.invalid(name, "runAsUserName's User cannot contain only periods or spaces");
    }
    if user.contains(|letter| r#""/\:;|=,+*?<>@[]"#.contains(letter)) {
        errs.invalid(name, r#"runAsUserName's User cannot contain the following characters: "/\:;|=,+*?<>@[]"#);
    }
}

fn is_windows_domain(domain: &str) -> bool {
    let is_net_bios = (1..=15).contains(&domain.chars().count())
        && !domain.starts_with('.')
        && !domain.contains(|letter| r#"\/:*?"<>|"#.contains(letter));
    is_net_bios || domain.split('.').all(|label| names::dns1123_label(&label.to_ascii_lowercase()).is_empty())
}

/// Either all containers of a pod run as host processes, or none does.
pub(super) fn validate_host_process(errs: &mut FieldErrors, spec: PodSpec<'_>, allow_privileged: bool) {
    let of_pod = spec.security_context().windows_options().host_process().opt();
    let (mut any, mut all) = (false, true);
    for own in all_containers(spec).map(|container| container.security_context().windows_options().host_process()) {
        if let (Some(pod), Some(container)) = (of_pod, own.opt())
            && pod != container
        {
            errs.invalid(own, format_args!("pod hostProcess value must be identical if both are specified, was {pod}"));
        }
        let is_host_process = own.opt().or(of_pod) == Some(true);
        (any, all) = (any || is_host_process, all && is_host_process);
    }
    if !any {
        return;
    }
    if !all {
        errs.invalid(
            (spec, ""),
            "If pod contains any hostProcess containers then all containers must be HostProcess containers",
        );
    }
    if !spec.host_network().get() {
        errs.invalid(spec.host_network(), "hostNetwork must be true if pod contains any hostProcess containers");
    }
    if !allow_privileged {
        errs.forbidden(spec, "hostProcess containers are disallowed by cluster policy");
    }
}
