use wherry_object::yaml;
use wherry_policy_cel::CelPolicy;

use crate::{pod, source, validate};

/// Whether a policy for the creation of pods, with these fields of `matchConstraints`, is about the pod `shop/a`.
#[track_caller]
fn check(constraints: &str, matches: bool) {
    let mut source = source("ValidatingPolicy", "validations: [expression: 'false']");
    for (field, value) in yaml::parse(constraints.as_bytes()).unwrap().value.entries() {
        source.entry("spec").entry("matchConstraints").set(field.clone(), value);
    }
    assert_eq!(validate(&CelPolicy::compile(&source).unwrap(), &pod("shop")).is_some(), matches);
}

#[test]
fn resource_rules() {
    check("resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['*']}]", true);
    check("resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [pods], operations: [CREATE]}]", false);
    check("resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [UPDATE]}]", false);
    check("resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods/exec], operations: ['*']}]", false);
    check(
        "resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: ['*'], resourceNames: [a]}]",
        true,
    );
    check(
        "resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: ['*'], resourceNames: [b]}]",
        false,
    );
    check(
        "resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: ['*'], operations: ['*'], scope: Cluster}]",
        false,
    );
    check("excludeResourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: ['*']}]", false);
}

#[test]
fn selectors() {
    check("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}", true);
    check("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: bank}}", false);
    check("objectSelector: {matchLabels: {app: web}}", false);
    check("objectSelector: {matchExpressions: [{key: app, operator: DoesNotExist}]}", true);
}
