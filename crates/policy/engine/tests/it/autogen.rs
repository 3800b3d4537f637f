use wherry_policy_engine::{Policy, Request};

use crate::support::{parse, source, validate};

const DEPLOYMENT: &str = "{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {hostPID: true}}}}";
const CRON_JOB: &str =
    "{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {hostPID: true}}}}}}";

/// The name of the rule that fails `object`, in a policy that forbids `hostPID` in the pods that `resources` select.
#[track_caller]
fn check(resources: &str, controllers: Option<&str>, object: &str, expected: Option<&str>) {
    let mut source = source(&format!(
        "{{match: {{any: [resources: {resources}]}}, validate: {{pattern: {{spec: {{=(hostPID): false}}}}}}}}"
    ));
    if let Some(controllers) = controllers {
        source.entry("metadata").entry("annotations").set("pod-policies.kyverno.io/autogen-controllers", controllers);
    }
    let result = validate(&Policy::compile(&source), &Request::for_object(parse(object)));
    let found = result.as_ref().map(|it| (it.rule.as_str(), it.outcome.as_str()));
    assert_eq!(found, expected.map(|name| (name, "fail")));
}

#[test]
fn a_rule_for_pods_covers_their_controllers() {
    check("{kinds: [Pod]}", None, DEPLOYMENT, Some("autogen-rule"));
    check("{kinds: [Pod]}", None, CRON_JOB, Some("autogen-cronjob-rule"));
    check("{kinds: [Pod]}", Some("Deployment"), DEPLOYMENT, Some("autogen-rule"));
    check("{kinds: [Pod]}", Some("Deployment"), CRON_JOB, None);
    check("{kinds: [Pod]}", None, &CRON_JOB.replace("v1", "v1beta1"), Some("autogen-cronjob-rule"));
    check("{kinds: [Pod]}", Some("none"), DEPLOYMENT, None);
}

#[test]
fn a_rule_for_particular_pods_or_more_kinds_does_not() {
    check("{kinds: [Pod], names: ['*']}", None, DEPLOYMENT, None);
    let of_no_job = "{kinds: [Pod], selector: {matchExpressions: [{key: job-name, operator: DoesNotExist}]}}";
    check(of_no_job, None, DEPLOYMENT, None);
    check("{kinds: [Pod, Service]}", None, DEPLOYMENT, None);
}

#[test]
fn a_selector_is_held_against_the_template() {
    let labelled = |own: &str, of_pods: &str| {
        let template = format!("{{metadata: {{labels: {{app: {of_pods}}}}}, spec: {{hostPID: true}}}}");
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{labels: {{app: {own}}}}}, spec: {{template: {template}}}}}"
        )
    };
    let resources = "{kinds: [Pod], selector: {matchLabels: {app: web}}}";
    check(resources, None, &labelled("db", "web"), Some("autogen-rule"));
    check(resources, None, &labelled("web", "db"), None);
}

#[test]
fn expressions_are_moved_and_text_is_not() {
    for (validation, message) in [
        (
            "{message: 'request.object.spec is {{ request.object.spec.hostPID }}', deny: {}}",
            "request.object.spec is true",
        ),
        (
            "{cel: {expressions: [{expression: '!object.?spec.hostPID.value()', messageExpression: \"'object.spec'\"}]}}",
            "object.spec",
        ),
        ("{message: m, foreach: [{list: request.object.spec.hostPID, deny: {}}]}", "validation failure: m"),
        (
            "{foreach: [{list: '`[1]`', elementScope: false, pattern: {spec: {=(hostPID): false}}}]}",
            "validation failure: validation error: rule autogen-rule failed at path /spec/template/spec/hostPID/",
        ),
    ] {
        let policy = Policy::compile(&source(&format!("validate: {validation}")));
        assert_eq!(validate(&policy, &Request::for_object(parse(DEPLOYMENT))).unwrap().message, message);
    }
}

#[test]
fn a_custom_kind_with_a_controllers_name_is_left_alone() {
    check("{kinds: [Pod]}", None, &DEPLOYMENT.replace("apps/v1", "example.com/v1"), None);
}

#[test]
fn the_name_and_the_namespace_are_the_controllers_own() {
    let outcome = |validation: &str, namespace: &str| {
        let mut deployment = parse(DEPLOYMENT);
        deployment.metadata_mut().insert("namespace", namespace);
        deployment.metadata_mut().insert("name", namespace);
        let policy = Policy::compile(&source(&format!("validate: {validation}")));
        validate(&policy, &Request::for_object(deployment)).unwrap().outcome.as_str()
    };
    for validation in [
        "{pattern: {metadata: {namespace: 'sh*'}}}",
        "{pattern: {metadata: {name: 'sh*'}}}",
        "{pattern: {metadata: {namespace: 'sh*'}, spec: {hostPID: true}}}",
        "{deny: {conditions: {all: [{key: '{{ request.object.metadata.namespace }}', operator: NotEquals, value: shop}]}}}",
        "{cel: {expressions: [expression: \"object.metadata.namespace == 'shop' && object.spec.hostPID\"]}}",
    ] {
        assert_eq!([outcome(validation, "shop"), outcome(validation, "bank")], ["pass", "fail"], "{validation}");
    }
}
