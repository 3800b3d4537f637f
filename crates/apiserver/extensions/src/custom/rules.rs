//! What the pipeline asks of a custom kind.

use std::sync::{Arc, LazyLock};

use wherry_object::time::Timestamp;
use wherry_object::{FieldErrors, FieldPath, Str, Value};
use wherry_registry::table::{Column, Printer, Row};
use wherry_registry::{Call, ResetFields, Rules, Traits, Writes};
use wherry_views::View;
use wherry_views::apiextensions_v1::CustomResourceDefinitionVersion;

use super::Version;
use super::columns::Columns;
use super::scale::ScalePaths;
use wherry_structural::{Node, Place, blocks_rules};

const TRAITS: Traits =
    Traits { standard_finalizers: false, rechecks_metadata: false, unconditional_update: false, ..Traits::DEFAULT };

static NOTHING: ResetFields = ResetFields::none();
static STATUS: LazyLock<ResetFields> = LazyLock::new(|| ResetFields::exclude(&[&["status"]]).in_own_version());
static SPEC: LazyLock<ResetFields> = LazyLock::new(|| ResetFields::exclude(&[&["spec"]]).in_own_version());
static ALL_BUT_STATUS: LazyLock<ResetFields> =
    LazyLock::new(|| ResetFields::exclude(&[&["metadata"], &["spec"]]).in_own_version());

pub(super) struct CustomRules {
    version: Arc<Version>,
    pub has_status: bool,
    pub scale: Option<ScalePaths>,
    columns: Columns,
    selectable: Vec<Str>,
}

impl CustomRules {
    pub fn new(version: Arc<Version>, written: CustomResourceDefinitionVersion<'_>) -> CustomRules {
        CustomRules {
            version,
            has_status: written.subresources().status().is_set(),
            scale: written.subresources().scale().if_set().map(ScalePaths::new),
            columns: Columns::new(written.additional_printer_columns()),
            selectable: written
                .selectable_fields()
                .iter()
                .map(|it| it.json_path().get().trim_start_matches('.').into())
                .collect(),
        }
    }
}

/// The checks that follow those of single values, for the main resource and its status alike.
fn validate_whole(call: &Call<'_>, errs: &mut FieldErrors, root: &Node, object: &Value, old: Option<&Value>) {
    let (path, mut stored_duplicates) = (Place::Root(&FieldPath::default()), FieldErrors::new());
    if call.release().is_at_least(wherry_release::Version::V1_36) {
        root.validate_ranges(errs, &path, object, old);
    }
    let mut duplicates = FieldErrors::new();
    root.validate_collections(&mut duplicates, &path, object);
    if let Some(old) = old.filter(|_| !duplicates.is_empty()) {
        root.validate_collections(&mut stored_duplicates, &path, old);
    }
    if stored_duplicates.is_empty() {
        errs.extend(duplicates);
    }
    if root.has_rules && blocks_rules(errs) {
        errs.invalid(&path, "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation");
    } else {
        root.validate_rules(call.release().version(), errs, &path, object, old)
            .iter()
            .for_each(|forgiven| call.warn(forgiven.to_string()));
    }
}

impl Writes for CustomRules {
    fn prepare(&self, _: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        if self.has_status {
            object.copy_from(old.unwrap_or(Value::null()), "status");
        }
        let content = |object| Value::entries(object).iter().filter(|(key, _)| *key != "metadata");
        let generation =
            old.map_or(1, |old| old.generation().saturating_add(i64::from(content(&*object).ne(content(old)))));
        object.metadata_mut().insert("generation", generation);
    }

    fn validate(&self, call: &Call<'_>, errs: &mut FieldErrors, object: &Value, old: Option<&Value>) {
        let (root, path) = (self.version.node(), Place::Root(&FieldPath::default()));
        root.validate_values(errs, &path, object, old);
        self.scale.iter().for_each(|paths| paths.validate(errs, object, true));
        root.validate_embedded(errs, &path, object);
        validate_whole(call, errs, root, object, old);
    }

    fn conclude(&self, _: &Call<'_>, _: &mut Value, _: Option<&Value>) {}

    fn reset_fields(&self, _: wherry_release::Version) -> &ResetFields {
        if self.has_status { &STATUS } else { &NOTHING }
    }
}

impl Printer for CustomRules {
    fn columns(&self) -> &[Column] {
        &self.columns.definitions
    }

    fn row(&self, object: &Value, now: Timestamp) -> Row {
        self.columns.row(object, now)
    }
}

impl Rules for CustomRules {
    fn traits(&self) -> &Traits {
        &TRAITS
    }

    fn selectable_field(&self, label: &str) -> Result<Str, String> {
        self.selectable
            .iter()
            .find(|field| *field == label)
            .cloned()
            .ok_or_else(|| format!("field label not supported: {label}"))
    }
}

pub(super) struct StatusWrites(pub Arc<CustomRules>);

impl Writes for StatusWrites {
    fn prepare(&self, _: &Call<'_>, object: &mut Value, old: Option<&Value>) {
        let written = std::mem::replace(object, old.cloned().unwrap_or_default());
        object.copy_from(&written, "status");
        object.entry("metadata").copy_from(written.metadata(), "managedFields");
    }

    fn validate(&self, call: &Call<'_>, errs: &mut FieldErrors, object: &Value, old: Option<&Value>) {
        let root = self.0.version.node();
        if let (Some(node), Some(status)) = (root.property("status"), object.get("status")) {
            node.validate_values(
                errs,
                &Place::Root(&FieldPath::new("status")),
                status,
                old.and_then(|old| old.get("status")),
            );
        }
        self.0.scale.iter().for_each(|paths| paths.validate(errs, object, false));
        validate_whole(call, errs, root, object, old);
    }

    fn conclude(&self, _: &Call<'_>, _: &mut Value, _: Option<&Value>) {}

    fn reset_fields(&self, release: wherry_release::Version) -> &ResetFields {
        if release >= wherry_release::Version::V1_36 { &ALL_BUT_STATUS } else { &SPEC }
    }
}
