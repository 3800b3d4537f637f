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
    check("{kinds: [Pod], selector: {matchExpressions: [{key: a, operator: DoesNotExist}]}}", None, DEPLOYMENT, None);
    check("{kinds: [Pod, Service]}", None, DEPLOYMENT, None);
}

#[test]
fn a_custom_kind_with_a_controllers_name_is_left_alone() {
    check("{kinds: [Pod]}", None, &DEPLOYMENT.replace("apps/v1", "example.com/v1"), None);
}

#[test]
fn the_namespace_is_the_controllers_own() {
    let outcome = |validation: &str, namespace: &str| {
        let mut deployment = parse(DEPLOYMENT);
        deployment.metadata_mut().insert("namespace", namespace);
        let policy = Policy::compile(&source(&format!("validate: {validation}")));
        validate(&policy, &Request::for_object(deployment)).unwrap().outcome.as_str()
    };
    for validation in [
        "{pattern: {metadata: {namespace: 'sh*'}}}",
        "{pattern: {metadata: {namespace: 'sh*'}, spec: {hostPID: true}}}",
        "{deny: {conditions: {all: [{key: '{{ request.object.metadata.namespace }}', operator: NotEquals, value: shop}]}}}",
        "{cel: {expressions: [expression: \"object.metadata.namespace == 'shop' && object.spec.hostPID\"]}}",
    ] {
        assert_eq!([outcome(validation, "shop"), outcome(validation, "bank")], ["pass", "fail"], "{validation}");
    }
}
