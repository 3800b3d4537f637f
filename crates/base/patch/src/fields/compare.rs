//! The fields in which two objects differ. Runs on every write.

use itertools::{EitherOrBoth, Itertools};
use wherry_object::{Map, Str, Value};
use wherry_schema::{ListSchema, Schema, Shape};

use super::element::field_key;
use super::layout::{granular_list, is_granular_map, items_by_key, member_schema};
use super::set::{Builder, FieldSet};

#[derive(Default)]
pub(crate) struct Comparison {
    /// Fields that were added or modified.
    pub changed: FieldSet,
    pub removed: FieldSet,
}

/// None if a list that differs holds an item without a key.
pub(crate) fn compare(schema: &Schema, old: &Value, new: &Value) -> Option<Comparison> {
    let Comparison { changed, removed } = compare_values(schema, old, new)?;
    Some(Comparison { changed: changed.with_self(false), removed })
}

/// Equality in which 1 and 1.0 are the same number.
pub(crate) fn are_equal(left: &Value, right: &Value) -> bool {
    left == right || left.total_cmp(right).is_eq()
}

fn compare_values(schema: &Schema, old: &Value, new: &Value) -> Option<Comparison> {
    let (old_members, new_members) = (old.entries(), new.entries());
    if !(old_members.is_empty() && new_members.is_empty()) && is_granular_map(schema) {
        let is_other_type = |value: &Value| !matches!(value, Value::Map(_) | Value::Null);
        let changes_type = matches!(schema.shape, Shape::Any) && (is_other_type(old) || is_other_type(new));
        return compare_maps(schema, old_members, new_members, changes_type);
    }
    match granular_list(schema) {
        _ if are_equal(old, new) => Some(Comparison::default()),
        Some(list) if !(old.items().is_empty() && new.items().is_empty()) => {
            compare_lists(list, old.items(), new.items())
        }
        _ => Some(Comparison { changed: FieldSet::LEAF, removed: FieldSet::EMPTY }),
    }
}

fn compare_maps(schema: &Schema, old: &Map, new: &Map, changes_type: bool) -> Option<Comparison> {
    if old.is_same(new) {
        return Some(Comparison::default());
    }
    let (mut changed, mut removed) = (Builder::new(changes_type, new.len()), Builder::new(false, old.len()));
    for pair in old.as_slice().iter().merge_join_by(new.as_slice(), |a, b| a.0.cmp(&b.0)) {
        match pair {
            EitherOrBoth::Left((name, old)) => removed.push(|| field_key(name), whole_member(schema, name, old)?),
            EitherOrBoth::Right((name, new)) => changed.push(|| field_key(name), whole_member(schema, name, new)?),
            EitherOrBoth::Both((_, old), (_, new)) if is_plainly_same(old, new) => {}
            EitherOrBoth::Both((name, old), (_, new)) => {
                let below = compare_values(member_schema(schema, name), old, new)?;
                changed.push(|| field_key(name), below.changed);
                removed.push(|| field_key(name), below.removed);
            }
        }
    }
    Some(Comparison { changed: changed.finish(), removed: removed.finish() })
}

/// What can be told without the schema, and without descending.
pub(super) fn is_plainly_same(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Map(old), Value::Map(new)) => old.is_same(new),
        (Value::List(old), Value::List(new)) => std::ptr::eq(old.as_slice(), new.as_slice()),
        _ => old == new,
    }
}

type SameKey<'a> = [(Str, &'a Value)];

fn compare_lists(list: &ListSchema, old: &[Value], new: &[Value]) -> Option<Comparison> {
    let (old, new) = (items_by_key(list, old)?, items_by_key(list, new)?);
    let (mut changed, mut removed) = (Builder::new(false, new.len()), Builder::new(false, old.len()));
    let (old, new) = (old.chunk_by(|a, b| a.0 == b.0), new.chunk_by(|a, b| a.0 == b.0));
    for pair in old.merge_join_by(new, |a, b| a[0].0.cmp(&b[0].0)) {
        let key = &pair.into_left()[0].0;
        let below = match pair.or_default() {
            ([(_, old)], [(_, new)]) => compare_values(&list.items, old, new)?,
            (old @ [_, _, ..], new @ [_, _, ..]) => {
                let is_same = old.len() == new.len() && old.iter().zip(new).all(|(a, b)| are_equal(a.1, b.1));
                Comparison { changed: if is_same { FieldSet::EMPTY } else { FieldSet::LEAF }, removed: FieldSet::EMPTY }
            }
            (old, new) => Comparison { changed: whole_items(list, new)?, removed: whole_items(list, old)? },
        };
        changed.push(|| key.clone(), below.changed);
        removed.push(|| key.clone(), below.removed);
    }
    Some(Comparison { changed: changed.finish(), removed: removed.finish() })
}

/// A value that only one side has, with everything in it.
fn whole(schema: &Schema, value: &Value) -> Option<FieldSet> {
    match (value, granular_list(schema)) {
        (Value::Map(members), _) if is_granular_map(schema) => {
            let mut fields = Builder::new(true, members.len());
            for (name, member) in members.as_slice() {
                fields.push(|| field_key(name), whole_member(schema, name, member)?);
            }
            Some(fields.finish())
        }
        (Value::List(items), Some(list)) => {
            let mut fields = Builder::new(true, items.len());
            for same_key in items_by_key(list, items)?.chunk_by(|a, b| a.0 == b.0) {
                fields.push(|| same_key[0].0.clone(), whole_items(list, same_key)?);
            }
            Some(fields.finish())
        }
        _ => Some(FieldSet::LEAF),
    }
}

/// Spares scalars, which most members are, the search for their schema.
#[inline]
fn whole_member(parent: &Schema, name: &str, member: &Value) -> Option<FieldSet> {
    match member {
        Value::Map(_) | Value::List(_) => whole(member_schema(parent, name), member),
        _ => Some(FieldSet::LEAF),
    }
}

/// Items that share a key cannot be told apart, so they are owned together, as one leaf.
fn whole_items(list: &ListSchema, same_key: &SameKey<'_>) -> Option<FieldSet> {
    match same_key {
        [] => Some(FieldSet::EMPTY),
        [(_, item)] => whole(&list.items, item),
        _ => Some(FieldSet::LEAF),
    }
}
