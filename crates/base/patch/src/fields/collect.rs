//! The fields that an applied configuration claims.

use wherry_object::Value;
use wherry_schema::Schema;

use super::element::field_key;
use super::layout::{granular_list, is_granular_map, items_by_key, member_schema};
use super::set::FieldSet;

/// Leaves, list items and map keys are claimed. A declared field that only holds others is not.
pub(crate) fn applied_fields(schema: &Schema, value: &Value) -> FieldSet {
    claim(schema, value, false).with_self(false)
}

fn claim(schema: &Schema, value: &Value, has_self: bool) -> FieldSet {
    match (value, granular_list(schema)) {
        (Value::Map(members), _) if is_granular_map(schema) && !members.is_empty() => {
            let children = members.iter().map(|(name, member)| {
                let below = match member {
                    Value::Map(_) | Value::List(_) => {
                        claim(member_schema(schema, name), member, schema.field(name).is_none())
                    }
                    _ => FieldSet::LEAF,
                };
                (field_key(name), below)
            });
            FieldSet::from_sorted(has_self, children)
        }
        (Value::List(items), Some(list)) => {
            let Some(keyed) = items_by_key(list, items) else { return FieldSet::LEAF };
            let children = keyed.chunk_by(|a, b| a.0 == b.0).map(|same_key| match same_key {
                [(key, item)] => (key.clone(), claim(&list.items, item, true)),
                duplicates => (duplicates[0].0.clone(), FieldSet::LEAF),
            });
            FieldSet::from_sorted(has_self, children)
        }
        _ => FieldSet::LEAF,
    }
}
