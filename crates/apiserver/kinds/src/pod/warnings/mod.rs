//! What is valid in a pod but probably not meant.

mod files;
mod ports;

use wherry_object::gofmt::Quoted;
use wherry_object::names;
use wherry_registry::Call;
use wherry_views::View;
use wherry_views::core_v1::{Container, PodSpec, PodTemplateSpec};
use wherry_views::meta_v1::LabelSelector;

use super::affinity::affinity_terms;
use super::containers::all_containers;
use super::node_selector::{node_label_advice, warn_about_node_label, warn_about_node_selector_term};
use super::profiles::{APPARMOR_PREFIX, SECCOMP_POD, SECCOMP_PREFIX, annotation_for, has_profile_annotations};
use super::resources::ResourceList;
use crate::addresses::warn_about_ip;
use crate::checks::Seen;
use crate::volume::sources::warn_about_source;
use crate::volume::warn_about_claim_spec;
use crate::warnings::{warn, warn_about_fractional_bytes};

/// A pod can stand for `pod`, as it has the same two fields.
pub(super) fn warn_about_pod(call: &Call<'_>, pod: PodTemplateSpec<'_>, is_template: bool) {
    let spec = pod.spec();
    warn_about_placement(call, spec);
    warn_about_annotations(call, pod, is_template);
    for volume in spec.volumes().iter() {
        warn_about_source(call, volume);
        if let Some(template) = volume.ephemeral().volume_claim_template().if_set() {
            warn_about_claim_spec(call, template.spec());
        }
        files::warn_about_overlaps(call, volume);
    }
    let mut addresses = Seen::new();
    for address in spec.host_aliases().iter().map(|alias| alias.ip()) {
        if !addresses.insert(address.get()) {
            warn(call, address, format_args!("duplicate ip {}", Quoted(address.get())));
        }
        warn_about_ip(call, address);
    }
    let mut secrets = Seen::new();
    for name in spec.image_pull_secrets().iter().map(|secret| secret.name()) {
        if !secrets.insert(name.get()) {
            warn(call, name, format_args!("duplicate name {}", Quoted(name.get())));
        }
        if name.is_empty() {
            warn(call, name, "invalid empty name \"\"");
        }
    }
    warn_about_bytes(call, spec.overhead());
    for container in all_containers(spec) {
        warn_about_container(call, container);
    }
    ports::warn_about_ports(call, spec);
    if spec.termination_grace_period_seconds().get() < 0 {
        warn(
            call,
            spec.termination_grace_period_seconds(),
            "must be >= 0; negative values are invalid and will be treated as 1",
        );
    }
    for server in spec.dns_config().nameservers().iter() {
        warn_about_ip(call, server);
    }
}

fn warn_about_bytes(call: &Call<'_>, list: ResourceList<'_>) {
    warn_about_fractional_bytes(call, list.get("memory"));
    warn_about_fractional_bytes(call, list.get("ephemeral-storage"));
}

fn warn_about_placement(call: &Call<'_>, spec: PodSpec<'_>) {
    let warn_if_null = |selector: LabelSelector<'_>| {
        if !selector.is_set() {
            warn(call, selector, "a null labelSelector results in matching no pod");
        }
    };
    for (label, value) in spec.node_selector().iter() {
        if let Some(advice) = node_label_advice(label) {
            warn(call, value, advice);
        }
    }
    for constraint in spec.topology_spread_constraints().iter() {
        warn_about_node_label(call, constraint.topology_key());
        warn_if_null(constraint.label_selector());
    }
    let Some(affinity) = spec.affinity().if_set() else { return };
    let nodes = affinity.node_affinity();
    for term in nodes.required_during_scheduling_ignored_during_execution().node_selector_terms().iter() {
        warn_about_node_selector_term(call, term);
    }
    for term in
        nodes.preferred_during_scheduling_ignored_during_execution().iter().map(|preferred| preferred.preference())
    {
        warn_about_node_selector_term(call, term);
        for value in term.match_expressions().iter().flat_map(|rule| rule.values().iter()) {
            for problem in names::label_value(value.get()) {
                warn(call, value, format_args!("{value} is invalid, {problem}"));
            }
        }
    }
    for term in affinity_terms(affinity) {
        warn_if_null(term.label_selector());
    }
}

fn warn_about_annotations(call: &Call<'_>, pod: PodTemplateSpec<'_>, is_template: bool) {
    const NO_SECCOMP: &str = "non-functional in v1.27+; use the \"seccompProfile\" field instead";
    let annotations = pod.metadata().annotations();
    let context = pod.spec().security_context();
    for (key, value) in annotations.iter() {
        match key {
            "scheduler.alpha.kubernetes.io/critical-pod" => {
                warn(call, value, "non-functional in v1.16+; use the \"priorityClassName\" field instead")
            }
            "security.alpha.kubernetes.io/sysctls" | "security.alpha.kubernetes.io/unsafe-sysctls" => {
                warn(call, value, "non-functional in v1.11+; use the \"sysctls\" field instead");
            }
            SECCOMP_POD if !context.seccomp_profile().is_set() => warn(call, value, NO_SECCOMP),
            _ => {}
        }
    }
    if !has_profile_annotations(annotations) {
        return;
    }
    for container in all_containers(pod.spec()) {
        let own = container.security_context();
        if let Some(value) =
            annotation_for(annotations, SECCOMP_PREFIX, container.name()).filter(|_| !own.seccomp_profile().is_set())
        {
            warn(call, value, NO_SECCOMP);
        }
        // A pod is warned when its annotations are turned into fields.
        let lacks_field = is_template && !own.app_armor_profile().is_set() && !context.app_armor_profile().is_set();
        if let Some(value) = annotation_for(annotations, APPARMOR_PREFIX, container.name()).filter(|_| lacks_field) {
            warn(call, value, "deprecated since v1.30; use the \"appArmorProfile\" field instead");
        }
    }
}

fn warn_about_container(call: &Call<'_>, container: Container<'_>) {
    warn_about_bytes(call, container.resources().limits());
    warn_about_bytes(call, container.resources().requests());
    let mut defined = Seen::new();
    for variable in container.env().iter().filter(|variable| !defined.insert(variable.name().get())) {
        // Building on the earlier value, as in `PATH=$(PATH):/more`, is a fair reason to repeat a name.
        let value = variable.value().get();
        let earlier = format!("$({})", variable.name());
        if value == earlier || !value.contains(&earlier) {
            warn(
                call,
                variable,
                format_args!(
                    "hides previous definition of {}, which may be dropped when using apply",
                    Quoted(variable.name().get())
                ),
            );
        }
    }
}
