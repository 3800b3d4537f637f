//! The patch that client-side apply sends.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use wherry_object::{Map, Value, format_str, value};
use wherry_schema::{Field, Schema, Shape};

use crate::strategic::{DELETE_ITEMS, DIRECTIVE, RETAIN_KEYS, SET_ORDER, has_strategy};
use crate::{PatchError, go_value};

/// Sets what `wanted` has and `live` has not, and removes what `last` had and `wanted` has not. With a schema it is a
/// strategic merge patch, and without one a merge patch. It is an empty map if there is nothing to do.
pub fn three_way_patch(
    schema: Option<&Schema>,
    last: &Value,
    wanted: &Value,
    live: &Value,
) -> Result<Value, PatchError> {
    Sides { last, wanted, live }.of_maps(schema, false).map(Value::Map)
}

#[derive(Clone, Copy)]
struct Sides<'a> {
    last: &'a Value,
    wanted: &'a Value,
    live: &'a Value,
}

impl Sides<'_> {
    /// With `retains_keys`, the map is a union, whose other members must go whoever set them.
    fn of_maps(self, schema: Option<&Schema>, retains_keys: bool) -> Result<Map, PatchError> {
        let removed = self.last.entries().keys().filter(|key| self.wanted.get(key).is_none());
        let mut patch = Vec::from_iter(removed.map(|key| (key.clone(), Value::Null)));
        for (key, wanted) in self.wanted.entries() {
            let field = schema.and_then(|schema| schema.field(key));
            let has = |strategy| field.is_some_and(|field| has_strategy(field, strategy));
            let sides = Sides { last: self.last.member(key), wanted, live: self.live.member(key) };
            match (self.live.get(key), wanted, field) {
                (Some(Value::Map(_)), Value::Map(_), _) if !has("replace") => {
                    let inner = sides.of_maps(field.map(|field| &*field.schema), has("retainKeys"))?;
                    patch.extend((!inner.is_empty()).then(|| (key.clone(), inner.into())));
                }
                (Some(Value::List(_)), Value::List(_), Some(field)) if has("merge") => {
                    patch.extend(sides.of_merging_lists(field)?);
                }
                (live, ..) if live != Some(wanted) => patch.push((key.clone(), wanted.clone())),
                _ => {}
            }
        }
        if retains_keys && (!patch.is_empty() || self.live.entries().keys().any(|key| self.wanted.get(key).is_none())) {
            let kept = Vec::from_iter(self.wanted.entries().iter().filter(|(_, it)| !it.is_null()).map(|(key, _)| key));
            patch.extend((!kept.is_empty()).then(|| (RETAIN_KEYS.into(), Value::from_iter(kept))));
        }
        Ok(patch.into_iter().collect())
    }

    /// The members that it adds to the patch of the map that has the list.
    fn of_merging_lists(self, field: &Field) -> Result<Map, PatchError> {
        let key = field.patch_merge_key;
        let identity = |item: &Value| match item.get(key) {
            _ if key.is_empty() => Ok(item.clone()),
            Some(identity) => Ok(value!({(key): identity})),
            None => Err(PatchError::Unmergeable(format!(
                "map: {} does not contain declared merge key: {key}",
                go_value::plain(item)
            ))),
        };
        let identities = |list: &Value| list.items().iter().map(identity).collect::<Result<Vec<_>, _>>();
        let order = identities(self.wanted)?;
        let live_order = identities(self.live)?;
        let last_order = identities(self.last)?;
        let mut lives = Namesakes::of(&live_order, self.live);
        let mut lasts = Namesakes::of(&last_order, self.last);
        let item_schema = match &field.schema.shape {
            Shape::List(list) => Some(&*list.items),
            _ => None,
        };

        let mut items = Vec::new();
        for (identity, wanted) in order.iter().zip(self.wanted.items()) {
            let last = lasts.take(identity).unwrap_or(Value::null());
            match lives.take(identity) {
                None => items.push(wanted.clone()),
                Some(_) if key.is_empty() => {}
                Some(live) => {
                    let mut change =
                        Sides { last, wanted, live }.of_maps(item_schema, has_strategy(field, "retainKeys"))?;
                    if !change.is_empty() {
                        change.insert(key, &identity[key]);
                        items.push(change.into());
                    }
                }
            }
        }
        let mut seen = HashSet::default();
        let is_removed = |identity: &&Value| lasts.take(identity).is_some() && seen.insert(identity.to_string());
        let removed = Vec::from_iter(last_order.iter().filter(is_removed));

        let mut patch = Map::new();
        if !order.is_empty() && (order != live_order || !items.is_empty() || !removed.is_empty()) {
            patch.insert(format_str!("{SET_ORDER}/{}", field.name), order);
        }
        if !key.is_empty() {
            items.extend(removed.iter().map(|identity| value!({(key): &identity[key], (DIRECTIVE): "delete"})));
        } else if !removed.is_empty() {
            patch.insert(format_str!("{DELETE_ITEMS}/{}", field.name), Value::from_iter(removed));
        }
        if !items.is_empty() {
            patch.insert(field.name.clone(), items);
        }
        Ok(patch)
    }
}

/// The items of a list by their merge keys. Those that share one are paired in their order.
struct Namesakes<'a>(HashMap<String, VecDeque<&'a Value>>);

impl<'a> Namesakes<'a> {
    fn of(identities: &[Value], list: &'a Value) -> Namesakes<'a> {
        let mut all = HashMap::<String, VecDeque<&Value>>::default();
        for (identity, item) in identities.iter().zip(list.items()) {
            all.entry(identity.to_string()).or_default().push_back(item);
        }
        Namesakes(all)
    }

    fn take(&mut self, identity: &Value) -> Option<&'a Value> {
        self.0.get_mut(&identity.to_string())?.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{merge_patch, strategic_merge};

    fn applied(last: &Value, wanted: &Value, live: &Value) -> Value {
        let schema = wherry_schema::builtin::by_kind("v1", "Pod").unwrap();
        strategic_merge(schema, live, &three_way_patch(Some(schema), last, wanted, live).unwrap()).unwrap()
    }

    #[test]
    fn what_was_applied_before_goes_and_what_others_set_stays() {
        let last = value!({"metadata": {"labels": {"team": "a", "app": "b"}, "finalizers": ["x/a", "x/b"]}});
        let live = value!({"metadata": {"labels": {"team": "a", "app": "b", "other": "c"}, "finalizers": ["x/a", "x/b", "x/c"]}});
        let wanted = value!({"metadata": {"labels": {"app": "d"}, "finalizers": ["x/b"]}});
        assert_eq!(
            applied(&last, &wanted, &live),
            value!({"metadata": {"labels": {"app": "d", "other": "c"}, "finalizers": ["x/b", "x/c"]}})
        );
    }

    #[test]
    fn items_are_merged_removed_and_ordered_by_their_keys() {
        let pod = |containers: Value| value!({"spec": {"containers": containers}});
        let last = pod(value!([{"name": "a", "tty": true}, {"name": "b"}]));
        let live = pod(value!([{"name": "a", "tty": true, "stdin": true}, {"name": "b"}, {"name": "injected"}]));
        let wanted = pod(value!([{"name": "c"}, {"name": "a"}]));
        let expected = pod(value!([{"name": "c"}, {"name": "a", "stdin": true}, {"name": "injected"}]));
        assert_eq!(applied(&last, &wanted, &live), expected);
    }

    #[test]
    fn a_union_keeps_only_the_wanted_member() {
        let pod = |volume: Value| value!({"spec": {"volumes": [volume]}});
        let wanted = pod(value!({"name": "a", "hostPath": {"path": "/"}}));
        assert_eq!(applied(Value::null(), &wanted, &pod(value!({"name": "a", "emptyDir": {}}))), wanted);
    }

    #[test]
    fn without_a_schema_lists_are_replaced_and_no_change_is_an_empty_patch() {
        let live = value!({"spec": {"list": [1, 2], "gone": 1, "kept": 1}});
        let wanted = value!({"spec": {"list": [2]}});
        let patch = three_way_patch(None, &value!({"spec": {"gone": 1}}), &wanted, &live).unwrap();
        let after = merge_patch(&live, &patch).unwrap();
        assert_eq!(after, value!({"spec": {"list": [2], "kept": 1}}));
        assert_eq!(three_way_patch(None, &wanted, &wanted, &after).unwrap(), Value::empty_map());
    }
}
