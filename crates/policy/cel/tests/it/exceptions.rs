use std::sync::Arc;

use wherry_object::{value, yaml};
use wherry_policy_cel::{CelCase, CelException, check_exception};
use wherry_policy_engine::Outcome;

use crate::{PINNED, on, pod, policy};

/// What becomes of a pod that breaks the policy, under exceptions with these fields.
fn outcome(specs: &[&str]) -> Outcome {
    let compile = |spec: &&str| {
        let mut spec = yaml::parse(spec.as_bytes()).unwrap().value;
        spec.set("policyRefs", value!([{"name": "rule", "kind": "ValidatingPolicy"}]));
        Arc::new(CelException::compile(&value!({"spec": spec})))
    };
    let exceptions = &Vec::from_iter(specs.iter().map(compile));
    on(&pod("shop"), |case| policy("ValidatingPolicy", PINNED).validate(&CelCase { exceptions, ..case }))
        .unwrap()
        .outcome
}

#[test]
fn an_exception_skips_the_policy_or_widens_it() {
    assert_eq!(outcome(&["{}"]), Outcome::Skip);
    assert_eq!(outcome(&["images: ['web:1']"]), Outcome::Pass);
    assert_eq!(outcome(&["images: ['web:2']"]), Outcome::Fail);
}

#[test]
fn a_whole_exception_wins_over_a_partial_or_a_broken_one() {
    const BROKEN: &str = "matchConditions: [expression: object.absent]";
    assert_eq!(outcome(&["images: ['web:2']", "{}"]), Outcome::Skip);
    assert_eq!(outcome(&[BROKEN, "{}"]), Outcome::Skip);
    assert_eq!(outcome(&[BROKEN, "images: ['web:1']"]), Outcome::Error);
}

#[test]
fn an_exception_counts_until_it_expires() {
    assert_eq!(outcome(&["expiresAt: '2999-01-01T00:00:00Z'"]), Outcome::Skip);
    assert_eq!(outcome(&["expiresAt: '2001-01-01T00:00:00+02:00'"]), Outcome::Fail);
    assert_eq!(outcome(&["expiresAt: soon"]), Outcome::Fail);
}

#[test]
fn an_exception_counts_only_in_its_mode() {
    assert_eq!(outcome(&["evaluationMode: Kubernetes"]), Outcome::Skip);
    assert_eq!(outcome(&["evaluationMode: JSON"]), Outcome::Fail);
    let envoy = value!({"spec": {"policyRefs": [{"name": "a", "kind": "b"}], "evaluationMode": "Envoy"}});
    assert!(check_exception(&envoy).to_string().contains("Envoy and HTTP payloads"));
}
