//! Seccomp profiles, which SCCs name as the old annotations did.

use wherry_object::{FieldErrors, FieldPath, Value, gofmt};
use wherry_views::core_v1::{Container, ContainerMut, Pod, PodMut, SeccompProfile, SeccompProfileMut};
use wherry_views::{Edit, View};

use super::containers::EffectiveSecurityContext;
use crate::api::SecurityContextConstraints;

const POD_ANNOTATION: &str = "seccomp.security.alpha.kubernetes.io/pod";

fn annotation_of(container: Container<'_>) -> String {
    format!("container.seccomp.security.alpha.kubernetes.io/{}", container.name())
}

pub(super) fn is_runtime_default(name: &str) -> bool {
    matches!(name, "runtime/default" | "docker/default")
}

fn name_of(profile: SeccompProfile<'_>) -> Option<String> {
    match profile.type_().get() {
        "Unconfined" => Some("unconfined".into()),
        "RuntimeDefault" => Some("runtime/default".into()),
        "Localhost" => Some(format!("localhost/{}", profile.localhost_profile())),
        _ => None,
    }
}

fn profile_named(name: &str) -> Option<Value> {
    let mut written = Value::empty_map();
    let mut profile = SeccompProfileMut::of(&mut written);
    match name.strip_prefix("localhost/") {
        None if name == "unconfined" => profile.type_().set("Unconfined"),
        None if is_runtime_default(name) => profile.type_().set("RuntimeDefault"),
        None | Some("") => return None,
        Some(path) => {
            profile.type_().set("Localhost");
            profile.localhost_profile().set(path);
        }
    }
    Some(written)
}

fn annotated(pod: Pod<'_>, key: &str) -> Option<String> {
    let name = pod.metadata().annotations().get(key)?;
    if name.is_empty() { None } else { Some(name.to_string()) }
}

fn of_pod(pod: Pod<'_>) -> Option<String> {
    annotated(pod, POD_ANNOTATION).or_else(|| name_of(pod.spec().security_context().seccomp_profile()))
}

fn listed(scc: SecurityContextConstraints<'_>) -> impl Iterator<Item = &str> {
    scc.seccomp_profiles().texts().filter(|name| *name != "*")
}

pub(super) fn default_pod(scc: SecurityContextConstraints<'_>, pod: &mut PodMut<'_>) {
    let Some(name) = of_pod(pod.view()).or_else(|| listed(scc).next().map(String::from)) else { return };
    if let Some(profile) = profile_named(&name) {
        pod.spec().ensure().security_context().ensure().seccomp_profile().set(profile);
    }
    pod.metadata().ensure().annotations().insert(POD_ANNOTATION, name);
}

pub(super) fn default_container(pod: Pod<'_>, container: &mut ContainerMut<'_>) {
    if let Some(name) = annotated(pod, &annotation_of(container.view()))
        && let Some(profile) = profile_named(&name)
        && profile != *EffectiveSecurityContext::new(pod, container.view()).seccomp_profile().raw()
    {
        container.security_context().ensure().seccomp_profile().set(profile);
    }
}

pub(super) fn check_pod(errs: &mut FieldErrors, scc: SecurityContextConstraints<'_>, pod: Pod<'_>) {
    if let Some(name) = of_pod(pod) {
        check(errs, scc, POD_ANNOTATION, &name);
    }
}

pub(super) fn check_container(
    errs: &mut FieldErrors,
    scc: SecurityContextConstraints<'_>,
    pod: Pod<'_>,
    container: Container<'_>,
) {
    let key = annotation_of(container);
    let name = name_of(container.security_context().seccomp_profile())
        .or_else(|| annotated(pod, &key))
        .or_else(|| name_of(EffectiveSecurityContext::new(pod, container).seccomp_profile()))
        .or_else(|| of_pod(pod));
    if let Some(name) = name {
        check(errs, scc, &key, &name);
    }
}

fn check(errs: &mut FieldErrors, scc: SecurityContextConstraints<'_>, key: &str, name: &str) {
    let allows =
        |allowed: &str| allowed == "*" || allowed == name || is_runtime_default(allowed) && is_runtime_default(name);
    if scc.seccomp_profiles().texts().any(allows) {
        return;
    }
    let detail = if scc.seccomp_profiles().is_empty() {
        "seccomp may not be set".into()
    } else {
        format!("{name} is not an allowed seccomp profile. Valid values are {}", gofmt::slice(listed(scc)))
    };
    errs.forbidden(FieldPath::new("metadata.annotations").key(key), detail);
}
