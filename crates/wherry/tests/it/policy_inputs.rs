//! What stands in for a cluster in `policy test` and `policy apply`: mocks, definitions and existing objects.

use crate::policy_commands::{POLICY, assert_ends, folder_with, run};

const CALLING: &str = r#"
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: calling}
spec:
  rules:
  - name: ask
    match: {resources: {kinds: [ConfigMap], names: [good]}}
    context: [{name: answer, SOURCE}]
    validate: {deny: {conditions: {all: [{key: '{{ answer }}', operator: NotEquals, value: 2}]}}}
"#;

const ON_CONFIG_MAPS: &str = "matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: [configmaps]}]}";

fn cel_policy(kind: &str, spec: &str) -> String {
    format!("{{apiVersion: policies.kyverno.io/v1, kind: {kind}, metadata: {{name: calling}}, spec: {{{spec}}}}}")
}

fn validating(expression: &str) -> String {
    cel_policy("ValidatingPolicy", &format!("{ON_CONFIG_MAPS}, validations: [expression: {expression:?}]"))
}

fn in_folder(files: &[(&str, &str)], words: &str) -> (i32, String) {
    let files = Vec::from_iter(files.iter().map(|(name, text)| (*name, text.as_bytes())));
    run(folder_with(&files).path(), words)
}

/// `result` is the rest of an expectation about the policy `calling`. `more` starts on line 6.
fn test_with(policy: &str, result: &str, more: &str, files: &[(&str, &str)]) -> (i32, String) {
    let head = "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test\npolicies: [policy.yaml]\nresources: [resources.yaml]";
    let test = format!("{head}\nresults: [{{policy: calling, {result}}}]\n{more}\n");
    in_folder(&[&[("kyverno-test.yaml", test.as_str()), ("policy.yaml", policy)], files].concat(), "test .")
}

#[track_caller]
fn assert_result(policy: &str, more: &str, result: &str) {
    let found = test_with(policy, &format!("resources: [good], result: {result}"), more, &[]);
    assert_ends(found, 0, "1 tests passed and 0 tests failed");
}

#[test]
fn calls_get_the_answers_of_mocks() {
    let classic =
        CALLING.replace("SOURCE", "apiCall: {urlPath: '/x/{{ request.object.metadata.name }}', jmesPath: count}");
    let mock =
        |fields: &str, count: u8| format!("{{urlPath: /x/good, {fields} response: {{body: {{count: {count}}}}}}}");
    assert_result(&classic, &format!("apiCallResponses: [{}]", mock("", 2)), "pass");
    assert_result(&classic, &format!("apiCallResponses: [{}, {}]", mock("", 2), mock("method: get,", 3)), "fail");
    assert_result(
        &classic,
        "apiCallResponses: [{urlPath: /x/good, response: {statusCode: 404, body: {count: 2}}}]",
        "error",
    );
    let cel = validating(
        "[http.Post('http://localhost/a', {})].all(it, it.statusCode == 403 && it.body.a == 1 && it.a == 1)",
    );
    assert_result(
        &cel,
        "apiCallResponses: [{url: 'http://localhost/a', response: {statusCode: 403, body: {a: 1}}}]",
        "pass",
    );
}

#[test]
fn mocks_and_calls_that_miss_each_other_are_reported() {
    let policy = CALLING.replace("SOURCE", "apiCall: {urlPath: /x}");
    let mocks = "apiCallResponses: [{urlPath: /x, method: POST, response: {body: {}}}]\nglobalContextEntries: [{name: g, data: {}}]";
    let found = test_with(&policy, "resources: [good], result: pass", mocks, &[]);
    for part in [
        "kyverno-test.yaml:6: no call matches the mock for POST /x",
        "no mock answers GET /x",
        "kyverno-test.yaml:7: no policy has read the global context entry g",
    ] {
        assert_ends(found.clone(), 1, part);
    }
}

#[test]
fn faulty_mocks_and_foreign_payloads_are_refused_with_their_line() {
    for (more, problem) in [
        ("apiCallResponses: [response: {body: {}}]", "either url or urlPath"),
        ("apiCallResponses: [{url: localhost, response: {body: {}}}]", "url \"localhost\" must be"),
        ("apiCallResponses: [{urlPath: /a, method: PUT, response: {body: {}}}]", "method must be"),
        ("apiCallResponses: [{urlPath: /a, response: {statusCode: 7, body: {}}}]", "statusCode must be"),
        ("apiCallResponses: [urlPath: /a]", "response.body must be"),
        ("apiCallResponses: [&a {urlPath: /a, response: {body: {}}}, *a]", "/a already has a response"),
        ("globalContextEntries: [{name: a, data: {}, resources: []}]", "exactly one of"),
        ("globalContextEntries: [{name: a, data: {}, fieldPath: 'a['}]", "fieldPath cannot be evaluated"),
        ("values: {globalValues: {request.operation: PATCH}}", "request.operation must be"),
        ("envoyPayloads: [a.json]", "envoyPayloads is not supported"),
        ("httpPayloads: [a.json]", "httpPayloads is not supported"),
    ] {
        assert_ends(test_with(POLICY, "result: pass", more, &[]), 1, &format!("kyverno-test.yaml:6: {problem}"));
    }
    assert_ends(in_folder(&[], "apply policy.yaml --envoy-payload a.json"), 1, "--envoy-payload is not supported");
    let policy = cel_policy("ValidatingPolicy", "evaluation: {mode: HTTP}");
    let found = in_folder(&[("policy.yaml", &policy)], "apply policy.yaml -r resources.yaml");
    assert_ends(found, 1, "policy.yaml:1: the mode HTTP is not supported");
}

#[test]
fn global_context_comes_from_mocks() {
    let policy = CALLING.replace("SOURCE", "globalReference: {name: g.count}");
    let projected = "projections: [{name: count, path: length(@)}]";
    assert_result(
        &policy,
        &format!("globalContextEntries: [{{name: g, resources: [{{}}, {{}}], {projected}}}]"),
        "pass",
    );
    assert_result(
        &policy,
        &format!("globalContextEntries: [{{name: g, resourceFiles: [resources.yaml], {projected}}}]"),
        "fail",
    );
    let inner = "globalContextEntries: [{name: g, data: {inner: {count: 2}}, fieldPath: inner}]";
    assert_result(&policy, inner, "pass");
    assert_result(
        &validating("globalContext.Get('g', 'count') == 2 && globalContext.Get('h', '') == null"),
        inner,
        "pass",
    );
}

#[test]
fn apply_answers_look_ups_from_the_resources_unless_a_value_stands_in() {
    let entry = "{apiVersion: kyverno.io/v2, kind: GlobalContextEntry, metadata: {name: g}, \
        spec: {kubernetesResource: {group: '', version: v1, resource: configmaps}}}";
    for source in [
        "apiCall: {urlPath: /api/v1/namespaces/default/configmaps, jmesPath: length(items)}",
        "globalReference: {name: g, jmesPath: length(@)}",
    ] {
        let files = [("policy.yaml", &*CALLING.replace("SOURCE", source)), ("entry.yaml", entry)];
        let words = "apply policy.yaml -r resources.yaml -r entry.yaml";
        assert_ends(in_folder(&files, words), 0, "to 3 resource(s)...\n\npass: 1, fail: 0");
        assert_ends(in_folder(&files, &format!("{words} --set answer=3")), 1, "pass: 0, fail: 1");
    }
}

#[test]
fn each_expectation_has_its_own_operation() {
    let policy = validating("request.operation != 'DELETE' || object != null || oldObject.metadata.name != 'good'");
    let both = "resources: [good], result: pass}, {policy: calling, operation: DELETE, resources: [good], result: fail";
    assert_ends(test_with(&policy, both, "", &[]), 0, "2 tests passed and 0 tests failed");
    assert_ends(
        test_with(&policy, "operation: PUT, result: pass", "", &[]),
        1,
        "operation must be CREATE, UPDATE or DELETE",
    );
}

#[test]
fn payloads_go_by_the_names_of_their_files() {
    let policy = cel_policy("ValidatingPolicy", "evaluation: {mode: JSON}, validations: [expression: has(object.ok)]");
    let results = "resources: [a.json], result: pass}, {policy: calling, resources: [b.json, good], result: fail";
    let files = [("a.json", r#"{"ok": 1}"#), ("b.json", "{}")];
    assert_ends(test_with(&policy, results, "jsonPayloads: [./a.json, b.json]", &files), 0, "3 tests passed and 0");
}

#[test]
fn expected_objects_may_be_in_several_files_and_may_be_required() {
    let made = |name: &str| format!("{{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {{'name': '{name}'}}}}");
    let expression = format!("generator.Apply('default', [{}, {}])", made("a"), made("b"));
    let policy = cel_policy("GeneratingPolicy", &format!("{ON_CONFIG_MAPS}, generate: [expression: {expression:?}]"));
    let files = [("a.yaml", &*made("a")), ("b.yaml", &*made("b"))];
    let with = |names: &str| {
        test_with(&policy, &format!("resources: [good], result: pass, generatedResources: {names}"), "", &files)
    };
    assert_ends(with("[a.yaml, b.yaml]"), 0, "2 tests passed and 0");
    assert_ends(with("[a.yaml]"), 1, "Secret b is not among the expected resources");

    let policy = labelling("");
    let files = [("good.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: good, labels: {seen: x}}}")];
    let result = "resources: [good, bad], result: pass, patchedResources: good.yaml";
    assert_ends(test_with(&policy, result, "", &files), 0, "so it was not compared");
    let strict = format!("{result}, failOnMissingResources: true");
    assert_ends(test_with(&policy, &strict, "", &files), 1, "ConfigMap bad is not among the expected resources");
}

fn labelling(more: &str) -> String {
    let patch = "[JSONPatch{op: 'add', path: '/metadata/labels', value: {'seen': 'x'}}]";
    let mutations = format!("mutations: [{{patchType: JSONPatch, jsonPatch: {{expression: {patch:?}}}}}]");
    cel_policy("MutatingPolicy", &format!("{ON_CONFIG_MAPS}, {mutations}, {more}"))
}

#[test]
fn a_mutating_policy_changes_the_existing_objects_that_it_matches() {
    let old = "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}";
    let files = [("old.yaml", old), ("new.yaml", &old.replace("old", "old, labels: {seen: x}"))];
    let result = "resources: [old], result: pass, patchedResources: new.yaml";
    let policy = labelling("evaluation: {mutateExisting: {enabled: true}}");
    assert_ends(test_with(&policy, result, "targetResources: [old.yaml]", &files), 0, "v1/ConfigMap/default/old");
}

#[test]
fn exceptions_count_among_policies_and_resources_when_asked() {
    let exception = "{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e}, \
        spec: {exceptions: [{policyName: owned, ruleNames: [team]}], match: {any: [resources: {names: [bad], kinds: [ConfigMap]}]}}}";
    let with =
        |words: &str| in_folder(&[("e.yaml", exception)], &format!("apply policy.yaml {words} -r resources.yaml"));
    assert_ends(with("e.yaml"), 1, "e.yaml:1: this exception is among the policies, where it has no effect");
    assert_ends(with("e.yaml --exceptions-within-policies"), 0, "skip: 1");
    assert_ends(with("-r e.yaml --exceptions-within-resources"), 0, "skip: 1");
    assert_ends(with("-r e.yaml --exceptions-with-resources"), 0, "skip: 1");
}

#[test]
fn a_cleanup_policy_passes_what_it_would_delete() {
    let policy = "{apiVersion: v1, kind: List, items: [{apiVersion: kyverno.io/v2, kind: ClusterCleanupPolicy, metadata: {name: c}, \
        spec: {schedule: '* * * * *', match: {any: [resources: {kinds: [ConfigMap]}]}, \
        conditions: {all: [{key: '{{ target.metadata.name }}', operator: Equals, value: bad}]}}}]}";
    assert_ends(in_folder(&[("policy.yaml", policy)], "apply policy.yaml -r resources.yaml"), 1, "pass: 1, fail: 2");
}

#[test]
fn a_definition_gives_a_kind_its_plural_scope_and_merge_keys() {
    let definition = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: mice.example.com}, \
        spec: {group: example.com, scope: Cluster, names: {kind: Mouse, plural: mice}, versions: [{name: v1, schema: {openAPIV3Schema: \
        {type: object, properties: {spec: {type: object, properties: {tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}}}}}}}]}}";
    let policy = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicy, metadata: {name: m}, spec: {\
        matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [mice]}]}, \
        mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: \"Object{spec: Object.spec{tags: ['b']}}\"}}]}}";
    let mouse = "{apiVersion: example.com/v1, kind: Mouse, metadata: {name: m, labels: null}, spec: {tags: [a]}}";
    let files = [("crd.yaml", definition), ("policy.yaml", policy), ("resources.yaml", mouse)];
    let with = |flags: &str| in_folder(&files, &format!("apply policy.yaml -r resources.yaml {flags}"));
    assert_ends(with("--crd-paths crd.yaml"), 0, "  labels: {}\n  name: m\nspec:\n  tags:\n  - a\n  - b\n");
    assert_ends(with("--crd-path policy.yaml"), 1, "policy.yaml holds no CustomResourceDefinition");
}

#[test]
fn a_cluster_file_gives_namespaces_their_labels() {
    let policy = validating("namespaceObject.metadata.labels.stage == 'live'");
    let cluster =
        "spec: {resources: [{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {stage: live}}}]}";
    let found =
        test_with(&policy, "resources: [good], result: pass", "clusterResources: [c.yaml]", &[("c.yaml", cluster)]);
    assert_ends(found, 0, "1 tests passed and 0");
}

#[test]
fn a_secret_that_is_looked_up_is_not_printed() {
    let policy = CALLING
        .replace("SOURCE", "apiCall: {urlPath: /api/v1/namespaces/default/secrets/s, jmesPath: stringData.a}")
        .replace("validate: {", "validate: {message: 'It is {{ answer }}', ");
    let files = [
        ("policy.yaml", &*policy),
        ("s.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: sesame}}"),
    ];
    assert_ends(in_folder(&files, "apply policy.yaml -r resources.yaml -r s.yaml"), 1, "It is (hidden)");
}
