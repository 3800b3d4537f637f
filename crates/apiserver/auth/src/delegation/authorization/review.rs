//! A request as the `spec` of a SubjectAccessReview.

use wherry_cel::Type;
use wherry_object::Value;

use crate::delegation::expression::user_type;

/// As it is sent.
pub(super) fn without_zeros(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(without_zeros).collect(),
        Value::Map(map) => {
            let kept = map.iter().filter(|(_, member)| !member.is_zero());
            Value::Map(kept.map(|(key, member)| (key.clone(), without_zeros(member))).collect())
        }
        other => other.clone(),
    }
}

pub(super) fn spec_type() -> Type {
    let strings = |names: &[&'static str]| Vec::from_iter(names.iter().map(|name| (*name, Type::String)));
    let requirement = [strings(&["key", "operator"]), vec![("values", Type::list(Type::String))]].concat();
    let requirements = Type::list(Type::object("kubernetes.SelectorRequirement", requirement));
    let selector = Type::object("kubernetes.Selector", [("rawSelector", Type::String), ("requirements", requirements)]);
    let mut target = strings(&["namespace", "verb", "group", "version", "resource", "subresource", "name"]);
    target.extend([("fieldSelector", selector.clone()), ("labelSelector", selector)]);
    let attributes = vec![
        ("resourceAttributes", Type::object("kubernetes.ResourceAttributes", target)),
        ("nonResourceAttributes", Type::object("kubernetes.NonResourceAttributes", strings(&["path", "verb"]))),
    ];
    user_type("kubernetes.SubjectAccessReviewSpec", ["user", "uid"], attributes)
}
