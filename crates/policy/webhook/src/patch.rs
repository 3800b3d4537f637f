//! The JSON patch between two objects.

use wherry_object::{Value, value};

pub(crate) fn between(before: &Value, after: &Value) -> Vec<Value> {
    let mut operations = Vec::new();
    add(&mut operations, &mut String::new(), before, after);
    operations
}

fn add(operations: &mut Vec<Value>, path: &mut String, before: &Value, after: &Value) {
    let length = path.len();
    let descend = |path: &mut String, step: &str| {
        path.truncate(length);
        path.push('/');
        path.push_str(&step.replace('~', "~0").replace('/', "~1"));
    };
    match (before, after) {
        (Value::Map(before), Value::Map(after)) if before.is_same(after) => {}
        (Value::Map(before), Value::Map(after)) => {
            for key in before.keys().filter(|key| !after.contains_key(key)) {
                descend(path, key);
                operations.push(value!({"op": "remove", "path": path.as_str()}));
            }
            for (key, new) in after.iter() {
                descend(path, key);
                match before.get(key) {
                    Some(old) => add(operations, path, old, new),
                    None => operations.push(value!({"op": "add", "path": path.as_str(), "value": new})),
                }
            }
        }
        (Value::List(_), Value::List(_)) if before.items().len() == after.items().len() => {
            for (index, (old, new)) in before.items().iter().zip(after.items()).enumerate() {
                descend(path, &index.to_string());
                add(operations, path, old, new);
            }
        }
        _ if before == after => {}
        _ => operations.push(value!({"op": "replace", "path": path.as_str(), "value": after})),
    }
    path.truncate(length);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use wherry_object::Map;

    use super::*;

    fn objects() -> impl Strategy<Value = Value> {
        let map = |member| {
            prop::collection::vec(("[ab~/01]{1,2}", member), 0..4).prop_map(|it| Value::Map(Map::from_iter(it)))
        };
        let leaf = prop_oneof![Just(Value::Null), (0..3i64).prop_map(Value::from), "[ab]?".prop_map(Value::from)];
        let tree = leaf.prop_recursive(3, 24, 3, move |inner| {
            prop_oneof![prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), map(inner)]
        });
        map(tree.boxed())
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_patch_leads_from_one_object_to_the_other(before in objects(), after in objects()) {
            let patched = wherry_patch::json_patch(&before, &between(&before, &after).into()).unwrap();
            prop_assert_eq!(patched, after);
            prop_assert!(between(&before, &before).is_empty());
        }
    }
}
