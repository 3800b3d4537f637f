//! A request as the `spec` of a SubjectAccessReview, and a decision as its `status`.

use wherry_object::selector::{FieldSelector, LabelSelector, Operator};
use wherry_object::{Str, Value, value};

use crate::{Attributes, Decision, Reason, User};

impl User {
    /// The groups and extra fields, present even when empty, so that expressions need no `has`.
    pub fn collections(&self) -> Value {
        let extra = Value::Map(self.to_value()["extra"].entries().clone());
        value!({"groups": Value::from_iter(&self.groups), "extra": extra})
    }
}

impl Attributes<'_> {
    /// With its empty strings and lists, as match conditions see it.
    pub fn review_spec(&self) -> Value {
        let mut spec = self.user.collections();
        spec.set("user", &self.user.name);
        spec.set("uid", &self.user.uid);
        if !self.is_resource {
            spec.set("nonResourceAttributes", value!({"path": self.path, "verb": self.verb}));
            return spec;
        }
        let mut target = value!({
            "namespace": self.namespace,
            "verb": self.verb,
            "group": self.group,
            "version": self.version,
            "resource": self.resource,
            "subresource": self.subresource,
            "name": self.name,
        });
        for (key, requirements) in
            [("fieldSelector", fields(self.field_selector)), ("labelSelector", labels(self.label_selector))]
        {
            if !requirements.is_empty() {
                target.set(key, value!({"requirements": requirements}));
            }
        }
        spec.set("resourceAttributes", target);
        spec
    }
}

impl Decision {
    pub fn of_review(status: &Value) -> Decision {
        let reason = Reason::from(Str::new(status["reason"].text()));
        match ["allowed", "denied"].map(|key| status[key].as_bool() == Some(true)) {
            [true, true] => {
                Decision::Deny(Reason::failed("webhook subject access review returned both allow and deny response"))
            }
            [true, false] => Decision::Allow(reason),
            [false, true] => Decision::Deny(reason),
            [false, false] => Decision::NoOpinion(reason),
        }
    }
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
