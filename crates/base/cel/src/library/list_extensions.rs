//! The list functions that came with Kubernetes 1.34.

use std::cmp::Ordering;

use super::{COMPARABLE, Invocation, Library, SORT_BY, each};
use crate::cost::{LIST_COST, scaled, size_of};
use crate::value::Lookup;
use crate::{Estimate, EvalError, ListSemantics, ListVal, Meter, Operand, Price, Size, Val};

fn estimate(items: u64, per_item: f64) -> Estimate {
    Estimate::of(scaled(items, per_item).saturating_add(LIST_COST + 1)).yielding(Size::exactly(items))
}

fn actual(items: u64, per_item: f64) -> u64 {
    ((items as f64 * per_item) as u64).saturating_add(LIST_COST + 1)
}

fn literal_or(operand: &Operand<'_>, unknown: u64) -> u64 {
    operand.literal.map_or(unknown, |number| number.max(0) as u64)
}

fn count(arg: &Val<'_>) -> u64 {
    if let Val::Int(number @ 0..) = arg { *number as u64 } else { 0 }
}

/// Each item of the last argument against each other. Texts cost a tenth more.
const fn quadratic<const TENTHS: u8>() -> Price {
    Price::new(
        |args| {
            let size = args[args.len() - 1].size;
            estimate(size.times(size).max, 2.0 + f64::from(TENTHS) / 10.0)
        },
        |args| {
            let keys = &args[args.len() - 1];
            let is_text =
                matches!(keys, Val::List(list) if matches!(list.get(0), Some(Ok(Val::String(_) | Val::Bytes(_)))));
            actual(size_of(keys).saturating_pow(2), if is_text { 2.1 } else { 2.0 })
        },
    )
    .if_typed()
}

const SLICE: Price = Price::new(
    |args| estimate(literal_or(&args[2], args[0].size.max).wrapping_sub(literal_or(&args[1], 0)), 1.0),
    |args| actual(count(&args[2]).min(size_of(&args[0])).saturating_sub(count(&args[1])), 1.0),
);
const FLATTEN: Price = Price::new(
    |args| estimate(args[0].size.max, args.get(1).map_or(1, |depth| literal_or(depth, u64::MAX)) as f64),
    |args| actual(size_of(&args[0]), args.get(1).map_or(1, count) as f64),
);
const RANGE: Price =
    Price::new(|args| estimate(literal_or(&args[0], u64::MAX), 1.0), |args| actual(count(&args[0]), 1.0));
const REVERSE: Price = Price::new(|args| estimate(args[0].size.max, 1.0), |args| actual(size_of(&args[0]), 1.0));

pub(super) fn declare(library: &mut Library) {
    library.method("slice", "list(T), int, int -> list(T)", SLICE, slice);
    library.method("flatten", "list(list(T)) -> list(T); list(dyn), int -> list(dyn)", FLATTEN, |call| {
        let depth =
            call.optional_int(1)?.unwrap_or(1).try_into().map_err(|_| EvalError::new("level must be non-negative"))?;
        let mut items = Vec::new();
        flatten(call.list(0)?, depth, &mut items, call.meter)?;
        Val::list(items)
    });
    library.function("lists.range", "int -> list(int)", RANGE, |call| {
        call.meter.work((count(&call.args[0]) as usize).saturating_mul(Meter::ITEM))?;
        Val::list((0..call.int(0)?).map(Val::Int).collect())
    });
    library.method("reverse", "list(T) -> list(T)", REVERSE, |call| {
        Val::list(call.list(0)?.to_vec(call.meter)?.into_iter().rev().collect())
    });
    library.method("distinct", "list(T) -> list(T)", quadratic::<0>(), |call| {
        static SET: ListSemantics = ListSemantics::Set;
        let mut lookup = Lookup::new(&SET);
        call.list(0)?.iter().try_for_each(|item| lookup.insert(item?, call.meter))?;
        Val::list(lookup.into_items())
    });
    let (scalars, texts) = COMPARABLE.split_at(COMPARABLE.len() - 2);
    for (types, price) in [(scalars, quadratic::<0>()), (texts, quadratic::<1>())] {
        library.method("sort", &each(types, "list($) -> list($)"), price, sort);
        library.method(SORT_BY, &each(types, "list(T), list($) -> list(T)"), price, sort);
    }
}

fn slice<'a>(call: &Invocation<'a, '_>) -> Result<Val<'a>, EvalError> {
    let (list, start, end) = (call.list(0)?, call.int(1)?, call.int(2)?);
    let refuse = |cause: &str| Err(EvalError::new(format_args!("cannot slice({start}, {end}), {cause}")));
    if start.min(end) < 0 {
        refuse("negative indexes not supported")
    } else if start > end {
        refuse("start index must be less than or equal to end index")
    } else if end as usize > list.len() {
        refuse(&format!("list is length {}", list.len()))
    } else {
        Val::list((start..end).filter_map(|at| list.get(at as usize)).collect::<Result<_, _>>()?)
    }
}

fn flatten<'a>(list: &ListVal<'a>, depth: u64, items: &mut Vec<Val<'a>>, meter: &Meter) -> Result<(), EvalError> {
    for item in list.to_vec(meter)? {
        match item {
            Val::List(inner) if depth > 0 => flatten(&inner, depth - 1, items, meter)?,
            item => items.push(item),
        }
    }
    Ok(())
}

/// Sorts the receiver by the last argument, which may be the receiver.
fn sort<'a>(call: &Invocation<'a, '_>) -> Result<Val<'a>, EvalError> {
    let keys = call.list(call.args.len() - 1)?.to_vec(call.meter)?;
    for key in &keys {
        call.meter.work((4 + key.byte_length() / 16) * keys.len().ilog2() as usize)?;
        if key.type_name() != keys[0].type_name() {
            return Err(EvalError::new("list elements must have the same type"));
        }
        key.order(key).ok_or_else(|| EvalError::new("list elements must be comparable"))?;
    }
    let mut pairs: Vec<_> = keys.into_iter().zip(call.list(0)?.to_vec(call.meter)?).collect();
    pairs.sort_by(|a, b| a.0.order(&b.0).unwrap_or(Ordering::Equal));
    Val::list(pairs.into_iter().map(|(_, item)| item).collect())
}
