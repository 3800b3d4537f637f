//! Compares a patched or generated object with the expected one.

use wherry_manifests::{Document, Secrets};
use wherry_object::{Map, Value};

/// An object without a namespace also goes by `default`, which the kyverno CLI gave it until 1.17.
pub fn is_in(object: &Value, namespace: &str) -> bool {
    let is_default = |namespace: &str| matches!(namespace, "" | "default");
    object.namespace() == namespace || is_default(object.namespace()) && is_default(namespace)
}

/// Of several with its name, one that equals it.
pub fn counterpart<'a>(expected: &'a [Document], object: &Value) -> Option<&'a Document> {
    let mut namesakes = expected.iter().filter(|Document { value, .. }| {
        (value.api_version(), value.kind(), value.name()) == (object.api_version(), object.kind(), object.name())
            && is_in(object, value.namespace())
    });
    let first = namesakes.next();
    namesakes.find(|it| first_difference(&essence(&it.value), &essence(object)).is_none()).or(first)
}

/// The first field that differs, with its line in the expected file.
pub fn difference(expected: &Document, object: &Value) -> Option<String> {
    let (field, wanted, found) = first_difference(&essence(&expected.value), &essence(object))?;
    let secrets = Secrets::of([&expected.value, object]);
    let shown = |value: Value| if value.is_null() { "nothing".into() } else { secrets.hide(&value.to_string()) };
    let field = field.trim_start_matches('.');
    Some(format!("{}: {field} should be {}, and is {}", expected.place_of(field), shown(wanted), shown(found)))
}

/// Without its namespace, the labels that Kyverno adds to what it generates, and all that is empty.
fn essence(object: &Value) -> Value {
    let mut object = object.clone();
    let metadata = object.metadata_mut();
    metadata.remove("namespace");
    let is_added = |key: &str, value: &Value| {
        key.starts_with("generate.kyverno.io/") || key == "app.kubernetes.io/managed-by" && *value == "kyverno"
    };
    metadata.entry("labels").make_map().retain(|key, value| !is_added(key, value));
    without_empties(&object).into()
}

fn without_empties(value: &Value) -> Option<Value> {
    let kept = match value {
        Value::List(items) => items.iter().filter_map(without_empties).collect(),
        Value::Map(map) => {
            map.iter().filter_map(|(key, item)| Some((key.clone(), without_empties(item)?))).collect::<Map>().into()
        }
        scalar => return Some(scalar.clone()).filter(|scalar| !scalar.is_null()),
    };
    Some(kept).filter(|kept: &Value| !kept.is_zero())
}

fn first_difference(wanted: &Value, found: &Value) -> Option<(String, Value, Value)> {
    let below = |step: String, wanted, found| {
        first_difference(wanted, found).map(|(rest, wanted, found)| (step + &rest, wanted, found))
    };
    match (wanted, found) {
        _ if wanted.total_cmp(found).is_eq() => None,
        (Value::Map(left), Value::Map(right)) => left
            .keys()
            .chain(right.keys())
            .find_map(|key| below(format!(".{key}"), &wanted[key.as_str()], &found[key.as_str()])),
        (Value::List(left), Value::List(right)) => {
            (0..left.len().max(right.len())).find_map(|at| below(format!("[{at}]"), &wanted[at], &found[at]))
        }
        _ => Some((String::new(), wanted.clone(), found.clone())),
    }
}
