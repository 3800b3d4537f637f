//! Turns a `patchStrategicMerge` with anchors into a plain patch for one object.

use wherry_jmespath::Budget;
use wherry_object::{List, Map, Str, Value};

use super::merge::POSITION;
use crate::classic::pattern::{Anchor, Pattern};
use crate::classic::printed;
use crate::wildcard;

/// The anchor that does not hold.
type Settled = Result<(), Anchor>;

/// None if a condition keeps the whole patch off the object.
pub fn resolve(mut patch: Value, object: &Value, budget: &Budget) -> Option<Value> {
    settle(&mut patch, Some(object), budget).ok()?;
    if let Value::Map(map) = &mut patch {
        map.retain(|key, item| !is_condition(key) && !strip(item));
    }
    Some(patch)
}

fn is_condition(key: &str) -> bool {
    matches!(Anchor::of(key), Some(Anchor::Condition | Anchor::Global))
}

fn holds_key(patch: &Value, is_wanted: fn(&str) -> bool) -> bool {
    patch.items().iter().any(|item| holds_key(item, is_wanted))
        || patch.entries().iter().any(|(key, item)| is_wanted(key) || holds_key(item, is_wanted))
}

fn holds_anchor(patch: &Value) -> bool {
    holds_key(patch, |key| is_condition(key) || Anchor::of(key) == Some(Anchor::AddIfAbsent))
}

/// Decides the additions and checks the conditions, which stay in the patch.
fn settle(patch: &mut Value, found: Option<&Value>, budget: &Budget) -> Settled {
    budget.spend(32).map_err(|_| Anchor::Global)?;
    match patch {
        Value::Map(map) => {
            decide_additions(map, found);
            for wanted in [Anchor::Global, Anchor::Condition] {
                for (key, condition) in map.iter_mut().filter(|(key, _)| Anchor::of(key) == Some(wanted)) {
                    let value = found.and_then(|found| found.get(Anchor::split(key).1));
                    value.filter(|value| is_met(condition, value, budget)).ok_or(wanted)?;
                }
            }
            let mut plain = map.iter_mut().filter(|(key, _)| !is_condition(key));
            plain.try_for_each(|(key, item)| match (item, found.and_then(|found| found.get(key))) {
                (Value::List(items), found) if key == "initContainers" => settle_list(items, found, true, budget),
                (item, found) => settle(item, found, budget),
            })
        }
        Value::List(items) if items.first().is_some_and(|first| first.as_map().is_some()) => {
            settle_list(items, found, false, budget)
        }
        _ => Ok(()),
    }
}

/// Whether there were any.
fn decide_additions(patch: &mut Map, found: Option<&Value>) -> bool {
    let additions: Vec<Str> =
        patch.keys().filter(|key| Anchor::of(key) == Some(Anchor::AddIfAbsent)).cloned().collect();
    for written in &additions {
        let (key, value) = (Anchor::split(written).1, patch.remove(written));
        if found.and_then(|found| found.get(key)).is_none() {
            patch.insert(key, value);
        }
    }
    !additions.is_empty()
}

/// A condition that holds additions asks only that its key is there. Lone scalars compare as text.
fn is_met(condition: &mut Value, value: &Value, budget: &Budget) -> bool {
    let as_text = |value: &Value| match value {
        Value::Bool(_) | Value::Int(_) | Value::Float(_) => printed(value).into(),
        Value::Null => Value::literal("null"),
        other => other.clone(),
    };
    if budget.spend_on(condition).is_err() {
        return false;
    }
    condition.as_map_mut().is_some_and(|map| decide_additions(map, Some(value)))
        || Pattern::compile(&as_text(condition)).check(&as_text(value), budget).is_ok()
}

/// An element with anchors gives one plain element for each of the object's that it fits, by name or else by position.
fn settle_list(patch: &mut List, found: Option<&Value>, runs_in_order: bool, budget: &Budget) -> Settled {
    let anchored: Vec<Value> = patch.iter().filter(|element| holds_anchor(element)).cloned().collect();
    for element in anchored {
        let is_global = holds_key(&element, |key| Anchor::of(key) == Some(Anchor::Global));
        let candidates: Vec<Option<&Value>> =
            found.map_or(vec![None], |found| found.items().iter().map(Some).collect());
        let (mut has_fitted, mut has_missed_global, mut has_changes) = (false, false, false);
        let mut fitted = Vec::new();
        let has_conditions = holds_key(&element, is_condition);
        let is_named = ["name", "(name)"].iter().any(|key| element[*key].as_str().is_some_and(is_literal));
        // Kyverno puts the element that `(name)` finds first. A loop must not do that to init containers.
        let stays_in_place = is_named
            && (runs_in_order || !has_conditions)
            && holds_key(&element, |key| Anchor::of(key) == Some(Anchor::AddIfAbsent));
        for (position, candidate) in candidates.into_iter().enumerate() {
            budget.spend_on(&element).map_err(|_| Anchor::Global)?;
            if !has_conditions && !candidate.is_some_and(|candidate| is_meant_for(&element, candidate)) {
                continue;
            }
            let mut plain = element.clone();
            let settled = settle(&mut plain, candidate, budget);
            has_fitted |= settled.is_ok();
            has_missed_global |= settled == Err(Anchor::Global);
            let Some(candidate) = candidate.filter(|_| settled.is_ok() && !is_global) else { continue };
            let changes = !strip(&mut plain);
            if let Some(name) = candidate.get("name") {
                plain.set("name", name);
            }
            if stays_in_place || candidate.get("name").is_none() {
                plain.set(POSITION, position as i64);
            }
            has_changes |= changes;
            fitted.push(plain);
        }
        if is_named && !has_conditions && !has_fitted {
            let mut plain = element.clone();
            settle(&mut plain, None, budget)?;
            patch.extend([plain]);
        }
        // A merge puts the elements that it names first, so those that need no change are named too.
        if has_changes {
            patch.extend(fitted);
        }
        if has_missed_global && !has_fitted {
            return Err(Anchor::Global);
        }
    }
    Ok(())
}

fn is_literal(name: &str) -> bool {
    !name.contains(['*', '?', '|', '&', '!'])
}

/// An element that has additions and no conditions is for those with its name, or else with its plain values.
fn is_meant_for(element: &Value, candidate: &Value) -> bool {
    if let Some(name) = element["name"].as_str() {
        return wildcard::matches(name, candidate["name"].text());
    }
    let is_plain =
        |key: &str, value: &Value| Anchor::of(key).is_none() && !matches!(value, Value::Map(_) | Value::List(_));
    let mut plain = element.entries().iter().filter(|(key, value)| is_plain(key, value));
    plain.all(|(key, value)| candidate.get(key) == Some(value))
}

/// Takes the conditions out, and tells whether nothing is left to merge. An empty map counts as nothing.
fn strip(patch: &mut Value) -> bool {
    match patch {
        Value::Map(map) => {
            let entries = std::mem::take(map).into_iter().filter_map(|(key, mut item)| {
                let is_scalar = !matches!(item, Value::Map(_) | Value::List(_));
                let name = if is_condition(&key) { Anchor::split(&key).1.into() } else { key.clone() };
                (!(is_condition(&key) && is_scalar || strip(&mut item))).then_some((name, item))
            });
            *map = entries.collect();
            map.is_empty()
        }
        Value::List(items) if !items.is_empty() => {
            items.retain(|item| !holds_anchor(item) && !strip(item));
            items.is_empty()
        }
        _ => false,
    }
}
