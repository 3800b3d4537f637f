//! A definition's versions. Upstream checks a part that all versions share once, and reports it under `spec`.

use std::collections::{HashMap, HashSet};

use wherry_cel::Env;
use wherry_object::gofmt::is_printable;
use wherry_object::{Field, FieldErrors, FieldPath, Value};
use wherry_release::Release;
use wherry_views::apiextensions_v1::{CustomResourceDefinition as Crd, CustomResourceDefinitionVersion as Version, *};
use wherry_views::{ListOf, View};

use super::names::validate_label;
use super::{expressions, keywords, structure};
use wherry_structural::{Node, resolve_field_path};

const MAX_SELECTABLE_FIELDS: usize = 8;
const COLUMN_TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
const COLUMN_FORMATS: [&str; 8] = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];

pub(super) fn validate(errs: &mut FieldErrors, release: Release, definition: Crd<'_>, old: Option<Crd<'_>>) {
    let versions = definition.spec().versions();
    let is_shared = |key: &str| versions.iter().all(|version| version.raw()[key] == versions.item(0).raw()[key]);
    let [schema, subresources, columns, fields] =
        ["schema", "subresources", "additionalPrinterColumns", "selectableFields"].map(|key| (key, is_shared(key)));
    let (mut shared_node, stored) = (None, StoredSchemas::of(old));
    for (index, version) in versions.iter().enumerate() {
        let path_of = |(key, is_shared): (&str, bool)| match is_shared {
            true => {
                (index == 0).then(|| FieldPath::new("spec").child(if key == "schema" { "validation" } else { key }))
            }
            false => Some(version.field_path().child(key)),
        };
        validate_label(errs, version.name(), version.name().get(), "");
        validate_deprecation(errs, version);
        if !version.schema().open_apiv3_schema().is_set() {
            errs.required(version.schema().open_apiv3_schema(), "");
        } else if let Some(path) = path_of(schema) {
            let with_status = |it: Version<'_>| it.subresources().status().is_set();
            let has_status = if schema.1 { versions.iter().any(with_status) } else { with_status(version) };
            shared_node = Some(validate_schema(
                errs,
                release,
                &path.child("openAPIV3Schema"),
                version,
                has_status,
                definition,
                &stored,
            ));
        }
        if let Some(path) = path_of(subresources) {
            validate_scale(errs, version.subresources().at(&path).scale());
        }
        if let Some(path) = path_of(columns) {
            version.additional_printer_columns().at(&path).iter().for_each(|column| validate_column(errs, column));
        }
        if let Some(path) = path_of(fields).filter(|_| !version.selectable_fields().is_empty()) {
            match &shared_node {
                _ if fields.1 && !(schema.1 && version.schema().is_set()) => {
                    errs.invalid((path, ""), "may only be set when validations.schema is included")
                }
                Some(node) if !schema.1 || fields.1 => {
                    validate_selectable(errs, version.selectable_fields().at(&path), node)
                }
                _ => errs.invalid((path, ""), "may only be set when `version.schema.openAPIV3Schema` is not included"),
            }
        }
    }
    if versions.iter().map(|version| version.name().get()).collect::<HashSet<_>>().len() != versions.len() {
        errs.invalid(versions, "must contain unique version names");
    }
    if versions.iter().filter(|version| version.storage().get()).count() != 1 {
        errs.invalid(versions, "must have exactly one version marked as storage version");
    }
    if let Some(first) = versions.item(0).name().opt().filter(|name| !name.is_empty()) {
        validate_label(errs, ("spec.version", first), first, "");
    }
}

/// What the old definition got away with.
#[derive(Default)]
struct StoredSchemas<'a> {
    by_version: HashMap<&'a str, &'a Value>,
    expressions: HashSet<&'a str>,
}

impl<'a> StoredSchemas<'a> {
    fn of(old: Option<Crd<'a>>) -> StoredSchemas<'a> {
        let mut stored = StoredSchemas::default();
        for version in old.into_iter().flat_map(|old| old.spec().versions().iter()) {
            let schema = version.schema().open_apiv3_schema().raw();
            stored.by_version.insert(version.name().get(), schema);
            keywords::for_each_schema(schema, &mut |schema| {
                let rules = schema["x-kubernetes-validations"].items().iter();
                stored.expressions.extend(rules.flat_map(|it| [it["rule"].text(), it["messageExpression"].text()]));
            });
        }
        stored
    }
}

fn validate_schema(
    errs: &mut FieldErrors,
    release: Release,
    path: &FieldPath,
    version: Version<'_>,
    has_status: bool,
    definition: Crd<'_>,
    stored: &StoredSchemas<'_>,
) -> Node {
    let schema = version.schema().open_apiv3_schema().raw();
    let libraries = |source: &str| {
        if stored.expressions.contains(source) {
            Env::for_stored_expressions()
        } else {
            Env::for_new_expressions(release.version())
        }
    };
    let node = Node::root(schema, &libraries);

    let (mut shape_errors, mut keyword_errors) = (FieldErrors::new(), FieldErrors::new());
    keywords::validate_root(errs, path, schema, has_status);
    let is_representable = keywords::validate(&mut keyword_errors, path, schema, &node);
    if is_representable {
        structure::validate(&mut shape_errors, path, schema);
    }
    if is_representable && shape_errors.is_empty() {
        structure::validate_defaults(&mut shape_errors, release.version(), path, &node);
    }
    if definition.spec().preserve_unknown_fields().get() {
        let mut has_defaults = false;
        keywords::for_each_schema(schema, &mut |schema| has_defaults |= schema.get("default").is_some());
        errs.invalid_each(
            definition.spec().preserve_unknown_fields(),
            has_defaults.then_some("must be false in order to use defaults in the schema"),
        );
    }
    if is_representable && shape_errors.is_empty() {
        let is_unchanged = stored.by_version.get(version.name().get()) == Some(&schema);
        expressions::validate(errs, path, &node, &keyword_errors, is_unchanged);
    }
    errs.extend(shape_errors.into_iter().chain(keyword_errors));
    node
}

fn validate_deprecation(errs: &mut FieldErrors, version: Version<'_>) {
    let Some(warning) = version.deprecation_warning().if_set() else { return };
    if !version.deprecated().get() {
        return errs.invalid(warning, "can only be set for deprecated versions");
    }
    match warning.get().len() {
        0 => errs.invalid(warning, "must not be an empty string"),
        257.. => errs.invalid(warning, "must be <= 256 characters long"),
        _ => {}
    }
    if let Some(at) = warning.get().find(|letter| !is_printable(letter)) {
        errs.invalid(
            warning,
            format_args!("must only contain printable UTF-8 characters; non-printable character found at index {at}"),
        );
    }
}

const SIMPLE_PATH: &str = "must be a simple json path starting with .";

fn validate_scale(errs: &mut FieldErrors, scale: CustomResourceSubresourceScale<'_>) {
    let paths: [(_, &[&str], _); 3] = [
        (scale.spec_replicas_path(), &[".spec."], ".spec"),
        (scale.status_replicas_path(), &[".status."], ".status"),
        (scale.label_selector_path(), &[".spec.", ".status."], "either .spec or .status"),
    ];
    for (path, prefixes, place) in paths.into_iter().filter(|_| scale.is_set()) {
        match path.get() {
            "" if prefixes.len() == 1 => errs.required(path, ""),
            "" => {}
            text if !text.starts_with('.') => errs.invalid(path, SIMPLE_PATH),
            text if prefixes.iter().any(|prefix| text.starts_with(prefix)) => {}
            _ => errs.invalid(path, format_args!("should be a json path under {place}")),
        }
    }
}

fn validate_column(errs: &mut FieldErrors, column: CustomResourceColumnDefinition<'_>) {
    let one_of = |choices: &[&str]| format!("must be one of {}", choices.join(","));
    if column.name().is_empty() {
        errs.required(column.name(), "");
    }
    match column.type_().get() {
        "" => errs.required(column.type_(), one_of(&COLUMN_TYPES)),
        other if !COLUMN_TYPES.contains(&other) => errs.invalid(column.type_(), one_of(&COLUMN_TYPES)),
        _ => {}
    }
    if column.format().opt().is_some_and(|format| !COLUMN_FORMATS.contains(&format)) {
        errs.invalid(column.format(), one_of(&COLUMN_FORMATS));
    }
    match column.json_path().get() {
        "" => errs.required(column.field_path().child("JSONPath"), ""),
        path if !path.starts_with('.') => errs.invalid((column.field_path().child("JSONPath"), path), SIMPLE_PATH),
        _ => {}
    }
}

fn validate_selectable<'a>(errs: &mut FieldErrors, fields: ListOf<'a, SelectableField<'a>>, root: &Node) {
    let mut seen = HashSet::new();
    for written in fields.iter().map(SelectableField::json_path) {
        match resolve_field_path(root, written.get(), false) {
            _ if written.is_empty() => errs.required(written, ""),
            Err(cause) => errs.invalid(written, format_args!("is an invalid path: {cause}")),
            Ok((path, node)) => {
                if path.as_str().split('.').next() == Some("metadata") {
                    errs.invalid(written, "must not point to fields in metadata");
                }
                if !matches!(node.type_name(), "string" | "boolean" | "integer") {
                    errs.invalid(written, "must point to a field of type string, boolean or integer. Enum string fields and strings with formats are allowed.");
                }
                if !seen.insert(path) {
                    errs.duplicate(written);
                }
            }
        }
    }
    if seen.len() > MAX_SELECTABLE_FIELDS {
        errs.too_many(fields, seen.len(), MAX_SELECTABLE_FIELDS);
    }
}
