//! A text that is read as JSON and as YAML.

use wherry_object::{Value, json, yaml};

use crate::Target;
use crate::trees::{are_alike, assert_survives_json, base_objects};

pub const TARGET: Target = Target {
    name: "documents",
    check,
    examples,
    words: r#"true null \u \ud83d \ude00 \x \U0010FFFF 1e308 -0.0 9223372036854775808 --- ... <<: &a *a |- >+ |2 ?
        !!binary !!str !!int !!float !!bool !!null !!timestamp !!merge %YAML %TAG .inf .nan 0x 0o 0b 1_0 ~ yes"#,
};

fn examples() -> Vec<Vec<u8>> {
    let small = base_objects().into_iter().filter(|object| json::to_vec(object).len() < 200);
    let mut examples = Vec::from_iter(small.flat_map(|it| [json::to_vec(&it), yaml::to_string(&it).into_bytes()]));
    let by_hand = [
        r#"{"a": [1.5e-7, -0, "\ud83d\ude00\n<", {"b": null, "b": true}]}"#,
        "- &a {p: 0755, 1.5: !!binary aGk=}\n- <<: [*a]\n  ? q\n  : >-\n    x\n\n     y\n---\n'2001-01-01': |+\n  z\n",
    ];
    examples.extend(by_hand.map(Vec::from));
    examples.push("\u{feff}a: é".encode_utf16().flat_map(u16::to_le_bytes).collect());
    examples
}

fn check(input: &[u8]) {
    let tree = json::parse(input).ok();
    assert_eq!(json::parse_noting_duplicates(input).ok().map(|read| read.value), tree);
    tree.iter().for_each(assert_can_be_written);
    yaml::parse(input).iter().for_each(|read| assert_survives_json(&read.value));
    yaml::parse_all(input).iter().flatten().for_each(|read| assert_can_be_written(&read.value));
}

fn assert_can_be_written(tree: &Value) {
    assert!(!tree.is_deeper_than(json::MAX_DEPTH));
    assert_survives_json(tree);
    let compact = json::to_vec(tree);
    assert_eq!(json::parse(&json::to_vec_indented(&compact)).unwrap(), json::parse(&compact).unwrap());
    let read = yaml::parse(yaml::to_string(tree).as_bytes()).map(|read| read.value);
    assert!(read.as_ref().is_ok_and(|read| are_alike(read, tree)), "{tree} came back as {read:?}");
}
