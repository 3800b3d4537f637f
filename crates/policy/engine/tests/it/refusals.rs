//! Which policies are refused when they are written.

use wherry_object::Value;
use wherry_policy_engine::check_policy;

use crate::support::source;

/// `culprit` is what the refusal must name.
#[track_caller]
fn check(rule: &str, culprit: Option<&str>) {
    let refusal = check_policy(&source(rule), Value::null(), None).refusal();
    match culprit {
        Some(culprit) => assert!(refusal.as_ref().is_some_and(|it| it.contains(culprit)), "{refusal:?}"),
        None => assert_eq!(refusal, None),
    }
}

#[test]
fn a_rule_does_one_thing() {
    check("validate: {deny: {}}", None);
    check("{}", Some("spec.rules[0]"));
    check("{validate: {deny: {}}, mutate: {patchStrategicMerge: {a: 1}}}", Some("spec.rules[0]"));
    check("validate: {pattern: {a: 1}, anyPattern: [a: 1]}", Some("anyPattern"));
}

#[test]
fn variables_must_be_known() {
    check("validate: {pattern: {a: '{{ request.name }}'}}", None);
    check("validate: {pattern: {a: '{{ unknown }}'}}", Some("unknown"));
    check("validate: {pattern: {a: '{{ element.name }}'}}", Some("element.name"));
    check("validate: {pattern: {a: '{{ request.userInfo.username }}'}}", Some("background"));
    check(
        "{match: {any: [resources: {kinds: [Pod], names: ['{{ request.name }}']}]}, validate: {deny: {}}}",
        Some("match"),
    );
}

#[test]
fn context_entries_have_a_usable_name_and_one_source() {
    check("{context: [{name: a-b, variable: {value: 1}}], validate: {deny: {}}}", None);
    check(
        "{context: [{name: a-b, variable: {value: 1}}], validate: {assert: {object: {}}}}",
        Some("spec.rules[0]: context entry name a-b"),
    );
    check("{context: [{name: request, variable: {value: 1}}], validate: {deny: {}}}", Some("spec.rules[0].context[0]"));
    check("{context: [{name: a, globalReference: {name: ''}}], validate: {deny: {}}}", Some("a name is required"));
    check("{context: [name: a], validate: {deny: {}}}", Some("spec.rules[0].context[0]"));
}

#[test]
fn conditions_have_known_operators() {
    check("{preconditions: {all: [{key: 1, operator: Is, value: 1}]}, validate: {deny: {}}}", Some("operator"));
    check(
        "{preconditions: {all: [{key: '{{request.operation}}', operator: Equals, value: PUT}]}, validate: {deny: {}}}",
        Some("PUT"),
    );
}

#[test]
fn braces_in_cel_are_no_variables() {
    let expression = "\"!object.metadata.name.contains('{{ unknown }}')\"";
    let cel = format!("{{cel: {{expressions: [expression: {expression}]}}}}");
    check(&format!("{{celPreconditions: [{{name: a, expression: {expression}}}], validate: {cel}}}"), None);
}

#[test]
fn a_target_is_used_only_where_there_is_one() {
    for rule in [
        "validate: {pattern: {a: '{{ target.a }}'}}",
        "validate: {pattern: {a: '{{ to_upper(target.a) }}'}}",
        "mutate: {patchStrategicMerge: {a: '{{ request.name || target.a }}'}}",
        "validate: {foreach: [{list: target.a, deny: {}}]}",
        "{context: [{name: a, variable: {jmesPath: target.a}}], validate: {deny: {}}}",
    ] {
        check(rule, Some("only in a rule with mutate.targets"));
    }
    check("{context: [{name: target, variable: {value: 1}}], validate: {pattern: {a: '{{ target }}'}}}", None);
    let conditions = "preconditions: {all: [{key: '{{ target.a }}', operator: Equals, value: 1}]}";
    let mutation = |more: &str| {
        format!(
            "mutate: {{targets: [{{apiVersion: v1, kind: Secret, {more}}}], patchStrategicMerge: {{a: '{{{{ target.a }}}}'}}}}"
        )
    };
    check(&mutation(conditions), None);
    check(&mutation("name: '{{ to_lower(target.a) }}'"), Some("spec.rules[0].mutate.targets[0].name"));
    check(&format!("{{{conditions}, {}}}", mutation("name: a")), Some("spec.rules[0].preconditions"));
}
