use wherry_registry::{Part, ResetFields};
use wherry_views::core_v1::{Namespace, NamespaceMut};

use crate::prelude::*;

pub(crate) const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// Keeps a namespace until the namespace controller has emptied it.
const CONTENT_FINALIZER: &str = "kubernetes";

pub(super) struct Namespaces;

impl Strategy for Namespaces {
    type View<'a> = Namespace<'a>;
    type Edit<'a> = NamespaceMut<'a>;

    const TRAITS: Traits = Traits {
        name: NameRule::Label,
        rechecks_metadata: false,
        returns_deleted: true,
        deletes_collections: false,
        two_step_deletion: true,
        ..Traits::DEFAULT
    };
    const HAS_STATUS: bool = true;
    const FIELDS: &'static [&'static str] = &["status.phase"];
    const COLUMNS: &'static [Column] =
        &[Column::NAME, Column::new("Status", "string", Description::text("The status of the namespace")), Column::AGE];

    fn apply_defaults(&self, mut namespace: NamespaceMut<'_>) {
        namespace.status().ensure().phase().default("Active");
        self.canonicalize(namespace);
    }

    fn prepare(&self, _: &Call<'_>, mut namespace: NamespaceMut<'_>, old: Option<Namespace<'_>>) {
        if let Some(old) = old {
            return namespace.spec().copy_from(old.spec());
        }
        namespace.status().ensure().phase().set("Active");
        if !namespace.view().spec().finalizers().contains(CONTENT_FINALIZER) {
            namespace.spec().ensure().finalizers().push(CONTENT_FINALIZER);
        }
    }

    fn validate(&self, errs: &mut FieldErrors, namespace: Namespace<'_>, old: Option<Namespace<'_>>) {
        let finalizers = namespace.spec().finalizers();
        if old.is_none() {
            finalizers.texts().for_each(|name| validate_finalizer(errs, finalizers, name));
        }
    }

    /// A generated name is known only after defaulting, so this runs twice.
    fn canonicalize(&self, mut namespace: NamespaceMut<'_>) {
        let name = Str::new(namespace.view().metadata().name().get());
        if !name.is_empty() {
            namespace.metadata().ensure().labels().insert("kubernetes.io/metadata.name", name);
        }
    }

    fn validate_status(&self, errs: &mut FieldErrors, namespace: Namespace<'_>, _: Namespace<'_>) {
        let phase = namespace.status().phase().get();
        let (expected, when) =
            if namespace.raw().is_deleting() { ("Terminating", "not empty") } else { ("Active", "empty") };
        if phase != expected {
            errs.invalid(
                ("status.Phase", phase),
                format_args!("may only be '{expected}' if `deletionTimestamp` is {when}"),
            );
        }
    }

    fn row(&self, namespace: Namespace<'_>, now: Timestamp) -> Row {
        row![namespace.raw().name(), namespace.status().phase().get(), age(namespace.raw(), now)]
    }

    fn begin_deletion(&self, mut namespace: NamespaceMut<'_>) {
        namespace.status().ensure().phase().set("Terminating");
    }

    fn is_held(&self, namespace: Namespace<'_>) -> bool {
        !namespace.spec().finalizers().is_empty()
    }
}

pub(super) struct Finalize;

impl Part for Finalize {
    type View<'a> = Namespace<'a>;
    type Edit<'a> = NamespaceMut<'a>;

    const VERBS: &'static [&'static str] = &["update"];

    fn reset_fields(&self) -> ResetFields {
        ResetFields::exclude(&[&["status"]])
    }

    fn prepare(&self, _: &Call<'_>, mut namespace: NamespaceMut<'_>, old: Namespace<'_>) {
        namespace.status().copy_from(old.status());
    }

    fn validate(&self, errs: &mut FieldErrors, namespace: Namespace<'_>, _: Namespace<'_>) {
        namespace.spec().finalizers().iter().for_each(|name| validate_finalizer(errs, name, name.get()));
    }
}

fn validate_finalizer(errs: &mut FieldErrors, field: impl Field, name: &str) {
    errs.invalid_each((&field, name), names::qualified_name(name));
    validate_finalizer_name(errs, field, name);
}
