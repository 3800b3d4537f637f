//! Lays an applied configuration over the live object.

use foldhash::HashMap;
use wherry_object::{List, Map, Str, Value};
use wherry_schema::{ListSchema, Schema};

use super::compare::is_plainly_same;
use super::element::item_key;
use super::layout::{granular_list, is_granular_map, member_schema};

/// Both must have passed the type check. What stays as it is, is shared with `live`. A null removes nothing from a map or list that others may share.
pub(crate) fn merge(schema: &Schema, live: &Value, applied: &Value) -> Value {
    match (live, applied, granular_list(schema)) {
        (Value::Map(live), Value::Map(_) | Value::Null, _) if is_granular_map(schema) && !live.is_empty() => {
            merge_maps(schema, live, applied.entries())
        }
        (Value::List(live), _, Some(list)) if !live.is_empty() => merge_lists(list, live, applied.items()),
        _ => applied.clone(),
    }
}

fn merge_maps(schema: &Schema, live: &Map, applied: &Map) -> Value {
    let mut merged = live.clone();
    let mut added = Vec::new();
    for (name, applied) in applied {
        match live.find(name) {
            None => added.push((name.clone(), applied.clone())),
            Some(kept) if !matches!(applied, Value::Map(_) | Value::List(_)) && kept == applied => {}
            Some(kept) => {
                let member = merge(member_schema(schema, name), kept, applied);
                if !is_plainly_same(kept, &member) {
                    merged.insert(name.clone(), member);
                }
            }
        }
    }
    Value::Map(if added.is_empty() { merged } else { merged.into_iter().chain(added).collect() })
}

/// Applied items come in the applied order. The others stay behind the item that they followed, where they can.
fn merge_lists(list: &ListSchema, live: &List, applied: &[Value]) -> Value {
    let key = |item| item_key(list, item).unwrap_or_default();
    let positions: HashMap<Str, usize> = applied.iter().map(key).zip(0..).collect();
    let live_positions: Vec<Option<usize>> = live.iter().map(|item| positions.get(&key(item)).copied()).collect();

    // Live items that share a key are all replaced by the applied one.
    let mut counterparts: Vec<Option<&Value>> = vec![None; applied.len()];
    for (item, at) in live.iter().zip(&live_positions).filter_map(|(item, at)| Some((item, (*at)?))) {
        counterparts[at] = Some(if counterparts[at].is_some() { Value::null() } else { item });
    }
    let merged_item = |at: usize| merge(&list.items, counterparts[at].unwrap_or(Value::null()), &applied[at]);

    let mut shared = (0..applied.len()).filter(|&at| counterparts[at].is_some()).peekable();
    let (mut merged, mut next) = (Vec::with_capacity(live.len().max(applied.len())), 0);
    for (item, position) in live.iter().zip(live_positions) {
        let due = match position {
            None => {
                merged.push(item.clone());
                next
            }
            Some(at) if shared.next_if_eq(&at).is_some() => at + 1,
            Some(_) if shared.peek().is_some() => next,
            Some(_) => applied.len().min(next + 1),
        };
        merged.extend((next..due).map(merged_item));
        next = due;
    }
    merged.extend((next..applied.len()).map(merged_item));
    let is_unchanged = merged.len() == live.len() && merged.iter().zip(live).all(|(a, b)| is_plainly_same(a, b));
    if is_unchanged { live.clone().into() } else { merged.into() }
}
