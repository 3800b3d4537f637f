//! Gives a tree the form that decoding into Go's structs, and encoding again, would give it.

use wherry_object::{Map, Value};

use crate::builtin::JSON_SCHEMA;
use crate::{Field, ObjectSchema, Omit, Schema, Shape, scalars};

const MAX_UNKNOWN_FIELDS_NOTED: usize = 100;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(pub String);

/// Whether `1.0` may stand for an integer. Go refuses it in JSON, but it does not survive YAML or a patch.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    Exact,
    Lenient,
}

/// Checks types, makes scalars canonical, applies the rules for zero values and drops unknown fields.
/// Returns the paths of the dropped ones. For built-in schemas only.
pub fn normalize(schema: &Schema, value: &mut Value, numbers: Numbers) -> Result<Vec<String>, DecodeError> {
    let mut walk = Walk { numbers, empty_is_null: false, unknown: Vec::new() };
    walk.value(schema, value).map_err(|problem| problem.into_error())?;
    Ok(walk.unknown.iter().map(|path| path.strip_prefix('.').unwrap_or(path).into()).collect())
}

/// Normalizes, and also turns empty lists and maps into null, as upstream's protobuf storage does.
pub fn settle(schema: &Schema, value: &mut Value) -> Result<(), DecodeError> {
    let mut walk = Walk { numbers: Numbers::Lenient, empty_is_null: true, unknown: Vec::new() };
    walk.value(schema, value).map_err(|problem| problem.into_error())
}

/// What Go writes for the type's zero value.
pub fn zero_value(schema: &Schema) -> Value {
    match &schema.shape {
        Shape::Bool | Shape::SchemaOrBool => Value::Bool(false),
        Shape::Int32 | Shape::Int64 | Shape::IntOrString | Shape::Float => Value::Int(0),
        Shape::String => Value::literal(""),
        Shape::Quantity => Value::literal("0"),
        Shape::Object(object) => {
            let mut map = Map::new();
            add_missing(object, &mut map);
            Value::Map(map)
        }
        _ => Value::Null,
    }
}

fn is_always_written(field: &Field) -> bool {
    matches!(field.omit, Omit::Never | Omit::NilAsNull)
}

fn add_missing(object: &ObjectSchema, map: &mut Map) {
    for field in object.fields.iter().filter(|field| is_always_written(field)) {
        if map.find(&field.name).is_none() {
            let zero = if field.omit == Omit::Never { zero_value(&field.schema) } else { Value::Null };
            map.insert(field.name.clone(), zero);
        }
    }
}

enum Problem {
    /// A value of the wrong JSON type. The fields around it are added on the way out.
    Mismatch {
        found: String,
        wanted: String,
        owner: &'static str,
        path: String,
    },
    Unparsable(String),
}

impl Problem {
    #[cold]
    fn mismatch(schema: &Schema, value: &Value) -> Box<Problem> {
        let is_integer = matches!(schema.shape, Shape::Int32 | Shape::Int64 | Shape::IntOrString);
        let found =
            if is_integer && value.as_float().is_some() { format!("number {value}") } else { value.type_name().into() };
        Box::new(Problem::Mismatch { found, wanted: go_type(schema), owner: "", path: String::new() })
    }

    #[cold]
    fn within(mut self: Box<Self>, schema: &Schema, key: &str) -> Box<Problem> {
        if let Problem::Mismatch { owner, path, .. } = &mut *self {
            *path = format!(".{key}{path}");
            if owner.is_empty() {
                *owner = schema.short_name();
            }
        }
        self
    }

    fn into_error(self) -> DecodeError {
        DecodeError(match self {
            Problem::Unparsable(message) => message,
            Problem::Mismatch { found, wanted, owner, path } => {
                let place = if path.is_empty() { "value".into() } else { format!("struct field {owner}{path}") };
                format!("json: cannot unmarshal {found} into Go {place} of type {wanted}")
            }
        })
    }
}

fn go_type(schema: &Schema) -> String {
    match &schema.shape {
        Shape::Bool => "bool".into(),
        Shape::Int32 | Shape::IntOrString => "int32".into(),
        Shape::Int64 => "int64".into(),
        Shape::Float => "float64".into(),
        Shape::String | Shape::Time | Shape::MicroTime => "string".into(),
        Shape::Bytes => "[]uint8".into(),
        Shape::List(list) => format!("[]{}", go_type(&list.items)),
        Shape::Map(values) => format!("map[string]{}", go_type(values)),
        _ => format!("{}.{}", schema.name.rsplit('.').nth(1).unwrap_or_default(), schema.short_name()),
    }
}

struct Walk {
    numbers: Numbers,
    empty_is_null: bool,
    /// Each path grows at its front as the walk leaves the containers around it.
    unknown: Vec<String>,
}

impl Walk {
    #[inline]
    fn value(&mut self, schema: &Schema, value: &mut Value) -> Result<(), Box<Problem>> {
        match (&schema.shape, &*value) {
            (Shape::String, Value::String(_)) | (Shape::Bool, Value::Bool(_)) => Ok(()),
            _ => self.other_value(schema, value),
        }
    }

    fn other_value(&mut self, schema: &Schema, value: &mut Value) -> Result<(), Box<Problem>> {
        match (&schema.shape, &mut *value) {
            (Shape::Any | Shape::Raw, _) => {}
            (_, Value::Null) => *value = zero_value(schema),
            (Shape::Object(object), Value::Map(map)) => self.object(schema, object, map)?,
            (Shape::List(list), Value::List(items)) => {
                for (index, item) in items.make_mut().iter_mut().enumerate() {
                    self.member(&list.items, item, format_args!("[{index}]"))?;
                }
            }
            (Shape::Map(values), Value::Map(map)) => {
                for (key, member) in map.iter_mut() {
                    self.member(values, member, format_args!(".{key}"))?;
                }
            }
            (Shape::SchemaOrArray | Shape::SchemaOrBool | Shape::SchemaOrStrings, _) => self.union(schema, value)?,
            _ => {
                if let Some(canonical) = self.scalar(schema, value)? {
                    *value = canonical;
                }
            }
        }
        Ok(())
    }

    fn member(
        &mut self,
        schema: &Schema,
        value: &mut Value,
        step: std::fmt::Arguments<'_>,
    ) -> Result<(), Box<Problem>> {
        if self.empty_is_null && value.is_null() && matches!(schema.shape, Shape::Bytes) {
            *value = Value::literal("");
        }
        let known = self.unknown.len();
        self.value(schema, value)?;
        if self.unknown.len() > known {
            self.locate_unknown(known, step);
        }
        Ok(())
    }

    #[cold]
    fn note_unknown(&mut self, key: &str) {
        if self.unknown.len() < MAX_UNKNOWN_FIELDS_NOTED {
            self.unknown.push(format!(".{key}"));
        }
    }

    #[cold]
    fn locate_unknown(&mut self, known: usize, step: std::fmt::Arguments<'_>) {
        self.unknown[known..].iter_mut().for_each(|path| *path = format!("{step}{path}"));
    }

    fn object(&mut self, schema: &Schema, object: &ObjectSchema, map: &mut Map) -> Result<(), Box<Problem>> {
        let mut ahead = &object.fields[..];
        let (mut lacks_some, mut has_surplus) = (false, false);
        for (key, value) in map.iter_mut() {
            let Some(at) = ahead.iter().position(|field| field.name == *key) else {
                self.note_unknown(key);
                has_surplus = true;
                continue;
            };
            lacks_some |= ahead[..at].iter().any(is_always_written);
            let field = &ahead[at];
            ahead = &ahead[at + 1..];
            if !value.is_null() || field.omit == Omit::Never {
                let known = self.unknown.len();
                self.value(&field.schema, value).map_err(|problem| problem.within(schema, key))?;
                if self.unknown.len() > known {
                    self.locate_unknown(known, format_args!(".{key}"));
                }
            }
            if self.empty_is_null && matches!(field.schema.shape, Shape::List(_) | Shape::Map(_)) && value.is_zero() {
                *value = Value::Null;
            }
            has_surplus |= is_omitted(field, value);
        }
        if has_surplus {
            map.retain(|key, value| object.field(key).is_some_and(|field| !is_omitted(field, value)));
        }
        if lacks_some || ahead.iter().any(is_always_written) {
            add_missing(object, map);
        }
        Ok(())
    }

    /// These types decode themselves in Go, where strict decoding does not reach.
    fn union(&mut self, schema: &Schema, value: &mut Value) -> Result<(), Box<Problem>> {
        let known = self.unknown.len();
        match (&schema.shape, &mut *value) {
            (_, Value::Map(_)) => self.value(JSON_SCHEMA, value)?,
            (Shape::SchemaOrBool, Value::Bool(_)) => {}
            (Shape::SchemaOrBool, _) => {
                return Err(Box::new(Problem::Unparsable("boolean or JSON schema expected".into())));
            }
            (shape, Value::List(items)) if !items.is_empty() => {
                static STRING: Schema = Schema::of(Shape::String);
                let item_schema = if matches!(shape, Shape::SchemaOrArray) { JSON_SCHEMA } else { &STRING };
                items.make_mut().iter_mut().try_for_each(|item| self.value(item_schema, item))?;
            }
            _ => *value = Value::Null,
        }
        self.unknown.truncate(known);
        Ok(())
    }

    /// The canonical form, if `value` is not in it.
    fn scalar(&self, schema: &Schema, value: &Value) -> Result<Option<Value>, Box<Problem>> {
        let parsed = match (&schema.shape, value) {
            (Shape::Int32 | Shape::IntOrString, Value::Int(number)) if i32::try_from(*number).is_ok() => Ok(None),
            (Shape::Int64 | Shape::Float, Value::Int(_)) | (Shape::IntOrString, Value::String(_)) => Ok(None),
            (Shape::Float, Value::Float(number)) => Ok(whole(*number)),
            (Shape::Int32 | Shape::Int64 | Shape::IntOrString, Value::Float(number)) => {
                let integer = whole(*number).filter(|_| self.numbers == Numbers::Lenient);
                let integer = integer.ok_or_else(|| Problem::mismatch(schema, value))?;
                return self.scalar(schema, &integer).map(|_| Some(integer));
            }
            (Shape::Quantity, _) => scalars::canonical_quantity(value),
            (Shape::Time, Value::String(text)) => scalars::canonical_time(text, false),
            (Shape::MicroTime, Value::String(text)) => scalars::canonical_time(text, true),
            (Shape::Bytes, Value::String(text)) => scalars::canonical_bytes(text),
            (Shape::Bytes, Value::List(items)) => {
                let bytes: Option<Vec<u8>> = items.iter().map(|item| item.as_int()?.try_into().ok()).collect();
                Ok(Some(scalars::encode_bytes(&bytes.ok_or_else(|| Problem::mismatch(schema, value))?)))
            }
            _ => return Err(Problem::mismatch(schema, value)),
        };
        parsed.map_err(|message| Box::new(Problem::Unparsable(message)))
    }
}

fn whole(number: f64) -> Option<Value> {
    (number.fract() == 0.0 && number.abs() < 2f64.powi(63)).then_some(Value::Int(number as i64))
}

fn is_omitted(field: &Field, value: &Value) -> bool {
    match field.omit {
        Omit::Zero => value.is_zero(),
        Omit::Nil => value.is_null(),
        Omit::Never | Omit::NilAsNull => false,
    }
}
