use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use wherry_object::{Value, value};
use wherry_patch::{json_patch, managed_fields_are_valid, merge_patch, strategic_merge};

use crate::boats::BOAT;
use crate::{builtin, entries, field_manager};

const VERSION: &str = "example.com/v1";

/// Any JSON, from words that mean something to a patch of a Pod.
fn any_value() -> impl Strategy<Value = Value> {
    let words = &[
        "spec",
        "containers",
        "name",
        "metadata",
        "finalizers",
        "$patch",
        "$retainKeys",
        "$setElementOrder/containers",
        "$deleteFromPrimitiveList/finalizers",
        "delete",
        "replace",
    ][..];
    let scalar = prop_oneof![Just(Value::Null), (0..3).prop_map(Value::from), select(words).prop_map(Value::from)];
    scalar.prop_recursive(4, 30, 4, move |inner| {
        prop_oneof![
            1 => vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => btree_map(select(words), inner, 0..4).prop_map(|members| Value::Map(members.into_iter().collect())),
        ]
    })
}

fn any_map() -> impl Strategy<Value = Value> {
    (any_value(), any_value()).prop_map(|(spec, metadata)| value!({"spec": spec, "metadata": metadata}))
}

fn crew() -> impl Strategy<Value = Value> {
    (subsequence(vec!["a", "b", "c", "d"], 1..=4).prop_shuffle(), select(&["x", "y"][..]))
        .prop_map(|(names, note)| names.iter().map(|name| value!({"name": *name, "notes": {"a": note}})).collect())
}

fn any_boat() -> impl Strategy<Value = Value> {
    (crew(), subsequence(vec![1, 2, 10], 1..=3).prop_shuffle(), select(&["a", "b"][..])).prop_map(
        |(crew, flags, key)| {
            let spec = value!({"crew": crew, "flags": flags, "hull": {(key): "x"}, "cargo": {(key): {"a": 1}}});
            value!({"apiVersion": VERSION, "kind": "Boat", "metadata": {"name": "a"}, "spec": spec})
        },
    )
}

fn no_boat() -> Value {
    value!({"apiVersion": VERSION, "kind": "Boat"})
}

fn names(items: &Value) -> Vec<&str> {
    items.items().iter().map(|item| item["name"].text()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_merge_patch_settles_at_once(target in any_map(), patch in any_map()) {
        let once = merge_patch(&target, &patch).unwrap();
        prop_assert_eq!(merge_patch(&once, &value!({})).unwrap(), once.clone());
        let twice = merge_patch(&once, &patch).unwrap();
        prop_assert_eq!(merge_patch(&twice, &patch).unwrap(), twice);
    }

    #[test]
    fn an_added_item_is_found_and_can_be_removed(items in vec(any_value(), 0..5), item in any_value(), index in -6..6) {
        let (fits, path) = ((-1 - items.len() as i32..=items.len() as i32).contains(&index), format!("/a~1b/{index}"));
        let target = value!({"a/b": items});
        let patch: Value = ["add", "test", "remove"].iter().map(|op| value!({"op": *op, "path": &path, "value": &item})).collect();
        prop_assert_eq!(json_patch(&target, &patch).ok(), fits.then_some(target));
    }

    #[test]
    fn nonsense_is_refused_or_gives_an_object(target in any_map(), mut patch in any_map()) {
        let schema = builtin("v1", "Pod");
        prop_assert!(strategic_merge(schema, &target, &patch).ok().is_none_or(|merged| merged.as_map().is_some()));
        patch.set("apiVersion", "v1");
        patch.set("kind", "Pod");
        let fields = field_manager(schema, "v1");
        prop_assert!(fields.apply(&target, &patch, "m", true).ok().is_none_or(|merged| merged.kind() == "Pod"));
        fields.update(&target, &mut patch, "m");
        prop_assert_eq!(managed_fields_are_valid(&patch), Ok(()));
    }

    #[test]
    fn a_strategic_merge_keeps_both_orders(old in crew(), new in crew()) {
        let pod = |containers: &Value| -> Value {
            value!({"spec": {"containers": names(containers).iter().map(|name| value!({"name": *name})).collect::<Value>()}})
        };
        let merged = strategic_merge(builtin("v1", "Pod"), &pod(&old), &pod(&new)).unwrap();
        let is_patched = |name: &&str| names(&new).contains(name);
        let (patched, others): (Vec<_>, Vec<_>) = names(&merged["spec"]["containers"]).into_iter().partition(is_patched);
        prop_assert_eq!(patched, names(&new));
        prop_assert_eq!(others, names(&old).into_iter().filter(|name| !is_patched(name)).collect::<Vec<_>>());
    }

    #[test]
    fn a_lone_applier_gets_just_what_it_applied_last(first in any_boat(), second in any_boat()) {
        let apply = |live: &Value, applied| field_manager(&BOAT, VERSION).apply(live, applied, "m", false).unwrap();
        prop_assert_eq!(apply(&apply(&no_boat(), &first), &second), apply(&no_boat(), &second));
    }

    #[test]
    fn a_forced_apply_leaves_no_conflict_and_loses_no_item(theirs in any_boat(), ours in any_boat()) {
        let fields = field_manager(&BOAT, VERSION);
        let live = fields.apply(&no_boat(), &theirs, "n", false).unwrap();
        let forced = fields.apply(&live, &ours, "m", true).unwrap();
        prop_assert_eq!(fields.apply(&forced, &ours, "m", false).unwrap(), forced.clone());
        prop_assert!(names(&theirs["spec"]["crew"]).iter().all(|name| names(&forced["spec"]["crew"]).contains(name)));
    }

    #[test]
    fn an_update_by_the_creator_owns_what_a_create_would(mut first in any_boat(), mut second in any_boat()) {
        let (fields, mut created) = (field_manager(&BOAT, VERSION), second.clone());
        fields.update(&no_boat(), &mut created, "m");
        fields.update(&no_boat(), &mut first, "m");
        fields.update(&first, &mut second, "m");
        prop_assert_eq!(entries(&second), entries(&created));
    }
}
