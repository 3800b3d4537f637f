use wherry_policy_engine::Outcome::{self, Fail, Pass, Skip};

use crate::support::assert_outcome;

/// Both are about a pod's `spec`.
#[track_caller]
fn check(pattern: &str, spec: &str, expected: Outcome) {
    assert_outcome(&format!("validate: {{pattern: {{spec: {pattern}}}}}"), spec, expected);
}

#[test]
fn wildcards() {
    check("{a: 'web-*'}", "a: web-1", Pass);
    check("{a: 'web-*'}", "a: web-", Pass);
    check("{a: 'web-*'}", "a: db-1", Fail);
    check("{a: 'web-?'}", "a: web-12", Fail);
    check("{a: '?*'}", "a: x", Pass);
    check("{a: '?*'}", "a: ''", Fail);
    check("{a: '?*'}", "b: x", Fail);
    check("{a: '*'}", "b: x", Fail);
}

#[test]
fn operators() {
    check("{a: '>2'}", "a: 3", Pass);
    check("{a: '>2'}", "a: 2", Fail);
    check("{a: '>=2'}", "a: 2", Pass);
    check("{a: '!*:latest'}", "a: web:1", Pass);
    check("{a: '!*:latest'}", "a: web:latest", Fail);
    check("{a: 'red | blue'}", "a: blue", Pass);
    check("{a: 'red | blue'}", "a: green", Fail);
    check("{a: '>1 & <4'}", "a: 4", Fail);
    check("{a: 1-4}", "a: 4", Pass);
    check("{a: 1-4}", "a: 5", Fail);
    check("{a: 1!-4}", "a: 4", Fail);
    check("{a: 1!-4}", "a: 5", Pass);
    check("{a: <=1Gi}", "a: 1024Mi", Pass);
    check("{a: <=1Gi}", "a: 1025Mi", Fail);
    check("{a: <1h}", "a: 59m", Pass);
    check("{a: 'false'}", "a: false", Pass);
    check("{a: false}", "a: true", Fail);
}

#[test]
fn one_item_of_a_pattern_covers_every_item_of_a_list() {
    check("{items: [{a: 'x*'}]}", "items: [{a: x1}, {a: x2}]", Pass);
    check("{items: [{a: 'x*'}]}", "items: [{a: x1}, {a: y}]", Fail);
}

#[test]
fn anchors() {
    check("{(a): x, b: 1}", "{a: x, b: 1}", Pass);
    check("{(a): x, b: 1}", "{a: x, b: 2}", Fail);
    check("{(a): x, b: 1}", "{a: z, b: 2}", Skip);
    check("{items: [{(a): x, b: 1}]}", "items: [{a: z, b: 2}, {a: x, b: 1}]", Pass);
    check("{items: [{(a): x, b: 1}]}", "items: [{a: z, b: 1}, {a: x, b: 2}]", Fail);
    check("{=(a): x}", "b: 1", Pass);
    check("{=(a): x}", "a: z", Fail);
    check("{X(a): 'null'}", "b: 1", Pass);
    check("{X(a): 'null'}", "a: 1", Fail);
    check("{^(items): [{a: x}]}", "items: [{a: z}, {a: x}]", Pass);
    check("{^(items): [{a: x}]}", "items: [{a: z}]", Fail);
    check("{items: [{<(a): x}], b: 1}", "{items: [{a: x}], b: 2}", Fail);
    check("{items: [{<(a): x}], b: 1}", "{items: [{a: z}], b: 2}", Skip);
}

#[test]
fn references_and_variables() {
    check("{a: 1, b: $(./../a)}", "{a: 1, b: 1}", Pass);
    check("{a: '{{ request.object.metadata.name }}'}", "a: web", Pass);
    check("{a: '{{ request.object.metadata.name }}'}", "a: db", Fail);
}

#[test]
fn one_of_several_patterns_is_enough() {
    let rule = "validate: {anyPattern: [spec: {a: 1}, spec: {b: 1}]}";
    assert_outcome(rule, "a: 1", Pass);
    assert_outcome(rule, "b: 1", Pass);
    assert_outcome(rule, "{a: 2, b: 2}", Fail);
}
