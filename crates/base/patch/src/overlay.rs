//! An apply without owners, as admission policies make it.

use wherry_object::{Value, gofmt};
use wherry_schema::{ListType, Schema, Shape};

use crate::fields::{Duplicates, check_types, merge};

/// Merges `configuration` into `live`. An atomic part loses what it does not name, so that takes `replaces_atomic`.
pub fn overlay(schema: &Schema, live: &Value, configuration: &Value, replaces_atomic: bool) -> Result<Value, String> {
    let untypable = |which, cause| format!("failed to convert {which} object to typed object: {cause}");
    check_types(schema, configuration, Duplicates::Refused).map_err(|cause| untypable("patch", cause))?;
    let mut atomic = Vec::new();
    find_atomic(schema, configuration, "", &mut atomic);
    if !atomic.is_empty() && !replaces_atomic {
        let paths = gofmt::join(atomic, ", ");
        return Err(format!("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {paths}"));
    }
    check_types(schema, live, Duplicates::Allowed).map_err(|cause| untypable("original", cause))?;
    Ok(merge(schema, live, configuration))
}

fn find_atomic(schema: &Schema, value: &Value, path: &str, found: &mut Vec<String>) {
    const MAX_REPORTED: usize = 100;
    if found.len() >= MAX_REPORTED {
        return;
    }
    match (&schema.shape, value) {
        (Shape::Object(_) | Shape::Map(_), Value::Map(members)) => {
            found.extend(schema.atomic.then(|| path.to_owned()));
            for (name, member) in members {
                if let Some(field) = schema.field(name) {
                    find_atomic(&field.schema, member, &format!("{path}.{name}"), found);
                }
            }
        }
        (Shape::List(list), Value::List(items)) => {
            found.extend(matches!(list.list_type, ListType::Atomic).then(|| path.to_owned()));
            for (index, item) in items.iter().enumerate() {
                find_atomic(&list.items, item, &format!("{path}[{index}]"), found);
            }
        }
        _ => {}
    }
}
