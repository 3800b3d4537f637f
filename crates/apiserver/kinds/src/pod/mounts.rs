//! Where a container puts the pod's volumes.

use wherry_object::FieldErrors;
use wherry_views::View;
use wherry_views::core_v1::{Container, VolumeMount};

use super::volumes::Volumes;
use crate::checks::{Seen, one_of, report_under, require, under};
use crate::volume::sources::validate_descending_path;

pub(super) fn validate_mounts_and_devices(errs: &mut FieldErrors, container: Container<'_>, volumes: &Volumes<'_>) {
    let (mounts, devices) = (container.volume_mounts(), container.volume_devices());
    let device_names: Seen<&str> = devices.iter().map(|device| device.name().get()).collect();
    let device_paths: Seen<&str> = devices.iter().map(|device| device.device_path().get()).collect();
    let mut mount_paths = Seen::new();
    for mount in mounts.iter() {
        let (name, path) = (mount.name(), mount.mount_path());
        require(errs, name);
        if !volumes.all.contains(name.get()) {
            errs.not_found(name);
        }
        require(errs, path);
        if !mount_paths.insert(path.get()) {
            errs.invalid(path, "must be unique");
        }
        if device_names.contains(name.get()) {
            errs.invalid(name, "must not already exist in volumeDevices");
        }
        if device_paths.contains(path.get()) {
            errs.invalid(path, "must not already exist as a path in volumeDevices");
        }
        if mount.sub_path().is_set() && mount.sub_path_expr().is_set() {
            errs.invalid(mount.sub_path_expr(), "subPathExpr and subPath are mutually exclusive");
        }
        // Upstream reports these without the mount's index.
        validate_descending_path(errs, under(mounts, "subPath"), mount.sub_path().get());
        validate_descending_path(errs, under(mounts, "subPathExpr"), mount.sub_path_expr().get());
        report_under(errs, mount, mounts, |errs| validate_propagation(errs, mount, container));
    }
    if devices.is_empty() {
        return;
    }
    let mount_names: Seen<&str> = mounts.iter().map(|mount| mount.name().get()).collect();
    let (mut names, mut paths) = (Seen::new(), Seen::new());
    for device in devices.iter() {
        let (name, path) = (device.name(), device.device_path());
        require(errs, name);
        if !names.insert(name.get()) {
            errs.invalid(name, "must be unique");
        }
        if !volumes.all.contains(name.get()) {
            errs.not_found(name);
        } else if !volumes.claimed.contains(name.get()) {
            errs.invalid(name, "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode");
        }
        require(errs, path);
        if path.get().split('/').any(|step| step == "..") {
            errs.invalid(path, "can not contain backsteps ('..')");
        } else if !paths.insert(path.get()) {
            errs.invalid(path, "must be unique");
        }
        if mount_names.contains(name.get()) {
            errs.invalid(name, "must not already exist in volumeMounts");
        }
        if mount_paths.contains(path.get()) {
            errs.invalid(path, "must not already exist as a path in volumeMounts");
        }
    }
}

fn validate_propagation(errs: &mut FieldErrors, mount: VolumeMount<'_>, container: Container<'_>) {
    let (propagation, recursive) = (mount.mount_propagation(), mount.recursive_read_only());
    if propagation.is_set() {
        one_of(errs, propagation, &["Bidirectional", "HostToContainer", "None"]);
        if propagation == "Bidirectional" && !container.security_context().privileged().get() {
            errs.forbidden(propagation, "Bidirectional mount propagation is available only to privileged containers");
        }
    }
    match recursive.opt() {
        None | Some("Disabled") => {}
        Some("Enabled" | "IfPossible") => {
            if !mount.read_only().get() {
                errs.forbidden(recursive, "may only be specified when readOnly is true");
            }
            if propagation.is_set() && propagation != "None" {
                errs.forbidden(recursive, "may only be specified when mountPropagation is None or not specified");
            }
        }
        Some(_) => errs.not_supported(recursive, &["Disabled", "Enabled", "IfPossible"]),
    }
}
