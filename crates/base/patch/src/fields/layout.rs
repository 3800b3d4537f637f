//! What a schema says about ownership: which values are owned whole, and which part by part.

use wherry_object::{Str, Value};
use wherry_schema::{ListSchema, ListType, Schema, Shape};

use super::element::item_key;
use super::set::FieldSet;

pub(super) static ANY: Schema = Schema::of(Shape::Any);

pub(super) fn is_granular_map(schema: &Schema) -> bool {
    !schema.atomic && matches!(schema.shape, Shape::Object(_) | Shape::Map(_) | Shape::Any)
}

/// The schema of a list whose items are owned one by one.
pub(super) fn granular_list(schema: &Schema) -> Option<&ListSchema> {
    match &schema.shape {
        Shape::List(list) if !matches!(list.list_type, ListType::Atomic) => Some(list),
        _ => None,
    }
}

pub(super) fn member_schema<'a>(schema: &'a Schema, name: &str) -> &'a Schema {
    schema.member(name).unwrap_or(&ANY)
}

/// The schema of what a key of `fieldsV1` leads to.
fn child_schema<'a>(schema: &'a Schema, key: &str) -> &'a Schema {
    match (&schema.shape, key.strip_prefix("f:")) {
        (Shape::List(list), None) => &list.items,
        (_, Some(name)) => member_schema(schema, name),
        _ => &ANY,
    }
}

/// The items with their keys, in the order of the keys. None if an item has no key.
pub(super) fn items_by_key<'a>(list: &ListSchema, items: &'a [Value]) -> Option<Vec<(Str, &'a Value)>> {
    let mut keyed = Vec::with_capacity(items.len());
    for item in items {
        keyed.push((item_key(list, item).ok()?, item));
    }
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    Some(keyed)
}

/// Adds each declared field that has something of the set below it, since owning a part keeps the whole.
pub(crate) fn with_named_parents(schema: &Schema, set: &FieldSet) -> FieldSet {
    set.map_children(set.has_self(), |key, child| {
        if !child.has_children() {
            return child;
        }
        let is_declared = key.strip_prefix("f:").is_some_and(|name| schema.field(name).is_some());
        with_named_parents(child_schema(schema, key), &child).with_self(is_declared || child.has_self())
    })
}

/// Brings a set up to date with a schema in which fields have become atomic: who owned a part owns the whole.
pub(crate) fn with_atomic_fields_whole(schema: &Schema, set: FieldSet) -> FieldSet {
    if owns_part_of_atomic(schema, set.child_trees()) { collapse_atomic(schema, set) } else { set }
}

fn owns_part_of_atomic(schema: &Schema, children: &[(Str, Value)]) -> bool {
    let is_stale = |(key, child): &(Str, Value)| {
        !child.is_zero() && owns_part_of_atomic(child_schema(schema, key), child.entries().as_slice())
    };
    is_declared_atomic(schema) || children.iter().any(is_stale)
}

fn collapse_atomic(schema: &Schema, set: FieldSet) -> FieldSet {
    if set.has_children() && is_declared_atomic(schema) {
        return FieldSet::LEAF;
    }
    set.map_children(set.has_self(), |key, child| collapse_atomic(child_schema(schema, key), child))
}

fn is_declared_atomic(schema: &Schema) -> bool {
    match &schema.shape {
        Shape::List(list) => matches!(list.list_type, ListType::Atomic),
        Shape::Object(_) | Shape::Map(_) => schema.atomic,
        Shape::Raw => true,
        _ => false,
    }
}
