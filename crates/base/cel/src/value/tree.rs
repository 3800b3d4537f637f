//! Between the object tree and CEL's values.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use wherry_object::gofmt::Quoted;
use wherry_object::{Str, Value, formats, json};

use super::{ListVal, MapVal, Val};
use crate::library::times;
use crate::shape::Kind;
use crate::{EvalError, Meter, Shape};

/// A time is parsed each time that it is read, at a cost of 1.
const MAX_TIME_BYTES: usize = 1024;
/// Up to this, a double holds every integer.
const MAX_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

impl<'a> From<&'a Value> for Val<'a> {
    /// Reads the tree as `dyn`, without copying.
    #[inline]
    fn from(value: &'a Value) -> Val<'a> {
        match value {
            Value::Null => Val::Null,
            Value::Bool(flag) => Val::Bool(*flag),
            Value::Int(number) => Val::Int(*number),
            Value::Float(number) => Val::Double(*number),
            Value::String(text) => text.as_str().into(),
            Value::List(items) => Val::List(ListVal::of_tree(items, None)),
            Value::Map(map) => Val::Map(MapVal::of_tree(map, None)),
        }
    }
}

impl<'a> Val<'a> {
    /// Reads the tree as `shape` describes it, without copying. Deeper misfits fail when they are read.
    pub fn shaped(value: &'a Value, shape: &'a Shape) -> Result<Val<'a>, EvalError> {
        let malformed = |format: &str, cause: &dyn std::fmt::Display| {
            EvalError::new(format_args!("Invalid {format} {}: {cause}", value.text()))
        };
        match (&shape.kind, value) {
            (_, Value::Null) if shape.is_nullable => Ok(Val::Null),
            (Kind::Any | Kind::Hidden, _)
            | (Kind::Bool, Value::Bool(_))
            | (Kind::Int | Kind::IntOrString, Value::Int(_))
            | (Kind::Double, Value::Float(_))
            | (Kind::String | Kind::IntOrString, Value::String(_)) => Ok(value.into()),
            (Kind::Double, Value::Int(number)) => Ok(Val::Double(*number as f64)),
            (Kind::List(..), Value::List(items)) => Ok(Val::List(ListVal::of_tree(items, Some(shape)))),
            (Kind::Map(_) | Kind::Object(_), Value::Map(map)) => Ok(Val::Map(MapVal::of_tree(map, Some(shape)))),
            (Kind::Bytes, Value::String(text)) => (BASE64_URL_SAFE.decode(text.as_bytes()))
                .or_else(|_| BASE64_STANDARD.decode(text.as_bytes()))
                .map(|bytes| Val::Bytes(bytes.into()))
                .map_err(|cause| malformed("byte formatted string", &cause)),
            (Kind::Duration | Kind::DateTime, Value::String(text)) if text.len() > MAX_TIME_BYTES => {
                Err(EvalError::new(format_args!("invalid data, a time may not be longer than {MAX_TIME_BYTES} bytes")))
            }
            (Kind::Duration, Value::String(text)) => formats::parse_duration(text)
                .map(|duration| Val::Duration(duration.as_nanos() as i64))
                .map_err(|cause| malformed("duration", &cause)),
            (Kind::Date, Value::String(text)) => formats::parse_date(text)
                .map(|time| Val::Timestamp(time.into()))
                .map_err(|cause| malformed("date formatted string", &cause)),
            (Kind::DateTime, Value::String(text)) => formats::parse_date_time(text)
                .map(|time| Val::Timestamp(time.into()))
                .map_err(|cause| malformed("date-time formatted string", &cause)),
            (kind, _) => Err(misfit(kind, value)),
        }
    }

    #[inline]
    pub(super) fn read(value: &'a Value, shape: Option<&'a Shape>) -> Result<Val<'a>, EvalError> {
        shape.map_or_else(|| Ok(value.into()), |shape| Val::shaped(value, shape))
    }

    /// A copy that does not borrow from the tree.
    pub fn copy_of(value: &Value, meter: &Meter) -> Result<Val<'a>, EvalError> {
        meter.work(Meter::ITEM + value.text().len())?;
        match value {
            Value::Null => Ok(Val::Null),
            Value::Bool(flag) => Ok(Val::Bool(*flag)),
            Value::Int(number) => Ok(Val::Int(*number)),
            Value::Float(number) => Ok(Val::Double(*number)),
            Value::String(text) => Ok(Val::copied(text)),
            Value::List(items) => Val::list(items.iter().map(|it| Val::copy_of(it, meter)).collect::<Result<_, _>>()?),
            Value::Map(map) => {
                let entries = map.iter().map(|(key, member)| Ok((Val::copied(key), Val::copy_of(member, meter)?)));
                Val::map(entries.collect::<Result<_, EvalError>>()?)
            }
        }
    }

    /// The JSON form. Parts that came from an input are shared with it.
    pub fn to_value(&self) -> Result<Value, EvalError> {
        self.to_value_within(&Meter::new(0))
    }

    pub(crate) fn to_value_within(&self, meter: &Meter) -> Result<Value, EvalError> {
        let value = self.export(meter)?;
        weigh(&value, json::MAX_DEPTH, meter).map(|()| value)
    }

    fn export(&self, meter: &Meter) -> Result<Value, EvalError> {
        meter.work(Meter::ITEM + self.byte_length())?;
        Ok(match self {
            Val::Null | Val::Optional(None) => Value::Null,
            Val::Optional(Some(inner)) => inner.export(meter)?,
            Val::Bool(flag) => Value::Bool(*flag),
            Val::Int(number) => Value::Int(*number),
            Val::Uint(number) => i64::try_from(*number).map_or(Value::Float(*number as f64), Value::Int),
            // As Go writes it, so that it fits a field for integers.
            Val::Double(number) if number.fract() == 0.0 && number.abs() <= MAX_EXACT => Value::Int(*number as i64),
            Val::Double(number) if number.is_finite() => Value::Float(*number),
            Val::String(text) => Value::String(Str::new(&**text)),
            Val::Bytes(bytes) => BASE64_STANDARD.encode(bytes).into(),
            Val::Duration(nanos) => times::duration_text(*nanos).into(),
            Val::Timestamp(instant) => instant.to_string().into(),
            Val::List(list) => match list.as_tree() {
                Some(items) => Value::List(items.clone()),
                None => list.iter().map(|item| item?.export(meter)).collect::<Result<_, _>>()?,
            },
            Val::Map(map) => Value::Map(match map.as_tree() {
                Some(tree) => tree.clone(),
                None => map.iter().map(|entry| export_entry(entry?, meter)).collect::<Result<_, _>>()?,
            }),
            other => {
                return Err(EvalError::new(format_args!(
                    "{} {} has no JSON form",
                    other.type_name(),
                    other.describe()
                )));
            }
        })
    }

    /// Checks that each `Object.a.b{..}` in an apply configuration stands at the fields that its name gives.
    pub fn check_object_names(&self) -> Result<(), EvalError> {
        self.check_names_at(self.type_name(), &Meter::new(0))
    }

    fn check_names_at(&self, path: &str, meter: &Meter) -> Result<(), EvalError> {
        meter.work(Meter::ITEM + path.len())?;
        match self {
            Val::List(list) if list.as_tree().is_none() => {
                list.iter().try_for_each(|item| item?.check_names_at(path, meter))
            }
            Val::Map(map) if map.as_tree().is_none() => {
                if let Some(name) = map.object_type().filter(|name| *name != path) {
                    let (name, path) = (Quoted(name), Quoted(path));
                    return Err(EvalError::new(format_args!(
                        "unexpected type name {name}, expected {path}, which matches field name path from root Object type"
                    )));
                }
                map.iter().try_for_each(|entry| match (entry?, map.object_type()) {
                    ((field, value), Some(_)) => value.check_names_at(&format!("{path}.{}", field.describe()), meter),
                    ((_, value), None) => value.check_names_at(path, meter),
                })
            }
            _ => Ok(()),
        }
    }
}

fn export_entry((key, value): (Val<'_>, Val<'_>), meter: &Meter) -> Result<(Str, Value), EvalError> {
    let not_text =
        || EvalError::new(format_args!("map key {} is of type {}, not string", key.describe(), key.type_name()));
    meter.work(key.byte_length())?;
    Ok((key.as_str().ok_or_else(not_text)?.into(), value.export(meter)?))
}

/// A result may hold one input many times over, so its size is taken as if it were written out.
fn weigh(value: &Value, depth_left: usize, meter: &Meter) -> Result<(), EvalError> {
    meter.work(Meter::ITEM + value.text().len() + value.entries().keys().map(|key| key.len()).sum::<usize>())?;
    value.items().iter().chain(value.entries().values()).try_for_each(|member| {
        weigh(
            member,
            depth_left.checked_sub(1).ok_or_else(|| EvalError::cancelled("values are nested too deeply"))?,
            meter,
        )
    })
}

#[cold]
fn misfit(kind: &Kind, value: &Value) -> EvalError {
    let found = match value {
        Value::Null => return EvalError::new("invalid data, got null for schema with nullable=false"),
        Value::Bool(_) => "bool",
        Value::Int(_) => "int64",
        Value::Float(_) => "float64",
        Value::String(_) => "string",
        Value::List(_) => "[]interface {}",
        Value::Map(_) => "map[string]interface {}",
    };
    let expected = match kind {
        Kind::IntOrString => "XIntOrString value to be either a string or integer".into(),
        Kind::Map(_) | Kind::Object(_) => "a map for the provided schema with type=object".into(),
        Kind::List(..) => "an array for the provided schema with type=array".into(),
        Kind::Bool => format!("bool, got {found}"),
        Kind::Int => format!("int, got {found}"),
        Kind::Double => format!("float, got {found}"),
        _ => format!("string, got {found}"),
    };
    EvalError::new(format_args!("invalid data, expected {expected}"))
}
