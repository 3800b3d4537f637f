//! The storage systems that both a pod's volume and a persistent volume can name.
//!
//! Both are read as a [`Volume`], since the sources that they share have the same fields.

use std::sync::LazyLock;

use regex::Regex;
use wherry_object::{Field, FieldErrors, names};
use wherry_registry::Call;
use wherry_release::{Release, Version};
use wherry_views::core_v1::{self, Volume, VolumeMut};
use wherry_views::{Int, Text, View};

use crate::checks::{
    empty_or_well_formed, one_of, report_under, require, require_all, require_well_formed, under, unset_or_one_of,
    within,
};

const MAX_DRIVER_NAME_LENGTH: usize = 63;

pub(crate) fn default_source(mut volume: VolumeMut<'_>) {
    if let Some(mut source) = volume.host_path().if_set() {
        source.type_().default("");
    }
    if let Some(mut source) = volume.iscsi().if_set() {
        source.iscsi_interface().default("default");
    }
    if let Some(mut source) = volume.rbd().if_set() {
        source.pool().default("rbd");
        source.user().default("admin");
        source.keyring().default("/etc/ceph/keyring");
    }
    if let Some(mut source) = volume.azure_disk().if_set() {
        source.caching_mode().default("ReadWrite");
        source.kind().default("Shared");
        source.fs_type().default("ext4");
        source.read_only().default(false);
    }
    if let Some(mut source) = volume.scale_io().if_set() {
        source.storage_mode().default("ThinProvisioned");
        source.fs_type().default("xfs");
    }
}

/// The first of `order` that is set. Each further one is an error.
pub(crate) fn choose_source(
    errs: &mut FieldErrors,
    volume: Volume<'_>,
    order: &[&'static str],
) -> Option<&'static str> {
    let present = || volume.raw().entries().keys().filter_map(|key| order.iter().position(|source| key == source));
    let first = present().min()?;
    for other in present().filter(|&rank| rank != first) {
        let reported = match order[other] {
            "cephfs" => "cephFS",
            "downwardAPI" => "downwarAPI",
            name => name,
        };
        errs.forbidden(under(volume, reported), "may not specify more than 1 volume type");
    }
    Some(order[first])
}

/// Checks the source with this field name, if it is one that pods and persistent volumes share.
pub(crate) fn validate_source(errs: &mut FieldErrors, volume: Volume<'_>, source: &str, volume_name: &str) {
    match source {
        "hostPath" => validate_host_path(errs, volume.host_path()),
        "gcePersistentDisk" => {
            let disk = volume.gce_persistent_disk();
            report_under(errs, disk, under(volume, "persistentDisk"), |errs| {
                validate_disk(errs, disk.pd_name(), disk.partition())
            });
        }
        "awsElasticBlockStore" => {
            let disk = volume.aws_elastic_block_store();
            validate_disk(errs, disk.volume_id(), disk.partition());
        }
        "nfs" => {
            let nfs = volume.nfs();
            require_all(errs, [nfs.server(), nfs.path()]);
            if !nfs.path().get().starts_with('/') {
                errs.invalid(nfs.path(), "must be an absolute path");
            }
        }
        "iscsi" => validate_iscsi(errs, volume, volume_name),
        "glusterfs" => require_all(errs, [volume.glusterfs().endpoints(), volume.glusterfs().path()]),
        "flocker" => validate_flocker(errs, volume.flocker()),
        "rbd" => {
            if volume.rbd().monitors().is_empty() {
                errs.required(volume.rbd().monitors(), "");
            }
            require(errs, volume.rbd().image());
        }
        "cinder" => {
            require(errs, volume.cinder().volume_id());
            require_secret_name(errs, volume.cinder().secret_ref());
        }
        "cephfs" if volume.cephfs().monitors().is_empty() => errs.required(volume.cephfs().monitors(), ""),
        "quobyte" => validate_quobyte(errs, volume.quobyte()),
        "fc" => validate_fibre_channel(errs, volume.fc()),
        "flexVolume" => validate_flex_volume(errs, volume.flex_volume()),
        "azureFile" => require_all(errs, [volume.azure_file().secret_name(), volume.azure_file().share_name()]),
        "vsphereVolume" => require_all(errs, [volume.vsphere_volume().volume_path()]),
        "photonPersistentDisk" => require_all(errs, [volume.photon_persistent_disk().pd_id()]),
        "portworxVolume" => require_all(errs, [volume.portworx_volume().volume_id()]),
        "azureDisk" => validate_azure_disk(errs, volume.azure_disk()),
        "storageos" => {
            let source = volume.storageos();
            require_well_formed(errs, source.volume_name(), names::dns1123_label);
            empty_or_well_formed(errs, source.volume_namespace(), names::dns1123_label);
            require_secret_name(errs, source.secret_ref());
        }
        "scaleIO" => {
            let source = volume.scale_io();
            require_all(errs, [source.gateway(), source.system(), source.volume_name()]);
        }
        _ => {}
    }
}

pub(crate) fn require_secret_name(errs: &mut FieldErrors, reference: core_v1::LocalObjectReference<'_>) {
    if reference.is_set() {
        require(errs, reference.name());
    }
}

pub(crate) fn validate_csi_driver_name(errs: &mut FieldErrors, release: Release, driver: Text<'_>) {
    validate_driver_name(errs, release, driver, driver.get());
}

pub(crate) fn validate_driver_name(errs: &mut FieldErrors, release: Release, field: impl Field, name: &str) {
    if name.is_empty() {
        errs.required(&field, "");
    }
    if name.len() > MAX_DRIVER_NAME_LENGTH {
        errs.too_long(&field, MAX_DRIVER_NAME_LENGTH);
    }
    if !name.is_empty() || !release.is_at_least(Version::V1_35) {
        errs.invalid_each((field, name), names::dns1123_subdomain(&name.to_lowercase()));
    }
}

pub(crate) fn validate_no_backsteps(errs: &mut FieldErrors, field: impl Field, path: &str) {
    if path.split('/').any(|step| step == "..") {
        errs.invalid((field, path), "must not contain '..'");
    }
}

/// A path that stays inside its volume.
pub(crate) fn validate_descending_path(errs: &mut FieldErrors, field: impl Field, path: &str) {
    if path.starts_with('/') {
        errs.invalid((&field, path), "must be a relative path");
    }
    validate_no_backsteps(errs, field, path);
}

fn validate_host_path(errs: &mut FieldErrors, source: core_v1::HostPathVolumeSource<'_>) {
    const TYPES: &[&str] =
        &["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];
    if require(errs, source.path()) {
        validate_no_backsteps(errs, source.path(), source.path().get());
        one_of(errs, source.type_(), TYPES);
    }
}

fn validate_disk(errs: &mut FieldErrors, name: Text<'_>, partition: Int<'_>) {
    require(errs, name);
    if partition.get() != 0 {
        within(errs, partition, 1, 255);
    }
}

fn validate_iscsi(errs: &mut FieldErrors, volume: Volume<'_>, volume_name: &str) {
    // Only a pod's volume holds its own name.
    let (source, is_persistent) = (volume.iscsi(), !volume.name().is_set());

    let form_error =
        if is_persistent { "must be valid format" } else { "must be valid format starting with iqn, eui, or naa" };
    require(errs, source.target_portal());
    if require(errs, source.iqn()) {
        validate_iscsi_name(errs, source.iqn(), form_error);
    }
    within(errs, source.lun(), 0, 255);
    if (source.chap_auth_discovery().get() || source.chap_auth_session().get()) && !source.secret_ref().is_set() {
        errs.required(source.secret_ref(), "");
    }
    if let Some(initiator) = source.initiator_name().if_set() {
        report_under(errs, initiator, under(source, "initiatorname"), |errs| {
            validate_iscsi_name(errs, initiator, form_error)
        });
        if volume_name.len() + 1 + source.target_portal().get().len() > 64 {
            let why = "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if iscsi.initiatorName is specified.";
            errs.invalid((volume.name(), volume_name), why);
        }
    }
}

fn validate_iscsi_name(errs: &mut FieldErrors, name: Text<'_>, form_error: &str) {
    static FORMS: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(
            r"iqn\.[0-9]{4}-[0-9]{2}\.[[:alnum:].-]+:[^,;*&$|\t\n\f\r ]+$|^eui.[[:alnum:]]{16}$|^naa.[[:alnum:]]{32}$",
        )
    });
    if !["iqn", "eui", "naa"].iter().any(|form| name.get().starts_with(form)) {
        errs.invalid(name, form_error);
    } else if !FORMS.as_ref().is_ok_and(|forms| forms.is_match(name.get())) {
        errs.invalid(name, "must be valid format");
    }
}

fn validate_flocker(errs: &mut FieldErrors, source: core_v1::FlockerVolumeSource<'_>) {
    match (source.dataset_name().is_empty(), source.dataset_uuid().is_empty()) {
        (true, true) => errs.required(source, "one of datasetName and datasetUUID is required"),
        (false, false) => {
            errs.invalid((source, "resource"), "datasetName and datasetUUID can not be specified simultaneously")
        }
        _ => {}
    }
    if source.dataset_name().get().contains('/') {
        errs.invalid(source.dataset_name(), "must not contain '/'");
    }
}

fn validate_quobyte(errs: &mut FieldErrors, source: core_v1::QuobyteVolumeSource<'_>) {
    const PAIRS: &str = "must be a host:port pair or multiple pairs separated by commas";
    if source.registry().is_empty() {
        errs.required(source.registry(), PAIRS);
    } else if source.tenant().get().len() > 64 {
        errs.required(source.tenant(), "must be a UUID and may not exceed a length of 64 characters");
    } else if !source.registry().get().split(',').all(is_host_and_port) {
        errs.invalid(source.registry(), PAIRS);
    }
    require(errs, source.volume());
}

fn is_host_and_port(text: &str) -> bool {
    text.rsplit_once(':').is_some_and(|(host, port)| {
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        !port.contains(['[', ']'])
            && bracketed.map_or(!host.contains([':', '[', ']']), |host| !host.contains(['[', ']']))
    })
}

fn validate_fibre_channel(errs: &mut FieldErrors, source: core_v1::FCVolumeSource<'_>) {
    let targets = source.target_wwns();
    match (targets.is_empty(), source.wwids().is_empty()) {
        (true, true) => errs.required(targets, "must specify either targetWWNs or wwids, but not both"),
        (false, false) => errs.invalid(targets, "targetWWNs and wwids can not be specified simultaneously"),
        _ => {}
    }
    if !targets.is_empty() && !source.lun().is_set() {
        errs.required(source.lun(), "lun is required if targetWWNs is specified");
    } else if !targets.is_empty() {
        within(errs, source.lun(), 0, 255);
    }
}

fn validate_flex_volume(errs: &mut FieldErrors, source: core_v1::FlexVolumeSource<'_>) {
    require(errs, source.driver());
    for (key, option) in source.options().iter() {
        let domain = format!(".{}", key.split('/').next().unwrap_or(key).to_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            errs.invalid((option, key), "kubernetes.io and k8s.io namespaces are reserved");
        }
    }
}

fn validate_azure_disk(errs: &mut FieldErrors, disk: core_v1::AzureDiskVolumeSource<'_>) {
    require_all(errs, [disk.disk_name(), disk.disk_uri()]);
    unset_or_one_of(errs, disk.caching_mode(), &["None", "ReadOnly", "ReadWrite"]);
    unset_or_one_of(errs, disk.kind(), &["Dedicated", "Managed", "Shared"]);
    let (prefix, form) = match disk.kind().get() {
        "Managed" => (
            "/subscriptions/",
            "/subscriptions/{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}",
        ),
        _ => ("https://", "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"),
    };
    if !disk.disk_uri().get().starts_with(prefix) {
        errs.not_supported(disk.disk_uri(), &[form]);
    }
}

pub(crate) fn warn_about_source(call: &Call<'_>, volume: Volume<'_>) {
    for source in volume.raw().entries().keys() {
        let (name, fate) = match source.as_str() {
            "gitRepo" => ("gitRepo", "deprecated in v1.11, and disabled by default in v1.33+"),
            "photonPersistentDisk" => ("photonPersistentDisk", "deprecated in v1.11, non-functional in v1.16+"),
            "scaleIO" => ("scaleIO", "deprecated in v1.16, non-functional in v1.22+"),
            "storageos" => ("storageOS", "deprecated in v1.22, non-functional in v1.25+"),
            name @ ("flocker" | "quobyte") => (name, "deprecated in v1.22, non-functional in v1.25+"),
            "glusterfs" => ("glusterfs", "deprecated in v1.25, non-functional in v1.26+"),
            name @ ("cephfs" | "rbd") => (name, "deprecated in v1.28, non-functional in v1.31+"),
            _ => continue,
        };
        call.warn(format!("{}.{name}: {fate}", volume.field_path()));
    }
}
