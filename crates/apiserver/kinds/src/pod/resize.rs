//! The `resize` subresource: changing a running pod's CPU and memory.

use wherry_object::{Field, FieldErrors, Value};
use wherry_registry::{Call, Part, ResetFields};
use wherry_release::{Gate, Release, Version};
use wherry_views::core_v1::{Container, Pod, PodMut, PodSpec, ResourceRequirements};
use wherry_views::{ListOf, View};

use super::Templates;
use super::annotations::MIRROR;
use super::containers::is_sidecar;
use super::ephemeral::{WHOLE_POD, change_only_spec};
use super::resources::ResourceList;
use super::strategy::validate_pod;
use wherry_views::pod_totals::has_pod_resources;
use wherry_views::qos_class;

const LISTS: [&str; 2] = ["containers", "initContainers"];

pub(super) struct Resize(pub Templates);

impl Part for Resize {
    type View<'a> = Pod<'a>;
    type Edit<'a> = PodMut<'a>;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::exclude(&[&["status"]])
    }

    fn prepare(&self, _: &Call<'_>, pod: PodMut<'_>, old: Pod<'_>) {
        let (written, mut spec) = (pod.view().spec().raw(), old.spec().raw().clone());
        for list in LISTS {
            // Containers that don't pair up are left for validation to refuse.
            if written[list].items().len() != spec[list].items().len() {
                spec.copy_from(written, list);
                continue;
            }
            let containers =
                spec.get_mut(list).and_then(Value::as_list_mut).into_iter().flat_map(|list| list.make_mut());
            for (container, wanted) in containers.zip(written[list].items()) {
                ["name", "resources", "resizePolicy"].into_iter().for_each(|key| container.copy_from(wanted, key));
            }
        }
        if self.0.release.has(Gate::InPlacePodLevelResourcesVerticalScaling) {
            spec.copy_from(written, "resources");
        }
        change_only_spec(self.0.release, pod, old, spec);
    }

    fn validate(&self, errs: &mut FieldErrors, pod: Pod<'_>, old_pod: Pod<'_>) {
        let (spec, old, release) = (pod.spec(), old_pod.spec(), self.0.release);
        if has_pod_resources(spec) && !release.is_at_least(Version::V1_35) {
            return errs.forbidden(WHOLE_POD, "pods with pod-level resources cannot be resized");
        }
        if old_pod.metadata().annotations().contains_key(MIRROR) {
            return errs.forbidden(WHOLE_POD, "static pods cannot be resized");
        }
        if old.os().name() == "windows" {
            return errs.forbidden(WHOLE_POD, "windows pods cannot be resized");
        }
        validate_pod(errs, pod, Some(old_pod), self.0);
        let class = old_pod.status().qos_class();
        if class.opt().unwrap_or_else(|| qos_class(old)) != qos_class(spec) {
            errs.invalid((spec, class.get()), "Pod QOS Class may not change as a result of resizing");
        }
        // A kubelet that can resize reports the resources of its running containers.
        let running = old_pod.status().container_statuses().iter().find(|status| status.state().running().is_set());
        if running.is_some_and(|status| !status.resources().is_set()) {
            errs.forbidden(spec, "Pod running on node without support for resize");
        }
        if has_pod_resources(spec) || has_pod_resources(old) {
            validate_pod_level(errs, release, spec, old);
        }
        if !(validate_order(errs, spec.containers(), old.containers())
            & validate_order(errs, spec.init_containers(), old.init_containers()))
        {
            return;
        }
        for (container, before) in spec.containers().iter().zip(old.containers().iter()) {
            if !validate_resize(errs, container, before) {
                errs.forbidden(spec, "only cpu and memory resources are mutable");
            }
        }
        for (container, before) in spec.init_containers().iter().zip(old.init_containers().iter()) {
            if !is_sidecar(container) && !release.has(Gate::InPlacePodVerticalScalingInitContainers) {
                if !container.same_as(before) {
                    errs.forbidden(spec, "resources for non-sidecar init containers are immutable");
                }
            } else if validate_resize(errs, container, before) {
                let restarts = container.resize_policy().iter().any(|it| it.restart_policy() == "RestartContainer");
                if restarts && !is_sidecar(container) && !container.same_as(before) {
                    let cause =
                        "non-sidecar init containers with a resize policy of RestartContainer cannot be resized";
                    errs.forbidden(container, cause);
                }
            } else if release.is_at_least(Version::V1_36) {
                errs.forbidden(container, "only cpu and memory resources for init or sidecar containers are mutable");
            } else {
                errs.forbidden(spec, "only cpu and memory resources for sidecar containers are mutable");
            }
        }
    }
}

/// Returns whether the containers pair up.
fn validate_order<'a, 'b>(
    errs: &mut FieldErrors,
    containers: ListOf<'a, Container<'a>>,
    old: ListOf<'b, Container<'b>>,
) -> bool {
    let (before, noun) = (errs.len(), containers.field_path());
    let noun = noun.as_str().trim_start_matches("spec.");
    if containers.len() != old.len() {
        errs.forbidden(containers, format_args!("{noun} may not be added or removed on resize"));
    } else {
        for (container, _) in
            containers.iter().zip(old.iter()).filter(|(container, old)| container.name() != old.name().get())
        {
            errs.forbidden(container.name(), format_args!("{noun} may not be renamed or reordered on resize"));
        }
    }
    errs.len() == before
}

fn validate_pod_level(errs: &mut FieldErrors, release: Release, spec: PodSpec<'_>, old: PodSpec<'_>) {
    if !release.has(Gate::InPlacePodLevelResourcesVerticalScaling) {
        errs.forbidden(WHOLE_POD, "resize of pods with pod-level resources is forbidden when InPlacePodLevelResourcesVerticalScalingEnabled feature gate is disabled");
    }
    if old.resources().is_set() && !spec.resources().is_set() {
        errs.forbidden(spec.resources(), "pod-level resources cannot be removed");
    } else if !validate_amounts(errs, spec.resources(), old.resources(), "pod-level resource") {
        errs.forbidden(spec, "only cpu and memory resources are mutable at pod-level");
    }
}

/// Returns whether nothing but CPU and memory changed.
fn validate_resize(errs: &mut FieldErrors, container: Container<'_>, old: Container<'_>) -> bool {
    validate_amounts(errs, container.resources(), old.resources(), "resource")
        && container.resize_policy().same_as(old.resize_policy())
}

fn validate_amounts(
    errs: &mut FieldErrors,
    resources: ResourceRequirements<'_>,
    old: ResourceRequirements<'_>,
    subject: &str,
) -> bool {
    let others = |list: ResourceList<'_>| -> Vec<_> {
        list.iter()
            .filter(|(name, _)| !matches!(*name, "cpu" | "memory"))
            .map(|(name, amount)| (name.to_owned(), amount.get()))
            .collect()
    };
    let mut is_same = resources.claims().same_as(old.claims());
    for (list, before, noun) in
        [(resources.requests(), old.requests(), "requests"), (resources.limits(), old.limits(), "limits")]
    {
        if before.iter().any(|(name, _)| !list.contains_key(name)) {
            errs.forbidden(list, format_args!("{subject} {noun} cannot be removed"));
        }
        is_same &= others(list) == others(before);
    }
    is_same
}
