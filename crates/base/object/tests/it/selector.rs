use proptest::prelude::*;
use wherry_object::selector::{FieldRequirement, FieldSelector, LabelSelector};
use wherry_object::{Value, value};

#[test]
fn labels_are_matched() {
    let labels = value!({"app": "web", "rank": "5", "blank": ""});
    let matches = |text: &str| LabelSelector::parse(text).unwrap().matches(labels.entries());
    for text in
        ["", "app", "!x", "app=web,x!=1", "app in (db, web)", "x notin (a)", "rank>4", "blank=", "blank in (a,)"]
    {
        assert!(matches(text), "{text}");
    }
    for text in ["x", "!app", "app==db", "x=", "app notin (web)", "rank<5", "app>1"] {
        assert!(!matches(text), "{text}");
    }
    assert!(!LabelSelector::from_value(&Value::Null).unwrap().matches(labels.entries()));
    let structured =
        value!({"matchLabels": {"b": "1"}, "matchExpressions": [{"key": "a", "operator": "In", "values": ["y", "x"]}]});
    assert_eq!(LabelSelector::from_value(&structured).unwrap().to_string(), "a in (x,y),b=1");
}

#[test]
fn refusals_are_upstreams() {
    for (text, message) in [
        ("a,", "found '', expected: identifier after ','"),
        ("=a", "found '=', expected: !, identifier, or 'end of string'"),
        ("a b", "unable to parse requirement: found 'b', expected: in, notin, =, ==, !=, gt, lt"),
        ("a in (b", "unable to parse requirement: found '', expected: ',' or ')'"),
        ("!a=b", "found '=', expected: ',' or 'end of string'"),
    ] {
        assert_eq!(LabelSelector::parse(text).unwrap_err().to_string(), message);
    }
    assert_eq!(
        FieldSelector::parse("a=b,c").unwrap_err().to_string(),
        "invalid selector: 'a=b,c'; can't understand 'c'"
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn label_selectors_survive_printing(text in "([ab]|in|notin|[ =!(),<1]){0,9}") {
        if let Ok(selector) = LabelSelector::parse(&text) {
            prop_assert_eq!(LabelSelector::parse(&selector.to_string()), Ok(selector));
        }
    }

    #[test]
    fn field_values_survive_escaping(value in "[a\\\\,=!é]{0,8}", negated: bool) {
        let selector = FieldSelector::from_iter([FieldRequirement { field: "f".into(), value: value.as_str().into(), negated }]);
        prop_assert_eq!(selector.matches_with(|_| &value), !negated);
        prop_assert_eq!(FieldSelector::parse(&selector.to_string()), Ok(selector));
    }
}
