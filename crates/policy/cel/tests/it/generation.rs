use wherry_object::{Value, value};
use wherry_policy_cel::{calls_servers, check_policy};
use wherry_policy_engine::{Outcome, RuleResult};

use crate::{on, pod, policy, source};

fn template(text: &str, interpolate: &str) -> String {
    value!({"generate": [{"template": {"value": text, "interpolate": interpolate}}]}).to_string()
}

fn generate(kind: &str, spec: &str) -> RuleResult {
    on(&pod("shop"), |case| policy(kind, spec).generate(&case)).unwrap()
}

fn objects(result: RuleResult) -> Value {
    assert_eq!(result.outcome, Outcome::Pass, "{}", result.message);
    result.generated.into_iter().map(|it| it.object).collect()
}

#[test]
fn a_generated_object_may_mix_types_and_functions_have_both_spellings() {
    for function in ["generator.Apply", "generator.apply"] {
        let spec = format!(
            "generate: [{{expression: \"{function}('shop', [{{'kind': 'Secret', 'metadata': {{'name': 'a'}}}}])\"}}]"
        );
        let result = on(&pod("shop"), |case| policy("GeneratingPolicy", &spec).generate(&case)).unwrap();
        assert_eq!(result.generated[0].object.name(), "a");
    }
}

#[test]
fn a_whole_placeholder_gives_any_value_and_one_in_text_a_scalar() {
    let text = r"
metadata: {name: (( object.metadata.name ))-((1 + 1))-(( true )), namespace: (( request.namespace ))}
spec:
  containers: (( object.spec.containers ))
  fixed: \((a))
---
(( {'metadata':{'name':'b'}} ))
";
    let first = value!({"metadata": {"name": "a-2-true", "namespace": "shop"}, "spec": {"containers": [{"name": "web", "image": "web:1"}], "fixed": "((a))"}});
    assert_eq!(
        objects(generate("GeneratingPolicy", &template(text, "cel"))),
        value!([first, {"metadata": {"name": "b"}}])
    );
    let result = generate("GeneratingPolicy", &template("a: is (( object.spec ))", "cel"));
    assert!(result.message.ends_with("must evaluate to a scalar"), "{}", result.message);
}

#[test]
fn what_a_placeholder_gives_is_never_read_as_yaml_or_cel() {
    let text = r#"{metadata: {}, a: "x (( 'b: ((1))' ))"}"#;
    assert_eq!(objects(generate("GeneratingPolicy", &template(text, "cel")))[0]["a"], "x b: ((1))");
}

#[test]
fn a_decoded_number_that_is_whole_is_generated_as_an_integer() {
    let text = "replicas: (( json.unmarshal('3') ))";
    assert!(matches!(objects(generate("GeneratingPolicy", &template(text, "cel")))[0]["replicas"], Value::Int(3)));
}

#[test]
fn without_interpolation_a_template_is_plain() {
    assert_eq!(objects(generate("GeneratingPolicy", &template("a: (( b ))", "none")))[0]["a"], "(( b ))");
}

#[test]
fn a_namespaced_policy_generates_at_home() {
    const KIND: &str = "NamespacedGeneratingPolicy";
    assert_eq!(objects(generate(KIND, &template("kind: Secret", "none")))[0].namespace(), "shop");
    assert_eq!(
        objects(generate(KIND, r#"generate: [expression: "generator.apply([{'kind': 'Secret'}])"]"#))[0].namespace(),
        "shop"
    );
    assert_eq!(generate(KIND, &template("metadata: {namespace: bank}", "none")).outcome, Outcome::Error);
}

#[test]
fn a_malformed_template_is_refused_with_its_place() {
    for (text, cause) in [
        ("a: [", "failed to parse YAML"),
        ("---", "at least one YAML document"),
        ("- a", "document 1 must be a mapping"),
        ("{a: 1, a: 2}", "already set"),
        ("a: {b: (( absent ))}", "document 1: a: b: invalid placeholder expression"),
        ("(( a )): b", "not supported in mapping keys"),
    ] {
        let errors = check_policy(&source("GeneratingPolicy", &template(text, "cel"))).to_string();
        assert!(errors.starts_with("spec.generate[0].template.value") && errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_call_is_found_in_a_placeholder_but_not_in_a_string() {
    let calls = |text| calls_servers(&source("GeneratingPolicy", &template(text, "cel"))["spec"]);
    assert!(calls("a: [(( http.get(object.url) ))]"));
    assert!(!calls("a: (( 'http.get' + object.http ))"));
}
