//! `wherry check` on folders of plain manifests. What needs helm, kustomize or a real cluster is in `tests/interop`.

use tempfile::TempDir;
use wherry_object::{Value, json};

use crate::support::wherry;

const SERVICE: &str = "{apiVersion: v1, kind: Service, metadata: {name: till, namespace: shop}, spec: {type: NodePort, ports: [{port: 80}]}}";
const DEFINITION: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.a.test}
spec:
  group: a.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]";

fn policy(action: &str, resources: &str, rule: &str) -> String {
    format!(
        "{{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {{name: tidy}}, spec: {{rules: [{{name: a, \
         match: {{any: [{{resources: {resources}}}]}}, validate: {{failureAction: {action}, message: untidy, {rule}}}}}]}}}}"
    )
}

fn no_node_ports(action: &str) -> String {
    policy(action, "{kinds: [Service]}", "pattern: {spec: {type: '!NodePort'}}")
}

/// The lines of `pod` start at line 9.
fn deployment(name: &str, pod: &str) -> String {
    let pod = pod.replace('\n', "\n      ");
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}, namespace: shop}}\nspec:\n  \
         selector: {{matchLabels: {{app: {name}}}}}\n  template:\n    metadata: {{labels: {{app: {name}}}}}\n    spec:\n      {pod}\n"
    )
}

struct Folder(TempDir);

struct Run {
    code: i32,
    output: String,
    errors: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn run(&self, words: &str) -> Run {
        let output = wherry(self.0.path()).args(words.split_whitespace()).output().unwrap();
        let [text, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Run { code: output.status.code().unwrap(), output: text, errors }
    }

    fn report(&self, words: &str) -> Value {
        let Run { output, errors, .. } = self.run(&format!("check -o json {words}"));
        json::parse(output.as_bytes()).unwrap_or_else(|_| panic!("{errors}"))
    }

    /// Each as `severity file:line:column by`.
    fn findings(&self, words: &str) -> Vec<String> {
        let report = self.report(words);
        let describe = |it: &Value| {
            format!(
                "{} {}:{}:{} {}",
                it["severity"].text(),
                it["file"].text(),
                it["line"],
                it["column"],
                it["by"].text()
            )
        };
        report["objects"].items().iter().flat_map(|it| it["findings"].items()).map(describe).collect()
    }
}

const NOTHING: [&str; 0] = [];

#[test]
fn a_broken_file_is_named_and_the_others_are_checked() {
    let folder = Folder::with(&[
        ("a/broken.yaml", "apiVersion: v1\nkind: Pod\nmetadata: a: b"),
        ("a/settings.yaml", "colour: green"),
        ("a/wrong.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: B}}"),
        ("ignored/wrong.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: C}}"),
        (".gitignore", "ignored/"),
    ]);
    let Run { code, output, errors } = folder.run("check .");
    assert_eq!((code, errors.starts_with("error: a/broken.yaml:3: ")), (2, true), "{errors}");
    assert!(output.ends_with("1 object: 0 admitted, 1 refused, 0 warnings, 1 unreadable\n"), "{output}");
    assert_eq!(folder.run("check . --exclude broken.yaml").code, 1);
    assert_eq!(folder.findings(". --exclude a/ --no-ignore").len(), 1);
}

#[test]
fn a_finding_points_at_its_field() {
    let container = |more: &str| deployment("a", &format!("containers:\n- name: a\n  image: a\n  {more}"));
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}";
    let by_cel = policy(
        "Enforce",
        "{kinds: [Deployment]}",
        "cel: {expressions: [{expression: 'object.spec.template.spec.?hostname.orValue(\"\") == \"\"', message: no name}]}",
    );
    for (manifest, given, flags, wanted) in [
        (container("env: [{name: A, value: 1}]"), namespace, "", "12:25 decoding"),
        (container("resources: {limits: {memory: 5MB}}"), namespace, "", "12:30 decoding"),
        (container("env: [{name: A, value: 1}]"), namespace, "--server-side", "12:25 decoding"),
        (container("colour: green"), namespace, "--server-side", "12:9 decoding"),
        (container("securityContext: {privileged: true}"), namespace, "", "12:27 PodSecurity"),
        (
            container("securityContext: {runAsUser: 5}"),
            namespace,
            "--profile=openshift",
            "12:27 SecurityContextConstraint",
        ),
        (deployment("a", "containers: [{name: a, image: a}]\nhostname: a"), &by_cel, "", "10:7 ClusterPolicy tidy"),
    ] {
        let folder = Folder::with(&[("a.yaml", &manifest), ("given.yaml", given)]);
        assert_eq!(
            folder.findings(&format!("a.yaml --policy given.yaml {flags}"))[0],
            format!("error a.yaml:{wanted}")
        );
    }
}

#[test]
fn a_kind_without_a_definition_is_left_out_and_still_judged_by_policies() {
    let gadget = "{apiVersion: b.test/v1, kind: Gadget, metadata: {name: a}, size: 9}";
    let small = policy("Enforce", "{kinds: [Gadget]}", "pattern: {size: '<5'}");
    let folder = Folder::with(&[("a.yaml", gadget), ("policy.yaml", &small)]);
    let Run { code, output, .. } = folder.run("check a.yaml");
    assert!(code == 0 && output.ends_with("1 object: 0 admitted, 0 refused, 0 warnings, 1 left out\n"), "{output}");
    assert_eq!(folder.run("check a.yaml --strict").code, 1);
    assert_eq!(folder.findings("."), ["error a.yaml:1:60 ClusterPolicy tidy"]);
}

#[test]
fn a_misspelt_kind_or_group_stays_an_error() {
    for kind in [
        "apps/v1, kind: Deploymnet",
        "networking.k8s.oi/v1, kind: Ingress",
        "a.test/v1, kind: Wigdet",
        "a.test/v2, kind: Widget",
    ] {
        let folder = Folder::with(&[
            ("crds/a.yaml", DEFINITION),
            ("b/a.yaml", &format!("{{apiVersion: {kind}, metadata: {{name: a}}}}")),
        ]);
        assert_eq!(folder.run("check .").code, 1, "{kind}");
    }
}

#[test]
fn folders_are_checked_apart_and_borrow_what_they_need() {
    let widget = |size| format!("{{apiVersion: a.test/v1, kind: Widget, metadata: {{name: a}}, size: {size}}}");
    let folder = Folder::with(&[
        ("a/widget.yaml", &widget("1")),
        ("b/widget.yaml", &widget("big")),
        ("c/pod.yaml", &deployment("a", "serviceAccountName: till\ncontainers: [{name: a, image: a}]")),
        ("d/service.yaml", SERVICE),
        ("shared/account.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: till, namespace: shop}}"),
        ("shared/definition.yaml", DEFINITION),
        ("shared/policy.yaml", &no_node_ports("Enforce")),
    ]);
    assert_eq!(
        folder.findings("."),
        ["error b/widget.yaml:1:60 validation", "error d/service.yaml:1:81 ClusterPolicy tidy"]
    );
}

#[test]
fn a_units_verdict_does_not_depend_on_those_before_it() {
    let taken = SERVICE.replace("port: 80", "port: 80, nodePort: 30080");
    let folder = Folder::with(&[]);
    for number in 0..500 {
        folder.write(&format!("{number}/a.yaml"), &taken.replace("till", &format!("till-{number}")));
    }
    assert_eq!(folder.findings("."), NOTHING);
}

#[test]
fn audits_warn_and_exceptions_count() {
    let exception = "{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: a, namespace: shop}, spec: \
        {exceptions: [{policyName: tidy, ruleNames: [a]}], match: {any: [{resources: {kinds: [Service]}}]}}}";
    let folder = Folder::with(&[
        ("a.yaml", SERVICE),
        ("audit.yaml", &no_node_ports("Audit")),
        ("enforce.yaml", &no_node_ports("Enforce")),
        ("exception.yaml", exception),
    ]);
    assert_eq!(folder.findings("a.yaml audit.yaml"), ["warning a.yaml:1:81 ClusterPolicy tidy"]);
    assert_eq!(folder.findings("a.yaml exception.yaml --policy enforce.yaml"), NOTHING);
    assert_eq!(folder.run("check a.yaml exception.yaml --policy enforce.yaml --exceptionNamespace=other").code, 1);
}

#[test]
fn a_namespace_that_was_made_up_is_named_and_one_that_kubectl_printed_counts() {
    let selecting = policy("Enforce", "{kinds: [Service], namespaceSelector: {matchLabels: {tier: a}}}", "deny: {}");
    let dump = "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: b, resourceVersion: '9', labels: {tier: a}}}]}";
    let folder = Folder::with(&[("a.yaml", SERVICE), ("policy.yaml", &selecting), ("dump.yaml", dump)]);
    let report = folder.report("a.yaml --policy policy.yaml");
    assert!(report["leftOut"][0].text().starts_with("the labels of the namespace shop"), "{report}");
    assert_eq!(folder.run("check a.yaml --policy policy.yaml dump.yaml").code, 1);
    assert!(folder.run("policy apply policy.yaml -r a.yaml -r dump.yaml").output.contains("fail: 1"));
}

#[test]
fn what_is_filled_in_later_is_no_fault_and_hides_none() {
    let secret = "{apiVersion: v1, kind: Secret, type: kubernetes.io/dockerconfigjson, metadata: {name: a}, \
        data: {.dockerconfigjson: 'ENC[AES256_GCM,data:a]'}, sops: {version: '3'}}";
    let templated = deployment("'${APP}'", "containers: [{name: a, image: a, ports: [{containerPort: '${PORT}'}]}]");
    let folder = Folder::with(&[("secret.yaml", secret), ("app.yaml", &templated)]);
    assert_eq!(folder.findings("."), NOTHING);
    assert!(folder.run("check .").output.contains("left out: the value of ${PORT}"));
    assert_eq!(folder.findings(". --var APP=No_Name").first().unwrap(), "error app.yaml:3:12 validation");
    folder.write("app.yaml", &templated.replace("name: a,", "name: B,"));
    assert_eq!(folder.findings("."), ["error app.yaml:9:21 validation"]);
}

#[test]
fn an_object_that_is_too_large_for_its_way_gets_a_warning() {
    let large = |kibibytes: usize| {
        format!("{{apiVersion: b.test/v1, kind: Gadget, metadata: {{name: a}}, text: {}}}", "a".repeat(kibibytes << 10))
    };
    let folder = Folder::with(&[("a.yaml", &large(300)), ("b.yaml", &large(1600))]);
    assert!(folder.run("check a.yaml").output.contains("client-side apply would refuse it"));
    assert_eq!(folder.findings("a.yaml --server-side"), NOTHING);
    assert!(folder.run("check b.yaml --server-side").output.contains("etcd would refuse it"));
}

#[test]
fn one_cause_is_told_once_and_errors_come_first() {
    let services = (0..50).map(|number| SERVICE.replace("till", &format!("till-{number}")));
    let manifests = Vec::from_iter(services.chain(["{apiVersion: v1, kind: ConfigMap, metadata: {name: B}}".into()]));
    let folder = Folder::with(&[("a.yaml", &manifests.join("\n---\n")), ("audit.yaml", &no_node_ports("Audit"))]);
    let output = folder.run("check .").output;
    assert!(output.starts_with("a.yaml:101: error: ") && output.contains("the same in 49 more"), "{output}");
    assert_eq!(output.matches("untidy").count(), 1, "{output}");
}

#[test]
fn a_baseline_accepts_known_findings_wherever_they_move_and_no_others() {
    let folder = Folder::with(&[("a.yaml", SERVICE), ("policy.yaml", &no_node_ports("Enforce"))]);
    folder.write(".wherry.yaml", "paths: [.]\nbaseline: known.yaml\nstrict: true");
    assert_eq!(folder.run("check").code, 2);
    assert_eq!(folder.run("check --update-baseline --baseline known.yaml").code, 0);
    folder.write("a.yaml", &format!("# moved\n{SERVICE}"));
    assert!(folder.run("check").output.ends_with("0 refused, 0 warnings, 1 accepted by the baseline\n"));
    folder.write("b.yaml", &SERVICE.replace("till", "other"));
    assert_eq!(folder.findings(""), ["error b.yaml:1:82 ClusterPolicy tidy"]);
}

#[test]
fn a_settings_file_cannot_allow_what_reaches_out() {
    for (settings, cause) in [
        ("allow-plugins: true", ".wherry.yaml:1: --allow-plugins is taken only from the command line"),
        ("exclud: [a]", "did you mean exclude?"),
        ("strict: 1", "strict must be true or false"),
        ("output: pdf", "with .wherry.yaml: invalid value 'pdf'"),
    ] {
        let Run { code, errors, .. } = Folder::with(&[("a.yaml", SERVICE), (".wherry.yaml", settings)]).run("check .");
        assert!(code == 2 && errors.contains(cause), "{errors}");
    }
}
