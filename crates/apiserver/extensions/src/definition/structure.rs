//! A schema is structural if every value's type can be read off it without looking into `allOf`, `anyOf`, `oneOf`
//! or `not`. Pruning, defaulting and apply depend on that.

use wherry_object::{Field, FieldErrors, FieldPath, Value, value};
use wherry_regex::Regex;

use super::keywords::{for_each_child, require};
use wherry_structural::{Node, Place};

const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

/// What only the structure may say, with the state that an alternative must leave it in.
const STRUCTURAL_KEYWORDS: [(&str, &str); 13] = [
    ("type", "empty"),
    ("additionalProperties", "undefined"),
    ("default", "undefined"),
    ("title", "empty"),
    ("description", "empty"),
    ("nullable", "false"),
    (PRESERVE, "false"),
    (EMBEDDED, "false"),
    (INT_OR_STRING, "false"),
    ("x-kubernetes-list-map-keys", "empty"),
    ("x-kubernetes-list-type", "undefined"),
    ("x-kubernetes-map-type", "undefined"),
    ("x-kubernetes-validations", "empty"),
];

fn is_alternative(keyword: &str) -> bool {
    matches!(keyword, "allOf" | "anyOf" | "oneOf" | "not")
}

pub(super) fn validate(errs: &mut FieldErrors, path: &FieldPath, schema: &Value) {
    let root = Place::Root(path);
    validate_level(errs, &root, schema, "at the root");
    if schema.get("additionalProperties").is_some() {
        errs.forbidden(path.child("additionalProperties"), "must not be used at the root");
    }
    if schema["type"].as_str().is_some_and(|name| name != "object") {
        errs.invalid((path.child("type"), &schema["type"]), "must be object at the root");
    }
    let is_modest = |(keyword, held): (&wherry_object::Str, &Value)| match keyword.as_str() {
        "properties" => held.entries().keys().all(|name| name == "name" || name == "generateName"),
        other => matches!(other, "type" | "default" | "example" | "externalDocs"),
    };
    if !schema["properties"]["metadata"].entries().iter().all(is_modest) {
        errs.forbidden(
            path.child("properties").key("metadata"),
            "must not specify anything other than name and generateName, but metadata is implicitly specified",
        );
    }
    for_each_child(schema, &root, &mut |keyword, below, alternative| {
        if is_alternative(keyword) {
            validate_declared(errs, path, schema, below, alternative);
        }
    });
}

fn validate_level(errs: &mut FieldErrors, path: &Place<'_>, schema: &Value, level: &str) {
    let (at, is) = (|keyword| Place::Property(path, keyword), |flag: &str| !schema[flag].is_zero());
    if schema["type"] == "array" && schema.get("items").is_none() {
        errs.required(at("items"), "must be specified");
    }
    for flag in [PRESERVE, EMBEDDED].into_iter().filter(|flag| is(INT_OR_STRING) && is(flag)) {
        errs.invalid((at(flag), true), "must be false if x-kubernetes-int-or-string is true");
    }
    if is(EMBEDDED) {
        require(errs, path, schema, "type", "object", "x-kubernetes-embedded-resource is true");
        if schema.get("additionalProperties").is_some() {
            errs.forbidden(at("additionalProperties"), "must not be used if x-kubernetes-embedded-resource is set");
        }
        if !is(PRESERVE) && !is("properties") {
            errs.required(at("properties"), "must not be empty if x-kubernetes-embedded-resource is true without x-kubernetes-preserve-unknown-fields");
        }
    } else if !is("type") && !is(INT_OR_STRING) && !is(PRESERVE) {
        errs.required(at("type"), format_args!("must not be empty {level}"));
    }
    for (name, wanted) in [("kind", "string"), ("apiVersion", "string"), ("metadata", "object")]
        .into_iter()
        .filter(|_| is(EMBEDDED) || matches!(path, Place::Root(_)))
    {
        if let Some(property) = schema["properties"].get(name).filter(|property| property["type"] != wanted) {
            errs.invalid(
                (at("properties").field_path().key(name).child("type"), property["type"].text()),
                format_args!("must be {wanted}"),
            );
        }
    }
    validate_pattern(errs, path, schema);
    for_each_child(schema, path, &mut |keyword, below, child| match (keyword, below) {
        ("items", _) => validate_level(errs, below, child, "for specified array items"),
        ("anyOf", _) if is_int_or_string(schema) => {}
        _ if is_alternative(keyword) => {
            validate_alternative(errs, below, child, matches!((keyword, below), ("allOf", Place::Index(_, 0))))
        }
        _ => validate_level(errs, below, child, "for specified object fields"),
    });
}

/// The one use of types in alternatives that is allowed.
fn is_int_or_string(schema: &Value) -> bool {
    schema["anyOf"] == value!([{"type": "integer"}, {"type": "string"}])
}

fn validate_pattern(errs: &mut FieldErrors, path: &Place<'_>, schema: &Value) {
    if let Some(Err(cause)) = schema["pattern"].as_str().map(Regex::new) {
        errs.invalid(
            (Place::Property(path, "pattern"), &schema["pattern"]),
            format_args!("must be a valid regular expression, but isn't: {cause}"),
        );
    }
}

fn validate_alternative(errs: &mut FieldErrors, path: &Place<'_>, schema: &Value, may_be_int_or_string: bool) {
    for (keyword, state) in STRUCTURAL_KEYWORDS.into_iter().filter(|(keyword, _)| schema.get(keyword).is_some()) {
        errs.forbidden(Place::Property(path, keyword), format_args!("must be {state} to be structural"));
    }
    if schema["properties"].get("metadata").is_some() {
        errs.forbidden(
            path.field_path().child("properties").key("metadata"),
            "must not be specified in a nested context",
        );
    }
    validate_pattern(errs, path, schema);
    for_each_child(schema, path, &mut |keyword, below, child| match keyword {
        "additionalProperties" => {}
        "anyOf" if may_be_int_or_string && is_int_or_string(schema) => {}
        _ => validate_alternative(errs, below, child, false),
    });
}

/// Whatever an alternative constrains, the structure has to declare.
fn validate_declared(
    errs: &mut FieldErrors,
    path: &FieldPath,
    structure: &Value,
    place: &Place<'_>,
    alternative: &Value,
) {
    if structure.is_null() {
        return errs.required(path, format_args!("because it is defined in {}", place.field_path()));
    }
    for_each_child(alternative, place, &mut |keyword, below, child| match (keyword, below) {
        ("properties", Place::Key(_, name)) => {
            validate_declared(errs, &path.child(keyword).key(name), &structure[keyword][*name], below, child)
        }
        ("items", _) => validate_declared(errs, &path.child(keyword), &structure[keyword], below, child),
        _ if is_alternative(keyword) => validate_declared(errs, path, structure, below, child),
        _ => {}
    });
}

/// A default has to pass its own schema.
pub(super) fn validate_defaults(
    errs: &mut FieldErrors,
    version: wherry_release::Version,
    path: &FieldPath,
    node: &Node,
) {
    validate_defaults_at(errs, version, &Place::Root(path), node, false);
}

fn validate_defaults_at(
    errs: &mut FieldErrors,
    version: wherry_release::Version,
    path: &Place<'_>,
    node: &Node,
    is_in_metadata: bool,
) {
    if let Some(default) = node.default_value() {
        let (path, mut found) = (path.field_path().child("default"), FieldErrors::new());
        let (place, mut pruned) = (Place::Root(&path), default.clone());
        if !is_in_metadata && node.prune(&mut pruned).is_ok_and(|unknown| !unknown.is_empty()) {
            errs.invalid((&path, default), "must not have unknown fields");
        }
        node.validate_embedded(&mut found, &place, default);
        if found.is_empty() {
            node.validate_values(&mut found, &place, default, None);
        }
        for old in [Some(default), None] {
            if found.is_empty() {
                let forgiven = node.validate_rules(version, &mut found, &place, default, old);
                found.extend(forgiven);
            }
        }
        errs.extend(found);
    }
    if let Some(items) = &node.items {
        validate_defaults_at(errs, version, &Place::Property(path, "items"), items, is_in_metadata);
    }
    for (name, property) in &node.properties {
        let is_in_metadata = if node.is_resource { name == "metadata" } else { is_in_metadata };
        validate_defaults_at(
            errs,
            version,
            &Place::Key(&Place::Property(path, "properties"), name),
            property,
            is_in_metadata,
        );
    }
}
