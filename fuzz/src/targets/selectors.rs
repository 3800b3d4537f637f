//! A text that is read as a label selector, as a field selector, and as the JSON of a `LabelSelector`.

use std::collections::HashSet;

use wherry_object::selector::{FieldSelector, LabelSelector};
use wherry_object::{json, value};

use crate::Target;

pub const TARGET: Target = Target {
    name: "selectors",
    check,
    examples: || {
        super::lines(
            r#"app=web,tier in (a,b,),!legacy,example.com/n>3
            a notin (x),b!=,c==d,n<9,e
            metadata.name!=a\,b\=\\,spec.nodeName==
            {"matchLabels":{"app":"web"},"matchExpressions":[{"key":"tier","operator":"In","values":["b","a"]}]}"#,
        )
    },
    words: r"in notin != == \, \= \\ NotIn Exists DoesNotExist 9223372036854775808",
};

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(selector) = LabelSelector::parse(&text) {
        assert_eq!(LabelSelector::parse(&selector.to_string()), Ok(selector));
    }
    if let Ok(selector) = FieldSelector::parse(&text) {
        let written = FieldSelector::parse(&selector.to_string()).unwrap();
        let terms = |selector: &FieldSelector| HashSet::<_>::from_iter(selector.requirements().to_vec());
        assert_eq!(terms(&written), terms(&selector));
    }
    if let Some(tree) = json::parse(input).ok().filter(|tree| !tree.is_null())
        && let Ok(selector) = LabelSelector::from_value(&tree)
    {
        let written = LabelSelector::parse(&selector.to_string()).unwrap();
        for labels in [&tree["matchLabels"], &value!({"app": "web", "tier": "a", "n": "4"})] {
            assert_eq!(written.matches(labels.entries()), selector.matches(labels.entries()));
        }
    }
}
