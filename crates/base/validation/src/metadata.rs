use std::collections::{BTreeSet, HashSet};

use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Field, FieldErrors, names};
use wherry_views::meta_v1::{ManagedFieldsEntry, ObjectMeta, OwnerReference};
use wherry_views::{ListOf, View};

use super::{validate_annotations, validate_immutable, validate_labels, validate_not_negative};
use crate::NameRule;

pub const MAX_MANAGER_LENGTH: usize = 128;
const MAX_SUBRESOURCE_LENGTH: usize = 256;

pub fn validate_metadata(errs: &mut FieldErrors, meta: ObjectMeta<'_>, namespaced: bool, rule: NameRule) {
    if !meta.generate_name().is_empty() {
        errs.invalid_each(meta.generate_name(), rule.check(meta.generate_name().get(), true));
    }
    match meta.name().get() {
        "" => errs.required(meta.name(), "name or generateName is required"),
        name => errs.invalid_each(meta.name(), rule.check(name, false)),
    }
    match (namespaced, meta.namespace().get()) {
        (true, "") => errs.required(meta.namespace(), ""),
        (true, namespace) => errs.invalid_each(meta.namespace(), names::dns1123_label(namespace)),
        (false, "") => {}
        (false, _) => errs.forbidden(meta.namespace(), "not allowed on this type"),
    }
    validate_not_negative(errs, meta.generation());
    validate_labels(errs, meta.labels());
    validate_annotations(errs, meta.annotations());
    validate_owners(errs, meta.owner_references());
    let finalizers = meta.finalizers();
    finalizers.texts().for_each(|name| errs.invalid_each((finalizers, name), names::qualified_name(name)));
    if finalizers.contains("orphan") && finalizers.contains("foregroundDeletion") {
        errs.invalid(finalizers, "finalizer orphan and foregroundDeletion cannot be both set");
    }
    meta.managed_fields().iter().for_each(|entry| validate_manager_entry(errs, entry));
}

/// What an update may not change. Run [`validate_metadata`] as well.
pub fn validate_metadata_update(errs: &mut FieldErrors, meta: ObjectMeta<'_>, old: ObjectMeta<'_>) {
    if old.deletion_timestamp().is_set() {
        let known: HashSet<&str> = old.finalizers().texts().collect();
        let added: BTreeSet<&str> = meta.finalizers().texts().filter(|name| !known.contains(name)).collect();
        if !added.is_empty() {
            let added = gofmt::join(added.into_iter().map(Quoted), ", ");
            errs.forbidden(
                meta.finalizers(),
                format_args!("no new finalizers can be added if the object is being deleted, found new finalizers []string{{{added}}}"),
            );
        }
    }
    if meta.resource_version().is_empty() {
        errs.invalid(meta.resource_version(), "must be specified for an update");
    }
    if meta.generation().get() < old.generation().get() {
        errs.invalid(meta.generation(), "must not be decremented");
    }
    validate_immutable(errs, meta.name(), old.name());
    validate_immutable(errs, meta.namespace(), old.namespace());
    validate_immutable(errs, meta.uid(), old.uid());
    validate_immutable(errs, meta.creation_timestamp(), old.creation_timestamp());
    validate_immutable(errs, meta.deletion_timestamp(), old.deletion_timestamp());
    validate_immutable(errs, meta.deletion_grace_period_seconds(), old.deletion_grace_period_seconds());
}

pub fn is_standard_finalizer(name: &str) -> bool {
    matches!(name, "kubernetes" | "orphan" | "foregroundDeletion")
}

/// Only Kubernetes' own finalizers may do without a domain.
pub fn validate_finalizer_name(errs: &mut FieldErrors, field: impl Field, name: &str) {
    if !name.contains('/') && !is_standard_finalizer(name) {
        errs.invalid((field, name), "name is neither a standard finalizer name nor is it fully qualified");
    }
}

/// For kinds that accept any finalizer.
pub fn warn_about_finalizers(meta: ObjectMeta<'_>, old: ObjectMeta<'_>, warn: impl Fn(String)) {
    let known: HashSet<&str> = old.finalizers().texts().collect();
    for name in meta.finalizers().texts().filter(|name| !name.contains('/') && !is_standard_finalizer(name)) {
        if !known.contains(name) {
            let advice = if name.contains('.') { " including a path (/)" } else { "" };
            warn(format!(
                "metadata.finalizers: {}: prefer a domain-qualified finalizer name{advice} to avoid accidental conflicts with other finalizer writers",
                Quoted(name)
            ));
        }
    }
}

fn validate_owners<'a>(errs: &mut FieldErrors, owners: ListOf<'a, OwnerReference<'a>>) {
    let mut controller = None;
    for owner in owners.iter() {
        // Upstream reports these without the owner's index.
        let path = owners.field_path();
        let owner = owner.at(&path);
        let api_version = owner.api_version().get();
        if api_version.matches('/').count() > 1 || api_version.is_empty() || api_version.ends_with('/') {
            errs.invalid(owner.api_version(), "version must not be empty");
        }
        for part in [owner.kind(), owner.name(), owner.uid()].into_iter().filter(|part| part.is_empty()) {
            errs.invalid(part, "must not be empty");
        }
        if owner.api_version() == "v1" && owner.kind() == "Event" {
            errs.invalid(owner, "/v1, Kind=Event is disallowed from being an owner");
        }
        if owner.controller().get() {
            let this = format!("{}/{}", owner.kind(), owner.name());
            match &controller {
                None => controller = Some(this),
                Some(first) => errs.invalid(
                    owners,
                    format_args!("Only one reference can have Controller set to true. Found \"true\" in references for {first} and {this}"),
                ),
            }
        }
    }
}

fn validate_manager_entry(errs: &mut FieldErrors, entry: ManagedFieldsEntry<'_>) {
    if !matches!(entry.operation().get(), "Apply" | "Update") {
        errs.invalid(entry.operation(), "must be `Apply` or `Update`");
    }
    if !matches!(entry.fields_type().get(), "" | "FieldsV1") {
        errs.invalid(entry.fields_type(), "must be `FieldsV1`");
    }
    validate_field_manager(errs, entry.manager(), entry.manager().get());
    if entry.subresource().get().len() > MAX_SUBRESOURCE_LENGTH {
        errs.too_long(entry.subresource(), MAX_SUBRESOURCE_LENGTH);
    }
}

pub fn validate_field_manager(errs: &mut FieldErrors, field: impl Field, manager: &str) {
    if manager.len() > MAX_MANAGER_LENGTH {
        return errs.too_long(field, MAX_MANAGER_LENGTH);
    }
    for (at, letter) in manager.char_indices().filter(|(_, letter)| !gofmt::is_printable(*letter)) {
        errs.invalid(&field, format_args!("invalid character U+{:04X} (at position {at})", u32::from(letter)));
    }
}
