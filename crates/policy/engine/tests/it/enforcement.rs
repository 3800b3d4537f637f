use wherry_policy_engine::{FailureAction, Operation, Outcome, Request};

use crate::support::{create_pod, policy, validate};

#[test]
fn an_override_without_namespaces_holds_in_all() {
    let rule = "validate: {failureAction: Audit, failureActionOverrides: [action: Enforce], pattern: {spec: {a: 1}}}";
    assert_eq!(validate(&policy(rule), &create_pod("{}")).unwrap().action, FailureAction::Enforce);
}

#[test]
fn a_cel_rule_allows_only_a_violation_that_was_there() {
    let outcome = |allows: bool, before: &str| {
        let cel = "cel: {expressions: [expression: has(object.spec.a)]}";
        let rule = format!("validate: {{failureAction: Enforce, allowExistingViolations: {allows}, {cel}}}");
        let update =
            Request { operation: Operation::Update, old_object: create_pod(before).object, ..create_pod("b: 1") };
        validate(&policy(&rule), &update).unwrap().outcome
    };
    assert_eq!(
        [outcome(true, "b: 2"), outcome(true, "a: 1"), outcome(false, "b: 2")],
        [Outcome::Skip, Outcome::Fail, Outcome::Fail]
    );
}

#[test]
fn an_override_that_enforces_allows_a_violation_that_was_there() {
    let rule = "validate: {failureAction: Audit, failureActionOverrides: [action: Enforce], pattern: {spec: {a: 1}}}";
    let update = Request { operation: Operation::Update, old_object: create_pod("a: 2").object, ..create_pod("a: 3") };
    assert_eq!(validate(&policy(rule), &update).unwrap().outcome, Outcome::Skip);
}
