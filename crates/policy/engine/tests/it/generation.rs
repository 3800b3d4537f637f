use wherry_object::Value;

use crate::support::{create_pod, parse, policy, with_case};

/// `expected` is the list of the objects that the pod of [`create_pod`] sets off.
#[track_caller]
fn check(generation: &str, expected: &str) {
    let policy = policy(&format!("generate: {generation}"));
    let results = with_case(&create_pod("items: [a, b]"), |case| policy.generate(&case, "rule"));
    let generated = results.iter().flat_map(|result| &result.generated).map(|it| &it.object);
    assert_eq!(Value::from_iter(generated), parse(expected), "{results:?}");
}

#[test]
fn objects_from_data() {
    check(
        "{apiVersion: v1, kind: Secret, name: key, namespace: bank, data: {type: Opaque}}",
        "[{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: bank}, type: Opaque}]",
    );
    check(
        "{apiVersion: v1, kind: Secret, name: '{{ request.name }}', namespace: '{{ request.namespace }}', data: {type: '{{ request.operation }}'}}",
        "[{apiVersion: v1, kind: Secret, metadata: {name: web, namespace: shop}, type: CREATE}]",
    );
    check(
        "{foreach: [{list: request.object.spec.items, apiVersion: v1, kind: Namespace, name: '{{ element }}', data: {spec: {}}}]}",
        "[{apiVersion: v1, kind: Namespace, metadata: {name: a}, spec: {}}, {apiVersion: v1, kind: Namespace, metadata: {name: b}, spec: {}}]",
    );
}
