use wherry_policy_engine::Outcome::{Error, Fail, Pass};

use crate::support::{assert_outcome, create_pod, policy, validate};

/// `text` is the message of a rule with this context.
#[track_caller]
fn check(context: &str, text: &str, expected: &str) {
    let policy = policy(&format!("{{context: {context}, validate: {{message: {text:?}, deny: {{}}}}}}"));
    let request = create_pod("containers: [{name: main, image: 'example.com/team/web:1'}, {name: side, image: proxy}]");
    assert_eq!(validate(&policy, &request).unwrap().message, expected);
}

#[test]
fn built_in_variables() {
    check("[]", "{{ request.operation }} by {{ request.userInfo.username }}", "CREATE by alice");
    check("[]", "{{ request.object.metadata.labels.app }}", "web");
    check("[]", "{{ request.object.metadata.labels.team || 'none' }}", "none");
    check("[]", "{{ images.containers.main.registry }}", "example.com");
    check("[]", "{{ images.containers.main.path }} {{ images.containers.main.name }}", "team/web web");
    check("[]", "{{ images.containers.side.registry }} {{ images.containers.side.tag }}", "docker.io latest");
}

#[test]
fn substitution() {
    check("[]", "has {{ length(request.object.spec.containers) }}", "has 2");
    check("[]", "{{ to_upper('{{ request.name }}') }}", "WEB");
    check("[]", r#"\{{ request.name }}"#, "{{ request.name }}");
}

#[test]
fn context_entries() {
    check("[{name: a, variable: {value: x}}]", "{{ a }}", "x");
    check("[{name: a, variable: {value: {b: x}, jmesPath: b}}]", "{{ a }}", "x");
    check("[{name: a, variable: {jmesPath: request.name}}]", "{{ a }}", "web");
    check("[{name: a, variable: {jmesPath: request.object.absent, default: x}}]", "{{ a }}", "x");
    check("[{name: a, variable: {value: x}}, {name: b, variable: {jmesPath: a}}]", "{{ b }}", "x");
}

#[test]
fn a_missing_variable_is_an_error() {
    assert_outcome("validate: {pattern: {spec: {a: '{{ request.object.spec.b }}'}}}", "a: 1", Error);
}

#[test]
fn a_loop_judges_each_element() {
    let rule = "validate: {foreach: [{list: request.object.spec.items, pattern: {a: '<3'}}]}";
    assert_outcome(rule, "items: [a: 1, a: 2]", Pass);
    assert_outcome(rule, "items: [a: 1, a: 3]", Fail);
}

#[test]
fn a_loop_passes_over_what_is_absent_and_over_no_other_fault() {
    let denial = "deny: {conditions: {any: [{key: '{{ element.a }}', operator: Equals, value: 3}]}}";
    let with = |more: &str| format!("validate: {{foreach: [{more}]}}");
    let plain = format!("{{list: request.object.spec.items, {denial}}}");
    assert_outcome(&with(&plain), "items: [b: 1, a: 1]", Error);
    assert_outcome(&with(&format!("{{list: request.object.spec.absent, {denial}}}, {plain}")), "items: [a: 1]", Pass);
    assert_outcome(&with(&format!("{{list: 'keys(`1`)', {denial}}}, {plain}")), "items: [a: 1]", Error);
    let guarded = |key: &str| {
        let preconditions = format!("{{all: [{{key: '{{{{ {key} }}}}', operator: Equals, value: 1}}]}}");
        with(&format!("{{list: request.object.spec.items, preconditions: {preconditions}, {denial}}}"))
    };
    assert_outcome(&guarded("element.a"), "items: [a: 1, b: 1]", Pass);
    assert_outcome(&guarded("abs(element.a)"), "items: [a: 1, b: 1]", Pass);
    assert_outcome(&guarded("abs(element.a)"), "items: [a: x, a: 1]", Error);
}
