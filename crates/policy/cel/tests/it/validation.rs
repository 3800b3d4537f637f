use std::sync::Arc;

use wherry_object::value;
use wherry_policy_cel::{CelCase, CelException, condition_error};
use wherry_policy_engine::Outcome::{self, Error, Fail, Pass, Skip};

use crate::{on, pod, policy, validate};

/// The message must contain `says`.
#[track_caller]
fn check(spec: &str, outcome: Outcome, says: &str) {
    let result = validate(&policy("ValidatingPolicy", spec), &pod("shop")).unwrap();
    assert_eq!(result.outcome, outcome, "{}", result.message);
    assert!(result.message.contains(says), "{}", result.message);
}

#[test]
fn the_first_false_validation_gives_the_message() {
    check("validations: [expression: 'true', expression: 'true']", Pass, "");
    check("validations: [expression: 'true', {expression: 'false', message: second}]", Fail, "second");
    check(
        "validations: [{expression: 'false', message: first}, {expression: 'false', message: second}]",
        Fail,
        "first",
    );
    check(
        r#"validations: [{expression: 'false', message: plain, messageExpression: "'in ' + request.namespace"}]"#,
        Fail,
        "in shop",
    );
}

#[test]
fn expressions_see_the_request() {
    check("validations: [expression: object.metadata.name == 'a']", Pass, "");
    check("validations: [expression: oldObject == null && request.operation == 'CREATE']", Pass, "");
    check("validations: [expression: '!object.spec.?hostPID.orValue(false)']", Pass, "");
    check("validations: [expression: object.spec.hostPID == false]", Error, "no such key: hostPID");
}

#[test]
fn variables_are_evaluated_when_they_are_used() {
    check(
        "{variables: [{name: a, expression: '1'}, {name: b, expression: variables.a + 1}], validations: [expression: variables.b == 2]}",
        Pass,
        "",
    );
    check("{variables: [{name: a, expression: object.absent}], validations: [expression: 'true']}", Pass, "");
    check(
        "{variables: [{name: a, expression: object.absent}], validations: [expression: variables.a == 1]}",
        Error,
        "no such key: absent",
    );
}

#[test]
fn match_conditions() {
    check("{matchConditions: [{name: a, expression: 'true'}], validations: [expression: 'false']}", Fail, "");
    check("{matchConditions: [{name: a, expression: 'false'}], validations: [expression: 'false']}", Skip, "");
    check(
        "{matchConditions: [{name: a, expression: object.absent == 1}], validations: [expression: 'true']}",
        Error,
        "no such key: absent",
    );
    check(
        "{matchConditions: [{name: a, expression: object.absent == 1}, {name: b, expression: 'false'}], validations: [expression: 'false']}",
        Skip,
        "",
    );
    check(
        "{failurePolicy: Ignore, matchConditions: [{name: a, expression: object.absent == 1}], validations: [expression: 'false']}",
        Skip,
        "",
    );
}

#[test]
fn only_the_error_of_a_match_condition_is_told_as_one() {
    let broken = "expression 'object.absent == 1' resulted in error: no such key: absent";
    for (own, of_exception, validation, expected) in [
        ("object.absent == 1", "false", "true", Some(broken)),
        ("true", "object.absent == 1", "true", Some(broken)),
        ("true", "false", "object.absent == 1", None),
    ] {
        let spec = value!({"matchConditions": [{"name": "a", "expression": own}], "validations": [{"expression": validation}]});
        let exception = value!({"spec": {
            "policyRefs": [{"name": "rule", "kind": "ValidatingPolicy"}],
            "matchConditions": [{"name": "a", "expression": of_exception}],
        }});
        let exceptions = &[Arc::new(CelException::compile(&exception))];
        let policy = policy("ValidatingPolicy", &spec.to_string());
        let result = on(&pod("shop"), |case| policy.validate(&CelCase { exceptions, ..case })).unwrap();
        assert_eq!((result.outcome, condition_error(&result)), (Error, expected));
    }
}
