use proptest::prelude::*;
use wherry_object::{Value, json, value, yaml};

fn trees() -> impl Strategy<Value = Value> {
    let text = prop_oneof!["[ a1:#'\"\n.-]{0,6}", "[a-c ]{60,200}", "[a \n]{100,140}", any::<String>()];
    let leaves = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i32>().prop_map(|number| Value::from(f64::from(number) + 0.5)),
        text.clone().prop_map(Value::from),
    ];
    leaves.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text.clone(), inner), 0..4)
                .prop_map(|entries| Value::Map(entries.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn trees_survive_json_and_yaml(tree in trees()) {
        let tree = value!({"root": tree});
        prop_assert_eq!(&json::parse(&json::to_vec(&tree)).unwrap(), &tree);
        prop_assert_eq!(&json::parse(&json::to_vec_indented(&json::to_vec(&tree))).unwrap(), &tree);
        prop_assert_eq!(&yaml::parse(yaml::to_string(&tree).as_bytes()).unwrap().value, &tree);
    }

    #[test]
    fn whatever_is_read_can_be_written(text in "([\\[\\]{}:,\"' \n&*a1|?-]|<<){0,24}") {
        for tree in [json::parse(text.as_bytes()).ok(), yaml::parse(text.as_bytes()).ok().map(|read| read.value)].iter().flatten() {
            prop_assert_eq!(&json::parse(&json::to_vec(tree)).unwrap(), tree);
        }
    }
}

#[test]
fn yaml_is_read_as_users_type_it() {
    let cases = [
        (
            "[yes, Off, ~, '1', 0755, 0x1F, 1_000, 1.0, 1e3, 09, 1:30, 2001-01-01]",
            r#"[true,false,null,"1",493,31,1000,1,1000,9,"1:30","2001-01-01"]"#,
        ),
        ("\u{feff}a: |\r\n  x\r\n  y\r\nb:\r\n", r#"{"a":"x\ny\n","b":null}"#),
        ("1: a\non: b\n1.5: !!str 2\nc: !!binary aGk=", r#"{"1":"a","1.5":"2","c":"hi","true":"b"}"#),
        ("- &a {p: 1, q: 1}\n- <<: [{p: 2}, *a]\n  q: 3", r#"[{"p":1,"q":1},{"p":2,"q":3}]"#),
        ("---\na: 1\n---\n]", r#"{"a":1}"#),
        ("{\"a\": 1.0}", r#"{"a":1}"#),
        ("# nothing", "null"),
    ];
    for (text, expected) in cases {
        assert_eq!(yaml::parse(text.as_bytes()).unwrap().value, json::parse(expected.as_bytes()).unwrap(), "{text}");
    }
    let utf16: Vec<u8> = "\u{feff}a: é".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(yaml::parse(&utf16).unwrap().value, value!({"a": "é"}));
    assert_eq!(yaml::parse_all(b"a\n---\n---\nb").unwrap().len(), 3);
    let twice = yaml::parse(b"a: 1\na: 2").unwrap();
    assert_eq!(twice.value, value!({"a": 2}));
    assert_eq!(
        yaml::strict_message(&twice.duplicates),
        "yaml: unmarshal errors:\n  line 2: key \"a\" already set in map"
    );
}

#[test]
fn bad_yaml_is_refused() {
    let laughs: String = (1..40).map(|level| format!("- &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
    let tower: String = (1..300).map(|level| format!("- &a{level} [*a{}]\n", level - 1)).collect();
    for (text, message) in [
        (format!("- &a0 x\n{laughs}"), "yaml: document contains excessive aliasing"),
        (format!("- &a0 x\n{tower}"), "yaml: exceeded max depth of 256"),
        ("a: *b".into(), "yaml: unknown anchor 'b' referenced"),
        ("a: 1\nb: c: d".into(), "yaml: line 2: mapping values are not allowed in this context"),
        ("a: .inf".into(), "json: unsupported value: +Inf"),
    ] {
        assert_eq!(yaml::parse(text.as_bytes()).unwrap_err().to_string(), message);
    }
    assert!(yaml::parse("[".repeat(100_000).as_bytes()).is_err());
}

#[test]
fn yaml_is_written_as_kubectl_prints_it() {
    let tree = value!({"a10": [{"b": "1", "c": []}, ["x: y"]], "a9": {"t": "2024-01-01T00:00:00Z", "u": "p\nq"}});
    let expected = "a9:\n  t: \"2024-01-01T00:00:00Z\"\n  u: |-\n    p\n    q\na10:\n- b: \"1\"\n  c: []\n- - 'x: y'\n";
    assert_eq!(yaml::to_string(&tree), expected);
}
