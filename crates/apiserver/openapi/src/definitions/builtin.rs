//! The definitions of Kubernetes' own types.

use wherry_object::{Map, Str, Value, json, value};
use wherry_release::{Gate, Version};
use wherry_schema::{Field, ObjectSchema, Schema, Shape};

use super::{Definitions, described, extras, guard_reference};
use crate::descriptions::{describe_field, describe_type};
use crate::{Dialect, KIND_EXTENSION, group_version_kind};

impl Definitions {
    pub(super) fn add_builtin(&mut self, schema: &Schema) {
        let schema = self.types.by_name(schema.name).unwrap_or(schema);
        let name = Str::new_static(schema.name);
        if self.by_name.contains_key(&name) {
            return;
        }
        // Reserves the name, since a type may contain itself.
        self.by_name.insert(name.clone(), Value::Null);
        let mut definition = described(self.structure(schema), type_description(self.release.version(), schema));
        if schema.atomic {
            definition.set("x-kubernetes-map-type", "atomic");
        }
        if let Some(kind) = self.types.kind_of(schema) {
            definition.set(KIND_EXTENSION, value!([group_version_kind(kind.api_version, kind.name)]));
        }
        extras::amend(schema, &mut definition);
        self.by_name.insert(name, definition);
    }

    fn structure(&mut self, schema: &Schema) -> Value {
        let is_v3 = self.dialect == Dialect::V3;
        match &schema.shape {
            Shape::Bool => value!({"type": "boolean"}),
            Shape::Int32 => value!({"type": "integer", "format": "int32"}),
            Shape::Int64 => value!({"type": "integer", "format": "int64"}),
            Shape::Float => value!({"type": "number", "format": "double"}),
            Shape::Bytes => value!({"type": "string", "format": "byte"}),
            Shape::Time | Shape::MicroTime => value!({"type": "string", "format": "date-time"}),
            Shape::Quantity if is_v3 => value!({"oneOf": [{"type": "string"}, {"type": "number"}]}),
            Shape::String | Shape::Quantity => value!({"type": "string"}),
            Shape::IntOrString if is_v3 => {
                value!({"format": "int-or-string", "oneOf": [{"type": "integer"}, {"type": "string"}]})
            }
            Shape::IntOrString => value!({"type": "string", "format": "int-or-string"}),
            Shape::Raw if schema.short_name() != "JSON" => value!({"type": "object"}),
            Shape::Any | Shape::Raw | Shape::SchemaOrArray | Shape::SchemaOrBool | Shape::SchemaOrStrings => value!({}),
            Shape::List(list) => value!({"type": "array", "items": self.element(&list.items)}),
            Shape::Map(values) => value!({"type": "object", "additionalProperties": self.element(values)}),
            Shape::Object(object) => self.object(schema, object),
        }
    }

    fn object(&mut self, schema: &Schema, object: &ObjectSchema) -> Value {
        let properties: Map =
            object.fields.iter().map(|field| (field.name.clone(), self.property(schema, field))).collect();
        let mut required: Vec<&Field> = object.fields.iter().filter(|field| field.required).collect();
        required.sort_by_key(|field| field.position);
        let required: Value = required.iter().map(|field| &field.name).collect();
        let mut definition = value!({"type": "object", "properties": properties, "required": required});
        definition.make_map().retain(|_, member| !member.is_zero());
        definition
    }

    fn property(&mut self, owner: &Schema, field: &Field) -> Value {
        let mut property = self.usage(&field.schema);
        let mut description = field_description(self.release.version(), owner, field);
        if !field.allowed.is_empty() && self.release.has(Gate::OpenAPIEnums) {
            let holder = match field.schema.shape {
                Shape::List(_) => property.entry("items"),
                Shape::Map(_) => property.entry("additionalProperties"),
                _ => {
                    let listed: String = field.allowed.iter().map(|value| format!("\n - `\"{value}\"`")).collect();
                    description = format!("{description}\n\nPossible enum values:{listed}").into();
                    &mut property
                }
            };
            holder.set("enum", field.allowed.iter().map(|value| Value::literal(value)).collect::<Value>());
        }
        if self.dialect == Dialect::V3 && !field.default.is_null() {
            property.set("default", &field.default);
        }
        let extensions = json::parse(format!("{{{}}}", field.extensions).as_bytes()).unwrap_or_default();
        for (key, value) in extensions.entries().iter() {
            property.set(key.clone(), value);
        }
        guard_reference(self.dialect, described(property, description))
    }

    /// An item of a list or a value of a map, which defaults to its zero value.
    fn element(&mut self, schema: &Schema) -> Value {
        let mut element = self.usage(schema);
        let zero = match schema.shape {
            _ if self.dialect == Dialect::V2 => return element,
            Shape::Object(_) => Value::empty_map(),
            Shape::String => Value::literal(""),
            Shape::Int32 | Shape::Int64 => Value::Int(0),
            _ => return element,
        };
        element.set("default", zero);
        guard_reference(self.dialect, element)
    }

    /// A reference to a named type, or an unnamed one in place.
    fn usage(&mut self, schema: &Schema) -> Value {
        // A field may hold its own variant of a named type, to override how it is owned.
        let Some(named) = self.types.by_name(schema.name) else { return self.structure(schema) };
        self.add_builtin(named);
        self.dialect.reference(named.name)
    }
}

/// The lists of built-in kinds are described as those of custom kinds are.
fn listed_kind(schema: &Schema) -> Option<&'static str> {
    schema.field("items").and(schema.short_name().strip_suffix("List"))
}

fn type_description(version: Version, schema: &Schema) -> Str {
    match (describe_type(version, schema.name), listed_kind(schema)) {
        ("", Some(kind)) => super::custom::list_description(schema.short_name(), kind).into(),
        (text, _) => Str::new_static(text),
    }
}

fn field_description(version: Version, owner: &Schema, field: &Field) -> Str {
    match (describe_field(version, owner.name, &field.name), listed_kind(owner)) {
        ("", Some(kind)) => super::custom::list_field_description(&field.name, kind),
        (text, _) => Str::new_static(text),
    }
}
