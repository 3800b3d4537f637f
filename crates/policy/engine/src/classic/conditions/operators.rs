//! What each operator makes of a key and a value. Null on either side of a comparison makes it false.

use std::cmp::Ordering;

use wherry_jmespath::Budget;
use wherry_object::{Str, Value, json};

use crate::classic::pattern::scalar::{self, Scalar};
use crate::classic::printed;
use crate::wildcard;

#[derive(Clone, Copy)]
pub enum Operator {
    Equals(bool),
    Ordered(fn(Ordering) -> bool),
    OrderedDurations(fn(Ordering) -> bool),
    /// Whether `Any` or `All` of the keys are wanted, and whether in the value or not.
    Any(bool),
    All(bool),
    /// The deprecated `In` and `NotIn`, which match lists without wildcards.
    In(bool),
}

impl Operator {
    pub const NAMED: [(&'static str, Operator); 18] = [
        ("Equal", Operator::Equals(true)),
        ("Equals", Operator::Equals(true)),
        ("NotEqual", Operator::Equals(false)),
        ("NotEquals", Operator::Equals(false)),
        ("In", Operator::In(true)),
        ("AnyIn", Operator::Any(true)),
        ("AllIn", Operator::All(true)),
        ("NotIn", Operator::In(false)),
        ("AnyNotIn", Operator::Any(false)),
        ("AllNotIn", Operator::All(false)),
        ("GreaterThanOrEquals", Operator::Ordered(Ordering::is_ge)),
        ("GreaterThan", Operator::Ordered(Ordering::is_gt)),
        ("LessThanOrEquals", Operator::Ordered(Ordering::is_le)),
        ("LessThan", Operator::Ordered(Ordering::is_lt)),
        ("DurationGreaterThanOrEquals", Operator::OrderedDurations(Ordering::is_ge)),
        ("DurationGreaterThan", Operator::OrderedDurations(Ordering::is_gt)),
        ("DurationLessThanOrEquals", Operator::OrderedDurations(Ordering::is_le)),
        ("DurationLessThan", Operator::OrderedDurations(Ordering::is_lt)),
    ];

    pub fn parse(name: &str) -> Option<Operator> {
        Operator::NAMED.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, operator)| operator)
    }

    /// None if the operands' types keep them from being compared. If `budget` runs out, the answer means nothing.
    pub fn holds(self, key: &Value, value: &Value, budget: &Budget) -> Option<bool> {
        let answer = match self {
            Operator::Equals(wanted) => are_equal(key, value, budget).map(|found| found == wanted),
            Operator::Ordered(holds) => order(key, value).map(holds),
            Operator::OrderedDurations(holds) => {
                seconds(key).zip(seconds(value)).and_then(|(a, b)| a.partial_cmp(&b)).map(holds)
            }
            Operator::Any(wanted) => memberships(key, value, budget).map(|found| found.contains(&wanted)),
            Operator::All(wanted) => memberships(key, value, budget).map(|found| !found.contains(&!wanted)),
            Operator::In(wanted) => is_subset(key, value, budget).map(|found| found == wanted),
        };
        // Policies write `|| ''` for what may be absent, and order words such as the tag `latest` against versions.
        let is_absent = |operand: &Value| operand.is_null() || *operand == "";
        let are_texts = key.as_str().is_some() && value.as_str().is_some();
        answer.or((is_absent(key) || is_absent(value) || are_texts).then_some(false))
    }
}

fn matches(pattern: &str, text: &str, budget: &Budget) -> bool {
    budget.spend(wildcard::cost(pattern, text)).is_ok() && wildcard::matches(pattern, text)
}

/// A duration, or a number of seconds.
fn seconds(value: &Value) -> Option<f64> {
    value.as_float().map(f64::trunc).or_else(|| Some(scalar::duration(value.text())?.as_secs_f64()))
}

/// Only if one of them is written with a unit of time.
fn order_as_durations(key: &Value, value: &Value) -> Option<Ordering> {
    let has_unit = |operand: &Value| *operand != "0" && scalar::duration(operand.text()).is_some();
    let is_comparable = (has_unit(key) || has_unit(value)) && *key != "0" && *value != "0";
    is_comparable.then(|| seconds(key)?.partial_cmp(&seconds(value)?))?
}

fn number(value: &Value) -> Option<f64> {
    value.as_float().or_else(|| value.text().parse().ok())
}

/// None makes both `Equals` and `NotEquals` false.
fn are_equal(key: &Value, value: &Value, budget: &Budget) -> Option<bool> {
    match (key, value) {
        (Value::Null, _) => None,
        (Value::Int(_) | Value::Float(_), Value::String(_)) | (Value::String(_), Value::Int(_) | Value::Float(_)) => {
            Some(order(key, value).is_some_and(Ordering::is_eq))
        }
        (Value::String(text), _) => match (order_as_durations(key, value), scalar::quantity(text), value) {
            (Some(order), ..) => Some(order.is_eq()),
            (_, Some(amount), Value::String(other)) if !other.is_empty() => {
                Some(Some(amount) == scalar::quantity(other))
            }
            (_, _, Value::String(pattern)) => Some(matches(pattern, text, budget)),
            _ => Some(false),
        },
        _ => Some(key.total_cmp(value).is_eq()),
    }
}

fn order(key: &Value, value: &Value) -> Option<Ordering> {
    let version = |operand: &Value| semver::Version::parse(operand.text()).ok();
    // Beside a duration, the text of a number is one of seconds.
    let amount = |operand: &Value| number(operand).or_else(|| seconds(operand));
    let quantity = |operand: &Value| scalar::quantity(&printed(operand));
    order_as_durations(key, value)
        .or_else(|| key.as_float()?.partial_cmp(&value.as_float()?))
        .or_else(|| Some(quantity(key)?.cmp(&quantity(value)?)))
        .or_else(|| amount(key)?.partial_cmp(&amount(value)?))
        .or_else(|| Some(version(key)?.cmp_precedence(&version(value)?)))
}

/// The items of a JSON array in a string.
fn encoded_list(text: &str) -> Option<Vec<Str>> {
    let decoded = text.trim_start().starts_with('[').then(|| json::parse(text.as_bytes()).ok())??;
    Some(decoded.items().iter().map(printed).collect())
}

/// For each key, whether it is in `value`: a list, a range, a JSON array in a string, or one pattern.
fn memberships(key: &Value, value: &Value, budget: &Budget) -> Option<Vec<bool>> {
    let keys: Vec<Str> = match key {
        Value::Null | Value::Map(_) => return None,
        Value::List(items) => items.iter().map(printed).collect(),
        scalar => vec![printed(scalar)],
    };
    let is_single = key.as_list().is_none();
    let members: Vec<Str> = match value {
        Value::List(items) => items.iter().map(printed).collect(),
        Value::String(text)
            if keys.len() == 1 && (keys[0] == *text || is_single && matches(text, &keys[0], budget)) =>
        {
            return Some(vec![true]);
        }
        Value::String(text) if scalar::range(text, "-").is_some() => {
            let range = Scalar::compile(value);
            return Some(keys.iter().map(|key| range.admits(&key.into())).collect());
        }
        Value::String(text) => match encoded_list(text) {
            Some(listed) if is_single => return Some(vec![listed.contains(&keys[0])]),
            Some(listed) => listed,
            None if is_single => return Some(vec![false]),
            None => vec![text.clone()],
        },
        Value::Null | Value::Map(_) => return None,
        scalar => vec![printed(scalar)],
    };
    budget.spend(keys.len().saturating_mul(members.len())).ok()?;
    let is_member =
        |key: &Str| members.iter().any(|member| matches(member, key, budget) || matches(key, member, budget));
    Some(keys.iter().map(is_member).collect())
}

fn is_subset(key: &Value, value: &Value, budget: &Budget) -> Option<bool> {
    match (key, value) {
        (Value::List(keys), _) => {
            let members: Vec<Str> = match value {
                Value::String(_) if keys[..] == *std::slice::from_ref(value) => return Some(true),
                Value::String(text) => encoded_list(text).unwrap_or_else(|| vec![text.clone()]),
                Value::List(items) => items.iter().map(printed).collect(),
                Value::Null | Value::Map(_) => return None,
                scalar => vec![printed(scalar)],
            };
            budget.spend(keys.len().saturating_mul(members.len())).ok()?;
            Some(keys.iter().all(|key| members.contains(&printed(key))))
        }
        (Value::Null | Value::Map(_), _) => None,
        (_, Value::String(text)) => Some(
            matches(text, &printed(key), budget)
                || encoded_list(text).is_some_and(|listed| listed.contains(&printed(key))),
        ),
        _ => memberships(key, value, budget)?.pop(),
    }
}
