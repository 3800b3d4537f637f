use wherry_views::storagemigration_v1::{StorageVersionMigration, StorageVersionMigrationMut};

use crate::prelude::*;

pub(super) struct Migrations;

fn holds(migration: StorageVersionMigration<'_>, kind: &str) -> bool {
    migration.status().conditions().iter().any(|condition| condition.type_() == kind && condition.status() == "True")
}

impl Strategy for Migrations {
    type View<'a> = StorageVersionMigration<'a>;
    type Edit<'a> = StorageVersionMigrationMut<'a>;

    const TRAITS: Traits = Traits { unconditional_update: false, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["metadata"], &["spec"]];
    const COLUMNS: &'static [Column] = &[
        Column::new("Name", "string", Description::Field("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta", "name")),
        Column::new("Resource", "string", Description::text("The resource to store anew.")),
        Column::new("Status", "string", Description::text("Whether that is running, has succeeded or has failed.")),
    ];

    fn validate(&self, errs: &mut FieldErrors, migration: Self::View<'_>, old: Option<Self::View<'_>>) {
        let (resource, group) = (migration.spec().resource().resource(), migration.spec().resource().group());
        if resource.is_empty() {
            errs.required(resource, "resource is required to be set");
        }
        for (name, problems) in
            [(resource, names::dns1035_label(resource.get())), (group, names::dns1123_subdomain(group.get()))]
        {
            if !name.is_empty() && !problems.is_empty() {
                errs.invalid(name, problems.join(","));
            }
        }
        if let Some(old) = old {
            validate_immutable(errs, migration.spec(), old.spec());
        }
    }

    fn prepare_status(&self, _: &Call<'_>, mut migration: Self::Edit<'_>, old: Self::View<'_>) {
        wherry_registry::keep_metadata(migration.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, migration: Self::View<'_>, old: Self::View<'_>) {
        let (revision, conditions) = (migration.status().resource_version(), migration.status().conditions());
        if revision.get().starts_with('0') || !revision.get().bytes().all(|byte| byte.is_ascii_digit()) {
            errs.invalid(revision, format_args!("resource version is not well formed: {revision}"));
        }
        validate_conditions(errs, conditions);
        if !old.status().resource_version().is_empty() {
            validate_immutable(errs, revision, old.status().resource_version());
        }
        if holds(migration, "Succeeded") && holds(migration, "Failed") {
            errs.invalid(conditions, "Both success and failed conditions cannot be true at the same time");
        }
        for (kind, noun) in [("Succeeded", "Success"), ("Failed", "Failed")] {
            if holds(old, kind) && !holds(migration, kind) {
                errs.invalid(conditions, format_args!("{noun} condition cannot be set to false once it is true"));
            }
        }
    }

    fn row(&self, migration: Self::View<'_>, _: Timestamp) -> Row {
        let resource = migration.spec().resource();
        let resource = wherry_object::GroupResource::new(resource.group().get(), resource.resource().get());
        let mut states = migration.status().conditions().iter().filter(|condition| condition.status() == "True");
        let state = states.rfind(|it| matches!(it.type_().get(), "Running" | "Succeeded" | "Failed"));
        row![migration.raw().name(), resource.to_string(), state.map_or("Unknown", |it| it.type_().get())]
    }
}
