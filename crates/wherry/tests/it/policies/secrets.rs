//! What a Secret holds stays in the Secret.

use std::fs;

use super::*;

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const ENCODED: &str = "c3dvcmRmaXNoLXN3b3JkZmlzaA==";

#[test]
fn pending_work_keeps_a_deleted_secret_encrypted_and_unserved() {
    let folder = tempfile::tempdir().unwrap();
    let provider = value!({"aesgcm": {"keys": [{"name": "one", "secret": format!("{:A<43}=", "")}]}});
    let resources = value!([{"resources": ["secrets"], "providers": [provider]}]);
    let keys =
        value!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources});
    fs::write(folder.path().join("keys"), keys.to_string()).unwrap();
    let start =
        || Api::of(Cluster::wherry_in(folder.path(), &["--profile=standard", "--encryption-provider-config=keys"]));
    let mut api = start();
    let rule = "generate: {apiVersion: v1, kind: ConfigMap, name: gone, namespace: later, data: {data: {length: '{{ length(request.oldObject.data.a) | to_string(@) }}'}}}";
    api.create(CLASSIC, &classic("a", "Secret], operations: [DELETE", rule));
    api.create(SECRETS, &format!("{{metadata: {{name: a}}, data: {{a: {ENCODED}}}}}"));
    api.delete(&format!("{SECRETS}/a"));
    let pending = api.get(REQUESTS);
    assert!(pending["items"].items().len() == 1 && !pending.to_string().contains(ENCODED), "{pending}");
    drop(api);
    for file in fs::read_dir(folder.path().join(".wherry")).unwrap().map(|file| file.unwrap().path()) {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).contains(ENCODED), "{file:?}");
    }

    let mut api = start();
    api.create("/api/v1/namespaces", "metadata: {name: later}");
    api.until("/api/v1/namespaces/later/configmaps/gone", |made| made["data"]["length"] == "28");
}

#[test]
fn events_and_reports_quote_no_value() {
    let api = &mut Api::start(&[]);
    let message = "'saw {{ request.object.data.a }} or {{ base64_decode(request.object.data.a) }}'";
    api.create(
        CLASSIC,
        &classic("a", "Secret", &format!("validate: {{failureAction: Audit, message: {message}, deny: {{}}}}")),
    );
    api.create(SECRETS, &format!("{{metadata: {{name: a}}, data: {{a: {ENCODED}}}}}"));
    for path in ["/api/v1/events", "/apis/wgpolicyk8s.io/v1alpha2/policyreports"] {
        let text = api.until(path, |list| list.to_string().contains("saw ")).to_string();
        assert!(text.contains("saw **REDACTED** or **REDACTED**") && !text.contains("swordfish"), "{text}");
    }
}
