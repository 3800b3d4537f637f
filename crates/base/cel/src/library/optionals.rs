//! Values that may be absent.

use super::operators::BUILT_IN;
use super::{Invocation, Library};
use crate::{EvalError, Price, Val};

pub(super) fn declare(library: &mut Library) {
    const UNIT: Price = Price::UNIT;
    let into_optionals = "optional(list(V)), int -> optional(V); optional(map(K, V)), K -> optional(V)";
    library.function("_[_]", into_optionals, UNIT, BUILT_IN);
    library.function("_[?_]", "list(V), int -> optional(V); map(K, V), K -> optional(V)", UNIT, BUILT_IN);
    library.function("_[?_]", into_optionals, UNIT, BUILT_IN);
    library.method("or", "optional(V), optional(V) -> optional(V)", UNIT, BUILT_IN);
    library.method("orValue", "optional(V), V -> V", UNIT, BUILT_IN);

    library.function("optional.none", "-> optional(V)", UNIT, |_| Ok(Val::NONE));
    library.function("optional.of", "V -> optional(V)", UNIT, |call| Val::optional(Some(call.args[0].clone())));
    library.function("optional.ofNonZeroValue", "V -> optional(V)", UNIT, |call| {
        Val::optional(Some(call.args[0].clone()).filter(|value| !is_zero(value)))
    });
    library.method("hasValue", "optional(V) -> bool", UNIT, |call| Ok(content(&call.args[0])?.is_some().into()));
    library.method("value", "optional(V) -> V", UNIT, |call| {
        content(&call.args[0])?.ok_or_else(|| EvalError::new("optional.none() dereference"))
    });
    library.method("first", "list(V) -> optional(V)", UNIT, |call| Val::optional(call.list(0)?.get(0).transpose()?));
    library.method("last", "list(V) -> optional(V)", UNIT, |call| {
        Val::optional(call.list(0)?.iter().next_back().transpose()?)
    });
    library.function("optional.unwrap", "list(optional(V)) -> list(V)", UNIT, present_values);
    library.method("unwrapOpt", "list(optional(V)) -> list(V)", UNIT, present_values);
}

fn content<'a>(optional: &Val<'a>) -> Result<Option<Val<'a>>, EvalError> {
    if let Val::Optional(content) = optional {
        Ok(content.as_deref().cloned())
    } else {
        Err(EvalError::no_such_overload())
    }
}

fn present_values<'a>(call: &Invocation<'a, '_>) -> Result<Val<'a>, EvalError> {
    let optionals = call.list(0)?.to_vec(call.meter)?;
    Val::list(optionals.iter().filter_map(|optional| content(optional).transpose()).collect::<Result<_, _>>()?)
}

fn is_zero(value: &Val<'_>) -> bool {
    match value {
        Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Double(0.0) | Val::Duration(0) => true,
        Val::Timestamp(instant) => instant.shifted(-1).is_err(),
        other => other.size() == Some(0),
    }
}
