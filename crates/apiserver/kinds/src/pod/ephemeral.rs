//! The `ephemeralcontainers` subresource.

use std::collections::HashMap;

use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, Value};
use wherry_registry::{Call, Part, ResetFields};
use wherry_release::Release;
use wherry_views::core_v1::{Pod, PodMut};
use wherry_views::{Edit, View};

use super::Templates;
use super::annotations::MIRROR;
use super::gates::drop_gated_spec_fields;
use super::strategy::validate_pod;

/// How upstream prints a path with an empty name.
pub(super) const WHOLE_POD: &str = "[]";

pub(super) struct EphemeralContainers(pub Templates);

impl Part for EphemeralContainers {
    type View<'a> = Pod<'a>;
    type Edit<'a> = PodMut<'a>;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::exclude(&[&["status"]])
    }

    fn prepare(&self, _: &Call<'_>, pod: PodMut<'_>, old: Pod<'_>) {
        let mut spec = old.spec().raw().clone();
        spec.copy_from(pod.view().spec().raw(), "ephemeralContainers");
        change_only_spec(self.0.release, pod, old, spec);
    }

    fn validate(&self, errs: &mut FieldErrors, pod: Pod<'_>, old: Pod<'_>) {
        if pod.metadata().annotations().contains_key(MIRROR) {
            return errs.forbidden(WHOLE_POD, "static pods do not support ephemeral containers");
        }
        validate_pod(errs, pod, Some(old), self.0);
        let containers = pod.spec().ephemeral_containers();
        let by_name: HashMap<_, _> = containers.iter().map(|container| (container.name().get(), container)).collect();
        for before in old.spec().ephemeral_containers().iter() {
            let fate = match by_name.get(before.name().get()) {
                None => "removed",
                Some(container) if !container.same_as(before) => "changed",
                Some(_) => continue,
            };
            errs.forbidden(
                containers,
                format_args!("existing ephemeral containers {} may not be {fate}\n", Quoted(before.name().get())),
            );
        }
    }
}

/// Makes `pod` the old one with another spec, and counts the generation.
pub(super) fn change_only_spec(release: Release, mut pod: PodMut<'_>, old: Pod<'_>, mut spec: Value) {
    drop_gated_spec_fields(release, Edit::of(&mut spec), Some(old.spec()));
    pod.raw_mut().set("spec", spec);
    pod.raw_mut().copy_from(old.raw(), "status");
    for key in ["deletionTimestamp", "labels", "annotations", "finalizers", "ownerReferences"] {
        pod.raw_mut().entry("metadata").copy_from(old.metadata().raw(), key);
    }
    if !pod.view().spec().same_as(old.spec()) {
        pod.metadata().ensure().generation().set(old.raw().generation().saturating_add(1));
    }
}
