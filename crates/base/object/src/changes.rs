//! The fields in which two objects differ.

use std::collections::BTreeSet;

use crate::Value;

/// A side on which the field is absent is null.
pub struct Change {
    pub field: String,
    pub from: Value,
    pub to: Value,
}

/// Without the field managers, and without empty values that only came or went.
pub fn changes(before: &Value, after: &Value) -> Vec<Change> {
    let mut found = Vec::new();
    compare(String::new(), before, after, &mut found);
    found
}

fn compare(field: String, from: &Value, to: &Value, found: &mut Vec<Change>) {
    let is_empty = |value: &Value| value.is_null() || value.as_map().is_some_and(|map| map.is_empty());
    match (from, to) {
        _ if from == to || is_empty(from) && is_empty(to) || field == "metadata.managedFields" => {}
        (Value::Map(_) | Value::Null, Value::Map(_)) => {
            for key in
                BTreeSet::from_iter(from.entries().iter().chain(to.entries().iter()).map(|(key, _)| key.as_str()))
            {
                let below = match field.as_str() {
                    _ if key.contains(['.', '/']) => format!("{field}[{key}]"),
                    "" => key.into(),
                    _ => format!("{field}.{key}"),
                };
                compare(below, &from[key], &to[key], found);
            }
        }
        (Value::List(old), Value::List(new)) => {
            for at in 0..old.len().max(new.len()) {
                match (old.get(at), new.get(at)) {
                    (Some(from), Some(to)) => compare(format!("{field}[{at}]"), from, to, found),
                    (from, to) => {
                        let [from, to] = [from, to].map(|item| item.cloned().unwrap_or_default());
                        found.push(Change { field: format!("{field}[{at}]"), from, to });
                    }
                }
            }
        }
        _ => found.push(Change { field, from: from.clone(), to: to.clone() }),
    }
}
