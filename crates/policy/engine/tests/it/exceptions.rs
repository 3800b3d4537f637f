use std::sync::Arc;

use wherry_object::value;
use wherry_policy_engine::Exception;
use wherry_policy_engine::Outcome::{self, Fail, Skip};

use crate::support::{create_pod, parse, policy, with_case};

/// What becomes of a rule that denies everything. The exception matches pods unless it says otherwise.
#[track_caller]
fn check(names: &str, more: &str, expected: Outcome) {
    let mut spec = parse(&format!("{{exceptions: [{names}], {more}}}"));
    if spec["match"].is_null() {
        spec.set("match", parse("any: [resources: {kinds: [Pod]}]"));
    }
    let exceptions = [Arc::new(Exception::compile(&value!({"metadata": {"name": "except"}, "spec": spec})))];
    let request = create_pod("{}");
    let results =
        with_case(&request, |case| policy("validate: {deny: {}}").validate(&case.with_exceptions(&exceptions)));
    assert_eq!(Vec::from_iter(results.iter().map(|result| result.outcome)), [expected]);
}

const THE_RULE: &str = "{policyName: policy, ruleNames: [rule]}";

#[test]
fn an_exception_names_its_rules() {
    check(THE_RULE, "", Skip);
    check("{policyName: policy, ruleNames: ['*']}", "", Skip);
    check("{policyName: policy, ruleNames: [other]}", "", Fail);
    check("{policyName: other, ruleNames: [rule]}", "", Fail);
    check("{policyName: shop/policy, ruleNames: [rule]}", "", Fail);
}

#[test]
fn an_exception_selects_its_objects() {
    check(THE_RULE, "match: {any: [resources: {namespaces: [shop]}]}", Skip);
    check(THE_RULE, "match: {any: [resources: {namespaces: [bank]}]}", Fail);
    check(THE_RULE, "conditions: {all: [{key: '{{ request.name }}', operator: Equals, value: web}]}", Skip);
    check(THE_RULE, "conditions: {all: [{key: '{{ request.name }}', operator: Equals, value: db}]}", Fail);
}
