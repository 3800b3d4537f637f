//! A request as the `spec` of a SubjectAccessReview.

use crate::Attributes;
use wherry_cel::Type;
use wherry_object::selector::{FieldSelector, LabelSelector, Operator};
use wherry_object::{Value, value};

use crate::delegation::expression::{user_collections, user_type};

/// With its empty strings and lists, as match conditions see it.
pub(super) fn spec(request: &Attributes<'_>) -> Value {
    let mut spec = user_collections(request.user);
    spec.set("user", &request.user.name);
    spec.set("uid", &request.user.uid);
    if !request.is_resource {
        spec.set("nonResourceAttributes", value!({"path": request.path, "verb": request.verb}));
        return spec;
    }
    let mut target = value!({
        "namespace": request.namespace,
        "verb": request.verb,
        "group": request.group,
        "version": request.version,
        "resource": request.resource,
        "subresource": request.subresource,
        "name": request.name,
    });
    for (key, requirements) in
        [("fieldSelector", fields(request.field_selector)), ("labelSelector", labels(request.label_selector))]
    {
        if !requirements.is_empty() {
            target.set(key, value!({"requirements": requirements}));
        }
    }
    spec.set("resourceAttributes", target);
    spec
}

/// A selector only narrows a request, so what cannot be expressed is left out.
fn fields(selector: &str) -> Vec<Value> {
    let Ok(selector) = FieldSelector::parse(selector) else { return Vec::new() };
    let requirements = selector.requirements().iter();
    requirements
        .map(
            |it| value!({"key": &it.field, "operator": if it.negated { "NotIn" } else { "In" }, "values": [&it.value]}),
        )
        .collect()
}

fn labels(selector: &str) -> Vec<Value> {
    let Ok(selector) = LabelSelector::parse(selector) else { return Vec::new() };
    let requirements = selector.requirements().iter().filter_map(|it| {
        let operator = match it.operator {
            Operator::Equals | Operator::DoubleEquals | Operator::In => "In",
            Operator::NotEquals | Operator::NotIn => "NotIn",
            Operator::Exists => "Exists",
            Operator::DoesNotExist => "DoesNotExist",
            Operator::GreaterThan | Operator::LessThan => return None,
        };
        Some(value!({"key": &it.key, "operator": operator, "values": Value::from_iter(&it.values)}))
    });
    requirements.collect()
}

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
