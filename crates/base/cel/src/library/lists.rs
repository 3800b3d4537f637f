//! Kubernetes' list functions, and `sets`.

use std::cmp::Ordering;

use super::operators::{add, order};
use super::{COMPARABLE, Implementation, Invocation, Library, each};
use crate::cost::{scaled, size_of, traversal};
use crate::{Estimate, EvalError, ListVal, Meter, Price, Type, Val};

/// One pass over all that the receiver holds. The function charges for it with [`charge_pass`].
pub(super) const PASS: Price = Price::new(
    |args| {
        let per_item = match args[0].ty.parameters().next() {
            None => return Estimate::of(traversal(args[0].size.max)),
            Some(Type::String | Type::Bytes) => traversal(args[0].item_size.max).saturating_add(1),
            Some(_) => 1,
        };
        Estimate::of(args[0].size.max.saturating_mul(per_item))
    },
    |_| 0,
);

pub(super) fn charge_pass(value: &Val<'_>, meter: &Meter) -> Result<(), EvalError> {
    meter.scan(0)?;
    match value {
        Val::String(_) | Val::Bytes(_) => meter.charge(value.byte_length() as u64 / 10),
        Val::List(list) => list.iter().try_for_each(|item| charge_pass(&item?, meter)),
        Val::Map(map) => map.iter().try_for_each(|entry| {
            entry.and_then(|(key, value)| charge_pass(&key, meter).and_then(|()| charge_pass(&value, meter)))
        }),
        _ => meter.charge(1),
    }
}

/// Each item of one list against each of the other, `PASSES` times.
const fn pairwise<const PASSES: u8>() -> Price {
    Price::new(
        |args| Estimate::of(scaled(args[0].size.times(args[1].size).max, PASSES.into()).saturating_add(1)),
        |args| size_of(&args[0]) * size_of(&args[1]) * u64::from(PASSES) + 1,
    )
}

pub(super) fn declare(library: &mut Library) {
    library.method("isSorted", &each(COMPARABLE, "list($) -> bool"), PASS, |call| {
        let list = receiver(call)?;
        let mut pairs = list.iter().zip(list.iter().skip(1));
        pairs.try_fold(true, |sorted, (first, second)| Ok(sorted && order(&first?, &second?)?.is_le())).map(Val::Bool)
    });
    library.method("min", &each(COMPARABLE, "list($) -> $"), PASS, |call| extreme(call, "min", Ordering::Less));
    library.method("max", &each(COMPARABLE, "list($) -> $"), PASS, |call| extreme(call, "max", Ordering::Greater));
    library.method("sum", "list(int) -> int", PASS, |call| sum(call, Val::Int(0)));
    library.method("sum", "list(uint) -> uint", PASS, |call| sum(call, Val::Uint(0)));
    library.method("sum", "list(double) -> double", PASS, |call| sum(call, Val::Double(0.0)));
    library.method("sum", "list(duration) -> duration", PASS, |call| sum(call, Val::Duration(0)));
    library.method("indexOf", "list(A), A -> int", PASS, |call| {
        Ok(receiver(call)?.position(&call.args[1], call.meter)?.map_or(Val::Int(-1), Val::from))
    });
    library.method("lastIndexOf", "list(A), A -> int", PASS, |call| {
        let mut items = receiver(call)?.iter().zip(0usize..);
        items.try_fold(Val::Int(-1), |last, (item, at)| {
            Ok(if item?.equals(&call.args[1], call.meter)? { at.into() } else { last })
        })
    });

    let relations: [(&str, Price, Implementation); 3] = [
        ("sets.contains", pairwise::<1>(), |call| Ok((!has_any(call, 1, 0, false)?).into())),
        ("sets.intersects", pairwise::<1>(), |call| has_any(call, 1, 0, true).map(Val::Bool)),
        ("sets.equivalent", pairwise::<2>(), |call| {
            Ok((!has_any(call, 1, 0, false)? && !has_any(call, 0, 1, false)?).into())
        }),
    ];
    for (name, price, run) in relations {
        library.function(name, "list(T), list(T) -> bool", price, run);
    }
}

fn receiver<'a, 'c>(call: &Invocation<'a, 'c>) -> Result<&'c ListVal<'a>, EvalError> {
    charge_pass(&call.args[0], call.meter).and_then(|()| call.list(0))
}

fn extreme<'a>(call: &Invocation<'a, '_>, name: &str, better: Ordering) -> Result<Val<'a>, EvalError> {
    let mut items = receiver(call)?.iter();
    let first = items.next().ok_or_else(|| EvalError::new(format_args!("{name} called on empty list")))??;
    items.try_fold(first, |best, item| {
        item.and_then(|item| Ok(if order(&item, &best)? == better { item } else { best }))
    })
}

fn sum<'a>(call: &Invocation<'a, '_>, zero: Val<'a>) -> Result<Val<'a>, EvalError> {
    receiver(call)?.iter().try_fold(zero, |total, item| add(&total, &item?))
}

/// Whether some item of one argument is in the other, or with `is_shared` false, is not.
fn has_any(call: &Invocation<'_, '_>, items: usize, other: usize, is_shared: bool) -> Result<bool, EvalError> {
    let other = call.list(other)?;
    for item in call.list(items)?.iter() {
        call.meter.scan(0)?;
        if other.position(&item?, call.meter)?.is_some() == is_shared {
            return Ok(true);
        }
    }
    Ok(false)
}
