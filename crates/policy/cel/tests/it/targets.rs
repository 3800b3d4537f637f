use wherry_object::{Value, value};
use wherry_policy_engine::{Outcome, Request};

use crate::{deployment, on, pod, policy};

const PODS: &str = "targetMatchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [UPDATE]}]}";

/// Whether the pod `shop/a` is mutated for a trigger called `trigger`.
fn is_mutated(spec: &str) -> bool {
    let spec = format!(
        "{{{spec}, evaluation: {{mutateExisting: {{enabled: true}}}}, mutations: [{{patchType: ApplyConfiguration, applyConfiguration: {{expression: 'Object{{}}'}}}}]}}"
    );
    let trigger = Request { name: "trigger".into(), ..deployment() };
    let results = on(&pod("shop"), |case| policy("MutatingPolicy", &spec).mutate_target(&case, Some(&trigger))).results;
    assert_ne!(results[0].outcome, Outcome::Error, "{}", results[0].message);
    results[0].outcome == Outcome::Pass
}

#[test]
fn match_conditions_are_about_the_trigger_and_target_conditions_about_the_target() {
    assert!(is_mutated(&format!("{PODS}, matchConditions: [expression: 'false']")));
    assert!(!is_mutated(&format!("{PODS}, targetMatchConditions: [expression: 'false']")));
    let both = r#"[expression: "object.metadata.name == 'a' && request.name == 'trigger'"]"#;
    assert!(is_mutated(&format!("{PODS}, targetMatchConditions: {both}")));
}

#[test]
fn without_targets_of_its_own_a_policy_changes_only_what_it_matches() {
    assert!(!is_mutated("matchConditions: [expression: 'false']"));
    assert!(is_mutated(r#"matchConditions: [expression: "request.name == 'a'"]"#));
}

#[test]
fn a_deleted_trigger_is_the_object_of_the_target_expression() {
    let deleted = Request { object: Value::Null, old_object: pod("shop").object, ..pod("shop") };
    let spec = "targetMatchConstraints: {expression: \"{'kind': object.metadata.name}\"}";
    assert_eq!(on(&deleted, |case| policy("MutatingPolicy", spec).targets(&case)), Ok(vec![value!({"kind": "a"})]));
}
