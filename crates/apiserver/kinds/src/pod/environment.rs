//! Environment variables, and the references to a pod's own fields that volumes also use.

use std::collections::HashMap;

use wherry_object::gofmt;
use wherry_object::{FieldErrors, names};
use wherry_registry::NameRule;
use wherry_release::{Gate, Release};
use wherry_views::core_v1::{Container, EnvFromSource, EnvVar, ObjectFieldSelector, PodSpec, ResourceFieldSelector};
use wherry_views::{Text, View};

use crate::checks::{empty_or_well_formed, require, require_well_formed, well_formed};

const VARIABLE_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
pub(super) const FILE_FIELDS: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const BYTE_DIVISORS: &[&str] = &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub(super) fn validate_environment(errs: &mut FieldErrors, release: Release, container: Container<'_>) {
    for variable in container.env().iter() {
        require_well_formed(errs, variable.name(), names::relaxed_env_var_name);
        if variable.value_from().is_set() {
            validate_value_from(errs, release, variable);
        }
    }
    for source in container.env_from().iter() {
        match validate_env_from(errs, source) {
            0 => errs.invalid((container.env_from(), ""), "must specify one of: `configMapRef` or `secretRef`"),
            1 => {}
            _ => errs.invalid((container.env_from(), ""), "may not have more than one field specified at a time"),
        }
    }
}

/// Returns the number of sources.
fn validate_env_from(errs: &mut FieldErrors, source: EnvFromSource<'_>) -> usize {
    empty_or_well_formed(errs, source.prefix(), names::relaxed_env_var_name);
    let names =
        [source.config_map_ref().if_set().map(|it| it.name()), source.secret_ref().if_set().map(|it| it.name())];
    for name in names.into_iter().flatten() {
        require_well_formed(errs, name, |name| NameRule::Subdomain.check(name, true));
    }
    names.iter().flatten().count()
}

fn validate_value_from(errs: &mut FieldErrors, release: Release, variable: EnvVar<'_>) {
    let source = variable.value_from();
    let validate_key = |errs: &mut FieldErrors, name: Text<'_>, key: Text<'_>| {
        well_formed(errs, name, names::dns1123_subdomain);
        require_well_formed(errs, key, names::config_map_key);
    };
    if let Some(selector) = source.field_ref().if_set() {
        validate_field_selector(errs, selector, VARIABLE_FIELDS);
    }
    if let Some(selector) = source.resource_field_ref().if_set() {
        validate_resource_selector(errs, selector);
    }
    if let Some(selector) = source.config_map_key_ref().if_set() {
        validate_key(errs, selector.name(), selector.key());
    }
    if let Some(selector) = source.secret_key_ref().if_set() {
        validate_key(errs, selector.name(), selector.key());
    }
    if let Some(selector) = source.file_key_ref().if_set() {
        require_well_formed(errs, selector.key(), names::relaxed_env_var_name);
        require_well_formed(errs, selector.volume_name(), names::dns1123_label);
        if require(errs, selector.path()) && selector.path().get().split('/').any(|step| step == "..") {
            errs.invalid(selector.path(), "must not contain '..'");
        }
    }
    let problem = match source.raw().entries().len() {
        0 if release.has(Gate::EnvFiles) => {
            "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef`, `secretKeyRef` or `fileKeyRef`"
        }
        0 => "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`",
        _ if !variable.value().is_empty() => "may not be specified when `value` is not empty",
        1 => return,
        _ => "may not have more than one field specified at a time",
    };
    errs.invalid((source, ""), problem);
}

pub(super) fn validate_file_volumes(errs: &mut FieldErrors, spec: PodSpec<'_>) {
    let variables = super::containers::all_containers(spec).flat_map(|container| container.env().iter());
    let mut selectors = variables.filter_map(|variable| variable.value_from().file_key_ref().if_set()).peekable();
    if selectors.peek().is_none() {
        return;
    }
    let volumes = HashMap::<_, _>::from_iter(spec.volumes().iter().map(|volume| (volume.name().get(), volume)));
    for name in selectors.map(|selector| selector.volume_name()) {
        match volumes.get(name.get()) {
            None => errs.not_found(name),
            Some(volume) if volume.empty_dir().is_set() => {}
            Some(_) => errs.invalid(name, "referenced volume must be of type emptyDir"),
        }
    }
}

pub(super) fn validate_field_selector(errs: &mut FieldErrors, selector: ObjectFieldSelector<'_>, supported: &[&str]) {
    let (version, field) = (selector.api_version(), selector.field_path());
    if !require(errs, version) || !require(errs, field) {
        return;
    }
    let subscript =
        field.get().strip_suffix("']").and_then(|path| path.split_once("['")).filter(|(map, _)| !map.is_empty());
    let problem = match (subscript, field.get()) {
        _ if version != "v1" => format!("unsupported pod version: {version}"),
        (Some(("metadata.annotations", key)), _) => {
            return errs.invalid_each((selector, key), names::qualified_name(&key.to_lowercase()));
        }
        (Some(("metadata.labels", key)), _) => return errs.invalid_each((selector, key), names::qualified_name(key)),
        (Some(_), path) => format!("field label does not support subscript: {path}"),
        (None, path) => {
            // Old clients call the node's name `spec.host`.
            let path = if path == "spec.host" { "spec.nodeName" } else { path };
            if supported.contains(&path) {
                return;
            }
            if VARIABLE_FIELDS.contains(&path)
                || FILE_FIELDS.contains(&path)
                || matches!(path, "spec.restartPolicy" | "spec.schedulerName" | "status.phase")
            {
                return errs.not_supported((field, path), supported);
            }
            format!("field label not supported: {path}")
        }
    };
    errs.invalid(field, format_args!("error converting fieldPath: {problem}"));
}

pub(super) fn validate_resource_selector(errs: &mut FieldErrors, selector: ResourceFieldSelector<'_>) {
    let resource = selector.resource();
    let name = resource.get().strip_prefix("limits.").or(resource.get().strip_prefix("requests.")).unwrap_or("");
    if require(errs, resource) && !RESOURCES.contains(&resource.get()) && !name.starts_with("hugepages-") {
        errs.not_supported(resource, RESOURCES);
    }
    validate_divisor(errs, selector);
}

pub(super) fn validate_divisor(errs: &mut FieldErrors, selector: ResourceFieldSelector<'_>) {
    let (resource, divisor) = (selector.resource().get(), selector.divisor());
    if divisor.get().is_zero() {
        return;
    }
    let kind = match resource.strip_prefix("limits.").or(resource.strip_prefix("requests.")) {
        Some("cpu") if !matches!(divisor.raw().text(), "1m" | "1") => {
            return errs
                .invalid((divisor, resource), "only divisor's values 1m and 1 are supported with the cpu resource");
        }
        Some("memory") => "memory",
        Some("ephemeral-storage") => "local ephemeral storage",
        Some(name) if name.starts_with("hugepages-") => "hugepages",
        _ => return,
    };
    if !BYTE_DIVISORS.contains(&divisor.raw().text()) {
        let divisors = gofmt::join(BYTE_DIVISORS, ", ");
        errs.invalid(
            (divisor, resource),
            format_args!("only divisor's values {divisors} are supported with the {kind} resource"),
        );
    }
}
