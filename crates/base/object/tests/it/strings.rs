use proptest::prelude::*;
use wherry_object::{Map, Str, Value, format_str, json};

/// Lengths around those of one, two and three words, with the bytes that padding and escapes could be taken for.
const TEXT: &str = "[ab\0\u{1}\"<é\u{2028}]{0,3}[ab]{0,26}[a\0é]{0,2}";

#[test]
fn a_value_is_three_words() {
    assert_eq!([size_of::<Str>(), size_of::<Value>(), size_of::<Option<Value>>()], [24; 3]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..crate::seeded() })]

    #[test]
    fn it_behaves_as_its_text(left in TEXT, ending in "[a\0]{0,2}", other in TEXT, prefix in "[fé:]{0,9}") {
        for right in [left.clone() + &ending, other] {
            let (ours, theirs) = (Str::new(&left), Str::new(&right));
            prop_assert_eq!(ours.as_str(), &left);
            prop_assert_eq!((ours.cmp(&theirs), ours == theirs), (left.cmp(&right), left == right));
            prop_assert_eq!(ours.with_prefix(&prefix), Str::new(prefix.clone() + &left));
            prop_assert_eq!(format_str!("{left}{right}{left}{right}"), Str::new(format!("{left}{right}").repeat(2)));
        }
    }

    #[test]
    fn every_key_is_found_after_a_round_trip(keys in prop::collection::btree_set(TEXT, 0..70), absent in TEXT) {
        let written = Value::Map(Map::from_iter(keys.iter().map(|key| (key, key))));
        let read = json::parse(&json::to_vec(&written)).unwrap();
        prop_assert!(read.entries().keys().eq(&keys));
        for key in &keys {
            prop_assert_eq!([read[key.as_str()].text(), read.member(&key.into()).text()], [key; 2]);
        }
        prop_assert_eq!(read.get(&absent).is_some(), keys.contains(&absent));
    }
}
