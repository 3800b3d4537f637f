use std::sync::Arc;

use wherry_object::{Value, value, yaml};
use wherry_policy_engine::{Case, Configuration, NoLookups, Outcome, Policy, Request, RuleResult, Session};

pub fn parse(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap().value
}

/// A ClusterPolicy named `policy`. Its one rule is named `rule`, and matches pods unless it says otherwise.
pub fn source(rule: &str) -> Value {
    let mut rule = parse(rule);
    rule.set("name", "rule");
    if rule["match"].is_null() {
        rule.set("match", parse("any: [resources: {kinds: [Pod]}]"));
    }
    value!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "policy"}, "spec": {"rules": [rule]}})
}

pub fn policy(rule: &str) -> Policy {
    Policy::compile(&source(rule))
}

/// The creation of the pod `shop/web`, with the label `app: web`, by alice of the group `developers`.
pub fn create_pod(spec: &str) -> Request {
    let metadata = parse("{name: web, namespace: shop, labels: {app: web}}");
    let pod = value!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": parse(spec)});
    Request {
        namespace_object: parse("metadata: {name: shop, labels: {stage: live}}"),
        user_info: parse("{username: alice, groups: [developers]}"),
        cluster_roles: vec!["edit".into()],
        ..Request::for_object(pod)
    }
}

pub fn with_case<T>(request: &Request, run: impl FnOnce(Case<'_>) -> T) -> T {
    run(Case::new(request, &Configuration::default(), &Session::new(Arc::new(NoLookups))))
}

/// Nothing if no rule matches.
pub fn validate(policy: &Policy, request: &Request) -> Option<RuleResult> {
    let mut results = with_case(request, |case| policy.validate(&case));
    assert!(results.len() <= 1, "{results:?}");
    results.pop()
}

#[track_caller]
pub fn assert_outcome(rule: &str, spec: &str, expected: Outcome) {
    let result = validate(&policy(rule), &create_pod(spec)).unwrap();
    assert_eq!(result.outcome, expected, "{}", result.message);
}
