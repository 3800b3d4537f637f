//! `quantity()` and `semver()`: values that are parsed from strings to be compared.

use std::cmp::Ordering;

use semver::Version;
use wherry_object::Quantity;
use wherry_object::gofmt::Quoted;

use super::{Invocation, Library};
use crate::cost::prices::SCAN;
use crate::{EvalError, Opaque, Price, Val};

const QUANTITY: &str = "kubernetes.Quantity";
const SEMVER: &str = "kubernetes.Semver";
const UNIT: Price = Price::UNIT;
/// Comparing versions costs 1 whatever their length.
const MAX_VERSION_BYTES: usize = 4096;

impl Opaque for Quantity {
    fn type_name(&self) -> &'static str {
        QUANTITY
    }

    fn equals(&self, other: &dyn Opaque) -> bool {
        other.downcast() == Some(self)
    }
}

/// A version without its build metadata, which has no part in the order.
impl Opaque for Version {
    fn type_name(&self) -> &'static str {
        SEMVER
    }

    fn equals(&self, other: &dyn Opaque) -> bool {
        other.downcast() == Some(self)
    }
}

pub(super) fn declare(library: &mut Library) {
    declare_comparisons::<Quantity>(library, QUANTITY);
    declare_comparisons::<Version>(library, SEMVER);

    library.function("isQuantity", "string -> bool", SCAN, |call| Ok(Quantity::parse(call.text(0)?).is_ok().into()));
    library.function("quantity", &format!("string -> {QUANTITY}"), SCAN, |call| {
        Quantity::parse(call.text(0)?).map(Val::opaque).map_err(EvalError::new)
    });
    library
        .function("sign", &format!("{QUANTITY} -> int"), UNIT, |call| Ok(Val::Int(quantity(call, 0)?.sign().into())));
    library.method("isInteger", &format!("{QUANTITY} -> bool"), UNIT, |call| {
        Ok(quantity(call, 0)?.as_int().is_some().into())
    });
    library.method("asInteger", &format!("{QUANTITY} -> int"), UNIT, |call| {
        quantity(call, 0)?.as_int().map(Val::Int).ok_or_else(|| EvalError::new("cannot convert value to integer"))
    });
    library.method("asApproximateFloat", &format!("{QUANTITY} -> double"), UNIT, |call| {
        Ok(quantity(call, 0)?.as_approximate_float().into())
    });
    let arithmetic = format!("{QUANTITY}, {QUANTITY} -> {QUANTITY}; {QUANTITY}, int -> {QUANTITY}");
    library.method("add", &arithmetic, UNIT, |call| Ok(Val::opaque(quantity(call, 0)? + quantity(call, 1)?)));
    library.method("sub", &arithmetic, UNIT, |call| Ok(Val::opaque(quantity(call, 0)? - quantity(call, 1)?)));

    library.function("isSemver", "string -> bool; string, bool -> bool", SCAN, |call| match version(call) {
        Err(error) if error.is_no_such_overload() => Err(error),
        parsed => Ok(parsed.is_ok().into()),
    });
    library.function("semver", &format!("string -> {SEMVER}; string, bool -> {SEMVER}"), SCAN, |call| {
        version(call).map(Val::opaque)
    });
    let part = format!("{SEMVER} -> int");
    library.method("major", &part, UNIT, |call| Ok(Val::Int(call.opaque::<Version>(0)?.major as i64)));
    library.method("minor", &part, UNIT, |call| Ok(Val::Int(call.opaque::<Version>(0)?.minor as i64)));
    library.method("patch", &part, UNIT, |call| Ok(Val::Int(call.opaque::<Version>(0)?.patch as i64)));
}

fn declare_comparisons<T: Opaque + Ord>(library: &mut Library, name: &str) {
    fn order<T: Opaque + Ord>(call: &Invocation<'_, '_>) -> Result<Ordering, EvalError> {
        Ok(call.opaque::<T>(0)?.cmp(call.opaque(1)?))
    }
    let test = format!("{name}, {name} -> bool");
    library.method("isLessThan", &test, UNIT, |call| Ok(order::<T>(call)?.is_lt().into()));
    library.method("isGreaterThan", &test, UNIT, |call| Ok(order::<T>(call)?.is_gt().into()));
    library.method("compareTo", &format!("{name}, {name} -> int"), UNIT, |call| Ok(Val::Int(order::<T>(call)? as i64)));
}

fn quantity(call: &Invocation<'_, '_>, index: usize) -> Result<Quantity, EvalError> {
    match call.args[index] {
        Val::Int(amount) if index > 0 => Ok(amount.into()),
        _ => call.opaque(index).copied(),
    }
}

fn version(call: &Invocation<'_, '_>) -> Result<Version, EvalError> {
    let written = call.text(0)?;
    let text = if call.args.len() == 2 && call.bool(1)? { &normalize(written)? } else { written };
    if text.is_empty() {
        return Err(EvalError::new("Version string empty"));
    } else if text.len() > MAX_VERSION_BYTES {
        return Err(EvalError::new(format_args!("a version may not be longer than {MAX_VERSION_BYTES} bytes")));
    } else if text.split('.').count() < 3 {
        return Err(EvalError::new("No Major.Minor.Patch elements found"));
    }
    let core = text.split(['-', '+']).next().unwrap_or(text);
    for (number, name) in core.splitn(3, '.').zip(["Major", "Minor", "Patch"]) {
        let (quoted, lower) = (Quoted(number), name.to_ascii_lowercase());
        if !number.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(EvalError::new(format_args!("Invalid character(s) found in {lower} number {quoted}")));
        } else if number.len() > 1 && number.starts_with('0') {
            return Err(EvalError::new(format_args!("{name} number must not contain leading zeroes {quoted}")));
        }
    }
    Ok(Version { build: semver::BuildMetadata::EMPTY, ..Version::parse(text).map_err(EvalError::new)? })
}

/// Makes `1.2.0` of `v01.2`.
fn normalize(text: &str) -> Result<String, EvalError> {
    let mut parts: Vec<&str> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').collect();
    if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
        return Err(EvalError::new("short version cannot contain PreRelease/Build meta data"));
    }
    parts.resize(3, "0");
    for part in &mut parts {
        while let [b'0', b'0'..=b'9', ..] = part.as_bytes() {
            *part = &part[1..];
        }
    }
    Ok(parts.join("."))
}
