//! Arithmetic, comparison, membership and `size`.

use std::cmp::Ordering;

use super::{Implementation, Invocation, Library, each};
use crate::cost::{prices, size_of, traversal};
use crate::{Estimate, EvalError, Price, Type, Val};

const EQUALITY: Price = Price::new(
    |args| match args[0].ty {
        Type::Opaque(name) if args[0].ty == args[1].ty => Estimate::of(match name.as_str() {
            "kubernetes.URL" if args[1].is_size_known => traversal(args[1].size.max),
            "kubernetes.NamedFormat" => traversal(64),
            _ => 1,
        }),
        _ => (prices::COMPARE.estimate)(args),
    },
    prices::COMPARE.actual,
);

const JOIN_TEXTS: Price = Price::new(
    |args| {
        let size = args[0].size.plus(args[1].size);
        Estimate::of(traversal(size.max)).yielding(size)
    },
    |args| traversal(size_of(&args[0]) + size_of(&args[1])),
)
.if_typed();

const JOIN_LISTS: Price = Price::new(|args| Estimate::of(1).yielding(args[0].size.plus(args[1].size)), |_| 1);
const SEARCH: Price = Price::new(|args| Estimate::of(args[1].size.max), |args| size_of(&args[1])).if_typed();

/// For what only needs a signature, because the evaluator has a node for it.
pub(super) const BUILT_IN: Implementation = |_| Err(EvalError::no_such_overload());

pub(super) fn declare(library: &mut Library) {
    library.function("_?_:_", "bool, A, A -> A", Price::UNIT, BUILT_IN);
    library.function("_==_", "A, A -> bool", EQUALITY, BUILT_IN);
    library.function("_!=_", "A, A -> bool", prices::COMPARE, BUILT_IN);
    library.function("_[_]", "list(A), int -> A; map(K, V), K -> V", Price::UNIT, BUILT_IN);
    library.function("cel.@mapInsert", "map(K, V), map(K, V) -> map(K, V)", Price::UNIT, BUILT_IN);
    library.function("!_", "bool -> bool", Price::UNIT, |call| Ok(Val::Bool(!call.bool(0)?)));
    library.function("-_", "int -> int; double -> double", Price::UNIT, |call| match call.args[0] {
        Val::Int(number) => signed(number.checked_neg()),
        Val::Double(number) => Ok(Val::Double(-number)),
        _ => Err(EvalError::no_such_overload()),
    });

    let numbers = each(&["int", "uint", "double"], "$, $ -> $");
    let times = "duration, duration -> duration; timestamp, duration -> timestamp";
    library.function("_+_", &format!("{numbers}; {times}; duration, timestamp -> timestamp"), Price::UNIT, plus);
    library.function("_+_", &each(&["string", "bytes"], "$, $ -> $"), JOIN_TEXTS, plus);
    library.function("_+_", "list(A), list(A) -> list(A)", JOIN_LISTS, plus);
    library.function("_-_", &format!("{numbers}; {times}; timestamp, timestamp -> duration"), Price::UNIT, minus);
    library.function("_*_", &numbers, Price::UNIT, |call| match call.args {
        [Val::Int(left), Val::Int(right)] => signed(left.checked_mul(*right)),
        [Val::Uint(left), Val::Uint(right)] => unsigned(left.checked_mul(*right)),
        [Val::Double(left), Val::Double(right)] => Ok(Val::Double(left * right)),
        _ => Err(EvalError::no_such_overload()),
    });
    library.function("_/_", &numbers, Price::UNIT, |call| match call.args {
        [Val::Int(_), Val::Int(0)] | [Val::Uint(_), Val::Uint(0)] => Err(EvalError::new("division by zero")),
        [Val::Int(left), Val::Int(right)] => signed(left.checked_div(*right)),
        [Val::Uint(left), Val::Uint(right)] => Ok(Val::Uint(left / right)),
        [Val::Double(left), Val::Double(right)] => Ok(Val::Double(left / right)),
        _ => Err(EvalError::no_such_overload()),
    });
    library.function("_%_", "int, int -> int; uint, uint -> uint", Price::UNIT, |call| match call.args {
        [Val::Int(_), Val::Int(0)] | [Val::Uint(_), Val::Uint(0)] => Err(EvalError::new("modulus by zero")),
        [Val::Int(left), Val::Int(right)] => signed(left.checked_rem(*right)),
        [Val::Uint(left), Val::Uint(right)] => Ok(Val::Uint(left % right)),
        _ => Err(EvalError::no_such_overload()),
    });

    let relations: [(&str, Implementation); 4] = [
        ("_<_", |call| Ok(order(&call.args[0], &call.args[1])?.is_lt().into())),
        ("_<=_", |call| Ok(order(&call.args[0], &call.args[1])?.is_le().into())),
        ("_>_", |call| Ok(order(&call.args[0], &call.args[1])?.is_gt().into())),
        ("_>=_", |call| Ok(order(&call.args[0], &call.args[1])?.is_ge().into())),
    ];
    let any_numbers = each(&["int", "double", "uint"], "$, int -> bool; $, double -> bool; $, uint -> bool");
    for (operator, run) in relations {
        library.function(operator, &any_numbers, Price::UNIT, run);
        library.function(operator, &each(&["bool", "duration", "timestamp"], "$, $ -> bool"), Price::UNIT, run);
        library.function(operator, &each(&["string", "bytes"], "$, $ -> bool"), prices::COMPARE, run);
    }

    library.function("@in", "A, list(A) -> bool", SEARCH, contains);
    library.function("@in", "K, map(K, V) -> bool", Price::UNIT, contains);
    let sized = each(&["list(A)", "string", "map(K, V)", "bytes"], "$ -> int");
    let size: Implementation = |call| call.args[0].size().map(Val::from).ok_or_else(EvalError::no_such_overload);
    library.function("size", &sized, Price::UNIT, size);
    library.method("size", &sized, Price::UNIT, size);
}

pub(super) fn signed<'a>(result: Option<i64>) -> Result<Val<'a>, EvalError> {
    result.map(Val::Int).ok_or_else(|| EvalError::new("integer overflow"))
}

pub(super) fn unsigned<'a>(result: Option<u64>) -> Result<Val<'a>, EvalError> {
    result.map(Val::Uint).ok_or_else(|| EvalError::new("unsigned integer overflow"))
}

fn duration<'a>(nanos: i128) -> Result<Val<'a>, EvalError> {
    nanos.try_into().map(Val::Duration).map_err(|_| EvalError::new("integer overflow"))
}

/// The sum of two numbers or times.
pub(super) fn add<'a>(left: &Val<'_>, right: &Val<'_>) -> Result<Val<'a>, EvalError> {
    match (left, right) {
        (Val::Int(left), Val::Int(right)) => signed(left.checked_add(*right)),
        (Val::Uint(left), Val::Uint(right)) => unsigned(left.checked_add(*right)),
        (Val::Double(left), Val::Double(right)) => Ok(Val::Double(left + right)),
        (Val::Duration(left), Val::Duration(right)) => duration(i128::from(*left) + i128::from(*right)),
        (Val::Timestamp(time), Val::Duration(nanos)) | (Val::Duration(nanos), Val::Timestamp(time)) => {
            time.shifted((*nanos).into()).map(Val::Timestamp)
        }
        _ => Err(EvalError::no_such_overload()),
    }
}

fn plus<'a>(call: &Invocation<'a, '_>) -> Result<Val<'a>, EvalError> {
    match (&call.args[0], &call.args[1]) {
        (Val::String(left), Val::String(right)) => Ok([&**left, &**right].concat().into()),
        (Val::Bytes(left), Val::Bytes(right)) => Ok(Val::Bytes([&**left, &**right].concat().into())),
        (Val::List(left), Val::List(right)) => left.concat(right, call.meter),
        (left, right) => add(left, right),
    }
}

fn minus<'a>(call: &Invocation<'a, '_>) -> Result<Val<'a>, EvalError> {
    match call.args {
        [Val::Int(left), Val::Int(right)] => signed(left.checked_sub(*right)),
        [Val::Uint(left), Val::Uint(right)] => unsigned(left.checked_sub(*right)),
        [Val::Double(left), Val::Double(right)] => Ok(Val::Double(left - right)),
        [Val::Duration(left), Val::Duration(right)] => duration(i128::from(*left) - i128::from(*right)),
        [Val::Timestamp(left), Val::Timestamp(right)] => duration(left.unix_nanos() - right.unix_nanos()),
        [Val::Timestamp(time), Val::Duration(nanos)] => time.shifted(-i128::from(*nanos)).map(Val::Timestamp),
        _ => Err(EvalError::no_such_overload()),
    }
}

pub(super) fn order(left: &Val<'_>, right: &Val<'_>) -> Result<Ordering, EvalError> {
    left.order(right).ok_or_else(|| {
        let has_nan = [left, right].iter().any(|side| matches!(side, Val::Double(number) if number.is_nan()));
        if has_nan { EvalError::new("NaN values cannot be ordered") } else { EvalError::no_such_overload() }
    })
}

fn contains<'a>(call: &Invocation<'a, '_>) -> Result<Val<'a>, EvalError> {
    match call.args {
        [wanted, Val::List(list)] => Ok(list.position(wanted, call.meter)?.is_some().into()),
        [key, Val::Map(map)] => Ok(map.get(key).transpose()?.is_some().into()),
        _ => Err(EvalError::no_such_overload()),
    }
}
