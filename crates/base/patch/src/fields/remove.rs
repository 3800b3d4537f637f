//! Takes a set of fields out of an object.

use wherry_object::Value;
use wherry_schema::Schema;

use super::element::{field_key, item_key};
use super::layout::{granular_list, is_granular_map, member_schema};
use super::set::FieldSet;

/// A map or list that loses its last member becomes null.
pub(crate) fn remove_fields(schema: &Schema, value: &Value, unwanted: &FieldSet) -> Value {
    if !unwanted.has_children() {
        return value.clone();
    }
    let rest = match (value, granular_list(schema)) {
        (Value::Map(members), _) if is_granular_map(schema) => {
            let kept = members.iter().filter_map(|(name, member)| {
                Some((name.clone(), keep(member_schema(schema, name), member, &unwanted.child(&field_key(name)))?))
            });
            Value::Map(kept.collect())
        }
        (Value::List(items), Some(list)) => {
            let unwanted_of = |item| item_key(list, item).map(|key| unwanted.child(&key)).unwrap_or_default();
            items.iter().filter_map(|item| keep(&list.items, item, &unwanted_of(item))).collect()
        }
        _ => return value.clone(),
    };
    if rest.is_zero() { Value::Null } else { rest }
}

fn keep(schema: &Schema, value: &Value, unwanted: &FieldSet) -> Option<Value> {
    (!unwanted.has_self()).then(|| remove_fields(schema, value, unwanted))
}
