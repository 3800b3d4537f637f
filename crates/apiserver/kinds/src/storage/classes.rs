//! StorageClass and VolumeAttributesClass: a driver's name, with parameters for it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use wherry_views::MapOf;
use wherry_views::core_v1::TopologySelectorTerm;
use wherry_views::storage_v1::{StorageClass, StorageClassMut, VolumeAttributesClass, VolumeAttributesClassMut};

use super::validate_map_size;
use crate::checks::{one_of, require, well_formed};
use crate::pod::node_label_advice;
use crate::prelude::*;

const STORAGE_CLASS: &str = "io.k8s.api.storage.v1.StorageClass";
const TRAITS: Traits = Traits { returns_deleted: true, ..Traits::DEFAULT };
const MAX_PARAMETERS: usize = 512;

pub(super) struct StorageClasses(pub Release);

impl Strategy for StorageClasses {
    type View<'a> = StorageClass<'a>;
    type Edit<'a> = StorageClassMut<'a>;

    const TRAITS: Traits = TRAITS;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Provisioner", "string", Description::Field(STORAGE_CLASS, "provisioner")),
        Column::new("ReclaimPolicy", "string", Description::Field(STORAGE_CLASS, "reclaimPolicy")),
        Column::new("VolumeBindingMode", "string", Description::Field(STORAGE_CLASS, "volumeBindingMode")),
        Column::new("AllowVolumeExpansion", "string", Description::Field(STORAGE_CLASS, "allowVolumeExpansion")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut class: StorageClassMut<'_>) {
        class.reclaim_policy().default("Delete");
        class.volume_binding_mode().default("Immediate");
    }

    fn validate(&self, errs: &mut FieldErrors, class: StorageClass<'_>, old: Option<StorageClass<'_>>) {
        validate_driver(errs, class.provisioner());
        validate_parameters(errs, class.parameters());
        if !class.reclaim_policy().is_empty() {
            one_of(errs, class.reclaim_policy(), &["Delete", "Retain"]);
        }
        one_of(errs, class.volume_binding_mode(), &["Immediate", "WaitForFirstConsumer"]);
        // Upstream counts even the first empty term as a duplicate.
        let mut seen = HashSet::from([BTreeMap::new()]);
        for term in class.allowed_topologies().iter() {
            if !seen.insert(validate_topology(errs, term)) {
                errs.duplicate((term.match_label_expressions(), ""));
            }
        }
        if let Some(old) = old {
            self.forbid_change(errs, class.parameters(), old.parameters());
            self.forbid_change(errs, class.provisioner(), old.provisioner());
            self.forbid_change(errs, class.reclaim_policy(), old.reclaim_policy());
            validate_immutable(errs, class.volume_binding_mode(), old.volume_binding_mode());
        }
    }

    fn warn(&self, call: &Call<'_>, class: StorageClass<'_>, _: Option<StorageClass<'_>>) {
        for rule in class.allowed_topologies().iter().flat_map(|term| term.match_label_expressions().iter()) {
            if let Some(advice) = node_label_advice(rule.key().get()) {
                call.warn(format!("{}: {advice}", rule.key().field_path()));
            }
        }
    }

    fn row(&self, class: StorageClass<'_>, now: Timestamp) -> Row {
        let markers =
            ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
        let is_default = markers.iter().any(|&key| class.metadata().annotations().raw()[key] == "true");
        row![
            format!("{}{}", class.raw().name(), if is_default { " (default)" } else { "" }),
            class.provisioner().get(),
            class.reclaim_policy().get(),
            class.volume_binding_mode().get(),
            class.allow_volume_expansion().get(),
            age(class.raw(), now),
        ]
    }
}

pub(super) struct AttributesClasses;

impl Strategy for AttributesClasses {
    type View<'a> = VolumeAttributesClass<'a>;
    type Edit<'a> = VolumeAttributesClassMut<'a>;

    const TRAITS: Traits = TRAITS;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new(
            "DriverName",
            "string",
            Description::Field("io.k8s.api.storage.v1.VolumeAttributesClass", "driverName"),
        ),
        Column::AGE,
    ];

    fn validate(&self, errs: &mut FieldErrors, class: Self::View<'_>, old: Option<Self::View<'_>>) {
        validate_driver(errs, class.driver_name());
        if class.parameters().is_empty() {
            errs.required(class.parameters(), "must contain at least one key/value pair");
        }
        validate_parameters(errs, class.parameters());
        if let Some(old) = old {
            forbid_change(errs, class.driver_name(), old.driver_name());
            forbid_change(errs, class.parameters(), old.parameters());
        }
    }

    fn row(&self, class: VolumeAttributesClass<'_>, now: Timestamp) -> Row {
        row![class.raw().name(), class.driver_name().get(), age(class.raw(), now)]
    }
}

fn forbid_change<'a, 'b>(errs: &mut FieldErrors, new: impl View<'a>, old: impl View<'b>) {
    if !new.same_as(old) {
        errs.forbidden(new, format_args!("updates to {} are forbidden.", new.field_path()));
    }
}

fn validate_driver(errs: &mut FieldErrors, driver: Text<'_>) {
    if require(errs, driver) {
        let lowered = driver.get().to_lowercase();
        errs.invalid_each((driver, lowered.as_str()), names::qualified_name(&lowered));
    }
}

fn validate_parameters<'a>(errs: &mut FieldErrors, parameters: MapOf<'a, Text<'a>>) {
    if parameters.len() > MAX_PARAMETERS {
        return errs.too_long(parameters, MAX_PARAMETERS);
    }
    if parameters.contains_key("") {
        errs.invalid((parameters, ""), "field can not be empty.");
    }
    validate_map_size(errs, parameters);
}

/// Returns what the term selects, in a form that ignores order.
fn validate_topology<'a>(
    errs: &mut FieldErrors,
    term: TopologySelectorTerm<'a>,
) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut selected = BTreeMap::new();
    for rule in term.match_label_expressions().iter() {
        if rule.values().is_empty() {
            errs.required(rule.values(), "");
        }
        let mut values = BTreeSet::new();
        rule.values().iter().filter(|value| !values.insert(value.get())).for_each(|value| errs.duplicate(value));
        well_formed(errs, rule.key(), names::qualified_name);
        if selected.insert(rule.key().get(), values).is_some() {
            errs.duplicate(rule.key());
        }
    }
    selected
}

impl StorageClasses {
    fn forbid_change<'a, 'b>(&self, errs: &mut FieldErrors, new: impl View<'a>, old: impl View<'b>) {
        if self.0.is_at_least(Version::V1_36) {
            validate_immutable(errs, new, old)
        } else {
            forbid_change(errs, new, old)
        }
    }
}
