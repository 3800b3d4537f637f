//! Merges a patch as kustomize does, which differs from kube-apiserver: the elements that a patch names come first.

use wherry_jmespath::Budget;
use wherry_object::{Map, Str, Value};
use wherry_schema::{Field, ListType, Schema, Shape};

use crate::classic::Fault;

const DIRECTIVE: &str = "$patch";
/// In an element that an anchor gave, the position of the object's element that it is for.
pub(super) const POSITION: &str = "$position";

/// Lists are merged only where a built-in kind says so, and replaced elsewhere.
pub fn apply(object: &Value, patch: &Value, budget: &Budget) -> Result<Value, Fault> {
    // A loop can put one large value into the object many times over.
    budget.spend_on(patch)?;
    let schema = wherry_schema::builtin::by_kind(object.api_version(), object.kind());
    merge(object, patch, schema, None, budget)?.ok_or_else(|| Fault::new("the patch deletes the whole object"))
}

/// None deletes.
fn merge(
    found: &Value,
    patch: &Value,
    schema: Option<&Schema>,
    field: Option<&Field>,
    budget: &Budget,
) -> Result<Option<Value>, Fault> {
    budget.spend(32 * (1 + found.entries().len() + found.items().len()))?;
    let is_container = |value: &Value| matches!(value, Value::Map(_) | Value::List(_));
    match patch {
        Value::Null => Ok(None),
        _ if !found.is_null()
            && (is_container(found) || is_container(patch))
            && found.type_name() != patch.type_name() =>
        {
            Err(Fault::new(format!("wrong node kind: expected {} but got {}", found.type_name(), patch.type_name())))
        }
        Value::Map(changes) => {
            let mut merged = match directive(patch)? {
                "delete" => return Ok(None),
                "replace" => Map::new(),
                _ => found.entries().clone(),
            };
            for (key, change) in changes.iter().filter(|(key, _)| ![DIRECTIVE, POSITION].contains(&key.as_str())) {
                let (schema, field) = (schema.and_then(|it| it.member(key)), schema.and_then(|it| it.field(key)));
                match merge(merged.get(key).unwrap_or(Value::null()), change, schema, field, budget)? {
                    Some(value) => merged.insert(key.clone(), value),
                    None => merged.remove(key),
                };
            }
            Ok(Some(Value::Map(merged)))
        }
        Value::List(changes) if changes.iter().any(|change| change.get(POSITION).is_some()) => {
            let (placed, others): (Vec<_>, Vec<_>) = changes.iter().cloned().partition(|it| it.get(POSITION).is_some());
            let mut items = found.items().to_vec();
            let item_schema =
                schema.and_then(|it| if let Shape::List(list) = &it.shape { Some(&*list.items) } else { None });
            for change in &placed {
                let position = change[POSITION].as_int().and_then(|at| usize::try_from(at).ok());
                if let Some(item) = position.and_then(|at| items.get_mut(at)) {
                    *item = merge(item, change, item_schema, None, budget)?.unwrap_or_default();
                }
            }
            items.retain(|item| !item.is_null());
            if others.is_empty() {
                Ok(Some(items.into()))
            } else {
                merge(&items.into(), &others.into(), schema, field, budget)
            }
        }
        Value::List(changes) => match (schema.map(|it| &it.shape), field) {
            (Some(Shape::List(list)), Some(field)) if field.patch_strategy.contains("merge") => {
                let keys = match &list.list_type {
                    ListType::Map(keys) => keys.to_vec(),
                    _ => Vec::from_iter(Some(Str::new_static(field.patch_merge_key)).filter(|key| !key.is_empty())),
                };
                merge_list(found.items(), changes, &keys, &list.items, budget)
            }
            _ => Ok(Some(patch.clone())),
        },
        scalar => Ok(Some(scalar.clone())),
    }
}

fn directive(patch: &Value) -> Result<&str, Fault> {
    match patch[DIRECTIVE].text() {
        known @ ("" | "merge" | "delete" | "replace") => Ok(known),
        other => Err(Fault::new(format!("unknown patch strategy '{other}'"))),
    }
}

/// Without `keys` the elements are scalars.
fn merge_list(
    mut found: &[Value],
    changes: &[Value],
    keys: &[Str],
    schema: &Schema,
    budget: &Budget,
) -> Result<Option<Value>, Fault> {
    let is_for_list = |change: &&Value| change.entries().len() == 1 && change.get(DIRECTIVE).is_some();
    match changes.iter().find(is_for_list).map(directive).transpose()? {
        Some("delete") => return Ok(None),
        Some("replace") => found = &[],
        _ => {}
    }
    budget.spend((changes.len() + found.len()).saturating_mul(changes.len()))?;
    // A key that one side leaves out, such as the protocol of a port, does not tell two elements apart.
    let is_same = |left: &Value, right: &Value| match keys {
        [] => left == right,
        _ => {
            let mut shared = keys.iter().filter_map(|key| left.get(key).zip(right.get(key))).peekable();
            shared.peek().is_some() && shared.all(|(left, right)| left == right)
        }
    };
    let is_in_use = |key: &&Str| found.iter().chain(changes).any(|element| element.get(key).is_some());
    let has_several_keys = keys.iter().filter(is_in_use).count() > 1;
    let (mut front, mut rest) = (Vec::new(), found.to_vec());
    for (at, change) in changes.iter().enumerate().filter(|(_, change)| !is_for_list(change)) {
        if !keys.is_empty() && keys.iter().all(|key| change.get(key).is_none()) {
            return Err(Fault::new(format!("an element of a list in the patch lacks its merge key {}", keys[0])));
        }
        if changes[..at].iter().any(|earlier| is_same(earlier, change)) {
            continue;
        }
        let place = rest.iter().position(|element| is_same(element, change));
        let merged = merge(&place.map(|at| rest.remove(at)).unwrap_or_default(), change, Some(schema), None, budget)?;
        match (place, merged) {
            // In a list that uses several keys, such as ports with protocols, only new elements come first.
            (Some(at), Some(merged)) if has_several_keys => rest.insert(at, merged),
            (_, merged) => front.extend(merged),
        }
    }
    Ok(Some(front.into_iter().chain(rest).collect()))
}
