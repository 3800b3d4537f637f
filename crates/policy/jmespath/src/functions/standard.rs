//! The functions of the JMESPath standard, and Kyverno's over arrays and objects.

use wherry_object::{Map, Value, format_str, value};

use super::{Answer, Call, Function, function, number, wrong_type};
use crate::Error;

pub const FUNCTIONS: &[Function] = &[
    function("abs", &["n"], |call| Ok(number(call.float(0).abs()))),
    function("avg", &["a"], average),
    function("ceil", &["n"], |call| Ok(number(call.float(0).ceil()))),
    function("contains", &["as", "*"], contains),
    function("ends_with", &["s", "s"], |call| Ok(call.text(0).ends_with(call.text(1)).into())),
    function("floor", &["n"], |call| Ok(number(call.float(0).floor()))),
    function("items", &["oa", "s", "s"], items),
    function("join", &["s", "a"], join),
    function("keys", &["o"], |call| Ok(call.value(0).entries().keys().collect())),
    function("label_match", &["o", "o"], |call| {
        call.surroundings.budget.spend_on(call.value(0))?;
        Ok(call.value(0).entries().iter().all(|(key, label)| call.value(1).get(key) == Some(label)).into())
    }),
    function("length", &["sao"], |call| {
        Ok((call.text(0).chars().count() + call.items(0).len() + call.value(0).entries().len()).into())
    }),
    function("lookup", &["oa", "sn"], lookup),
    function("map", &["&", "a"], |call| call.mapped(0, 1).map(Value::from)),
    function("max", &["a"], |call| Ok(sorted(call, call.items(0))?.pop().into())),
    function("max_by", &["a", "&"], |call| {
        let keys = call.mapped(1, 0)?;
        check_sortable(&keys)?;
        // Of equal keys the first wins.
        Ok(keys.iter().zip(call.items(0)).min_by(|a, b| b.0.total_cmp(a.0)).map(|(_, item)| item).into())
    }),
    function("merge", &["o", "..."], |call| {
        call.values.iter().try_for_each(|map| call.surroundings.budget.spend_on(map))?;
        Ok(Value::Map(call.values.iter().flat_map(|map| map.entries().clone()).collect()))
    }),
    function("min", &["a"], |call| Ok(sorted(call, call.items(0))?.first().into())),
    function("min_by", &["a", "&"], |call| Ok(sorted(call, &call.mapped(1, 0)?)?.first().into())),
    function("not_null", &["*", "..."], |call| {
        Ok(call.values.iter().map(|value| &**value).find(|value| !value.is_null()).into())
    }),
    function("object_from_lists", &["a", "a"], object_from_lists),
    function("reverse", &["as"], |call| {
        Ok(match call.value(0) {
            Value::String(text) => text.chars().rev().collect::<String>().into(),
            list => list.items().iter().rev().collect(),
        })
    }),
    function("sort", &["a"], |call| sorted(call, call.items(0)).map(Value::from)),
    function("sort_by", &["a", "&"], |call| sorted(call, &call.mapped(1, 0)?).map(Value::from)),
    function("starts_with", &["s", "s"], |call| Ok(call.text(0).starts_with(call.text(1)).into())),
    function("to_array", &["*"], |call| {
        Ok(if call.value(0).as_list().is_some() { call.value(0).clone() } else { value!([call.value(0)]) })
    }),
    function("to_number", &["*"], |call| {
        let parsed = call.value(0).as_float().or_else(|| call.text(0).parse().ok());
        Ok(parsed.filter(|parsed| parsed.is_finite()).map(number).into())
    }),
    function("to_string", &["*"], |call| {
        call.surroundings.budget.spend_on(call.value(0))?;
        Ok(Value::from(&*call.printed(0)))
    }),
    function("type", &["*"], |call| {
        Ok(Value::literal(if call.value(0).as_bool().is_some() { "boolean" } else { call.value(0).type_name() }))
    }),
    function("values", &["o"], |call| Ok(call.value(0).entries().values().collect())),
];

fn average(call: &Call<'_>) -> Answer {
    let numbers = call.items(0).iter().map(|item| item.as_float().ok_or_else(|| wrong_type(item, "n")));
    let total: f64 = numbers.sum::<Result<_, _>>()?;
    if call.items(0).is_empty() { Ok(Value::Null) } else { call.finite(total / call.items(0).len() as f64) }
}

fn contains(call: &Call<'_>) -> Answer {
    call.surroundings.budget.spend_on(call.value(0))?;
    Ok(Value::Bool(match call.value(0) {
        Value::String(text) => call.value(1).as_str().is_some_and(|part| text.contains(part)),
        list => list.items().iter().any(|item| item.total_cmp(call.value(1)).is_eq()),
    }))
}

fn items(call: &Call<'_>) -> Answer {
    let pair = |key: Value, item: &Value| value!({(call.text(1)): key, (call.text(2)): item});
    call.spend((call.items(0).len() + call.value(0).entries().len()) * (64 + call.text(1).len() + call.text(2).len()))?;
    Ok(match call.value(0) {
        Value::Map(map) => map.iter().map(|(key, item)| pair(key.into(), item)).collect(),
        list => list.items().iter().enumerate().map(|(index, item)| pair(index.into(), item)).collect(),
    })
}

fn join(call: &Call<'_>) -> Answer {
    let parts = call.items(1).iter().map(|item| item.as_str().ok_or_else(|| wrong_type(item, "s")));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    call.spend(parts.iter().map(|part| part.len() + call.text(0).len()).sum())?;
    Ok(parts.join(call.text(0)).into())
}

fn lookup(call: &Call<'_>) -> Answer {
    match (call.value(0), call.value(1)) {
        (Value::Map(map), Value::String(key)) => Ok(map.get(key).into()),
        (Value::List(items), Value::Int(at)) => Ok(usize::try_from(*at).ok().and_then(|at| items.get(at)).into()),
        (Value::Map(_), _) => Err(call.error("argument #2 is not of type String")),
        _ => Err(call.error("argument #2 is not a whole number")),
    }
}

fn object_from_lists(call: &Call<'_>) -> Answer {
    let name = |key: &Value| match key {
        Value::String(text) => call.spend(text.len()).map(|()| text.clone()),
        Value::Bool(_) | Value::Int(_) | Value::Float(_) => Ok(format_str!("{key}")),
        _ => Err(call.error("argument #1 is not of type StringArray")),
    };
    let entries = call.items(0).iter().enumerate().map(|(index, key)| Ok((name(key)?, &call.value(1)[index])));
    entries.collect::<Result<Map, Error>>().map(Value::Map)
}

fn check_sortable(keys: &[Value]) -> Result<(), Error> {
    let is_sortable = keys.iter().all(|key| key.as_str().is_some()) || keys.iter().all(|key| key.as_float().is_some());
    if is_sortable { Ok(()) } else { Err(Error::Function("invalid type, must be all numbers or all strings".into())) }
}

/// The first argument's items, in the order of their keys.
fn sorted(call: &Call<'_>, keys: &[Value]) -> Result<Vec<Value>, Error> {
    check_sortable(keys)?;
    call.spend(keys.iter().map(|key| 64 + key.text().len()).sum())?;
    let mut pairs: Vec<_> = keys.iter().zip(call.items(0)).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(b.0));
    Ok(pairs.into_iter().map(|(_, item)| item.clone()).collect())
}
