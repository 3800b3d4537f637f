//! Seccomp and AppArmor profiles, as fields and as the annotations that came before them.

use wherry_object::gofmt::Quoted;
use wherry_object::{Field, FieldErrors, Value, value};
use wherry_registry::Call;
use wherry_views::core_v1::{AppArmorProfile, ContainerMut, PodMut, PodSpec, SeccompProfile};
use wherry_views::{Edit, MapOf, Text, View};

use super::containers::all_containers;
use crate::checks::Seen;
use crate::volume::sources::validate_descending_path;

pub(super) const SECCOMP_POD: &str = "seccomp.security.alpha.kubernetes.io/pod";
pub(super) const SECCOMP_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub(super) const APPARMOR_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";
const TYPES: &[&str] = &["Localhost", "RuntimeDefault", "Unconfined"];
const MAX_APPARMOR_NAME_LENGTH: usize = 4095;

type Annotations<'a> = MapOf<'a, Text<'a>>;

/// The annotation that `prefix` and a container's name make.
pub(super) fn annotation_for<'a>(annotations: Annotations<'a>, prefix: &str, container: Text<'_>) -> Option<Text<'a>> {
    annotations.get(&[prefix, container.get()].concat())
}

pub(super) fn has_profile_annotations(annotations: Annotations<'_>) -> bool {
    annotations
        .iter()
        .any(|(key, _)| key == SECCOMP_POD || key.starts_with(SECCOMP_PREFIX) || key.starts_with(APPARMOR_PREFIX))
}

pub(super) fn validate_seccomp_profile(errs: &mut FieldErrors, profile: SeccompProfile<'_>) {
    if !profile.is_set() {
        return;
    }
    let (kind, file) = (profile.type_(), profile.localhost_profile());
    if kind.is_empty() {
        errs.required(kind, "type is required when seccompProfile is set");
    } else if !TYPES.contains(&kind.get()) {
        errs.not_supported(kind, TYPES);
    }
    match (kind == "Localhost", file.opt()) {
        (true, None) => errs.required(file, "must be set when seccomp type is Localhost"),
        (true, Some(path)) => validate_descending_path(errs, file, path),
        (false, Some(_)) => errs.invalid((file, profile.raw()), "can only be set when seccomp type is Localhost"),
        (false, None) => {}
    }
}

pub(super) fn validate_apparmor_profile(errs: &mut FieldErrors, profile: AppArmorProfile<'_>) {
    let (kind, name) = (profile.type_(), profile.localhost_profile());
    match kind.get() {
        _ if !profile.is_set() => {}
        "Localhost" if name != name.get().trim() => errs.invalid(name, "must not be padded with whitespace"),
        "Localhost" if name.is_empty() => errs.required(name, "must be set when AppArmor type is Localhost"),
        "Localhost" if name.get().len() > MAX_APPARMOR_NAME_LENGTH => errs.too_long(name, MAX_APPARMOR_NAME_LENGTH),
        "RuntimeDefault" | "Unconfined" if name.is_set() => {
            errs.invalid(name, "can only be set when AppArmor type is Localhost")
        }
        "" => errs.required(kind, "type is required when appArmorProfile is set"),
        other if !TYPES.contains(&other) => errs.not_supported(kind, TYPES),
        _ => {}
    }
}

/// The type and the local profile that an annotation stands for.
fn meaning(annotation: &str, is_seccomp: bool) -> Option<(&'static str, Option<&str>)> {
    match annotation {
        "runtime/default" => Some(("RuntimeDefault", None)),
        "docker/default" if is_seccomp => Some(("RuntimeDefault", None)),
        "unconfined" => Some(("Unconfined", None)),
        _ => annotation.strip_prefix("localhost/").map(|name| ("Localhost", Some(name))),
    }
}

/// Errors point below `field`, which is not always where the annotations are.
pub(super) fn validate_profile_annotations(
    errs: &mut FieldErrors,
    annotations: Annotations<'_>,
    field: impl Field,
    spec: PodSpec<'_>,
) {
    let containers: Seen<&str> = all_containers(spec).map(|container| container.name().get()).collect();
    for (key, value) in annotations.iter().map(|(key, value)| (key, value.get())) {
        if key == SECCOMP_POD || key.starts_with(SECCOMP_PREFIX) {
            let path = field.field_path().child(key);
            match meaning(value, true) {
                Some((_, file)) => validate_descending_path(errs, path, file.unwrap_or("")),
                None => errs.invalid((path, value), "must be a valid seccomp profile"),
            }
        } else if let Some(container) = key.strip_prefix(APPARMOR_PREFIX) {
            let path = field.field_path().key(key);
            if !containers.contains(container) {
                errs.invalid((&path, container), "container not found");
            }
            if !value.is_empty() && meaning(value, false).is_none() {
                errs.invalid((path, value), format_args!("invalid AppArmor profile name: {}", Quoted(value)));
            }
        }
    }
}

/// `profile` is either kind, since both have the same fields.
fn validate_agreement(
    errs: &mut FieldErrors,
    annotation: Option<Text<'_>>,
    profile: SeccompProfile<'_>,
    at: SeccompProfile<'_>,
    what: &str,
) {
    let Some(annotation) = annotation.filter(|_| TYPES.contains(&profile.type_().get())) else { return };
    match meaning(annotation.get(), what == "seccomp").filter(|(kind, _)| profile.type_() == *kind) {
        None => errs.forbidden(at.type_(), format_args!("{what} type in annotation and field must match")),
        Some((_, name @ Some(_))) if name != profile.localhost_profile().opt() => {
            errs.forbidden(at.localhost_profile(), format_args!("{what} profile in annotation and field must match"));
        }
        Some(_) => {}
    }
}

pub(super) fn validate_seccomp_agreement(errs: &mut FieldErrors, annotations: Annotations<'_>, spec: PodSpec<'_>) {
    let profile = spec.security_context().seccomp_profile();
    validate_agreement(errs, annotations.get(SECCOMP_POD), profile, profile, "seccomp");
    for container in all_containers(spec) {
        let profile = container.security_context().seccomp_profile();
        validate_agreement(
            errs,
            annotation_for(annotations, SECCOMP_PREFIX, container.name()),
            profile,
            profile,
            "seccomp",
        );
    }
}

pub(super) fn validate_apparmor_agreement(errs: &mut FieldErrors, annotations: Annotations<'_>, spec: PodSpec<'_>) {
    for container in all_containers(spec).filter(|_| spec.os().name() != "windows") {
        let own = container.security_context().app_armor_profile();
        let effective = own.if_set().unwrap_or(spec.security_context().app_armor_profile());
        validate_agreement(
            errs,
            annotation_for(annotations, APPARMOR_PREFIX, container.name()),
            effective.cast(),
            own.cast(),
            "apparmor",
        );
    }
}

/// Gives each container without an AppArmor field the one that its annotation stands for.
pub(super) fn adopt_apparmor_annotations(call: &Call<'_>, mut pod: PodMut<'_>) {
    let view = pod.view();
    if !has_profile_annotations(view.metadata().annotations()) || view.spec().os().name() == "windows" {
        return;
    }
    let (annotations, of_pod) =
        (view.metadata().annotations().raw().clone(), view.spec().security_context().app_armor_profile().raw().clone());
    let mut adopt = |mut container: ContainerMut<'_>| {
        let name = container.view().name();
        let Some(annotation) = annotation_for(View::of(&annotations), APPARMOR_PREFIX, name) else { return };
        if container.view().security_context().app_armor_profile().is_set() {
            return;
        }
        let profile = apparmor_field(annotation.get());
        if profile.as_ref() == Some(&of_pod) {
            return;
        }
        call.warn(format!("metadata.annotations[{APPARMOR_PREFIX}{name}]: deprecated since v1.30; use the \"appArmorProfile\" field instead"));
        if let Some(profile) = profile {
            container.security_context().ensure().app_armor_profile().set(profile);
        }
    };
    let mut spec = pod.spec().ensure();
    spec.init_containers().for_each(&mut adopt);
    spec.containers().for_each(&mut adopt);
    spec.ephemeral_containers().for_each(|mut container| adopt(Edit::of(container.raw_mut())));
}

fn apparmor_field(annotation: &str) -> Option<Value> {
    let (kind, name) = meaning(annotation, false)?;
    let (mut profile, mut errs) = (value!({"type": kind}), FieldErrors::new());
    if let Some(name) = name {
        profile.set("localhostProfile", name);
    }
    validate_apparmor_profile(&mut errs, View::of(&profile));
    errs.is_empty().then_some(profile)
}
