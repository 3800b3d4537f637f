//! The definitions of custom kinds, from their CRDs' structural schemas.

use std::collections::HashSet;

use wherry_object::{Str, Value, format_str, value};
use wherry_schema::builtin::tables::{CORE_V1_POD, META_V1_LISTMETA, META_V1_OBJECTMETA};

use super::{described, guard_reference};
use crate::descriptions::describe_field;
use crate::{Dialect, GroupVersion, KIND_EXTENSION, Resource, group_version_kind};

const PRESERVES_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const SELECTABLE_FIELDS: &str = "x-kubernetes-selectable-fields";

/// Keywords that a CRD may hold, but that are no part of a structural schema.
const UNPUBLISHED: [&str; 2] = ["example", "externalDocs"];
const JUNCTIONS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// The kind and its list, by definition name.
pub(super) fn publish(
    dialect: Dialect,
    served: &GroupVersion,
    resource: &Resource,
    schema: &Value,
) -> [(Str, Value); 2] {
    let name = served.definition_name(&resource.schema, &resource.kind);
    let mut object = value!({"type": "object"});
    // kubectl would refuse unknown fields beside any that version 2 lists.
    if schema.as_map().is_some() && !(dialect == Dialect::V2 && is_set(schema, PRESERVES_UNKNOWN)) {
        object = schema.clone();
        convert(dialect, &mut object);
        add_object_fields(dialect, &mut object);
    }

    let describe = |field: &str, schema| described(schema, list_field_description(field, &resource.kind));
    let properties = value!({
        "apiVersion": type_field("apiVersion"),
        "kind": type_field("kind"),
        "items": describe("items", value!({"type": "array", "items": dialect.reference(&name)})),
        "metadata": guard_reference(dialect, describe("metadata", dialect.reference(META_V1_LISTMETA.name))),
    });
    let description = list_description(&resource.list_kind, &resource.kind);
    let list = value!({"type": "object", "description": description, "required": ["items"], "properties": properties});

    [(object, &resource.kind), (list, &resource.list_kind)].map(|(mut definition, kind)| {
        definition.set(KIND_EXTENSION, value!([group_version_kind(&served.api_version(), kind)]));
        definition.copy_from(schema, SELECTABLE_FIELDS);
        (served.definition_name(&resource.schema, kind), definition)
    })
}

pub(super) fn list_description(list_kind: &str, kind: &str) -> String {
    format!("{list_kind} is a list of {kind}")
}

pub(super) fn list_field_description(field: &str, kind: &str) -> Str {
    match field {
        "items" => format_str!("The {kind} objects on this page of the list."),
        "metadata" => Str::new_static("The list's resource version, and the token for its next page."),
        _ => common_description(field),
    }
}

/// The description of a field that every kind has.
fn common_description(field: &str) -> Str {
    Str::new_static(describe_field(wherry_release::Version::DEFAULT, CORE_V1_POD.name, field))
}

fn type_field(field: &str) -> Value {
    described(value!({"type": "string"}), common_description(field))
}

fn add_object_fields(dialect: Dialect, schema: &mut Value) {
    let metadata = described(dialect.reference(META_V1_OBJECTMETA.name), common_description("metadata"));
    let properties = schema.entry("properties");
    properties.set("apiVersion", type_field("apiVersion"));
    properties.set("kind", type_field("kind"));
    properties.set("metadata", guard_reference(dialect, metadata));
}

fn is_set(schema: &Value, flag: &str) -> bool {
    schema[flag] == Value::Bool(true)
}

fn convert(dialect: Dialect, schema: &mut Value) {
    let Value::Map(keywords) = schema else { return };
    let is_switched_off = |key: &str, value: &Value| key.starts_with("x-") && value.is_zero();
    keywords.retain(|key, value| !UNPUBLISHED.contains(&key.as_str()) && !is_switched_off(key, value));
    match dialect {
        Dialect::V2 => loosen_for_v2(schema),
        Dialect::V3 => spell_out_int_or_string(schema),
    }
    for (key, value) in schema.make_map().iter_mut() {
        match (key.as_str(), value) {
            ("properties", Value::Map(properties)) => properties.iter_mut().for_each(|(_, it)| convert(dialect, it)),
            ("items" | "additionalProperties" | "not", inner) => convert(dialect, inner),
            (key, Value::List(branches)) if JUNCTIONS.contains(&key) => {
                branches.make_mut().iter_mut().for_each(|branch| convert(dialect, branch));
            }
            _ => {}
        }
    }
    if is_set(schema, EMBEDDED) && !(dialect == Dialect::V2 && is_set(schema, PRESERVES_UNKNOWN)) {
        add_object_fields(dialect, schema);
        let required = schema.entry("required").make_list();
        for field in ["kind", "apiVersion"].map(Value::literal) {
            if !required.contains(&field) {
                required.push(field);
            }
        }
    }
}

fn spell_out_int_or_string(schema: &mut Value) {
    if !is_set(schema, INT_OR_STRING) {
        return;
    }
    let either = value!([{"type": "integer"}, {"type": "string"}]);
    if schema["anyOf"].is_null() && schema["allOf"][0]["anyOf"] != either {
        schema.set("anyOf", either);
    } else if schema["anyOf"] != either && schema["allOf"][0]["anyOf"] != either {
        schema.entry("allOf").make_list().insert(0, value!({"anyOf": either}));
    }
}

/// Drops what version 2 cannot say, so that a client never refuses what the server would take.
fn loosen_for_v2(schema: &mut Value) {
    let (is_nullable, is_open) = (is_set(schema, "nullable"), is_set(schema, PRESERVES_UNKNOWN));
    let has_no_items = schema["type"] == "array" && (is_open || schema["items"].is_null());
    let loses_type = is_nullable || has_no_items || is_open && schema["type"] == "object";
    schema.make_map().retain(|key, _| match key.as_str() {
        "default" | "not" | "nullable" => false,
        "items" | "properties" => !is_nullable && !is_open,
        "type" => !loses_type,
        key => !JUNCTIONS.contains(&key),
    });

    let nullable = schema["properties"].entries().iter().filter(|(_, property)| is_set(property, "nullable"));
    let nullable: HashSet<&str> = nullable.map(|(name, _)| name.as_str()).collect();
    let required: Value = schema["required"].items().iter().filter(|name| !nullable.contains(name.text())).collect();
    if required.is_zero() || is_set(&schema["additionalProperties"], "nullable") {
        schema.remove("required");
    } else {
        schema.set("required", required);
    }
}
