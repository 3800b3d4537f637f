//! Evaluation with no server. The scenarios at the root of the workspace hold the same code to kube-apiserver's answers.

use wherry_cel_admission::{Criteria, Endpoint, Inputs, MutatingPolicy, ValidatingPolicy};
use wherry_object::{Value, value};

#[test]
fn exclusions_win_over_rules() {
    let criteria = Criteria::of_match_resources(&value!({
        "resourceRules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["pods"], "operations": ["CREATE"]}],
        "excludeResourceRules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["*"], "operations": ["*"], "resourceNames": ["b"]}
        ],
    }));
    let pod = Endpoint { operation: "CREATE", version: "v1", resource: "pods", name: "a", ..Endpoint::default() };
    assert!(criteria.covers(&pod));
    assert!(!criteria.covers(&Endpoint { name: "b", ..pod }));
    assert!(!criteria.covers(&Endpoint { subresource: "status", ..pod }));
}

#[test]
fn a_false_validation_differs_from_a_broken_one() {
    let spec = value!({"validations": [{"expression": "object.n < 1", "message": "big"}, {"expression": "object.x"}]});
    let object = value!({"n": 2});
    let findings =
        ValidatingPolicy::compile("a", &spec).examine(Inputs::new(&object, Value::null(), &Value::empty_map));
    assert_eq!(findings.violations[0].message, "big");
    assert_eq!(Vec::from_iter(findings.violations.iter().map(|it| it.is_error)), [false, true]);
}

#[test]
fn an_unknown_kind_merges_maps_and_replaces_lists() {
    let expression = "Object{spec: Object.spec{sizes: [3]}}";
    let spec =
        value!({"mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}]});
    let object = value!({"apiVersion": "a/v1", "kind": "Boat", "spec": {"name": "x", "sizes": [1, 2]}});
    let patched =
        MutatingPolicy::compile("a", &spec).mutate(Inputs::new(&object, Value::null(), &Value::empty_map), None);
    assert_eq!(patched.unwrap().unwrap()["spec"], value!({"name": "x", "sizes": [3]}));
}
