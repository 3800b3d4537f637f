//! What an object holds and a schema has no place for.

use wherry_object::Value;

use crate::{Schema, Shape};

/// The path of the first field that [`crate::normalize`] would drop, and that holds something.
pub fn first_lacking_field(schema: &Schema, value: &Value) -> Option<String> {
    steps_to_lacking(schema, value).map(|path| path.trim_start_matches('.').into())
}

fn steps_to_lacking(schema: &Schema, value: &Value) -> Option<String> {
    match (&schema.shape, value) {
        (Shape::List(list), Value::List(items)) => items
            .iter()
            .enumerate()
            .find_map(|(at, item)| Some(format!("[{at}]{}", steps_to_lacking(&list.items, item)?))),
        (Shape::Map(_) | Shape::Object(_), Value::Map(map)) => map.iter().find_map(|(key, member)| {
            let rest = match schema.member(key) {
                Some(schema) => steps_to_lacking(schema, member)?,
                // Go writes a struct that is no pointer even when it is empty.
                None if member.is_null() || member.as_map().is_some_and(|map| map.is_empty()) => return None,
                None => String::new(),
            };
            Some(format!(".{key}{rest}"))
        }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;
    use wherry_release::Version;

    use super::*;
    use crate::builtin;

    #[test]
    fn a_later_field_counts_once_it_holds_something() {
        let lacking = |kind, object| {
            first_lacking_field(builtin::of(Version::V1_34).kind("storage.k8s.io/v1", kind).unwrap().schema, &object)
        };
        let driver = value!({"spec": {"serviceAccountTokenInSecrets": false}});
        assert_eq!(lacking("CSIDriver", driver).unwrap(), "spec.serviceAccountTokenInSecrets");
        assert_eq!(lacking("CSINode", value!({"spec": {"drivers": [{}, {"a": 1}]}})).unwrap(), "spec.drivers[1].a");
        assert_eq!(lacking("CSINode", value!({"spec": {}, "status": {}})), None);
    }
}
