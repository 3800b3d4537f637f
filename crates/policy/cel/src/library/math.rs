//! The `math` extension of CEL, and rounding to a number of digits.

use std::cmp::Ordering;

use wherry_cel::library::{Implementation, Invocation, Library};
use wherry_cel::{EvalError, Price, Val};
use wherry_object::gofmt;

const UNIT: Price = Price::UNIT;
/// Upstream's `least` and `greatest` are macros, which take any number.
const MAX_ARGUMENTS: usize = 16;

type Computed<'a> = Result<Val<'a>, EvalError>;

fn number(value: &Val<'_>) -> Result<f64, EvalError> {
    match value {
        Val::Double(number) => Ok(*number),
        Val::Int(number) => Ok(*number as f64),
        Val::Uint(number) => Ok(*number as f64),
        _ => Err(EvalError::no_such_overload()),
    }
}

fn extreme<'a>(call: &Invocation<'a, '_>, wanted: Ordering) -> Computed<'a> {
    let candidates = call.list(0).map_or_else(|_| Ok(call.args.to_vec()), |list| list.to_vec(call.meter))?;
    let mut best: Option<Val<'a>> = None;
    for candidate in candidates {
        let order = match (&candidate, &best) {
            (_, None) => number(&candidate).map(|_| wanted)?,
            (Val::Int(left), Some(Val::Int(right))) => left.cmp(right),
            (left, Some(right)) => number(left)?.total_cmp(&number(right)?),
        };
        best = if order == wanted { Some(candidate) } else { best };
    }
    best.ok_or_else(|| EvalError::new("the list must not be empty"))
}

/// Computes on the 64 bits of an `int` or a `uint`, and gives the type of the first argument.
fn on_bits<'a>(call: &Invocation<'a, '_>, compute: fn(u64, u64) -> u64) -> Computed<'a> {
    let bits = |index| match call.args.get(index) {
        Some(Val::Int(number)) => Ok(number.cast_unsigned()),
        Some(Val::Uint(number)) => Ok(*number),
        Some(_) => Err(EvalError::no_such_overload()),
        None => Ok(0),
    };
    let result = compute(bits(0)?, bits(1)?);
    Ok(if matches!(call.args[0], Val::Uint(_)) { Val::Uint(result) } else { Val::Int(result.cast_signed()) })
}

fn shift<'a>(call: &Invocation<'a, '_>, compute: fn(u64, u64) -> u64) -> Computed<'a> {
    match call.int(1)? {
        offset @ ..0 => Err(EvalError::new(format_args!("negative offset: {offset}"))),
        64.. => on_bits(call, |_, _| 0),
        _ => on_bits(call, compute),
    }
}

pub(super) fn declare(library: &mut Library) {
    let any_count = (2..=MAX_ARGUMENTS).map(|count| format!("{} -> dyn", gofmt::join(vec!["dyn"; count], ", ")));
    let extremes = format!("dyn -> dyn; {}", gofmt::join(any_count, ";"));
    let same_type = "int -> int; uint -> uint; double -> double";
    let (real, test) = ("double -> double", "double -> bool");
    let (bitwise, shifting) = ("int, int -> int; uint, uint -> uint", "int, int -> int; uint, int -> uint");
    let functions: [(&str, &str, Implementation); 19] = [
        ("least", &extremes, |call| extreme(call, Ordering::Less)),
        ("greatest", &extremes, |call| extreme(call, Ordering::Greater)),
        ("ceil", real, |call| Ok(number(&call.args[0])?.ceil().into())),
        ("floor", real, |call| Ok(number(&call.args[0])?.floor().into())),
        ("trunc", real, |call| Ok(number(&call.args[0])?.trunc().into())),
        ("round", real, |call| Ok(number(&call.args[0])?.round().into())),
        ("round", "double, int -> double", |call| {
            let scale = 10_f64.powf(call.int(1)? as f64);
            Ok(((number(&call.args[0])? * scale).round() / scale).into())
        }),
        ("sqrt", "int -> double; uint -> double; double -> double", |call| Ok(number(&call.args[0])?.sqrt().into())),
        ("isNaN", test, |call| Ok(number(&call.args[0])?.is_nan().into())),
        ("isInf", test, |call| Ok(number(&call.args[0])?.is_infinite().into())),
        ("isFinite", test, |call| Ok(number(&call.args[0])?.is_finite().into())),
        ("abs", same_type, |call| match &call.args[0] {
            Val::Int(number) => number.checked_abs().map(Val::Int).ok_or_else(|| EvalError::new("integer overflow")),
            Val::Uint(number) => Ok(Val::Uint(*number)),
            other => Ok(number(other)?.abs().into()),
        }),
        ("sign", same_type, |call| match &call.args[0] {
            Val::Int(number) => Ok(number.signum().into()),
            Val::Uint(number) => Ok(Val::Uint((*number).min(1))),
            other => number(other).map(|number| if number == 0.0 { 0.0 } else { number.signum() }.into()),
        }),
        ("bitAnd", bitwise, |call| on_bits(call, |left, right| left & right)),
        ("bitOr", bitwise, |call| on_bits(call, |left, right| left | right)),
        ("bitXor", bitwise, |call| on_bits(call, |left, right| left ^ right)),
        ("bitNot", "int -> int; uint -> uint", |call| on_bits(call, |bits, _| !bits)),
        ("bitShiftLeft", shifting, |call| shift(call, |bits, offset| bits << offset)),
        ("bitShiftRight", shifting, |call| shift(call, |bits, offset| bits >> offset)),
    ];
    for (name, signatures, run) in functions {
        library.function(&format!("math.{name}"), signatures, UNIT, run);
    }
}
