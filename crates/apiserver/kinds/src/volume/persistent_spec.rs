//! The spec of a persistent volume, which a volume attachment can also hold inline.

use wherry_object::{FieldErrors, names};
use wherry_release::Release;
use wherry_views::core_v1::{
    CSIPersistentVolumeSource, PersistentVolumeSpec, PersistentVolumeSpecMut, SecretReference, Volume,
};
use wherry_views::{Edit, View};

use super::claim_spec::{VOLUME_MODES, validate_access_modes};
use super::sources::{choose_source, default_source, validate_csi_driver_name, validate_no_backsteps, validate_source};
use crate::checks::{empty_or_well_formed, forbid, one_of, require, require_well_formed, unset_or_one_of, well_formed};
use crate::pod::resources::{round_resource_list, validate_positive_quantity};
use crate::pod::validate_node_selector;

/// In the order that decides which of several counts.
pub(super) const SOURCES: &[&str] = &[
    "hostPath",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "glusterfs",
    "flocker",
    "nfs",
    "rbd",
    "quobyte",
    "cephfs",
    "iscsi",
    "cinder",
    "fc",
    "flexVolume",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "scaleIO",
    "local",
    "storageos",
    "csi",
];

/// The defaults of the spec wherever it stands. A PersistentVolume has more.
pub(crate) fn default_persistent_volume_spec(mut spec: PersistentVolumeSpecMut<'_>) {
    round_resource_list(spec.capacity());
    default_source(Edit::of(spec.raw_mut()));
}

/// `name` is that of the PersistentVolume, and absent for an inline spec.
pub(crate) fn validate_persistent_volume_spec(
    errs: &mut FieldErrors,
    release: Release,
    spec: PersistentVolumeSpec<'_>,
    name: Option<&str>,
) {
    let policy = spec.persistent_volume_reclaim_policy();
    if spec.access_modes().is_empty() {
        errs.required(spec.access_modes(), "");
    }
    validate_access_modes(errs, spec.access_modes());
    if name.is_some() {
        validate_capacity(errs, spec);
        unset_or_one_of(errs, policy, &["Delete", "Recycle", "Retain"]);
        if let Some(affinity) = spec.node_affinity().if_set() {
            match affinity.required().if_set() {
                Some(selector) => validate_node_selector(errs, selector),
                None => errs.required(affinity.required(), "must specify required node constraints"),
            }
        }
        empty_or_well_formed(errs, spec.storage_class_name(), names::dns1123_subdomain);
        if spec.volume_mode().is_set() {
            one_of(errs, spec.volume_mode(), VOLUME_MODES);
        }
    } else {
        validate_inline(errs, spec);
    }
    validate_chosen_source(errs, release, spec, name.unwrap_or(""));
    if is_root(spec.host_path().path().get()) && policy == "Recycle" {
        errs.forbidden(policy, "may not be 'recycle' for a hostPath mount of '/'");
    }
    if let Some(class) = spec.volume_attributes_class_name().if_set() {
        match class.get() {
            "" => errs.required(class, "an empty string is disallowed"),
            _ => well_formed(errs, class, names::dns1123_subdomain),
        }
        if !spec.csi().is_set() {
            errs.required(spec.csi(), "has to be specified when using volumeAttributesClassName");
        }
    }
}

fn is_root(path: &str) -> bool {
    path.starts_with('/') && path.split('/').all(|step| matches!(step, "" | "." | ".."))
}

fn validate_inline(errs: &mut FieldErrors, spec: PersistentVolumeSpec<'_>) {
    const NOT_INLINE: &str = "may not be specified in the context of inline volumes";
    forbid(errs, spec.claim_ref(), NOT_INLINE);
    forbid(errs, spec.capacity(), NOT_INLINE);
    if !spec.csi().is_set() {
        errs.required(spec.csi(), "has to be specified in the context of inline volumes");
    }
    let policy = spec.persistent_volume_reclaim_policy();
    if !matches!(policy.get(), "" | "Retain") {
        errs.forbidden(policy, "may only be Retain in the context of inline volumes");
    }
    forbid(errs, spec.node_affinity(), NOT_INLINE);
    forbid(errs, spec.storage_class_name(), NOT_INLINE);
    if spec.volume_mode().opt().is_some_and(|mode| mode != "Filesystem") {
        errs.forbidden(
            spec.volume_mode(),
            "may not specify volumeMode other than Filesystem in the context of inline volumes",
        );
    }
}

fn validate_capacity(errs: &mut FieldErrors, spec: PersistentVolumeSpec<'_>) {
    let capacity = spec.capacity();
    if capacity.is_empty() {
        errs.required(capacity, "");
    }
    if !capacity.contains_key("storage") || capacity.len() > 1 {
        errs.not_supported(capacity, &["storage"]);
    }
    for (_, amount) in capacity.iter() {
        if amount.get().sign() < 0 {
            errs.invalid((amount, amount.get().value()), "must be a valid resource quantity");
        }
        validate_positive_quantity(errs, amount, amount.get());
    }
}

fn validate_chosen_source(errs: &mut FieldErrors, release: Release, spec: PersistentVolumeSpec<'_>, name: &str) {
    let volume: Volume<'_> = spec.cast();
    let Some(source) = choose_source(errs, volume, SOURCES) else {
        return errs.required(spec, "must specify a volume type");
    };
    validate_source(errs, volume, source, name);
    let namespace_of = |errs: &mut FieldErrors, secret: SecretReference<'_>| {
        if secret.is_set() {
            require(errs, secret.namespace());
        }
    };
    match source {
        "glusterfs" => match spec.glusterfs().endpoints_namespace() {
            namespace if namespace.opt() == Some("") => {
                errs.invalid(namespace, "if the endpointnamespace is set, it must be a valid namespace name")
            }
            namespace => empty_or_well_formed(errs, namespace, names::dns1123_label),
        },
        "iscsi" if spec.iscsi().secret_ref().is_set() => drop(require(errs, spec.iscsi().secret_ref().name())),
        "cinder" => namespace_of(errs, spec.cinder().secret_ref()),
        "storageos" => namespace_of(errs, spec.storageos().secret_ref().cast()),
        "azureFile" if spec.azure_file().secret_namespace().opt() == Some("") => {
            errs.required(spec.azure_file().secret_namespace(), "")
        }
        "local" => {
            if require(errs, spec.local().path()) {
                validate_no_backsteps(errs, spec.local().path(), spec.local().path().get());
            }
            if !spec.node_affinity().is_set() {
                errs.required(spec.node_affinity(), "Local volume requires node affinity");
            }
        }
        "csi" => validate_csi(errs, release, spec.csi()),
        _ => {}
    }
}

fn validate_csi(errs: &mut FieldErrors, release: Release, csi: CSIPersistentVolumeSource<'_>) {
    validate_csi_driver_name(errs, release, csi.driver());
    require(errs, csi.volume_handle());
    let secrets = [
        csi.controller_publish_secret_ref(),
        csi.controller_expand_secret_ref(),
        csi.node_publish_secret_ref(),
        csi.node_expand_secret_ref(),
    ];
    for secret in secrets.into_iter().filter(|secret| secret.is_set()) {
        require_well_formed(errs, secret.name(), names::dns1123_subdomain);
        require_well_formed(errs, secret.namespace(), names::dns1123_label);
    }
}
