//! The gated parts of a pod's spec that are more than a field. The schema marks the others.
//!
//! Each is dropped while its gate is off, unless the stored object already has it.

use std::collections::HashSet;

use wherry_views::core_v1::{ContainerMut, PodSpec, PodSpecMut};

use super::containers::all_containers;
use super::restarts::uses_restart_rules;
use crate::prelude::*;

pub(super) fn drop_gated_spec_fields(release: Release, mut spec: PodSpecMut<'_>, old: Option<PodSpec<'_>>) {
    let is_refused = |gate, spec: &PodSpecMut<'_>, is_used: fn(PodSpec<'_>) -> bool| {
        !release.has(gate) && is_used(spec.view()) && !old.is_some_and(is_used)
    };
    if is_refused(Gate::ContainerStopSignals, &spec, has_stop_signal) {
        edit_containers(&mut spec, drop_stop_signal);
    }
    if is_refused(Gate::ProcMountType, &spec, has_proc_mount) {
        edit_containers(&mut spec, |mut container| {
            if container.view().security_context().proc_mount().is_set() {
                container.security_context().ensure().proc_mount().set("Default");
            }
        });
    }
    if is_refused(Gate::ContainerRestartRules, &spec, uses_restart_rules) {
        drop_restart_policies(&mut spec);
    }
    if is_refused(Gate::ImageVolume, &spec, |spec| spec.volumes().iter().any(|volume| volume.image().is_set())) {
        drop_image_volumes(&mut spec);
    }
}

fn edit_containers(spec: &mut PodSpecMut<'_>, edit: impl Fn(ContainerMut<'_>)) {
    spec.init_containers().for_each(&edit);
    spec.containers().for_each(&edit);
    spec.ephemeral_containers().for_each(|mut container| edit(Edit::of(container.raw_mut())));
}

fn has_stop_signal(spec: PodSpec<'_>) -> bool {
    all_containers(spec).any(|container| container.lifecycle().stop_signal().is_set())
}

/// A lifecycle that only named a signal goes with it.
fn drop_stop_signal(mut container: ContainerMut<'_>) {
    if container.view().lifecycle().stop_signal().is_set() {
        container.lifecycle().ensure().stop_signal().clear();
        if container.view().lifecycle().raw().entries().is_empty() {
            container.lifecycle().clear();
        }
    }
}

fn has_proc_mount(spec: PodSpec<'_>) -> bool {
    all_containers(spec)
        .any(|container| container.security_context().proc_mount().opt().is_some_and(|it| it != "Default"))
}

/// Without the gate, a container's own restart policy can only make an init container a sidecar.
fn drop_restart_policies(spec: &mut PodSpecMut<'_>) {
    for mut container in spec.init_containers().iter_mut().filter(|it| it.view().restart_policy() != "Always") {
        container.restart_policy().clear();
    }
    spec.containers().for_each(|mut container| container.restart_policy().clear());
    spec.ephemeral_containers().for_each(|mut container| container.restart_policy().clear());
}

/// They go whole, with their mounts.
fn drop_image_volumes(spec: &mut PodSpecMut<'_>) {
    let images = spec.view().volumes().iter().filter(|volume| volume.image().is_set());
    let names: HashSet<Str> = images.map(|volume| volume.name().get().into()).collect();
    spec.volumes().retain(|volume| volume["image"].is_null());
    edit_containers(spec, |mut container| {
        container.volume_mounts().retain(|mount| !names.contains(mount["name"].text()))
    });
}
