//! What the commands and `/wherry/v1` keep to themselves: the content of Secrets, and which objects exist.

use std::path::Path;

use tempfile::TempDir;
use wherry_object::{Value, json, value};
use wherry_schema::encode_bytes;

use crate::api::{Cluster, Connection};
use crate::support::wherry;

const PASSWORD: &str = "hunter2-very-private";

/// Each has a finding beside the password, or about it.
const FILES: [&str; 14] = [
    "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Secret\n  metadata: {name: a}\n  stringData:\n    key: PASSWORD\n- {apiVersion: a.test/v1, kind: Widget, metadata: {name: w}}\n# PASSWORD\n- {stringData: {key: PASSWORD}, apiVersion: v1, kind: Secret, metadata: {name: b}}",
    r#"{"apiVersion":"v1","kind":"List","items":[{"kind":"Secret","apiVersion":"v1","metadata":{"name":"a"},"data":{"k":"ENCODED"}},{"apiVersion":"a.test/v1","kind":"Widget"}]}"#,
    "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: a.test/v1, kind: Widget, spec: &shared {key: PASSWORD}}\n- {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: *shared}",
    "apiVersion: v1\rkind: Secret\rmetadata: {name: a}\rdata: {key: ENCODED}\r---\rapiVersion: a.test/v1\rkind: Widget\r",
    "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {key: ENCODED}\n...\napiVersion: a.test/v1\nkind: Widget\n",
    "data: {key: ENCODED}\napiVersion: v1\nkind: secret\nmetadata: {name: a}",
    "objects: [{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {key: ENCODED}}]\napiVersion: a.test/v1\nkind: Template",
    "apiVersion: a.test/v1\nmetadata: {annotations: {last: '{\"kind\":\"Secret\",\"data\":{\"key\":\"ENCODED\"}}'}}\nkind: Widget",
    "{apiVersion: v1, kind: Secret, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {key: PASSWORD}}",
    "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key:PASSWORD}}",
    "apiVersion: v1\nkind: Secret\nstringData:\n  key: *PASSWORD",
    "apiVersion: v1\nkind: Secret\nstringData:\n  key: !!int PASSWORD",
    "apiVersion: v1\nkind: Secret\nstringData:\n  key: {{PASSWORD}}",
    "{apiVersion: v1, kind: Secret, metadata: {name: judged}, data: {key: ENCODED}}",
];

const TELLING_POLICY: &str = "\
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: telling}
spec:
  rules:
  - name: label
    match: {resources: {kinds: [Secret], names: [judged]}}
    mutate: {patchStrategicMerge: {metadata: {labels: {copy: '{{ base64_decode(request.object.data.key) }}'}}}}
  - name: quote
    match: {resources: {kinds: [Secret], names: [judged]}}
    validate:
      failureAction: Enforce
      message: 'weak: {{ request.object.data.key }} is {{ base64_decode(request.object.data.key) }}'
      deny: {}
";

fn folder_with(file: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let file = file.replace("PASSWORD", PASSWORD).replace("ENCODED", encode_bytes(PASSWORD.as_bytes()).text());
    std::fs::write(folder.path().join("file.yaml"), file).unwrap();
    std::fs::write(folder.path().join("policy.yaml"), TELLING_POLICY).unwrap();
    folder
}

/// All that a command prints which finds fault.
fn refusal(folder: &Path, words: &str) -> String {
    let output = wherry(folder).args(words.split(' ')).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(!output.status.success(), "{words}: {printed}");
    assert!(!printed.contains("hunter2") && !printed.contains(encode_bytes(b"hunter").text()), "{words}: {printed}");
    printed
}

#[test]
fn check_shows_nothing_of_a_secret() {
    for file in FILES {
        let printed =
            refusal(folder_with(file).path(), "check --strict --server-side -f file.yaml --policy policy.yaml");
        assert!(printed.contains("file.yaml:"), "{printed}");
    }
    let folder = folder_with(FILES[0]);
    assert!(refusal(folder.path(), "check --strict -f file.yaml").contains("9 | - {apiVersion: a.test/v1"));
    for format in ["json", "html", "junit", "sarif"] {
        assert!(refusal(folder.path(), &format!("check --strict -f file.yaml -o {format}")).contains("Widget"));
    }
}

#[test]
fn the_policy_commands_show_nothing_of_a_secret() {
    let folder = folder_with(FILES[13]);
    for flags in ["", " --policy-report", " --table --detailed-results"] {
        let printed = refusal(folder.path(), &format!("policy apply policy.yaml -r file.yaml{flags}"));
        assert!(printed.contains("weak: (hidden) is (hidden)"), "{printed}");
    }
    let piped = wherry(folder.path()).args(["policy", "apply", "policy.yaml", "-r", "file.yaml", "--stdin"]).output();
    assert!(String::from_utf8(piped.unwrap().stdout).unwrap().contains(encode_bytes(PASSWORD.as_bytes()).text()));

    let test = "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test\nmetadata: {name: t}\npolicies: [policy.yaml]\n\
        resources: [file.yaml]\nresults:\n\
        - {policy: telling, rule: label, kind: Secret, resources: [judged], result: pass, patchedResources: file.yaml}\n\
        - {policy: telling, rule: quote, kind: Secret, resources: [judged], result: pass}";
    std::fs::write(folder.path().join("kyverno-test.yaml"), test).unwrap();
    let printed = refusal(folder.path(), "policy test . --detailed-results");
    assert!(printed.contains("weak: (hidden)") && printed.contains(r#"{"copy":"(hidden)"}"#), "{printed}");
}

fn ask_as_bob(api: &mut Connection, line: &str, question: &Value) -> Value {
    let body = if question.is_null() { Vec::new() } else { json::to_vec(question) };
    json::parse(api.send(line, &[("authorization", "Bearer bob-token")], body).unwrap().body()).unwrap()
}

fn grant_bob(api: &mut Connection, name: &str, rule: Value) {
    const RBAC: &str = "POST /apis/rbac.authorization.k8s.io/v1";
    api.must(&format!("{RBAC}/clusterroles"), &value!({"metadata": {"name": name}, "rules": [rule]}));
    let role = value!({"kind": "ClusterRole", "name": name});
    let binding = value!({"metadata": {"name": name}, "roleRef": role, "subjects": [{"kind": "User", "name": "bob"}]});
    api.must(&format!("{RBAC}/clusterrolebindings"), &binding);
}

#[test]
fn a_trace_tells_that_an_object_exists_only_to_who_may_know() {
    let cluster = Cluster::wherry(&["--in-memory"]);
    let mut api = cluster.connect();
    grant_bob(&mut api, "tracer", value!({"nonResourceURLs": ["/wherry/v1/trace"], "verbs": ["post"]}));
    let secret = value!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}});
    let question = value!({"object": &secret, "namespace": "default"});
    let trace = |api: &mut Connection| {
        let mut answer = ask_as_bob(api, "POST /wherry/v1/trace", &question);
        for step in answer.entry("steps").make_list().make_mut() {
            step.remove("microseconds");
        }
        answer
    };
    let while_absent = trace(&mut api);
    api.must("POST /api/v1/namespaces/default/secrets", &secret);
    assert_eq!(while_absent["verb"], "create");
    assert_eq!(trace(&mut api), while_absent);
    grant_bob(&mut api, "reader", value!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}));
    assert_eq!(trace(&mut api)["verb"], "patch");
}

#[test]
fn a_diagnosis_names_only_what_the_user_may_get() {
    let cluster = Cluster::wherry(&["--in-memory"]);
    let mut api = cluster.connect();
    grant_bob(&mut api, "monitor", value!({"nonResourceURLs": ["*"], "verbs": ["get"]}));
    let hook = value!({
        "name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"namespace": "default", "name": "absent"}},
    });
    let resource = "validatingwebhookconfigurations";
    let configuration = value!({"metadata": {"name": "confidential"}, "webhooks": [hook]});
    api.must(&format!("POST /apis/admissionregistration.k8s.io/v1/{resource}"), &configuration);
    let diagnosis = |api: &mut Connection| ask_as_bob(api, "GET /wherry/v1/diagnosis", Value::null()).to_string();
    let said = diagnosis(&mut api);
    assert!(said.contains("objects that you may not get") && !said.contains("confidential"), "{said}");
    grant_bob(&mut api, "reader", value!({"apiGroups": ["*"], "resources": [resource], "verbs": ["get"]}));
    assert!(diagnosis(&mut api).contains("confidential"));
}
