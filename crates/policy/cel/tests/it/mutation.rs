use wherry_object::{Value, value, yaml};

use crate::{on, pod, policy};

fn apply(expression: &str) -> Value {
    value!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}})
}

fn patch(expression: &str) -> Value {
    value!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}})
}

const UNCHANGED: &str = "containers: [{name: web, image: web:1}]";

/// `after` is the `spec` of a pod that had the one in [`UNCHANGED`].
#[track_caller]
fn check(mutations: &[Value], outcome: &str, after: &str) {
    let policy = policy("MutatingPolicy", &value!({"mutations": Value::from_iter(mutations)}).to_string());
    let mutated = on(&pod("shop"), |case| policy.mutate(&case));
    assert_eq!(mutated.results[0].outcome.as_str(), outcome, "{}", mutated.results[0].message);
    assert_eq!(mutated.object["spec"], yaml::parse(after.as_bytes()).unwrap().value);
}

#[test]
fn apply_configurations_merge() {
    check(
        &[apply("Object{spec: Object.spec{hostname: request.namespace}}")],
        "pass",
        "{containers: [{name: web, image: web:1}], hostname: shop}",
    );
    check(
        &[apply("Object{spec: Object.spec{containers: [Object.spec.containers{name: 'web', tty: true}]}}")],
        "pass",
        "containers: [{name: web, image: web:1, tty: true}]",
    );
}

#[test]
fn an_apply_configuration_replaces_an_atomic_part() {
    check(
        &[apply("Object{spec: Object.spec{nodeSelector: {'a': 'b'}}}")],
        "pass",
        "{containers: [{name: web, image: web:1}], nodeSelector: {a: b}}",
    );
}

#[test]
fn json_patches() {
    check(
        &[patch("[JSONPatch{op: 'replace', path: '/spec/containers/0/image', value: 'web:2'}]")],
        "pass",
        "containers: [{name: web, image: web:2}]",
    );
    check(
        &[patch(
            "[JSONPatch{op: 'add', path: '/spec/nodeSelector', value: {}}, JSONPatch{op: 'add', path: '/spec/nodeSelector/' + jsonpatch.escapeKey('a/b'), value: 'c'}]",
        )],
        "pass",
        "{containers: [{name: web, image: web:1}], nodeSelector: {a/b: c}}",
    );
    check(
        &[patch(
            "[JSONPatch{op: 'test', path: '/metadata/name', value: 'b'}, JSONPatch{op: 'remove', path: '/spec/containers'}]",
        )],
        "pass",
        UNCHANGED,
    );
    check(&[patch("[JSONPatch{op: 'remove', path: '/spec/absent'}]")], "error", UNCHANGED);
}

#[test]
fn mutations_run_in_order_and_all_or_none() {
    check(
        &[
            apply("Object{spec: Object.spec{hostname: 'x'}}"),
            apply("Object{spec: Object.spec{subdomain: object.spec.hostname}}"),
        ],
        "pass",
        "{containers: [{name: web, image: web:1}], hostname: x, subdomain: x}",
    );
    check(
        &[
            apply("Object{spec: Object.spec{hostname: 'x'}}"),
            apply("Object{spec: Object.spec{subdomain: object.absent}}"),
        ],
        "error",
        UNCHANGED,
    );
}
