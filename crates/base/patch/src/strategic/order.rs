//! The order of a merged list's items.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use itertools::Itertools;
use wherry_object::{Value, json};

use super::{DIRECTIVE, SET_ORDER};
use crate::error::wrong_type;
use crate::{PatchError, go_value};

/// What tells an item from the others: the value of its merge key, or the scalar itself.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Identity<'a>(pub &'a Value);

impl Eq for Identity<'_> {}

impl Hash for Identity<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::String(text) => text.hash(state),
            Value::Int(number) => number.hash(state),
            other => json::to_vec(other).hash(state),
        }
    }
}

pub(super) fn identify<'a>(item: &'a Value, merge_key: &str) -> Result<Identity<'a>, PatchError> {
    if merge_key.is_empty() {
        return Ok(Identity(item));
    }
    let members = item.as_map().ok_or_else(|| wrong_type(&Value::empty_map(), item))?;
    members.get(merge_key).map(Identity).ok_or_else(|| {
        let item = go_value::plain(item);
        PatchError::Unmergeable(format!("map: {item} does not contain declared merge key: {merge_key}"))
    })
}

/// Puts the items that `wanted` names in its order, and the others in their `former` order. Of the two next in line,
/// the named one goes first unless it was formerly behind the other.
pub(super) fn arrange(
    items: Vec<Value>,
    wanted: &[Value],
    former: &[Value],
    merge_key: &str,
) -> Result<Vec<Value>, PatchError> {
    let identities: Vec<_> = items.iter().map(|item| identify(item, merge_key)).try_collect()?;
    let wanted = first_positions(wanted, merge_key)?;
    let former = first_positions(former, merge_key)?;
    let places = items.iter().zip(&identities).map(|(item, identity)| Place {
        item,
        wanted: wanted.get(identity).copied(),
        former: former.get(identity).copied(),
    });
    let (mut named, mut others): (Vec<_>, Vec<_>) = places.partition(|place| place.wanted.is_some());
    named.sort_by_key(|place| place.wanted);
    others.sort_by_key(|place| place.former);
    let goes_first = |other: &Place<'_>, named: &Place<'_>| other.former.zip(named.former).is_some_and(|(a, b)| a < b);
    Ok(others.into_iter().merge_by(named, goes_first).map(|place| place.item.clone()).collect())
}

struct Place<'a> {
    item: &'a Value,
    wanted: Option<usize>,
    former: Option<usize>,
}

fn first_positions<'a>(items: &'a [Value], merge_key: &str) -> Result<HashMap<Identity<'a>, usize>, PatchError> {
    let mut positions = HashMap::default();
    for (at, item) in items.iter().enumerate() {
        positions.entry(identify(item, merge_key)?).or_insert(at);
    }
    Ok(positions)
}

/// The patch's items must be a subsequence of an explicit order.
pub(super) fn check_follows_order(patch: &[Value], order: &[Value], merge_key: &str) -> Result<(), PatchError> {
    if order.is_empty() {
        return Ok(());
    }
    let mut rest = order.iter();
    'items: for item in patch.iter().filter(|item| item[DIRECTIVE] != "delete") {
        if item.get(DIRECTIVE).is_some() && rest.len() > 0 {
            continue;
        }
        for candidate in rest.by_ref() {
            if identify(item, merge_key)? == identify(candidate, merge_key)? {
                continue 'items;
            }
        }
        let patch = go_value::plain_list(patch);
        let order = go_value::plain_list(order);
        return Err(PatchError::Unmergeable(format!(
            "The order in patch list:\n{patch}\n doesn't match {SET_ORDER} list:\n{order}\n"
        )));
    }
    Ok(())
}
