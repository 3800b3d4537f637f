//! Which items a merged list holds.

use std::mem::discriminant;

use foldhash::{HashMap, HashSet};
use wherry_object::{Value, json};
use wherry_schema::{Field, Schema, Shape};

use super::order::{Identity, arrange, check_follows_order, identify};
use super::{DIRECTIVE, Merger, find_field, has_strategy, unknown_directive, without_directives};
use crate::error::wrong_type;
use crate::{PatchError, go_value};

pub(super) struct MergedList {
    pub items: Vec<Value>,
    /// The order that an explicit one is weighed against. New items take the room that deleted ones left at its end.
    former_order: Vec<Value>,
}

impl Merger {
    pub(super) fn merge_lists(
        &mut self,
        field: &Field,
        old: &[Value],
        patch: &[Value],
    ) -> Result<MergedList, PatchError> {
        self.budget.spend(old.len())?;
        if !holds_maps(old, patch)? {
            let mut seen = HashSet::default();
            let distinct = old.iter().chain(patch).filter(|item| seen.insert(Identity(item))).cloned().collect();
            let items = arrange(distinct, patch, old, field.patch_merge_key)?;
            return Ok(MergedList { items, former_order: old.to_vec() });
        }
        let key = field.patch_merge_key;
        if key.is_empty() {
            return Err(PatchError::Unmergeable("cannot merge lists without merge key for struct".into()));
        }
        let (kept, changes) = obey_item_directives(old, patch, key)?;
        let mut positions = HashMap::default();
        for (at, item) in kept.iter().enumerate() {
            positions.entry(identify(item, key)?).or_insert(at);
        }
        let mut items = kept.clone();
        let mut changed = HashSet::default();
        for change in &changes {
            let at = *positions.entry(identify(change, key)?).or_insert(items.len());
            // Each repeat of a merge key works through the whole item again, long keys included.
            if !changed.insert(at) {
                self.budget.spend(json::to_vec(&items[at]).len())?;
            }
            match items.get_mut(at) {
                Some(item) => *item = self.merge_maps(item_schema(field), item.entries(), change.entries())?,
                None => items.push(change.clone()),
            }
        }
        let former_order = items.iter().take(old.len()).cloned().collect();
        Ok(MergedList { items: arrange(items, &changes, &kept, key)?, former_order })
    }

    pub(super) fn subtract_lists(
        &mut self,
        field: &Field,
        old: &[Value],
        unwanted: &[Value],
    ) -> Result<Vec<Value>, PatchError> {
        if holds_maps(old, unwanted)? {
            return Ok(self.merge_lists(field, old, unwanted)?.items);
        }
        self.budget.spend(old.len())?;
        let unwanted: HashSet<_> = unwanted.iter().map(Identity).collect();
        Ok(old.iter().filter(|item| !unwanted.contains(&Identity(item))).cloned().collect())
    }

    /// Merges a list that the patch gives an order for. None if neither side has the list.
    pub(super) fn merge_in_order(
        &mut self,
        parent: &Schema,
        name: &str,
        old: Option<&Value>,
        patch: Option<&Value>,
        order: &[Value],
    ) -> Result<Option<Value>, PatchError> {
        let old = old.map(expect_list).transpose()?;
        let patch = patch.map(expect_list).transpose()?;
        let field = find_field(parent, name)?;
        if !matches!(field.schema.shape, Shape::List(_)) {
            return Err(PatchError::Unmergeable("expected slice or array type, but got: struct".into()));
        }
        let old_items = old.unwrap_or_default();
        let patch_items = patch.unwrap_or_default();
        self.budget.spend(old_items.len())?;
        check_follows_order(patch_items, order, field.patch_merge_key)?;
        let unmerged = |items| MergedList { items, former_order: old_items.to_vec() };
        let merged = match (old, patch) {
            (None, None) => return Ok(None),
            (Some(old), None) => unmerged(old.to_vec()),
            (None, Some(patch)) => unmerged(patch.iter().filter_map(without_directives).collect()),
            (Some(old), Some(patch)) if has_strategy(field, "merge") => self.merge_lists(field, old, patch)?,
            (Some(_), Some(patch)) => unmerged(patch.to_vec()),
        };
        if old_items.is_empty() && patch_items.is_empty() {
            return Err(PatchError::Unmergeable("no elements in any of the given slices".into()));
        }
        Ok(Some(arrange(merged.items, order, &merged.former_order, field.patch_merge_key)?.into()))
    }
}

/// The items that are left to merge into, and the items to merge.
fn obey_item_directives(old: &[Value], patch: &[Value], key: &str) -> Result<(Vec<Value>, Vec<Value>), PatchError> {
    let mut changes = Vec::new();
    let mut deleted = HashSet::default();
    let mut replaces = false;
    for item in patch {
        let Some(directive) = item.get(DIRECTIVE) else {
            changes.push(item.clone());
            continue;
        };
        match directive.text() {
            "delete" => drop(deleted.insert(identify(item, key)?)),
            "replace" => replaces = true,
            "merge" => {
                return Err(PatchError::Unmergeable("merging lists cannot yet be specified in the patch".into()));
            }
            _ => return Err(unknown_directive(directive, item)),
        }
    }
    if replaces {
        return Ok((changes, Vec::new()));
    }
    let is_deleted = |item: &Value| item.get(key).is_some_and(|value| deleted.contains(&Identity(value)));
    Ok((old.iter().filter(|item| !is_deleted(item)).cloned().collect(), changes))
}

/// Whether the items are maps rather than scalars. They must all be of one type.
fn holds_maps(old: &[Value], patch: &[Value]) -> Result<bool, PatchError> {
    let mut items = old.iter().chain(patch);
    match items.next() {
        None => Ok(false),
        Some(Value::List(_)) => Err(PatchError::Inapplicable("lists of lists are not supported".into())),
        Some(first) if items.all(|item| discriminant(item) == discriminant(first)) => Ok(first.as_map().is_some()),
        Some(_) => {
            let old = go_value::plain_list(old);
            let patch = go_value::plain_list(patch);
            Err(PatchError::Unmergeable(format!("list element types are not identical: [{old} {patch}]")))
        }
    }
}

fn item_schema(field: &Field) -> &Schema {
    match &field.schema.shape {
        Shape::List(list) => &list.items,
        _ => &field.schema,
    }
}

pub(super) fn expect_list(value: &Value) -> Result<&[Value], PatchError> {
    value.as_list().ok_or_else(|| wrong_type(&Value::empty_list(), value))
}
