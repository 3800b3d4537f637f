//! Strategic merge patch: a merge patch in which the schema says which lists merge, and by which key.

mod lists;
mod order;

use std::collections::BTreeMap;

use foldhash::HashSet;
use wherry_object::gofmt::Quoted;
use wherry_object::{Map, Str, Value};
use wherry_schema::{Field, Schema, Shape};

use crate::error::{Budget, cannot_unmarshal};
use crate::merge_patch::without_null_members;
use crate::{PatchError, go_value};

pub(crate) const DIRECTIVE: &str = "$patch";
pub(crate) const RETAIN_KEYS: &str = "$retainKeys";
pub(crate) const SET_ORDER: &str = "$setElementOrder";
pub(crate) const DELETE_ITEMS: &str = "$deleteFromPrimitiveList";

/// A step is one member or item merged, or one byte merged again. Only a patch that repeats a merge key can come near this.
const MAX_STEPS: usize = 8_000_000;

pub fn strategic_merge(schema: &Schema, target: &Value, patch: &Value) -> Result<Value, PatchError> {
    if !matches!(patch, Value::Map(_) | Value::Null) {
        return Err(PatchError::Malformed(cannot_unmarshal(patch, "value of type map[string]interface {}")));
    }
    Merger { budget: Budget(MAX_STEPS) }.merge_maps(schema, target.entries(), patch.entries())
}

struct Merger {
    budget: Budget,
}

/// The members of a map that is being merged.
type Members = BTreeMap<Str, Value>;

impl Merger {
    fn merge_maps(&mut self, schema: &Schema, target: &Map, patch: &Map) -> Result<Value, PatchError> {
        if let Some(directive) = patch.get(DIRECTIVE) {
            return obey_directive(directive, patch);
        }
        self.budget.spend(target.len())?;
        let mut members: Members = target.clone().into_iter().collect();
        retain_keys(&mut members, patch)?;

        let mut ordered = HashSet::default();
        for (key, order) in patch.iter().filter(|(key, _)| key.starts_with(SET_ORDER)) {
            let order = lists::expect_list(order)?;
            let name = directed_field(key, SET_ORDER, "setElementOrder list")?;
            if let Some(list) = self.merge_in_order(schema, name, members.get(name), patch.get(name), order)? {
                members.insert(name.into(), list);
                ordered.insert(name);
            }
        }
        for (key, change) in patch {
            if key.starts_with(DELETE_ITEMS) {
                let name = directed_field(key, DELETE_ITEMS, "primitive list")?;
                self.delete_items(schema, &mut members, name, change)?;
            } else if key != RETAIN_KEYS && !key.starts_with(SET_ORDER) && !ordered.contains(key.as_str()) {
                match self.merge_member(schema, key, members.get(key), change)? {
                    Some(merged) => members.insert(key.clone(), merged),
                    None => members.remove(key),
                };
            }
        }
        Ok(Value::Map(members.into_iter().collect()))
    }

    fn merge_member(
        &mut self,
        parent: &Schema,
        key: &str,
        old: Option<&Value>,
        change: &Value,
    ) -> Result<Option<Value>, PatchError> {
        Ok(Some(match (old, change) {
            (_, Value::Null) => return Ok(None),
            (Some(Value::Map(old)), Value::Map(patch)) => match find_field(parent, key)? {
                field if has_strategy(field, "replace") => change.clone(),
                field => self.merge_maps(&field.schema, old, patch)?,
            },
            (Some(Value::List(old)), Value::List(patch)) => match find_field(parent, key)? {
                field if has_strategy(field, "merge") => self.merge_lists(field, old, patch)?.items.into(),
                _ => change.clone(),
            },
            _ => return Ok(without_directives(&without_null_members(change))),
        }))
    }

    fn delete_items(
        &mut self,
        parent: &Schema,
        members: &mut Members,
        key: &str,
        unwanted: &Value,
    ) -> Result<(), PatchError> {
        match (members.get_mut(key), unwanted) {
            (_, Value::Null) => drop(members.remove(key)),
            (Some(Value::List(items)), Value::List(unwanted)) => {
                *items = self.subtract_lists(find_field(parent, key)?, items, unwanted)?.into_iter().collect();
            }
            _ => {}
        }
        Ok(())
    }
}

fn obey_directive(directive: &Value, patch: &Map) -> Result<Value, PatchError> {
    match directive.text() {
        "delete" => Ok(Value::empty_map()),
        "replace" => {
            let mut replacement = patch.clone();
            replacement.remove(DIRECTIVE);
            Ok(replacement.into())
        }
        _ => Err(unknown_directive(directive, &patch.clone().into())),
    }
}

fn unknown_directive(directive: &Value, holder: &Value) -> PatchError {
    let (directive, holder) = (go_value::plain(directive), go_value::plain(holder));
    PatchError::Unmergeable(format!("unknown patch type: {directive} in map: {holder}"))
}

fn retain_keys(members: &mut Members, patch: &Map) -> Result<(), PatchError> {
    let Some(listed) = patch.get(RETAIN_KEYS) else { return Ok(()) };
    let malformed = || malformed_directive("retainKeys");
    let retained: HashSet<&str> = listed.as_list().ok_or_else(malformed)?.iter().filter_map(Value::as_str).collect();
    let is_directive = |key: &str| key == RETAIN_KEYS || key.starts_with(SET_ORDER) || key.starts_with(DELETE_ITEMS);
    if patch.iter().any(|(key, change)| !change.is_null() && !is_directive(key) && !retained.contains(key.as_str())) {
        return Err(malformed());
    }
    members.retain(|key, _| retained.contains(key.as_str()));
    Ok(())
}

/// The field that a key such as `$setElementOrder/ports` speaks of.
fn directed_field<'a>(key: &'a str, directive: &str, subject: &str) -> Result<&'a str, PatchError> {
    key.strip_prefix(directive).and_then(|rest| rest.strip_prefix('/')).ok_or_else(|| malformed_directive(subject))
}

fn malformed_directive(subject: &str) -> PatchError {
    PatchError::Malformed(format!("invalid patch format of {subject}"))
}

fn find_field<'a>(parent: &'a Schema, key: &str) -> Result<&'a Field, PatchError> {
    parent.field(key).ok_or_else(|| {
        PatchError::Unmergeable(match parent.shape {
            Shape::Map(_) => "merging an object in json but data type is not struct, instead is: map".into(),
            _ => {
                format!("unable to find api field in struct {} for the json field {}", parent.short_name(), Quoted(key))
            }
        })
    })
}

pub(crate) fn has_strategy(field: &Field, strategy: &str) -> bool {
    field.patch_strategy.split(',').any(|listed| listed == strategy)
}

/// Where there is nothing to merge with, a map that holds a directive stands for nothing.
fn without_directives(value: &Value) -> Option<Value> {
    Some(match value {
        Value::Map(map) if map.contains_key(DIRECTIVE) => return None,
        Value::Map(map) => Value::Map(
            map.iter().filter_map(|(key, member)| Some((key.clone(), without_directives(member)?))).collect(),
        ),
        Value::List(items) => items.iter().filter_map(without_directives).collect(),
        scalar => scalar.clone(),
    })
}
