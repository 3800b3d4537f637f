//! Large patches finish, and runaway ones are refused.

use wherry_object::{Map, Status, Value, value};
use wherry_patch::{PatchError, json_patch, merge_patch, strategic_merge};
use wherry_schema::zero_value;

use crate::{builtin, entries, field_manager};

const MANY: usize = 20_000;

fn repeated(operation: Value, count: usize) -> Value {
    vec![operation; count].into()
}

fn pod_with(containers: Value) -> Value {
    value!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": containers}})
}

fn containers(numbers: impl Iterator<Item = usize>, image: &str) -> Value {
    numbers.map(|number| value!({"name": format!("c{number}"), "image": image})).collect()
}

#[test]
fn too_many_operations_are_refused() {
    let test = value!({"op": "test", "path": "/a", "value": null});
    assert!(json_patch(&value!({}), &repeated(test.clone(), 10_000)).is_ok());
    let status = Status::from(json_patch(&value!({}), &repeated(test, 10_001)).unwrap_err());
    assert_eq!(status.code, 413);
    assert!(status.message.ends_with("is 10000, got 10001"));
}

#[test]
fn self_copies_are_refused() {
    let doubling = repeated(value!({"op": "copy", "from": "/a", "path": "/a/-"}), 100);
    let error = json_patch(&value!({"a": ["x".repeat(1000)]}), &doubling).unwrap_err();
    assert!(error.to_string().contains("accumulated size"), "{error}");

    let deepening = repeated(value!({"op": "copy", "from": "/a", "path": "/a/a"}), 1000);
    assert!(matches!(json_patch(&value!({"a": {}}), &deepening), Err(PatchError::TooLarge(_))));
}

#[test]
fn moves_cannot_nest_without_end() {
    let wrap = [
        value!({"op": "add", "path": "/b", "value": {}}),
        value!({"op": "move", "from": "/a", "path": "/b/a"}),
        value!({"op": "move", "from": "/b", "path": "/a"}),
    ];
    let patch: Value = wrap.iter().cycle().take(9000).collect();
    assert!(matches!(json_patch(&value!({"a": {}}), &patch), Err(PatchError::TooLarge(_))));
}

#[test]
fn large_lists_and_maps_merge() {
    let schema = builtin("v1", "Pod");
    let (old, new) = (pod_with(containers(0..MANY, "i")), pod_with(containers((0..MANY).rev(), "j")));
    assert_eq!(strategic_merge(schema, &old, &new).unwrap(), new);

    let fields = field_manager(schema, "v1");
    let live = fields.apply(&zero_value(schema), &old, "m", false).unwrap();
    let refusal = fields.apply(&live, &new, "n", false).unwrap_err();
    assert!(refusal.message.starts_with("Apply failed with 20000 conflicts") && refusal.message.ends_with(" more"));
    let halved = pod_with(containers(0..MANY / 2, "j"));
    assert_eq!(fields.apply(&live, &halved, "m", false).unwrap()["spec"], halved["spec"]);

    let numbered = |value: Value| Value::Map((0..MANY).map(|key| (key.to_string(), value.clone())).collect::<Map>());
    assert_eq!(merge_patch(&numbered(1.into()), &numbered(Value::Null)).unwrap(), value!({}));
}

#[test]
fn a_repeated_merge_key_pays_for_the_size_of_its_item() {
    let container = |variable: String| value!({"name": "c", "env": [{"name": variable}]});
    let old = pod_with(value!([container("x".repeat(1 << 20))]));
    let merge = |count| strategic_merge(builtin("v1", "Pod"), &old, &pod_with(repeated(container("y".into()), count)));
    assert_eq!(merge(2).unwrap()["spec"]["containers"][0]["env"].items().len(), 2);
    assert!(matches!(merge(MANY), Err(PatchError::TooLarge(_))));
}

#[test]
fn many_supplied_entries_are_folded() {
    let entry = |number: usize| {
        let fields = value!({"f:data": {(format!("f:{number}")): {}}});
        value!({"manager": number.to_string(), "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": fields})
    };
    let mut new = value!({"metadata": {"managedFields": (0..MANY).map(entry).collect::<Value>()}});
    field_manager(builtin("v1", "ConfigMap"), "v1").update(&value!({"metadata": {}}), &mut new, "m");
    let owned: Vec<usize> = entries(&new).items().iter().map(|it| it["fieldsV1"]["f:data"].entries().len()).collect();
    assert_eq!((owned.len(), owned.iter().sum()), (10, MANY));
}
