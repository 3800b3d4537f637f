use wherry_object::time::{self, Timestamp};
use wherry_object::{Field, FieldErrors, Value};
use wherry_registry::table::{self, Column, Description, Row};
use wherry_registry::{Call, Strategy, Traits, row};
use wherry_schema::same_meaning;
use wherry_validation::IMMUTABLE;
use wherry_views::core_v1::{PersistentVolume, PersistentVolumeMut, PersistentVolumeSpec, VolumeNodeAffinityMut};
use wherry_views::{Edit, View};

use super::persistent_spec::SOURCES;
use super::sources::warn_about_source;
use super::{access_modes_cell, default_persistent_volume_spec, validate_persistent_volume_spec};
use crate::checks::under;
use crate::pod::{successor_of_node_label, warn_about_node_selector_term};
use wherry_views::{STORAGE_CLASS_ANNOTATION, storage_class};

const SPEC: &str = "io.k8s.api.core.v1.PersistentVolumeSpec";
const STATUS: &str = "io.k8s.api.core.v1.PersistentVolumeStatus";
const MOUNT_OPTIONS_ANNOTATION: &str = "volume.beta.kubernetes.io/mount-options";

const SOURCES_WITH_MOUNT_OPTIONS: &[&str] = &[
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "glusterfs",
    "nfs",
    "rbd",
    "quobyte",
    "iscsi",
    "cinder",
    "cephfs",
    "azureFile",
    "vsphereVolume",
    "azureDisk",
    "photonPersistentDisk",
];

pub(super) struct Volumes(pub wherry_release::Release);

impl Strategy for Volumes {
    type View<'a> = PersistentVolume<'a>;
    type Edit<'a> = PersistentVolumeMut<'a>;

    const TRAITS: Traits = Traits { returns_deleted: true, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Capacity", "string", Description::Field(SPEC, "capacity")),
        Column::new("Access Modes", "string", Description::Field(SPEC, "accessModes")),
        Column::new("Reclaim Policy", "string", Description::Field(SPEC, "persistentVolumeReclaimPolicy")),
        Column::new("Status", "string", Description::Field(STATUS, "phase")),
        Column::new("Claim", "string", Description::Field(SPEC, "claimRef")),
        Column::new("StorageClass", "string", Description::text("The volume's storage class.")),
        Column::new("VolumeAttributesClass", "string", Description::text("The volume's attributes class.")),
        Column::new("Reason", "string", Description::Field(STATUS, "reason")),
        Column::AGE,
        Column::wide("VolumeMode", "string", Description::Field(SPEC, "volumeMode")),
    ];

    fn apply_defaults(&self, mut volume: PersistentVolumeMut<'_>) {
        volume.status().ensure().phase().default("Pending");
        let mut spec = volume.spec().ensure();
        spec.persistent_volume_reclaim_policy().default("Retain");
        spec.volume_mode().default("Filesystem");
        default_persistent_volume_spec(spec);
    }

    fn prepare(&self, _: &Call<'_>, mut volume: PersistentVolumeMut<'_>, old: Option<PersistentVolume<'_>>) {
        if old.is_none() {
            let mut status = volume.status().ensure();
            status.phase().set("Pending");
            status.last_phase_transition_time().set(time::now());
        }
    }

    fn validate(&self, errs: &mut FieldErrors, volume: PersistentVolume<'_>, old: Option<PersistentVolume<'_>>) {
        let spec = volume.spec();
        validate_persistent_volume_spec(errs, self.0, spec, Some(volume.metadata().name().get()));
        let takes_options = SOURCES_WITH_MOUNT_OPTIONS.iter().any(|source| !spec.raw()[*source].is_null());
        if !takes_options && volume.metadata().annotations().contains_key(MOUNT_OPTIONS_ANNOTATION) {
            errs.forbidden(
                under("metadata.annotations", MOUNT_OPTIONS_ANNOTATION),
                "may not specify mount options for this volume type",
            );
        }
        if let Some(old) = old {
            validate_update(errs, spec, old.spec());
        }
    }

    fn warn(&self, call: &Call<'_>, volume: PersistentVolume<'_>, _: Option<PersistentVolume<'_>>) {
        let spec = volume.spec();
        if let Some(options) = volume.metadata().annotations().get(MOUNT_OPTIONS_ANNOTATION) {
            call.warn(format!(
                "{}: deprecated since v1.31; use \"mountOptions\" attribute instead",
                options.field_path()
            ));
        }
        if let Some(class) = volume.metadata().annotations().get(STORAGE_CLASS_ANNOTATION) {
            call.warn(format!(
                "{}: deprecated since v1.8; use \"storageClassName\" attribute instead",
                class.field_path()
            ));
        }
        if spec.persistent_volume_reclaim_policy() == "Recycle" {
            call.warn("spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.");
        }
        for term in spec.node_affinity().required().node_selector_terms().iter() {
            warn_about_node_selector_term(call, term);
        }

        warn_about_source(call, spec.cast());
    }

    fn prepare_status(&self, _: &Call<'_>, mut volume: PersistentVolumeMut<'_>, old: PersistentVolume<'_>) {
        let (mut status, old) = (volume.status().ensure(), old.status());
        let written = status.view().last_phase_transition_time();
        if status.view().phase() == old.phase().get() {
            status.last_phase_transition_time().default(old.last_phase_transition_time().raw());
        } else if !written.is_set() || written.same_as(old.last_phase_transition_time()) {
            status.last_phase_transition_time().set(time::now());
        }
    }

    fn row(&self, volume: PersistentVolume<'_>, now: Timestamp) -> Row {
        let (metadata, spec, status) = (volume.metadata(), volume.spec(), volume.status());
        let claim = spec.claim_ref().if_set().map(|claim| format!("{}/{}", claim.namespace(), claim.name()));
        row![
            metadata.name().get(),
            spec.capacity().get("storage").map(|amount| amount.get()).unwrap_or_default(),
            access_modes_cell(spec.access_modes()),
            spec.persistent_volume_reclaim_policy().get(),
            if volume.raw().is_deleting() { "Terminating" } else { status.phase().get() },
            claim.unwrap_or_default(),
            storage_class(metadata, spec.storage_class_name()),
            spec.volume_attributes_class_name().opt().unwrap_or("<unset>"),
            status.reason().get(),
            table::age(volume.raw(), now),
            spec.volume_mode().opt().unwrap_or("<unset>"),
        ]
    }
}

fn validate_update(errs: &mut FieldErrors, spec: PersistentVolumeSpec<'_>, old: PersistentVolumeSpec<'_>) {
    let mut source = source_of(spec);
    // The secret for expansion may be given later.
    if old.csi().is_set() && spec.csi().is_set() && !old.csi().controller_expand_secret_ref().is_set() {
        source.entry("csi").remove("controllerExpandSecretRef");
    }
    if !same_meaning(PersistentVolumeSpec::schema(), &source, &source_of(old)) {
        errs.forbidden(
            under(spec, "persistentvolumesource"),
            "spec.persistentvolumesource is immutable after creation",
        );
    }
    if !spec.volume_mode().same_as(old.volume_mode()) {
        errs.invalid(("volumeMode", spec.volume_mode().raw()), IMMUTABLE);
    }
    if old.node_affinity().is_set() && !is_same_affinity(spec, old) {
        errs.invalid(
            ("nodeAffinity", spec.node_affinity().raw()),
            "field is immutable, except for updating from beta label to GA",
        );
    }
    if old.volume_attributes_class_name().is_set() && !spec.volume_attributes_class_name().is_set() {
        errs.forbidden(spec.volume_attributes_class_name(), "update from non-nil value to nil is forbidden");
    }
}

fn source_of(spec: PersistentVolumeSpec<'_>) -> Value {
    let mut source = spec.raw().clone();
    source.make_map().retain(|key, _| SOURCES.contains(&key.as_str()));
    source
}

/// An affinity may change only by naming a beta label's successor in its place.
fn is_same_affinity(spec: PersistentVolumeSpec<'_>, old: PersistentVolumeSpec<'_>) -> bool {
    let mut renamed = old.node_affinity().raw().clone();
    let mut affinity = VolumeNodeAffinityMut::of(&mut renamed);
    let terms = spec.node_affinity().required().node_selector_terms();
    if let Some(mut selector) = affinity.required().if_set() {
        for (mut old_term, term) in selector.node_selector_terms().iter_mut().zip(terms.iter()) {
            for (mut old_rule, rule) in old_term.match_expressions().iter_mut().zip(term.match_expressions().iter()) {
                if successor_of_node_label(old_rule.view().key().get()).unwrap_or("") == rule.key().get() {
                    old_rule.key().set(rule.key().get());
                }
            }
        }
    }
    spec.node_affinity().same_as(affinity.view())
}
