//! The CustomResourceDefinition kind.

mod approval;
mod expressions;
mod keywords;
mod names;
mod spec;
mod structure;
mod table;
mod versions;

use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, Value, formats, time, value};
use wherry_registry::table::{Column, Row};
use wherry_registry::{Call, NameRule, Strategy, Traits, keep_metadata};
use wherry_release::{Release, Version};
use wherry_views::apiextensions_v1::{CustomResourceDefinition as Crd, CustomResourceDefinitionMut as CrdMut};
use wherry_views::{Edit, View};

pub(crate) use self::approval::approval_condition;

/// Keeps a definition until its instances are gone.
pub(crate) const CLEANUP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";

pub(crate) fn is_true(definition: Crd<'_>, condition: &str) -> bool {
    definition.status().conditions().iter().any(|it| it.type_() == condition && it.status() == "True")
}

pub(crate) fn condition(name: &str, holds: bool, reason: &str, message: &str) -> Value {
    value!({"type": name, "status": if holds { "True" } else { "False" }, "reason": reason, "message": message})
}

/// The time of the last transition stays unless the status changes.
pub(crate) fn set_condition(status: &mut Value, mut condition: Value) {
    let conditions = status.entry("conditions").make_list();
    let at = conditions.iter().position(|known| known["type"] == condition["type"]);
    let unchanged = at.map(|at| &conditions[at]).filter(|known| known["status"] == condition["status"]);
    condition
        .set("lastTransitionTime", unchanged.map_or(time::now().into(), |known| known["lastTransitionTime"].clone()));
    condition.make_map().retain(|_, value| !value.is_zero());
    match at {
        Some(at) => conditions.make_mut()[at] = condition,
        None => conditions.push(condition),
    }
}

pub(crate) fn storage_version(definition: Crd<'_>) -> Option<&str> {
    definition.spec().versions().iter().find(|version| version.storage().get()).map(|version| version.name().get())
}

pub(crate) struct Definitions(pub Release);

impl Strategy for Definitions {
    type View<'a> = Crd<'a>;
    type Edit<'a> = CrdMut<'a>;

    const TRAITS: Traits = Traits {
        name: NameRule::Subdomain,
        standard_finalizers: false,
        rechecks_metadata: false,
        unconditional_update: false,
        two_step_deletion: true,
        ..Traits::DEFAULT
    };
    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["metadata"], &["spec"]];

    fn columns(&self) -> &[Column] {
        if self.0.is_at_least(Version::V1_37) { &table::COLUMNS } else { Self::COLUMNS }
    }

    fn row(&self, definition: Crd<'_>, _: time::Timestamp) -> Row {
        if self.0.is_at_least(Version::V1_37) {
            table::row(definition)
        } else {
            Row::of_default_columns(definition.raw())
        }
    }

    fn apply_defaults(&self, mut definition: CrdMut<'_>) {
        let kind = definition.view().spec().names().kind().to_string();
        let mut spec = definition.spec().ensure();
        spec.names().ensure().singular().default(kind.to_lowercase());
        spec.names().ensure().list_kind().default(if kind.is_empty() { kind } else { kind + "List" });
        spec.conversion().default(value!({"strategy": "None"}));
        if spec.view().conversion().webhook().client_config().service().is_set() {
            spec.conversion()
                .ensure()
                .webhook()
                .ensure()
                .client_config()
                .ensure()
                .service()
                .ensure()
                .port()
                .default(443);
        }
        if definition.view().status().stored_versions().is_empty() {
            note_storage_version(definition);
        }
    }

    fn prepare(&self, _: &Call<'_>, definition: CrdMut<'_>, _: Option<Crd<'_>>) {
        note_storage_version(definition);
    }

    fn validate(&self, errs: &mut FieldErrors, definition: Crd<'_>, old: Option<Crd<'_>>) {
        spec::validate(errs, self.0, definition, old);
    }

    fn warn(&self, call: &Call<'_>, definition: Crd<'_>, old: Option<Crd<'_>>) {
        let known = old.map(|old| unrecognized_formats(self.0, old)).unwrap_or_default();
        for format in unrecognized_formats(self.0, definition).into_iter().filter(|format| !known.contains(format)) {
            call.warn(format!("unrecognized format {}", Quoted(format)));
        }
    }

    fn prepare_status(&self, _: &Call<'_>, mut definition: CrdMut<'_>, old: Crd<'_>) {
        keep_metadata(definition.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, definition: Crd<'_>, _: Crd<'_>) {
        names::validate(errs, definition.status().accepted_names());
    }

    fn begin_deletion(&self, mut definition: CrdMut<'_>) {
        if !definition.view().metadata().finalizers().contains(CLEANUP_FINALIZER) {
            definition.metadata().ensure().finalizers().push(CLEANUP_FINALIZER);
        }
        let message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
        set_condition(
            definition.raw_mut().entry("status"),
            condition("Terminating", true, "InstanceDeletionPending", message),
        );
    }
}

fn note_storage_version(mut definition: CrdMut<'_>) {
    let view = definition.view();
    if let Some(version) =
        storage_version(view).filter(|version| !view.status().stored_versions().contains(version)).map(String::from)
    {
        definition.status().ensure().stored_versions().push(version);
    }
}

fn unrecognized_formats(release: Release, definition: Crd<'_>) -> std::collections::BTreeSet<&str> {
    let mut found = std::collections::BTreeSet::new();
    for version in definition.spec().versions().iter() {
        keywords::for_each_schema(version.schema().open_apiv3_schema().raw(), &mut |schema| {
            let is_known = |format: &&str| match schema["type"].text() {
                "string" => formats::find(format).is_some(),
                _ if !release.is_at_least(wherry_release::Version::V1_36) => true,
                "" => formats::find(format).is_some(),
                "integer" => matches!(*format, "int32" | "int64"),
                "number" => matches!(*format, "float" | "double"),
                _ => true,
            };
            found.extend(schema["format"].as_str().filter(|format| !is_known(format)));
        });
    }
    found
}

pub(crate) fn has_defaults(schema: &Value) -> bool {
    let mut found = false;
    keywords::for_each_schema(schema, &mut |schema| found |= !schema["default"].is_null());
    found
}
