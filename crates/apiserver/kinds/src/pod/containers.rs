use wherry_object::{FieldErrors, names};
use wherry_release::Version;
use wherry_views::View;
use wherry_views::core_v1::{Container, PodSpec};

use super::resources::{validate_container_resource_name, validate_requirements};
use super::scope::Scope;
use super::{environment, mounts, network, probes, security};
use crate::checks::{Seen, forbid, require, require_one_of, require_well_formed, under};

/// Init, regular and ephemeral containers, in that order.
pub(super) fn all_containers(spec: PodSpec<'_>) -> impl Iterator<Item = Container<'_>> + Clone {
    spec.init_containers()
        .iter()
        .chain(spec.containers().iter())
        .chain(spec.ephemeral_containers().iter().map(View::cast))
}

/// An init container that keeps running beside the others.
pub(super) fn is_sidecar(container: Container<'_>) -> bool {
    container.restart_policy() == "Always"
}

pub(super) fn validate_containers(errs: &mut FieldErrors, scope: &Scope<'_>) {
    let spec = scope.spec;
    let mut names = Seen::new();
    if spec.containers().is_empty() {
        errs.required(spec.containers(), "");
    }
    for container in spec.containers().iter() {
        validate_common(errs, container, scope);
        if !names.insert(container.name().get()) {
            errs.duplicate(container.name());
        }
        probes::validate_probes_and_hooks(errs, container, spec);
    }
    network::validate_host_port_conflicts(errs, spec.containers(), spec.containers().iter());
    for container in spec.init_containers().iter() {
        validate_common(errs, container, scope);

        let name = container.name().get();
        if names.contains(name) || !name.is_empty() && !names.insert(name) {
            errs.duplicate(container.name());
        }
        // Init containers run one at a time, so each may use the same host ports.
        network::validate_host_port_conflicts(errs, spec.init_containers(), [container].into_iter());
        if is_sidecar(container) {
            probes::validate_probes_and_hooks(errs, container, spec);
            continue;
        }
        const ONLY_SIDECARS: &str = "may not be set for init containers without restartPolicy=Always";
        forbid(errs, container.lifecycle(), ONLY_SIDECARS);
        for probe in [container.liveness_probe(), container.readiness_probe(), container.startup_probe()] {
            forbid(errs, probe, ONLY_SIDECARS);
        }
    }
    if !spec.ephemeral_containers().is_empty() {
        validate_ephemeral(errs, scope, &names);
    }
}

fn validate_ephemeral(errs: &mut FieldErrors, scope: &Scope<'_>, others: &Seen<&str>) {
    const NOT_EPHEMERAL: &str = "cannot be set for an Ephemeral Container";
    let mut names = Seen::new();
    for container in scope.spec.ephemeral_containers().iter() {
        validate_common(errs, container.cast(), scope);
        validate_image_has_no_padding(errs, container.cast());
        if others.contains(container.name().get()) || !names.insert(container.name().get()) {
            errs.duplicate(container.name());
        }
        let target = container.target_container_name();
        if !target.is_empty() && !others.contains(target.get()) {
            errs.not_found(target);
        }
        for field in
            ["ports", "resources", "resizePolicy", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle"]
        {
            let value = &container.raw()[field];
            if !(value.is_null() || field == "resources" && value.entries().is_empty()) {
                errs.forbidden(under(container, field), NOT_EPHEMERAL);
            }
        }
        for mount in container.volume_mounts().iter() {
            forbid(errs, mount.sub_path(), NOT_EPHEMERAL);
            forbid(errs, mount.sub_path_expr(), NOT_EPHEMERAL);
        }
    }
}

/// A template may hold a blank image for a trigger to fill in, but a pod may not.
pub(super) fn validate_image_has_no_padding(errs: &mut FieldErrors, container: Container<'_>) {
    if container.image() != container.image().get().trim() {
        errs.invalid(container.image(), "must not have leading or trailing whitespace");
    }
}

fn validate_common(errs: &mut FieldErrors, container: Container<'_>, scope: &Scope<'_>) {
    require_well_formed(errs, container.name(), names::dns1123_label);
    require(errs, container.image());
    require_one_of(errs, container.termination_message_policy(), &["File", "FallbackToLogsOnError"]);
    network::validate_ports(errs, container.ports());
    environment::validate_environment(errs, scope.allow.release, container);
    mounts::validate_mounts_and_devices(errs, container, &scope.volumes);
    require_one_of(errs, container.image_pull_policy(), &["Always", "IfNotPresent", "Never"]);
    validate_requirements(errs, container.resources(), scope, |errs, amount, name| {
        validate_container_resource_name(errs, amount, name)
    });
    validate_resize_policy(errs, container, scope);
    security::validate_container_security(errs, container.security_context(), scope);
}

fn validate_resize_policy(errs: &mut FieldErrors, container: Container<'_>, scope: &Scope<'_>) {
    let policies = container.resize_policy();
    let mut resources = Seen::new();
    for policy in policies.iter() {
        let resource = policy.resource_name().get();
        let restart = policy.restart_policy().get();
        if !resources.insert(resource) {
            errs.duplicate((policy, resource));
        }
        for (value, choices) in [(resource, ["cpu", "memory"]), (restart, ["NotRequired", "RestartContainer"])] {
            if value.is_empty() {
                errs.required(policies, "");
            } else if !choices.contains(&value) {
                errs.not_supported((policies, value), &choices);
            }
        }
        if scope.spec.restart_policy() == "Never" && restart != "NotRequired" {
            let whose = if scope.allow.release.is_at_least(Version::V1_36) { "pod " } else { "" };
            errs.invalid(
                (policies, restart),
                format_args!("must be 'NotRequired' when {whose}`restartPolicy` is 'Never'"),
            );
        }
    }
}
