//! The functions that are named after types.

use wherry_object::{gofmt, time};

use super::operators::{signed, unsigned};
use super::times::duration_text;
use super::{Library, each};
use crate::cost::prices::SCAN;
use crate::{EvalError, Instant, Price, Size, Text, Val};

const ENCODE: Price =
    Price::new(|args| (SCAN.estimate)(args).yielding(args[0].size.times(Size { min: 1, max: 4 })), SCAN.actual)
        .if_typed();
const DECODE: Price =
    Price::new(|args| (SCAN.estimate)(args).yielding(Size { min: args[0].size.min / 4, ..args[0].size }), SCAN.actual)
        .if_typed();

pub(super) fn declare(library: &mut Library) {
    library.function("dyn", "A -> dyn", Price::UNIT, |call| Ok(call.args[0].clone()));
    library.function("type", "A -> type(A)", Price::UNIT, |call| {
        Ok(Val::Type(Text::Shared(call.args[0].type_name().into())))
    });
    library.function("bool", "bool -> bool; string -> bool", Price::UNIT, |call| match call.args[0].as_str() {
        Some("1" | "t" | "T" | "true" | "TRUE" | "True") => Ok(true.into()),
        Some("0" | "f" | "F" | "false" | "FALSE" | "False") => Ok(false.into()),
        Some(_) => Err(EvalError::unreadable("bool")),
        None => call.bool(0).map(Val::Bool),
    });
    let sources = each(&["int", "uint", "double", "string", "timestamp", "duration"], "$ -> int");
    library.function("int", &sources, Price::UNIT, |call| match &call.args[0] {
        Val::Int(number) | Val::Duration(number) => Ok(Val::Int(*number)),
        Val::Uint(number) => signed((*number).try_into().ok()),
        Val::Double(number) => signed((number.abs() < i64::MAX as f64).then_some(*number as i64)),
        Val::Timestamp(instant) => Ok(Val::Int(instant.unix_seconds())),
        _ => call.text(0)?.parse().map(Val::Int).map_err(|_| EvalError::unreadable("int")),
    });
    let sources = &["int", "uint", "double", "string"];
    library.function("uint", &each(sources, "$ -> uint"), Price::UNIT, |call| match &call.args[0] {
        Val::Uint(number) => Ok(Val::Uint(*number)),
        Val::Int(number) => unsigned((*number).try_into().ok()),
        Val::Double(number) => unsigned((0.0..u64::MAX as f64).contains(number).then_some(*number as u64)),
        _ if call.text(0)?.starts_with('+') => Err(EvalError::unreadable("uint")),
        _ => call.text(0)?.parse().map(Val::Uint).map_err(|_| EvalError::unreadable("uint")),
    });
    library.function("double", &each(sources, "$ -> double"), Price::UNIT, |call| match &call.args[0] {
        Val::Double(number) => Ok(Val::Double(*number)),
        Val::Int(number) => Ok(Val::Double(*number as f64)),
        Val::Uint(number) => Ok(Val::Double(*number as f64)),
        _ => {
            let text = call.text(0)?;
            let is_in_range = |number: &f64| number.is_finite() || !text.contains(|next: char| next.is_ascii_digit());
            text.parse().ok().filter(is_in_range).map(Val::Double).ok_or_else(|| EvalError::unreadable("double"))
        }
    });
    let sources = each(&["string", "int", "bool", "uint", "double", "duration", "timestamp"], "$ -> string");
    library.function("string", &sources, Price::UNIT, |call| to_string(&call.args[0]));
    library.function("string", "bytes -> string", DECODE, |call| to_string(&call.args[0]));
    library.function("bytes", "bytes -> bytes", Price::UNIT, |call| Ok(call.args[0].clone()));
    library.function("bytes", "string -> bytes", ENCODE, |call| Ok(Val::Bytes(call.text(0)?.as_bytes().into())));
    library.function(
        "duration",
        &each(&["duration", "string", "int"], "$ -> duration"),
        Price::UNIT,
        |call| match &call.args[0] {
            Val::Duration(nanos) => Ok(Val::Duration(*nanos)),
            // Upstream declares this overload and lacks its code.
            Val::Int(_) => Err(EvalError::new("type conversion error from 'int' to 'google.protobuf.Duration'")),
            _ => (time::parse_duration(call.text(0)?).map(|duration| Val::Duration(duration.as_nanos() as i64)))
                .map_err(|_| EvalError::unreadable("google.protobuf.Duration")),
        },
    );
    let sources = each(&["timestamp", "string", "int"], "$ -> timestamp");
    library.function("timestamp", &sources, Price::UNIT, |call| match &call.args[0] {
        Val::Timestamp(instant) => Ok(Val::Timestamp(*instant)),
        Val::Int(seconds) => Instant::default().shifted(i128::from(*seconds) * 1_000_000_000).map(Val::Timestamp),
        _ => Instant::parse(call.text(0)?).map(Val::Timestamp),
    });
}

pub(super) fn to_string<'a>(value: &Val<'a>) -> Result<Val<'a>, EvalError> {
    match value {
        Val::String(text) | Val::Type(text) => Ok(Val::String(text.clone())),
        Val::Bool(_) | Val::Int(_) | Val::Uint(_) => Ok(value.describe().into()),
        Val::Double(number) => Ok(gofmt::float(*number).into()),
        Val::Duration(nanos) => Ok(duration_text(*nanos).into()),
        Val::Timestamp(instant) => Ok(instant.to_string().into()),
        Val::Bytes(bytes) => str::from_utf8(bytes)
            .map(Val::copied)
            .map_err(|_| EvalError::new("invalid UTF-8 in bytes, cannot convert to string")),
        _ => Err(EvalError::no_such_overload()),
    }
}
