//! Each sort of policy, over plain requests. The expectations are model-labelled from the documentation of Kyverno
//! and Kubernetes.
#![expect(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

mod exceptions;
mod generation;
mod matching;
mod mutation;
mod refusals;
mod targets;
mod validation;

use std::sync::Arc;

use wherry_object::{Value, value, yaml};
use wherry_policy_cel::{CelCase, CelPolicy, check_policy};
use wherry_policy_engine::{Gvr, NoLookups, Outcome, Request, RuleResult, Session};

fn source(kind: &str, spec: &str) -> Value {
    let mut spec = yaml::parse(spec.as_bytes()).unwrap().value;
    let rule = value!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]});
    spec.set("matchConstraints", value!({"resourceRules": [rule]}));
    value!({"kind": kind, "metadata": {"name": "rule", "namespace": "shop"}, "spec": spec})
}

fn policy(kind: &str, spec: &str) -> CelPolicy {
    let source = source(kind, spec);
    assert_eq!(check_policy(&source).len(), 0, "{}", check_policy(&source));
    CelPolicy::compile(&source).unwrap()
}

fn pod_spec() -> Value {
    value!({"containers": [{"name": "web", "image": "web:1"}]})
}

fn pod(namespace: &str) -> Request {
    let object = value!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": namespace}, "spec": pod_spec()});
    Request {
        resource: Gvr { group: "".into(), version: "v1".into(), resource: "pods".into() },
        ..Request::for_object(object)
    }
}

fn deployment() -> Request {
    let object = value!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": pod_spec()}}});
    let resource = Gvr { group: "apps".into(), version: "v1".into(), resource: "deployments".into() };
    Request { resource, ..Request::for_object(object) }
}

fn on<T>(request: &Request, run: impl FnOnce(CelCase<'_>) -> T) -> T {
    run(CelCase::new(request, &Session::new(Arc::new(NoLookups))))
}

fn validate(policy: &CelPolicy, request: &Request) -> Option<RuleResult> {
    on(request, |case| policy.validate(&case))
}

const PINNED: &str = r#"
validations:
- expression: object.spec.containers.all(c, image(c.image).containsDigest() || c.image in exceptions.allowedImages)
  messageExpression: "'pin ' + object.spec.containers[0].name"
"#;

#[test]
fn a_rule_for_pods_covers_their_controllers() {
    let pinned = policy("ValidatingPolicy", PINNED);
    for request in [pod("shop"), deployment()] {
        let result = validate(&pinned, &request).unwrap();
        assert_eq!((result.outcome, result.message.as_str()), (Outcome::Fail, "pin web"));
    }
    let only_jobs =
        policy("ValidatingPolicy", &format!("{PINNED}autogen: {{podControllers: {{controllers: [jobs]}}}}"));
    assert!(validate(&only_jobs, &deployment()).is_none());
}

#[test]
fn libraries_compute() {
    for expression in [
        "sha256('a').startsWith('ca978112') && md5('a').startsWith('0cc175b9') && sha1('a').startsWith('86f7e437')",
        "math.round(1.256, 2) == 1.26 && math.greatest(1, 7.5, 3) == 7.5 && math.least([4, 2]) == 2",
        "math.bitShiftLeft(1, 64) == 0 && math.bitNot(0) == -1 && math.abs(-2) == 2",
        "json.unmarshal('{\"a\": [1]}').a[0] == 1 && yaml.parse('a: b').a == 'b'",
        "string(base64.decode(base64.encode(b'ab'))) == 'ab' && random('[ab]{3}').size() == 3 && random().size() == 8",
        "time.toCron(time.truncate(timestamp('2024-02-03T04:05:06Z'), duration('1h'))) == '0 4 3 2 6'",
        "time.now() > timestamp('2024-01-01T00:00:00Z')",
        "image('nginx').registry() == 'index.docker.io' && image('a.b/c/d:e').repository() == 'c/d' && !isImage('A B')",
        "parseServiceAccount('system:serviceaccount:a:b').Namespace == 'a'",
        "listObjToMap([{'k': 'a'}], [{'v': 1}], 'k', 'v') == {'a': 1} && cel.bind(n, 2, n * n) == 4",
        "hash.sha1('a') == sha1('a') && random.random().size() == 8 && user.parseServiceAccount('a').Name == ''",
        "transform.listObjToMap([{'k': 'a'}], [{'v': 1}], 'k', 'v') == {'a': 1} && json.marshal({'a': [1]}) == '{\"a\":[1]}'",
        "gzip.decompress(gzip.compress('aé')) == 'aé' && gzip.decompress(base64.decode('H4sIAAAAAAAAA0sEAEO+t+gBAAAA')) == 'a'",
        r"regex.replace('foo bar', '(fo)o (ba)r', r'\2 \1 $1 \\') == r'ba fo $1 \'",
        "regex.replace('banana', 'a', 'x', 2) == 'bxnxna' && regex.replace('banana', 'a', 'x', -1) == 'bxnxnx'",
        "regex.extract('a-b', 'a-(.)').value() == 'b' && !regex.extract('a', 'a(b)?').hasValue()",
        "regex.extractAll('a1 a2 b3', 'a(.)') == ['1', '2'] && regex.extractAll('a1', '[0-9]') == ['1']",
        "'a'.orValue('b') == 'a' && object.spec.containers.orValue([]).size() == 1 && object.?absent.orValue('b') == 'b'",
        "json.unmarshal('[3]')[0] / 2.0 == 1.5 && json.encode(yaml.parse('a: 2')) == '{\"a\":2}'",
        "request.object.metadata.name == 'a' && request.oldObject == null",
    ] {
        let spec = value!({"validations": [{"expression": expression}]}).to_string();
        let result = validate(&policy("ValidatingPolicy", &spec), &pod("shop")).unwrap();
        assert_eq!(result.outcome, Outcome::Pass, "{expression}: {}", result.message);
    }
}

#[test]
fn a_failed_look_up_is_an_error() {
    let reads =
        policy("ValidatingPolicy", "validations: [{expression: \"resource.Get('v1', 'secrets', 'a', 'b') != {}\"}]");
    assert_eq!(validate(&reads, &pod("shop")).unwrap().outcome, Outcome::Error);
}

#[test]
fn a_mutation_reaches_the_template() {
    let spec = "mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{spec: Object.spec{priority: 3}}'}}]";
    let mutated = on(&deployment(), |case| policy("MutatingPolicy", spec).mutate(&case));
    assert_eq!(mutated.object["spec"]["template"]["spec"]["priority"], value!(3));
    assert_eq!(mutated.object["spec"]["template"]["spec"]["containers"], pod_spec()["containers"]);
}

#[test]
fn a_namespaced_policy_stays_at_home() {
    let generate = |target: &str, request: &Request| {
        let spec = format!("generate: [{{expression: \"generator.Apply('{target}', [{{'kind': 'Secret'}}])\"}}]");
        on(request, |case| policy("NamespacedGeneratingPolicy", &spec).generate(&case))
    };
    assert_eq!(generate("shop", &pod("shop")).unwrap().generated[0].object.namespace(), "shop");
    assert_eq!(generate("bank", &pod("shop")).unwrap().outcome, Outcome::Error);
    assert!(generate("shop", &pod("bank")).is_none());
    let reads = "validations: [{expression: \"resource.Get('v1', 'secrets', 'bank', 'key') != {}\"}]";
    let errors = check_policy(&source("NamespacedValidatingPolicy", reads)).to_string();
    assert!(errors.starts_with("spec.validations[0].expression: Invalid value"), "{errors}");
}

#[test]
fn conditions_decide_what_is_deleted() {
    let deletes = |name| {
        let spec = format!("conditions: [{{expression: \"object.metadata.name == '{name}'\"}}]");
        on(&pod("shop"), |case| policy("DeletingPolicy", &spec).deletes(&case))
    };
    assert_eq!(["a", "b"].map(deletes), [Ok(true), Ok(false)]);
}

#[test]
fn calls_of_classic_functions_share_one_budget() {
    let endless =
        policy("ValidatingPolicy", "validations: [expression: \"lists.range(50).all(i, random('[ab]{999}') != '')\"]");
    let result = validate(&endless, &pod("shop")).unwrap();
    assert_eq!(result.outcome, Outcome::Error);
    assert!(result.message.ends_with("too much work or memory"), "{}", result.message);
}

#[test]
fn variables_and_json_patches_reach_the_template() {
    let spec = r#"
variables: [{name: first, expression: 'object.spec.containers[0].name'}]
mutations:
- {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/hostname', value: variables.first}]"}}
- {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'a': 'b'}}}"}}
"#;
    let mutated = on(&deployment(), |case| policy("MutatingPolicy", spec).mutate(&case));
    let template = &mutated.object["spec"]["template"];
    assert_eq!((template["spec"]["hostname"].text(), template["metadata"]["labels"]["a"].text()), ("web", "b"));
}

#[test]
fn library_faults_are_errors() {
    for (expression, cause) in [
        (r"regex.replace('a', '(a)', r'\2') == ''", "references group 2"),
        (r"regex.replace('a', 'a', r'\x') == ''", "must be followed by a digit"),
        ("regex.extract('a', '(a)(b)').hasValue()", "more than one capturing group"),
        ("gzip.decompress(b'plain text, not packed') == ''", "gzip header"),
    ] {
        let spec = value!({"validations": [{"expression": expression}]}).to_string();
        let result = validate(&policy("ValidatingPolicy", &spec), &pod("shop")).unwrap();
        assert_eq!(result.outcome, Outcome::Error);
        assert!(result.message.contains(cause), "{}", result.message);
    }
}

#[test]
fn a_result_has_the_audit_annotations_and_the_index_of_what_failed() {
    let properties = |second: &str| {
        let spec = format!(
            "{{validations: [expression: 'true', expression: '{second}'], auditAnnotations: [{{key: who, valueExpression: object.metadata.name}}]}}"
        );
        Value::from(validate(&policy("ValidatingPolicy", &spec), &pod("shop")).unwrap().properties)
    };
    assert_eq!(properties("true"), value!({"who": "a"}));
    assert_eq!(properties("false"), value!({"who": "a", "cel.validationIndex": "1"}));
    assert_eq!(properties("object.absent"), value!({"cel.validationIndex": "1"}));
}

#[test]
fn an_object_selector_is_about_the_pods_of_a_controller() {
    let mut source = source("ValidatingPolicy", PINNED);
    source.entry("spec").entry("matchConstraints").set("objectSelector", value!({"matchLabels": {"app": "web"}}));
    let policy = CelPolicy::compile(&source).unwrap();
    let labelled = value!({"labels": {"app": "web"}});
    let mut itself = deployment();
    itself.object.set("metadata", &labelled);
    assert!(validate(&policy, &itself).is_none());
    let mut its_pods = deployment();
    its_pods.object.entry("spec").entry("template").set("metadata", labelled);
    assert_eq!(validate(&policy, &its_pods).unwrap().outcome, Outcome::Fail);
}
