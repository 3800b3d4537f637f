//! Reads `fieldsV1`, which clients may have written by hand.

use itertools::Itertools;
use wherry_object::{Map, Value};

use super::element::Element;
use super::set::{FieldSet, SELF};

pub(crate) fn read_field_set(fields_v1: &Value) -> Result<FieldSet, String> {
    let set = if is_canonical(fields_v1) { FieldSet::of_tree(fields_v1) } else { rebuild(fields_v1)? };
    Ok(set.with_self(false))
}

fn is_canonical(tree: &Value) -> bool {
    let Value::Map(children) = tree else { return false };
    children.iter().all(|(key, child)| match key.as_str() {
        SELF => children.len() > 1 && child.as_map().is_some_and(Map::is_empty),
        _ => is_canonical_key(key) && is_canonical(child),
    })
}

fn is_canonical_key(key: &str) -> bool {
    let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._/".contains(&byte));
    let only_name = || key.strip_prefix(r#"k:{"name":""#)?.strip_suffix(r#""}"#);
    key.starts_with("f:")
        || only_name().is_some_and(is_word)
        || matches!(Element::parse(key), Ok(Some(element)) if element.to_key() == key)
}

fn rebuild(tree: &Value) -> Result<FieldSet, String> {
    if !matches!(tree, Value::Map(_) | Value::Null) {
        return Err(format!("expected an object, but found {}", tree.type_name()));
    }
    let mut children = Vec::new();
    for (key, child) in tree.entries().iter().filter(|(key, _)| *key != SELF) {
        if let Some(element) = Element::parse(key).map_err(|cause| format!("parsing key as path element: {cause}"))? {
            children.push((element.to_key(), rebuild(child)?));
        }
    }
    let has_self = children.is_empty() || tree.get(SELF).is_some();
    children.sort_by(|a, b| a.0.cmp(&b.0));
    let spellings = children.into_iter().chunk_by(|(key, _)| key.clone());
    let united = spellings.into_iter().map(|(key, sets)| (key, FieldSet::union_all(sets.map(|(_, set)| set))));
    Ok(FieldSet::from_sorted(has_self, united))
}
