//! The `resize` subresource: changing a running pod's CPU and memory.

use wherry_object::{Field, FieldErrors, Value};
use wherry_registry::{Call, Part, ResetFields};
use wherry_views::core_v1::{Container, Pod, PodMut};
use wherry_views::{ListOf, View};

use super::annotations::MIRROR;
use super::containers::is_sidecar;
use super::ephemeral::{WHOLE_POD, change_only_spec};
use super::resources::ResourceList;
use super::strategy::validate_pod;
use wherry_views::pod_totals::has_pod_resources;
use wherry_views::qos_class;

const LISTS: [&str; 2] = ["containers", "initContainers"];

pub(super) struct Resize {
    pub privileged: bool,
}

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
        change_only_spec(pod, old, spec);
    }

    fn validate(&self, errs: &mut FieldErrors, pod: Pod<'_>, old_pod: Pod<'_>) {
        let (spec, old) = (pod.spec(), old_pod.spec());
        if has_pod_resources(spec) {
            return errs.forbidden(WHOLE_POD, "pods with pod-level resources cannot be resized");
        }
        if old_pod.metadata().annotations().contains_key(MIRROR) {
            return errs.forbidden(WHOLE_POD, "static pods cannot be resized");
        }
        if old.os().name() == "windows" {
            return errs.forbidden(WHOLE_POD, "windows pods cannot be resized");
        }
        validate_pod(errs, pod, Some(old_pod), self.privileged);
        let class = old_pod.status().qos_class();
        if class.opt().unwrap_or_else(|| qos_class(old)) != qos_class(spec) {
            errs.invalid((spec, class.get()), "Pod QOS Class may not change as a result of resizing");
        }
        // A kubelet that can resize reports the resources of its running containers.
        let running = old_pod.status().container_statuses().iter().find(|status| status.state().running().is_set());
        if running.is_some_and(|status| !status.resources().is_set()) {
            errs.forbidden(spec, "Pod running on node without support for resize");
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
            if is_sidecar(container) && !validate_resize(errs, container, before) {
                errs.forbidden(spec, "only cpu and memory resources for sidecar containers are mutable");
            } else if !is_sidecar(container) && !container.same_as(before) {
                errs.forbidden(spec, "resources for non-sidecar init containers are immutable");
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

/// Returns whether nothing but CPU and memory changed.
fn validate_resize(errs: &mut FieldErrors, container: Container<'_>, old: Container<'_>) -> bool {
    let keeps_policy = container.resize_policy().same_as(old.resize_policy());
    let (resources, old) = (container.resources(), old.resources());
    let others = |list: ResourceList<'_>| -> Vec<_> {
        list.iter()
            .filter(|(name, _)| !matches!(*name, "cpu" | "memory"))
            .map(|(name, amount)| (name.to_owned(), amount.get()))
            .collect()
    };
    let mut is_same = keeps_policy && resources.claims().same_as(old.claims());
    for (list, before, noun) in
        [(resources.requests(), old.requests(), "requests"), (resources.limits(), old.limits(), "limits")]
    {
        if before.iter().any(|(name, _)| !list.contains_key(name)) {
            errs.forbidden(list, format_args!("resource {noun} cannot be removed"));
        }
        is_same &= others(list) == others(before);
    }
    is_same
}
