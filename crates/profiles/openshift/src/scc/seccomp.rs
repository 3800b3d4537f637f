//! Seccomp profiles, which SCCs name as the old annotations did.

use wherry_object::{FieldErrors, FieldPath, Value, gofmt, value};

use super::containers::effective;
use crate::{lists, texts};

const OF_POD: &str = "seccomp.security.alpha.kubernetes.io/pod";

fn key_of(container: &Value) -> String {
    format!("container.seccomp.security.alpha.kubernetes.io/{}", container["name"].text())
}

fn name_of(profile: &Value) -> Option<String> {
    match profile["type"].text() {
        "Unconfined" => Some("unconfined".into()),
        "RuntimeDefault" => Some("runtime/default".into()),
        "Localhost" => Some(format!("localhost/{}", profile["localhostProfile"].text())),
        _ => None,
    }
}

fn profile_named(name: &str) -> Option<Value> {
    match name {
        "unconfined" => Some(value!({"type": "Unconfined"})),
        "runtime/default" | "docker/default" => Some(value!({"type": "RuntimeDefault"})),
        _ => name
            .strip_prefix("localhost/")
            .filter(|path| !path.is_empty())
            .map(|path| value!({"type": "Localhost", "localhostProfile": path})),
    }
}

fn annotated(pod: &Value, key: &str) -> Option<String> {
    pod.annotations().get(key).map(|name| name.text().to_owned()).filter(|name| !name.is_empty())
}

fn of_pod(pod: &Value) -> Option<String> {
    annotated(pod, OF_POD).or_else(|| name_of(&pod["spec"]["securityContext"]["seccompProfile"]))
}

fn named(scc: &Value) -> impl Iterator<Item = &str> + Clone {
    texts(&scc["seccompProfiles"]).filter(|name| *name != "*")
}

pub(super) fn default_pod(scc: &Value, pod: &mut Value) {
    let Some(name) = of_pod(pod).or_else(|| named(scc).next().map(String::from)) else { return };
    if let Some(profile) = profile_named(&name) {
        pod.entry("spec").entry("securityContext").set("seccompProfile", profile);
    }
    pod.entry("metadata").entry("annotations").set(OF_POD, name);
}

pub(super) fn default_container(pod: &Value, container: &mut Value) {
    let profile = annotated(pod, &key_of(container)).and_then(|name| profile_named(&name));
    if let Some(profile) = profile.filter(|profile| profile != effective(pod, container, "seccompProfile")) {
        container.entry("securityContext").set("seccompProfile", profile);
    }
}

pub(super) fn check_pod(errs: &mut FieldErrors, scc: &Value, pod: &Value) {
    check(errs, scc, OF_POD, of_pod(pod));
}

pub(super) fn check_container(errs: &mut FieldErrors, scc: &Value, pod: &Value, container: &Value) {
    let key = key_of(container);
    let name = name_of(&container["securityContext"]["seccompProfile"]).or_else(|| annotated(pod, &key));
    check(
        errs,
        scc,
        &key,
        name.or_else(|| name_of(effective(pod, container, "seccompProfile"))).or_else(|| of_pod(pod)),
    );
}

fn check(errs: &mut FieldErrors, scc: &Value, key: &str, name: Option<String>) {
    let is_default = |name: &str| matches!(name, "runtime/default" | "docker/default");
    let is_allowed = |name: &str| named(scc).any(|allowed| allowed == name || is_default(allowed) && is_default(name));
    let Some(name) = name.filter(|name| !lists(&scc["seccompProfiles"], "*") && !is_allowed(name)) else { return };
    let detail = match named(scc).next() {
        None => "seccomp may not be set".into(),
        Some(_) => format!("{name} is not an allowed seccomp profile. Valid values are {}", gofmt::slice(named(scc))),
    };
    errs.forbidden(FieldPath::new("pod.metadata.annotations").key(key), detail);
}
