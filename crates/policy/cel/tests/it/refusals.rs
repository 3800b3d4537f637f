//! Which policies are refused when they are written.

use wherry_policy_cel::check_policy;

use crate::source;

/// The refusal must start with `field`.
#[track_caller]
fn check(kind: &str, spec: &str, field: &str) {
    let errors = check_policy(&source(kind, spec)).to_string();
    assert!(errors.starts_with(field), "{errors}");
}

#[test]
fn expressions_must_compile_to_their_type() {
    check("ValidatingPolicy", "validations: [expression: '1 +']", "spec.validations[0].expression");
    check("ValidatingPolicy", "validations: [expression: 'true', expression: '1']", "spec.validations[1].expression");
    check("ValidatingPolicy", "validations: [expression: variables.absent]", "spec.validations[0].expression");
    check(
        "ValidatingPolicy",
        "validations: [{expression: 'true', messageExpression: '1'}]",
        "spec.validations[0].messageExpression",
    );
    check(
        "ValidatingPolicy",
        "{matchConditions: [{name: a, expression: '1'}], validations: [expression: 'true']}",
        "spec.matchConditions[0].expression",
    );
    check(
        "ValidatingPolicy",
        "{variables: [{name: a, expression: variables.b}, {name: b, expression: '1'}], validations: [expression: 'true']}",
        "spec.variables[0].expression",
    );
    check("DeletingPolicy", "conditions: [{name: a, expression: '1'}]", "spec.conditions[0].expression");
}

#[test]
fn only_a_generating_policy_generates() {
    check(
        "ValidatingPolicy",
        r#"validations: [expression: "generator.Apply('shop', [])"]"#,
        "spec.validations[0].expression",
    );
}

#[test]
fn payloads_of_the_authorization_server_are_refused() {
    check("ValidatingPolicy", "evaluation: {mode: Envoy}", "spec.evaluation.mode");
}

#[test]
fn a_mutating_policy_must_be_able_to_run() {
    check("MutatingPolicy", "evaluation: {admission: {enabled: false}}", "spec.evaluation: Forbidden");
    check(
        "MutatingPolicy",
        "{autogen: {mutatingAdmissionPolicy: {enabled: true}}, variables: [{name: a, expression: 'true'}], matchConditions: [expression: variables.a]}",
        "spec.matchConditions[0].expression: Forbidden",
    );
}
