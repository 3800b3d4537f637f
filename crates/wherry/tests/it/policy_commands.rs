//! `wherry policy test` and `wherry policy apply`.

use std::path::Path;

use tempfile::TempDir;

use crate::support::wherry;

pub const POLICY: &str = "\
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: owned}
spec:
  rules:
  - name: team
    match: {resources: {kinds: [ConfigMap]}}
    validate: {message: 'No team for {{ request.object.data.note }}', pattern: {metadata: {labels: {team: '?*'}}}}
";

const RESOURCES: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: good, labels: {team: a}}
---
# Its note tries to fake the summary.
apiVersion: v1
kind: ConfigMap
metadata: {name: bad}
data: {note: "<é>\npass: 9"}
---
{apiVersion: v1, kind: Secret, metadata: {name: other}}
"#;

/// The exit code, and all that was printed.
pub fn run(folder: &Path, words: &str) -> (i32, String) {
    let output = wherry(folder).arg("policy").args(words.split(' ')).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

pub fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, contents) in
        [("policy.yaml", POLICY.as_bytes()), ("resources.yaml", RESOURCES.as_bytes())].iter().chain(files)
    {
        std::fs::write(folder.path().join(name), contents).unwrap();
    }
    folder
}

fn test_of(result: &str, flags: &str) -> (i32, String) {
    let head = "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test\npolicies: [policy.yaml]\nresources: [resources.yaml]";
    let test = format!("{head}\nresults:\n- {{policy: owned, {result}}}\n");
    run(folder_with(&[("kyverno-test.yaml", test.as_bytes())]).path(), &format!("test .{flags}"))
}

fn apply(policy: &str, resources: &[u8], flags: &str) -> (i32, String) {
    let folder = folder_with(&[("policy.yaml", policy.as_bytes()), ("resources.yaml", resources)]);
    run(folder.path(), &format!("apply policy.yaml -r resources.yaml{flags}"))
}

#[track_caller]
pub fn assert_ends(found: (i32, String), code: i32, part: &str) {
    assert!(found.0 == code && found.1.contains(part), "wanted {code} and {part:?}, got {}:\n{}", found.0, found.1);
}

#[test]
fn only_a_real_result_meets_an_expectation() {
    assert_ends(test_of("rule: team, resources: [bad], result: fail", ""), 0, "1 tests passed and 0 tests failed");
    assert_ends(test_of("rule: team, resources: [other], result: skip", ""), 0, "Excluded");
    let failure = "./kyverno-test.yaml:6: owned/team on v1/ConfigMap/default/good: Want fail, got pass";
    assert_ends(test_of("rule: team, resources: [good], result: fail", ""), 1, failure);
    assert_ends(
        test_of("rule: team, resources: [other], result: pass", ""),
        1,
        "the rule at ./policy.yaml:6 gives no result",
    );
    assert_ends(test_of("rule: teem, resources: [good], result: pass", ""), 1, "the policy has no rule \"teem\"");
    assert_ends(test_of("rule: team, resource: good, result: pass", ""), 1, "did you mean \"resources\"?");
}

#[test]
fn formats_keep_text_as_text() {
    let wrong = "rule: team, resources: [bad], result: pass";
    assert_ends(test_of(wrong, " -o junit"), 1, "No team for &lt;é&gt; pass: 9");
    assert_ends(test_of(wrong, " -o markdown --detailed-results"), 1, "No team for \\<é\\> pass: 9");
    assert_ends(test_of(wrong, " -o json"), 1, "\"REASON\": \"Want pass, got fail\"");
    assert_ends(test_of(wrong, " --fail-only"), 1, "Test Summary: 1 out of 1 tests failed");
}

#[test]
fn apply_counts_and_places_failures() {
    let resources = RESOURCES.as_bytes();
    assert_ends(apply(POLICY, resources, ""), 1, "\npass: 1, fail: 1, warn: 0, error: 0, skip: 0 \n");
    assert_ends(apply(POLICY, resources, ""), 1, "at resources.yaml:6, by the rule at policy.yaml:6");
    assert_ends(apply(POLICY, resources, " --audit-warn --warn-exit-code 3"), 3, "fail: 0, warn: 1");
    assert_ends(apply(POLICY, resources, " -p --output-format json"), 1, r#""summary":{"error":0,"fail":1,"pass":1"#);
    assert_ends(apply(POLICY, resources, " --context a"), 1, "--context needs --cluster");
}

#[test]
fn generated_exceptions_excuse_the_violations() {
    let (_, exceptions) = apply(POLICY, RESOURCES.as_bytes(), " --generate-exceptions");
    let folder = folder_with(&[("exceptions.yaml", exceptions.as_bytes())]);
    assert_ends(
        run(folder.path(), "apply policy.yaml -r resources.yaml -e exceptions.yaml"),
        0,
        "fail: 0, warn: 0, error: 0, skip: 1",
    );
}

#[test]
fn untidy_files_read_the_same() {
    let clean = apply(POLICY, RESOURCES.as_bytes(), "");
    let windows = format!("\u{feff}{}---\n\n---\n", RESOURCES.replace('\n', "\r\n"));
    assert_eq!(apply(POLICY, windows.as_bytes(), ""), clean);
    assert_eq!(apply(POLICY, &Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes)), ""), clean);
    let list = "kind: List\nitems:\n- {apiVersion: v1, kind: Secret}\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    assert_ends(apply(POLICY, list.as_bytes(), ""), 1, "at resources.yaml:4,");
}

#[test]
fn faults_in_files_are_named_with_their_line() {
    let resources = RESOURCES.as_bytes();
    assert_ends(
        apply(&POLICY.replace("pattern", "patern"), resources, ""),
        1,
        "policy.yaml:8: unknown field \"spec.rules[0].validate.patern\"",
    );
    assert_ends(
        apply(&POLICY.replace("note }}", "note[ }}"), resources, ""),
        1,
        "policy.yaml:8: path: spec.rules[0].validate.message",
    );
    assert_ends(apply(POLICY, format!("{RESOURCES}---\na: b: c\n").as_bytes(), ""), 1, "resources.yaml:13: yaml: ");
    assert_ends(apply(POLICY, b"just: data", ""), 1, "resources.yaml:1: this is no Kubernetes object");
}

#[test]
fn no_object_is_passed_over() {
    let joined = RESOURCES.replacen("---\n", "", 1);
    assert_ends(apply(POLICY, joined.as_bytes(), ""), 1, "resources.yaml:7: metadata stands twice");
    let from_jq =
        ["a", "b"].map(|name| format!(r#"{{"apiVersion":"v1","kind":"ConfigMap","metadata":{{"name":"{name}"}}}}"#));
    assert_ends(apply(POLICY, from_jq.join("\n").as_bytes(), ""), 1, "at resources.yaml:2,");
    assert_ends(apply(POLICY, b"", ""), 0, "warning: --resource leads to no object");
}

#[test]
fn what_has_no_effect_is_named() {
    let resources = RESOURCES.as_bytes();
    let twice = format!("{POLICY}    name: other\n");
    assert_ends(apply(&twice, resources, ""), 1, "policy.yaml:9: spec.rules[0].name stands twice");
    assert_ends(apply(POLICY, resources, " -p -t"), 1, "--table has no effect beside --policy-report");
}

#[test]
fn values_count_or_are_refused() {
    let with = |values: &str| {
        run(
            folder_with(&[("values.yaml", values.as_bytes())]).path(),
            "apply policy.yaml -r resources.yaml -f values.yaml",
        )
    };
    let own = "Policies:\n- name: owned\n  Resources: [{name: bad, values: {request.object.data.note: given}}]";
    assert_ends(with(own), 1, "No team for given");
    assert_ends(with(&own.replace("values", "value")), 1, "values.yaml:3: unknown field \"value\"; did you mean");
    assert_ends(with("policies: {name: owned}"), 1, "values.yaml:1: policies must be a list");
}

#[test]
fn an_error_cannot_steer_the_terminal() {
    let policy = POLICY.replace("kyverno.io/v1", r#""kyverno.io/\e[2J""#);
    assert_ends(apply(&policy, RESOURCES.as_bytes(), ""), 1, r"in kyverno.io/\u{1b}[2J");
}

#[test]
fn runaway_rules_end_as_errors() {
    let with_check = |check: &str| format!("{}    validate: {check}\n", POLICY.split("    validate").next().unwrap());
    let notes = vec!["'x{{ request.object.data.note }}'"; 2000].join(", ");
    let resource = format!(
        "{{apiVersion: v1, kind: ConfigMap, data: {{note: 'x{{{{ request.object.data.note }}}}'}}, notes: [{notes}]}}"
    );
    let endless = "{deny: {conditions: [{key: 'x{{ request.object.data.note }}', operator: Equals, value: y}]}}";
    assert_ends(apply(&with_check(endless), resource.as_bytes(), ""), 1, "keep giving more variables");
    let nested = (0..4).fold("deny: {conditions: {any: []}}".to_owned(), |inner, _| {
        format!("foreach: [{{list: request.object.notes, {inner}}}]")
    });
    assert_ends(apply(&with_check(&format!("{{{nested}}}")), resource.as_bytes(), ""), 1, "too much work or memory");
}
