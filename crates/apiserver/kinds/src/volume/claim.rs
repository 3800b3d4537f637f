use wherry_object::time::Timestamp;
use wherry_object::{Field, FieldErrors, FieldPath, Quantity, Value, names};
use wherry_registry::table::{self, Column, Description, Row};
use wherry_registry::{Call, Strategy, Traits, row};
use wherry_release::Gate;
use wherry_validation::IMMUTABLE;
use wherry_views::core_v1::{
    PersistentVolumeClaim, PersistentVolumeClaimMut, PersistentVolumeClaimSpec, PersistentVolumeClaimSpecMut,
};
use wherry_views::{Amount, Edit, MapOf, View};

use super::{access_modes_cell, default_claim, validate_claim_spec, warn_about_claim_spec};
use crate::pod::resources::{is_native_resource, validate_quantity};
use wherry_views::{STORAGE_CLASS_ANNOTATION, storage_class};

const SPEC: &str = "io.k8s.api.core.v1.PersistentVolumeClaimSpec";
const STATUS: &str = "io.k8s.api.core.v1.PersistentVolumeClaimStatus";
const RESIZE_STATES: &[&str] = &[
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
];

pub(super) struct Claims;

impl Strategy for Claims {
    type View<'a> = PersistentVolumeClaim<'a>;
    type Edit<'a> = PersistentVolumeClaimMut<'a>;

    const TRAITS: Traits = Traits { returns_deleted: true, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Status", "string", Description::Field(STATUS, "phase")),
        Column::new("Volume", "string", Description::Field(SPEC, "volumeName")),
        Column::new("Capacity", "string", Description::Field(STATUS, "capacity")),
        Column::new("Access Modes", "string", Description::Field(STATUS, "accessModes")),
        Column::new("StorageClass", "string", Description::text("The claim's storage class.")),
        Column::new("VolumeAttributesClass", "string", Description::text("The claim's volume attributes class.")),
        Column::AGE,
        Column::wide("VolumeMode", "string", Description::Field(SPEC, "volumeMode")),
    ];

    fn apply_defaults(&self, claim: PersistentVolumeClaimMut<'_>) {
        default_claim(claim);
    }

    fn prepare(
        &self,
        call: &Call<'_>,
        mut claim: PersistentVolumeClaimMut<'_>,
        old: Option<PersistentVolumeClaim<'_>>,
    ) {
        claim.status().ensure().phase().default("Pending");
        if !call.release().has(Gate::CrossNamespaceVolumeDataSource) {
            drop_foreign_source(claim.spec().ensure(), old.map(PersistentVolumeClaim::spec));
        }
        align_data_sources(claim.spec().ensure(), old.map(PersistentVolumeClaim::spec));
    }

    fn validate(
        &self,
        errs: &mut FieldErrors,
        claim: PersistentVolumeClaim<'_>,
        old: Option<PersistentVolumeClaim<'_>>,
    ) {
        validate_claim_spec(errs, claim.spec(), old.map(PersistentVolumeClaim::spec));
        if let Some(old) = old {
            validate_update(errs, claim, old);
        }
    }

    fn warn(&self, call: &Call<'_>, claim: PersistentVolumeClaim<'_>, _: Option<PersistentVolumeClaim<'_>>) {
        if let Some(class) = claim.metadata().annotations().get(STORAGE_CLASS_ANNOTATION) {
            call.warn(format!(
                "{}: deprecated since v1.8; use \"storageClassName\" attribute instead",
                class.field_path()
            ));
        }
        warn_about_claim_spec(call, claim.spec());
    }

    fn validate_status(&self, errs: &mut FieldErrors, claim: PersistentVolumeClaim<'_>, _: PersistentVolumeClaim<'_>) {
        let status = claim.status();
        for (_, amount) in status.capacity().iter().filter(|(_, amount)| amount.get().sign() < 0) {
            errs.invalid((amount, amount.get().value()), "must be a valid resource quantity");
        }
        let states = status.allocated_resource_statuses();
        for (resource, state) in states.iter() {
            validate_resource_key(errs, states, resource);
            if !RESIZE_STATES.contains(&state.get()) {
                errs.not_supported((states, resource), RESIZE_STATES);
            }
        }
        for (resource, amount) in status.allocated_resources().iter() {
            if !validate_resource_key(errs, status.allocated_resources(), resource) {
                continue;
            }
            if amount.get().sign() < 0 {
                errs.invalid((amount, amount.get().value()), "must be a valid resource quantity");
            } else {
                validate_quantity(errs, amount, "storage", amount.get());
            }
        }
    }

    fn row(&self, claim: PersistentVolumeClaim<'_>, now: Timestamp) -> Row {
        let (spec, status) = (claim.spec(), claim.status());
        let is_bound = !spec.volume_name().is_empty();
        row![
            claim.metadata().name().get(),
            if claim.raw().is_deleting() { "Terminating" } else { status.phase().get() },
            spec.volume_name().get(),
            if is_bound { storage(status.capacity()).to_string() } else { String::new() },
            if is_bound { access_modes_cell(status.access_modes()) } else { String::new() },
            storage_class(claim.metadata(), spec.storage_class_name()),
            spec.volume_attributes_class_name().opt().unwrap_or("<unset>"),
            table::age(claim.raw(), now),
            spec.volume_mode().opt().unwrap_or("<unset>"),
        ]
    }
}

fn storage<'a>(list: MapOf<'a, Amount<'a>>) -> Quantity {
    list.get("storage").map(Amount::get).unwrap_or_default()
}

fn validate_resource_key(errs: &mut FieldErrors, field: impl Field, resource: &str) -> bool {
    let before = errs.len();
    errs.invalid_each((&field, resource), names::qualified_name(resource));
    if errs.len() == before && is_native_resource(resource) && resource != "storage" {
        errs.not_supported((field, resource), &["storage"]);
    }
    errs.len() == before
}

fn drop_foreign_source(mut spec: PersistentVolumeClaimSpecMut<'_>, old: Option<PersistentVolumeClaimSpec<'_>>) {
    let has_namespace = |spec: PersistentVolumeClaimSpec<'_>| !spec.data_source_ref().namespace().is_empty();
    if has_namespace(spec.view()) && !old.is_some_and(has_namespace) {
        spec.data_source_ref().clear();
    }
}

/// `dataSource` and `dataSourceRef` say the same, except that the older field only knows claims and snapshots.
fn align_data_sources(mut spec: PersistentVolumeClaimSpecMut<'_>, old: Option<PersistentVolumeClaimSpec<'_>>) {
    let (source, reference) = (spec.view().data_source(), spec.view().data_source_ref());
    let is_known = matches!(
        (source.api_group().get(), source.kind().get()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    let had_source = old.is_some_and(|old| old.data_source().is_set() || old.data_source_ref().is_set());
    match (source.is_set(), reference.is_set()) {
        (true, false) if !is_known && !had_source => spec.data_source().clear(),
        (true, false) => {
            let source = source.raw().clone();
            spec.data_source_ref().set(source);
        }
        (false, true) if reference.namespace().is_empty() => {
            let mut source = reference.raw().clone();
            source.remove("namespace");
            spec.data_source().set(source);
        }
        _ => {}
    }
}

fn validate_update(errs: &mut FieldErrors, claim: PersistentVolumeClaim<'_>, old: PersistentVolumeClaim<'_>) {
    let (spec, old_spec) = (claim.spec(), old.spec());
    let mut allowed = old_spec.raw().clone();
    let mut allowed = PersistentVolumeClaimSpecMut::of(&mut allowed);
    align_data_sources(allowed.reborrow(), Some(old_spec));
    allowed.volume_name().default(spec.volume_name().get());
    let annotation =
        |claim: PersistentVolumeClaim<'_>| claim.raw().annotations().get(STORAGE_CLASS_ANNOTATION).cloned();
    let (class, old_class) = (annotation(claim), annotation(old));
    // A class can be given once, if it agrees with the annotation that came before the field.
    let gains_class = !old_spec.storage_class_name().is_set()
        && spec.storage_class_name().is_set()
        && old_class.as_ref().is_none_or(|class| class == spec.storage_class_name().raw());
    if gains_class {
        allowed.storage_class_name().copy_from(spec.storage_class_name());
    }
    let text = |class: &Option<Value>| class.as_ref().map_or("", |class| class.text()).to_owned();
    if text(&class) != text(&old_class) && !(gains_class && old_class.is_some() && class.is_none()) {
        errs.invalid((FieldPath::new("metadata.annotations").child(STORAGE_CLASS_ANNOTATION), text(&class)), IMMUTABLE);
    }
    if claim.status().phase() == "Bound" {
        if let Some(wanted) = spec.resources().requests().get("storage") {
            allowed.resources().ensure().requests().insert("storage", wanted.raw());
        }
        allowed.volume_attributes_class_name().copy_from(spec.volume_attributes_class_name());
    }
    if !spec.same_as(allowed.view()) {
        errs.forbidden(
            spec,
            "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims",
        );
    }
    let wanted = storage(spec.resources().requests());
    if wanted < storage(old_spec.resources().requests()) && wanted <= storage(old.status().capacity()) {
        errs.forbidden("spec.resources.requests.storage", "field can not be less than status.capacity");
    }
    if !spec.volume_mode().same_as(old_spec.volume_mode()) {
        errs.invalid(("volumeMode", spec.volume_mode().raw()), IMMUTABLE);
    }
    let class = spec.volume_attributes_class_name();
    if class.is_empty()
        && !class.same_as(old_spec.volume_attributes_class_name())
        && old.status().current_volume_attributes_class_name().is_set()
    {
        let emptiness = if class.is_set() { "empty string" } else { "nil" };
        errs.forbidden(
            class,
            format_args!("update to {emptiness} is forbidden when status.currentVolumeAttributesClassName is not nil"),
        );
    }
}
