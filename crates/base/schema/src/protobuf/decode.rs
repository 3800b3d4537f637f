use wherry_object::json::{self, MAX_DEPTH};
use wherry_object::time::SignedDuration;
use wherry_object::{List, Map, Str, Value};

use super::wire::{Payload, Reader};
use crate::builtin::JSON_SCHEMA;
use crate::{DecodeError, Field, ObjectSchema, Omit, Schema, Shape, Wire, scalars};

type Decoded<T> = Result<T, DecodeError>;

/// Reads a message without its envelope. Unknown fields are skipped, as in Go.
pub fn decode_message(schema: &Schema, message: &[u8]) -> Decoded<Value> {
    read_body(schema, message, MAX_DEPTH)
}

fn read_value(schema: &Schema, payload: Payload<'_>, depth_left: usize) -> Decoded<Value> {
    Ok(match &schema.shape {
        Shape::String => Value::String(text(payload)?),
        Shape::Bool => Value::Bool(payload.int()? != 0),
        Shape::Int32 => (payload.int()? as i32).into(),
        Shape::Int64 => Value::Int(payload.int()?),
        Shape::Float => match payload.double()? {
            number if number.is_finite() => Value::Float(number),
            number => return Err(DecodeError(format!("unsupported value: {number}"))),
        },
        Shape::Bytes => scalars::encode_bytes(payload.bytes()?),
        _ => read_body(schema, payload.bytes()?, depth_left)?,
    })
}

fn text(payload: Payload<'_>) -> Decoded<Str> {
    Ok(Str::new(String::from_utf8_lossy(payload.bytes()?)))
}

/// The last occurrence of each of the fields 1 to 3.
fn first_fields(message: &[u8]) -> Decoded<[Option<Payload<'_>>; 3]> {
    let mut found = [None; 3];
    for entry in Reader(message) {
        let (number, payload) = entry?;
        if let Some(slot) = found.get_mut(number as usize - 1) {
            *slot = Some(payload);
        }
    }
    Ok(found)
}

fn repeated(schema: &Schema, message: &[u8], wanted: u32, depth_left: usize) -> Decoded<Value> {
    let mut items = List::new();
    for entry in Reader(message) {
        match entry? {
            (number, payload) if number == wanted => items.push(read_value(schema, payload, depth_left)?),
            _ => {}
        }
    }
    Ok(if items.is_empty() { Value::Null } else { Value::List(items) })
}

fn read_body(schema: &Schema, message: &[u8], depth_left: usize) -> Decoded<Value> {
    static STRING: Schema = Schema::of(Shape::String);
    let depth_left = depth_left.checked_sub(1).ok_or_else(|| DecodeError("proto: exceeded max depth".into()))?;
    if let Shape::Object(object) = &schema.shape {
        let mut members = Members { object, depth_left, found: Vec::new() };
        members.read(object.wire, message)?;
        return Ok(members.into_value());
    }
    let int = |payload: Option<Payload<'_>>| payload.map_or(Ok(0), Payload::int);
    Ok(match (&schema.shape, first_fields(message)?) {
        (Shape::List(list), _) => repeated(&list.items, message, 1, depth_left)?,
        (Shape::Quantity, [Some(amount), ..]) => Value::String(text(amount)?),
        (Shape::Quantity, _) => Value::literal("0"),
        (Shape::IntOrString, [kind, number, _]) if int(kind)? == 0 => (int(number)? as i32).into(),
        (Shape::IntOrString, [_, _, word]) => Value::String(word.map(text).transpose()?.unwrap_or_default()),
        (Shape::Time | Shape::MicroTime, [seconds, nanos, _]) if !message.is_empty() => {
            let nanos = SignedDuration::from_nanos((int(nanos)? as i32).into());
            let moment = SignedDuration::from_secs(int(seconds)?).saturating_add(nanos);
            scalars::time_value(moment, matches!(schema.shape, Shape::MicroTime)).map_err(DecodeError)?
        }
        (Shape::SchemaOrBool, [_, Some(inner), _])
        | (Shape::SchemaOrArray | Shape::SchemaOrStrings, [Some(inner), ..]) => {
            read_value(JSON_SCHEMA, inner, depth_left)?
        }
        (Shape::SchemaOrBool, [allows, ..]) => Value::Bool(int(allows)? != 0),
        (Shape::SchemaOrArray, _) => repeated(JSON_SCHEMA, message, 2, depth_left)?,
        (Shape::SchemaOrStrings, _) => repeated(&STRING, message, 2, depth_left)?,
        (Shape::Raw, [Some(raw), ..]) if !raw.bytes()?.is_empty() => {
            json::parse(raw.bytes()?).map_err(|error| DecodeError(error.message))?
        }
        _ => Value::Null,
    })
}

/// The fields of one object, in the order in which they arrive.
struct Members<'a> {
    object: &'a ObjectSchema,
    depth_left: usize,
    found: Vec<(&'a Field, Member)>,
}

enum Member {
    One(Value),
    Items(List),
    Entries(Vec<(Str, Value)>),
}

impl<'a> Members<'a> {
    fn read(&mut self, layout: &[Wire], message: &[u8]) -> Decoded<()> {
        for entry in Reader(message) {
            let (number, payload) = entry?;
            let at = layout.binary_search_by_key(&number, |(Wire::Field(number, _) | Wire::Inline(number, _))| *number);
            match at.map(|at| &layout[at]) {
                Ok(Wire::Inline(_, inner)) => self.read(inner, payload.bytes()?)?,
                Ok(Wire::Field(_, index)) => self.read_field(&self.object.fields[*index], payload)?,
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn read_field(&mut self, field: &'a Field, payload: Payload<'_>) -> Decoded<()> {
        let member = match &field.schema.shape {
            Shape::List(list) if !list.wrapped => Member::Items(read_items(&list.items, payload, self.depth_left)?),
            Shape::Map(values) => {
                let [key, value, _] = first_fields(payload.bytes()?)?;
                let value = value.map(|value| read_value(values, value, self.depth_left)).transpose()?;
                Member::Entries(vec![(key.map(text).transpose()?.unwrap_or_default(), value.into())])
            }
            _ => Member::One(read_value(&field.schema, payload, self.depth_left)?),
        };
        let earlier = self.found.iter_mut().rev().find(|(known, _)| std::ptr::eq(*known, field));
        match (earlier.map(|(_, earlier)| earlier), member) {
            (Some(Member::Items(items)), Member::Items(more)) => items.extend(more),
            (Some(Member::Entries(entries)), Member::Entries(more)) => entries.extend(more),
            (Some(earlier), member) => *earlier = member,
            (None, Member::One(zero)) if field.omit == Omit::Zero && zero.is_zero() => {}
            (None, member) => self.found.push((field, member)),
        }
        Ok(())
    }

    fn into_value(self) -> Value {
        let value = |member| match member {
            Member::One(value) => value,
            Member::Items(items) => Value::List(items),
            Member::Entries(entries) => Value::Map(Map::from_iter(entries)),
        };
        Value::Map(self.found.into_iter().map(|(field, member)| (field.name.clone(), value(member))).collect())
    }
}

/// One item, or several if integers come packed.
fn read_items(schema: &Schema, payload: Payload<'_>, depth_left: usize) -> Decoded<List> {
    let (Shape::Int32 | Shape::Int64, Payload::Bytes(packed)) = (&schema.shape, payload) else {
        return Ok(List::from([read_value(schema, payload, depth_left)?]));
    };
    let (mut reader, mut items) = (Reader(packed), List::new());
    while !reader.0.is_empty() {
        items.push(read_value(schema, Payload::Varint(reader.varint()?), depth_left)?);
    }
    Ok(items)
}
