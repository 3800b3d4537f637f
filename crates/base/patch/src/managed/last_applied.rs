//! The move from client-side apply, and the way back.

use wherry_object::{Value, json};
use wherry_schema::Schema;

use crate::fields::{Duplicates, FieldSet, applied_fields, check_types, compare};

pub(super) const KUBECTL: &str = "kubectl";
const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

fn annotation(object: &Value) -> &str {
    object.metadata()["annotations"][ANNOTATION].text()
}

/// The fields that still have the value that the last client-side apply gave them.
pub(super) fn unchanged_fields(schema: &Schema, api_version: &str, live: &Value) -> Option<FieldSet> {
    let last = json::parse(annotation(live).as_bytes()).ok()?;
    if last.api_version() != api_version || last.kind().is_empty() {
        return None;
    }
    check_types(schema, &last, Duplicates::Refused)
        .and_then(|()| check_types(schema, live, Duplicates::Refused))
        .ok()?;
    let since = compare(schema, &last, live)?;
    Some(applied_fields(schema, &last).difference(&since.changed).difference(&since.removed))
}

/// Keeps an existing annotation current, so that client-side apply still works. Drops it if it would not fit.
pub(super) fn refresh(object: &mut Value, applied: &Value) {
    if annotation(object).is_empty() {
        return;
    }
    let mut recorded = applied.clone();
    if let Some(metadata) = recorded.get_mut("metadata") {
        match metadata.get_mut("annotations") {
            Some(Value::Map(annotations)) => drop(annotations.remove(ANNOTATION)),
            _ => drop(metadata.remove("annotations")),
        }
    }
    let annotations = object.metadata_mut().entry("annotations").make_map();
    annotations.insert(ANNOTATION, format!("{recorded}\n"));
    if annotations.iter().map(|(key, value)| key.len() + value.text().len()).sum::<usize>() > MAX_ANNOTATION_BYTES {
        annotations.remove(ANNOTATION);
    }
}
