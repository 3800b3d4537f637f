//! `wherry snapshot`, `--from-snapshot`, and the stored formats.

use std::fs;
use std::path::Path;

use wherry_object::{Value, value};

use crate::api::{Cluster, workspace};
use crate::support::{failure, serve, wherry};

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const ENCRYPTION: &str =
    "{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration, resources: [{resources: [secrets],
    providers: [{aesgcm: {keys: [{name: one, secret: MDEyMzQ1Njc4OWFiY2RlZg==}]}}]}]}";

fn snapshot(folder: &Path, words: &str) -> String {
    let output =
        wherry(folder).arg("snapshot").args(words.split(' ')).env("KUBECONFIG", ".wherry/kubeconfig").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn with_secret(folder: &Path, flags: &[&str]) -> (Cluster, Value) {
    let cluster = Cluster::wherry_in(folder, flags);
    let secret = value!({"metadata": {"name": "key", "labels": {"app": "shop"}}, "data": {"a": "aHVzaCBodXNo"}});
    let created = cluster.connect().must(&format!("POST {SECRETS}"), &secret);
    (cluster, created)
}

fn secrets(cluster: &Cluster) -> Value {
    cluster.connect().must(&format!("GET {SECRETS}?labelSelector=app=shop"), Value::null())["items"].clone()
}

#[test]
fn a_running_server_is_saved_and_comes_back() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, (running, secret)) = (folder.path(), with_secret(folder.path(), &[]));
    assert_eq!(snapshot(folder, "save saved"), snapshot(folder, "save saved --data-dir=.wherry"));
    assert!(failure(wherry(folder).args(["snapshot", "restore", "saved"])).contains("in use by another process"));
    running.connect().must(&format!("DELETE {SECRETS}/key"), Value::null());
    drop(running);
    assert!(
        failure(wherry(folder).args(["snapshot", "restore", "saved"])).contains("objects; --overwrite deletes them")
    );

    for _ in 0..2 {
        let copy = Cluster::wherry_in(folder, &["--from-snapshot=saved"]);
        copy.connect().must(&format!("DELETE {SECRETS}/key"), Value::null());
    }
    snapshot(folder, "restore saved --overwrite");
    let restored = Cluster::wherry_in(folder, &[]);
    assert_eq!((secrets(&restored)[0].uid(), &secrets(&restored)[0]["data"]), (secret.uid(), &secret["data"]));
    let watch = format!("GET {SECRETS}?watch=1&resourceVersion={}", secret.resource_version());
    assert_eq!(restored.connect().must(&watch, Value::null())["object"]["code"].as_int(), Some(410));
}

#[test]
fn what_is_encrypted_at_rest_is_encrypted_in_a_snapshot() {
    let (folder, flag) = (tempfile::tempdir().unwrap(), "--encryption-provider-config=keys.yaml");
    fs::write(folder.path().join("keys.yaml"), ENCRYPTION).unwrap();
    let running = with_secret(folder.path(), &["--in-memory", flag]);
    snapshot(folder.path(), "save saved");
    drop(running);
    assert!(!String::from_utf8_lossy(&fs::read(folder.path().join("saved")).unwrap()).contains("aHVzaCBodXNo"));
    assert!(
        failure(serve(folder.path()).arg("--from-snapshot=saved"))
            .contains(r#"cannot read "default/key" in "secrets""#)
    );
    assert_eq!(
        secrets(&Cluster::wherry_in(folder.path(), &["--from-snapshot=saved", flag]))[0]["data"]["a"],
        "aHVzaCBodXNo"
    );
}

#[test]
fn a_cut_off_file_changes_nothing() {
    let (folder, whole) =
        (tempfile::tempdir().unwrap(), fs::read(workspace().join("tests/formats/1/snapshot")).unwrap());
    fs::write(folder.path().join("cut"), &whole[..whole.len() / 2]).unwrap();
    assert!(
        failure(wherry(folder.path()).args(["snapshot", "restore", "cut"])).contains("cut: it is cut off or damaged")
    );
    assert!(!folder.path().join(".wherry").exists());
}

#[test]
fn the_right_to_get_every_url_gives_no_snapshot() {
    let (cluster, rbac) = (Cluster::wherry(&["--in-memory"]), "POST /apis/rbac.authorization.k8s.io/v1");
    let api = &mut cluster.connect();
    api.must(
        &format!("{rbac}/clusterroles"),
        &value!({"metadata": {"name": "urls"}, "rules": [{"nonResourceURLs": ["*"], "verbs": ["get"]}]}),
    );
    let binding = value!({"metadata": {"name": "urls"}, "roleRef": {"kind": "ClusterRole", "name": "urls"}, "subjects": [{"kind": "User", "name": "bob"}]});
    api.must(&format!("{rbac}/clusterrolebindings"), &binding);
    let answer = api.send("GET /wherry/v1/snapshot", &[("authorization", "Bearer bob-token")], Vec::new()).unwrap();
    assert!(answer.status() == 403 && String::from_utf8_lossy(answer.body()).contains("cannot list"));
}

#[test]
fn format_1_opens() {
    let (folder, fixture) = (tempfile::tempdir().unwrap(), workspace().join("tests/formats/1"));
    fs::create_dir(folder.path().join(".wherry")).unwrap();
    fs::copy(fixture.join("store.db"), folder.path().join(".wherry/store.db")).unwrap();
    for flag in ["--data-dir=.wherry".into(), format!("--from-snapshot={}", fixture.join("snapshot").display())] {
        let cluster = Cluster::wherry_in(folder.path(), &[&flag]);
        assert_eq!(secrets(&cluster)[0]["data"]["a"], "aHVzaCBodXNo");
        let api = &mut cluster.connect();
        assert_eq!(api.must("GET /apis/example.com/v1/notes/minimal", Value::null()).kind(), "Note");
        let pods = api.must("GET /api/v1/pods?fieldSelector=spec.nodeName=node-1", Value::null());
        assert_eq!(pods["items"][0].name(), "web");
        let service = value!({"metadata": {"name": "other"}, "spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30009}]}});
        assert_eq!(api.call("POST /api/v1/namespaces/default/services", &service).unwrap().0, 422);
    }
}
