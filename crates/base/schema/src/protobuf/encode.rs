use wherry_object::{Map, Value, json};

use super::wire::{write_bytes, write_double, write_int, write_nested};
use crate::builtin::JSON_SCHEMA;
use crate::{ObjectSchema, Omit, Schema, Shape, Wire, scalars};

/// The bytes that Go's generated code gives for a normalized object, without the envelope.
pub fn encode_message(schema: &Schema, object: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(4096);
    write_body(&mut out, schema, object);
    out
}

fn write_fields(out: &mut Vec<u8>, object: &ObjectSchema, layout: &[Wire], map: &Map) {
    for entry in layout {
        match *entry {
            Wire::Inline(number, inner) => write_nested(out, number, |out| write_fields(out, object, inner, map)),
            Wire::Field(number, index) => {
                let field = &object.fields[index];
                let value = map.find(&field.name).unwrap_or(Value::null());
                if !value.is_null() || matches!(field.omit, Omit::Never | Omit::Zero) {
                    write_field(out, number, &field.schema, value);
                }
            }
        }
    }
}

/// Null is written as the type's zero value.
fn write_field(out: &mut Vec<u8>, number: u32, schema: &Schema, value: &Value) {
    match &schema.shape {
        Shape::String => write_bytes(out, number, value.text().as_bytes()),
        Shape::Bool => write_int(out, number, i64::from(value.as_bool().unwrap_or(false))),
        Shape::Int32 | Shape::Int64 => write_int(out, number, value.as_int().unwrap_or(0)),
        Shape::Float => write_double(out, number, value.as_float().unwrap_or(0.0)),
        Shape::Bytes if value.is_null() => {}
        Shape::Bytes => write_bytes(out, number, &scalars::decode_bytes(value.text()).unwrap_or_default()),
        Shape::List(list) if !list.wrapped => {
            value.items().iter().for_each(|item| write_field(out, number, &list.items, item));
        }
        Shape::Map(values) => {
            for (key, member) in value.entries() {
                write_nested(out, number, |out| {
                    write_bytes(out, 1, key.as_bytes());
                    write_field(out, 2, values, member);
                });
            }
        }
        _ => write_nested(out, number, |out| write_body(out, schema, value)),
    }
}

fn write_body(out: &mut Vec<u8>, schema: &Schema, value: &Value) {
    match (&schema.shape, value) {
        (Shape::Object(object), _) => write_fields(out, object, object.wire, value.entries()),
        (Shape::List(list), _) => value.items().iter().for_each(|item| write_field(out, 1, &list.items, item)),
        (Shape::Quantity, _) => write_bytes(out, 1, value.as_str().unwrap_or("0").as_bytes()),
        (Shape::IntOrString, _) => {
            write_int(out, 1, i64::from(value.as_str().is_some()));
            write_int(out, 2, value.as_int().unwrap_or(0));
            write_bytes(out, 3, value.text().as_bytes());
        }
        (Shape::SchemaOrBool, _) => {
            write_int(out, 1, i64::from(value.as_bool().unwrap_or(!value.is_null())));
            if value.as_map().is_some() {
                write_field(out, 2, JSON_SCHEMA, value);
            }
        }
        (_, Value::Null) => {}
        (Shape::Time | Shape::MicroTime, _) => {
            if let Ok(moment) = scalars::parse_time(value.text(), false) {
                let nanos = moment.as_nanos();
                write_int(out, 1, nanos.div_euclid(1_000_000_000) as i64);
                write_int(out, 2, nanos.rem_euclid(1_000_000_000) as i64);
            }
        }
        (Shape::SchemaOrArray | Shape::SchemaOrStrings, Value::Map(_)) => write_field(out, 1, JSON_SCHEMA, value),
        (Shape::SchemaOrArray, _) => value.items().iter().for_each(|item| write_field(out, 2, JSON_SCHEMA, item)),
        (Shape::SchemaOrStrings, _) => {
            value.items().iter().for_each(|item| write_bytes(out, 2, item.text().as_bytes()))
        }
        _ => write_nested(out, 1, |out| json::write(out, value)),
    }
}
