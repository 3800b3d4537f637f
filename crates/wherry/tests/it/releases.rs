//! Which release of Kubernetes is served, and what becomes of stored state when it changes.

use std::path::Path;
use std::time::Duration;

use wherry_object::{Value, value};

use crate::api::{Cluster, Connection, workspace};
use crate::support::{Client, Running, failure, serve, start, wherry};

const DRIVERS: &str = "/apis/storage.k8s.io/v1/csidrivers";

/// With no release chosen but by `flags`.
fn started(folder: &Path, flags: &[&str]) -> (Running, Connection) {
    std::fs::write(folder.join("tokens.csv"), crate::api::TOKENS).unwrap();
    let (server, _) = start(serve(folder).arg("--token-auth-file=tokens.csv").args(flags));
    (server, Connection::open(&Client::from_kubeconfig(&folder.join(".wherry/kubeconfig"))).unwrap())
}

fn minor(folder: &Path, flags: &[&str]) -> Value {
    started(folder, flags).1.must("GET /version", Value::null())["minor"].clone()
}

#[test]
fn new_state_is_of_the_default_release_and_keeps_the_one_that_it_was_last_given() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(minor(folder.path(), &[]), "36");
    assert_eq!(minor(folder.path(), &["--emulated-version=1.37"]), "37");
    assert_eq!(minor(folder.path(), &[]), "37");
}

#[test]
fn state_that_records_no_release_is_of_the_first() {
    let folder = tempfile::tempdir().unwrap();
    let flag = format!("--from-snapshot={}", workspace().join("tests/formats/1/snapshot").display());
    assert_eq!(minor(folder.path(), &[&flag]), "34");
    assert_eq!(minor(folder.path(), &[&flag, "--emulated-version=1.36"]), "36");
}

#[test]
fn objects_go_up_through_every_release_and_not_down_past_a_field() {
    let folder = tempfile::tempdir().unwrap();
    let driver = value!({"metadata": {"name": "disks"}, "spec": {"tokenRequests": [{"audience": "a"}]}});
    let created = started(folder.path(), &["--emulated-version=1.34"]).1.must(&format!("POST {DRIVERS}"), &driver);
    for release in ["1.35", "1.36", "1.37"] {
        let (_server, mut api) = started(folder.path(), &[&format!("--emulated-version={release}")]);
        let mut stored = api.must(&format!("GET {DRIVERS}/disks"), Value::null());
        assert_eq!((stored.uid(), &stored["spec"]["tokenRequests"]), (created.uid(), &driver["spec"]["tokenRequests"]));
        stored.entry("spec").set("serviceAccountTokenInSecrets", true);
        let updated = api.must(&format!("PUT {DRIVERS}/disks"), &stored);
        assert_eq!(updated["spec"]["serviceAccountTokenInSecrets"], Value::Bool(true));
    }
    let refusal = failure(serve(folder.path()).arg("--emulated-version=1.34"));
    assert!(refusal.contains("CSIDriver disks has spec.") && refusal.contains("--emulated-version"), "{refusal}");
    assert_eq!(minor(folder.path(), &[]), "37");
}

#[test]
fn the_audit_log_is_rotated_by_the_rules_of_the_stored_release() {
    // A size of 0 turns rotation off from 1.36, and stands for 100 MiB before.
    let is_rotated = |release: &str| {
        let folder = tempfile::tempdir().unwrap();
        drop(started(folder.path(), &[&format!("--emulated-version={release}")]));
        let policy = "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata}]}";
        std::fs::write(folder.path().join("policy.yaml"), policy).unwrap();
        let (log, full) = (folder.path().join("audit.log"), 100 << 20);
        std::fs::File::create(&log).unwrap().set_len(full).unwrap();
        let flags = ["--audit-policy-file=policy.yaml", "--audit-log-path=audit.log", "--audit-log-maxsize=0"];
        let (_server, mut api) = started(folder.path(), &flags);
        api.must("GET /version", Value::null());
        std::fs::metadata(&log).map_or(true, |log| log.len() < full)
    };
    assert_eq!(["1.34", "1.36"].map(is_rotated), [true, false]);
}

#[test]
fn each_release_serves_its_own_kinds() {
    let served = |flags: &[&str]| {
        let cluster = Cluster::wherry(&[&["--in-memory"], flags].concat());
        ["admissionregistration.k8s.io/v1/mutatingadmissionpolicies", "certificates.k8s.io/v1/clustertrustbundles"]
            .map(|path| cluster.connect().call(&format!("GET /apis/{path}"), Value::null()).unwrap().0)
    };
    assert_eq!(served(&["--emulated-version=1.35"]), [404, 404]);
    assert_eq!(served(&["--emulated-version=1.36"]), [200, 404]);
    assert_eq!(served(&["--emulated-version=1.37"]), [200, 200]);
}

/// The hashes are those of the real servers.
#[test]
fn discovery_names_the_version_in_which_a_release_writes_to_etcd() {
    let hash = |release: &str, group: &str, name: &str| {
        let cluster = Cluster::wherry(&["--in-memory", &format!("--emulated-version={release}")]);
        let listed = cluster.connect().must(&format!("GET /apis/{group}.k8s.io/v1"), Value::null());
        listed["resources"].items().iter().find(|it| it["name"] == name).unwrap()["storageVersionHash"].clone()
    };
    assert_eq!(hash("1.34", "resource", "resourceclaims"), "EJAWH5WrAYg=");
    assert_eq!(hash("1.35", "resource", "resourceclaims"), "wgAZaHcZxUg=");
    assert_eq!(hash("1.35", "storage", "volumeattributesclasses"), "Bl3MtjZ/n/s=");
    assert_eq!(hash("1.36", "admissionregistration", "mutatingadmissionpolicies"), "LYmCf+UMVdg=");
}

/// Model-labelled, from the changelog of 1.37.
#[test]
fn the_changes_of_1_37_hold_only_there() {
    let answers = |release: &str| {
        let cluster = Cluster::wherry(&["--in-memory", "--disable-admission-plugins=ServiceAccount", release]);
        let api = &mut cluster.connect();
        let named = |spec: Value| value!({"metadata": {"name": "a"}, "spec": spec});
        let containers = value!([{"name": "a", "image": "a"}]);

        let target = value!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"});
        let autoscaler = named(value!({"scaleTargetRef": target, "maxReplicas": 2}));
        let autoscaler = api.must("POST /apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers", &autoscaler);

        let spec = value!({"containers": &containers, "volumes": [{"name": "a", "image": {}}]});
        let template = value!({"metadata": {"name": "a"}, "template": {"spec": spec}});
        let without_reference = api.call("POST /api/v1/namespaces/default/podtemplates", &template).unwrap().0;

        let claims = value!([{"name": "a", "resourceClaimTemplateName": "a"}]);
        let pod = named(value!({"containers": containers, "resourceClaims": claims}));
        api.must("POST /api/v1/namespaces/default/pods", &pod);
        let mut report = |status: Value| {
            let pod = value!({"metadata": {"name": "a"}, "spec": &pod["spec"], "status": status});
            api.call("PUT /api/v1/namespaces/default/pods/a/status", &pod).unwrap()
        };
        report(value!({"resourceClaimStatuses": [{"name": "a", "resourceClaimName": "b"}]}));
        let kept_claims = report(value!({})).1["status"]["resourceClaimStatuses"].items().len();
        let user = value!({"linux": {"uid": 3_000_000_000_i64, "gid": 0}});
        let large_uid = report(value!({"containerStatuses": [{"name": "a", "user": user}]})).0;

        let by_pool = "GET /apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.pool.name=a";
        let by_pool = api.call(by_pool, Value::null()).unwrap().0;
        let table = [("accept", "application/json;as=Table;g=meta.k8s.io;v=v1")];
        let table =
            api.send("GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions", &table, Vec::new()).unwrap();
        let columns = wherry_object::json::parse(table.body()).unwrap()["columnDefinitions"].items().len();
        (autoscaler.generation(), without_reference, kept_claims, large_uid, by_pool, columns)
    };
    assert_eq!(answers("--emulated-version=1.36"), (0, 201, 0, 422, 400, 2));
    assert_eq!(answers("--emulated-version=1.37"), (1, 422, 1, 200, 200, 8));
}

#[test]
fn a_mutating_admission_policy_works_in_whichever_version_is_served() {
    let gate = "--feature-gates=MutatingAdmissionPolicy=true";
    for (version, flags) in [
        ("v1", &["--emulated-version=1.36"][..]),
        ("v1beta1", &["--emulated-version=1.35", gate, "--runtime-config=admissionregistration.k8s.io/v1beta1"]),
        ("v1alpha1", &["--emulated-version=1.34", gate, "--runtime-config=admissionregistration.k8s.io/v1alpha1"]),
    ] {
        let cluster = Cluster::wherry(&[&["--in-memory"], flags].concat());
        let (mut api, group) = (cluster.connect(), format!("/apis/admissionregistration.k8s.io/{version}"));
        let rule =
            value!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]});
        let mutation = value!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": "Object{data: {'a': 'b'}}"}});
        let spec = value!({"matchConstraints": {"resourceRules": [rule]}, "mutations": [mutation], "reinvocationPolicy": "Never"});
        api.must(
            &format!("POST {group}/mutatingadmissionpolicies"),
            &value!({"metadata": {"name": "p"}, "spec": spec}),
        );
        let binding = value!({"metadata": {"name": "p"}, "spec": {"policyName": "p"}});
        api.must(&format!("POST {group}/mutatingadmissionpolicybindings"), &binding);
        let created = api.must("POST /api/v1/namespaces/default/configmaps", &value!({"metadata": {"name": "c"}}));
        assert_eq!(created["data"]["a"], "b", "{version}");
    }
}

#[test]
fn check_names_the_release_in_which_something_arrives() {
    let folder = tempfile::tempdir().unwrap();
    let manifests = "
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: a}, spec: {serviceAccountTokenInSecrets: false}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {hostnameOverride: c, containers: [{name: d, image: e}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicy, metadata: {name: f}}";
    std::fs::write(folder.path().join("app.yaml"), manifests).unwrap();
    let output = wherry(folder.path()).args(["check", "--kubernetes-version=1.34", "-f", "app.yaml"]).output().unwrap();
    let report = Vec::from_iter(str::from_utf8(&output.stdout).unwrap().split_whitespace()).join(" ");
    for expected in [
        "The field arrives in Kubernetes 1.35",
        "HostnameOverride is off; it arrives in 1.35",
        "arrives in Kubernetes 1.36",
    ] {
        assert!(report.contains(expected), "{expected}: {report}");
    }
}

#[test]
fn embedded_json_keeps_its_bytes_through_a_patch_and_in_protobuf() {
    const DATA: &str = r#"{"z":"a \u0026\u0026 b","id":18446744073709551557}"#;
    let cluster = Cluster::wherry(&["--in-memory"]);
    let (mut api, path) = (cluster.connect(), "/apis/apps/v1/namespaces/default/controllerrevisions");
    let body = format!(r#"{{"metadata":{{"name":"r"}},"revision":1,"data":{DATA}}}"#);
    api.send(&format!("POST {path}"), &[], body.into()).unwrap();
    let patch = [("content-type", "application/merge-patch+json")];
    assert_eq!(api.send(&format!("PATCH {path}/r"), &patch, r#"{"revision":2}"#.into()).unwrap().status(), 200);
    for accept in ["application/json", "application/vnd.kubernetes.protobuf"] {
        let answer = api.send(&format!("GET {path}/r"), &[("accept", accept)], Vec::new()).unwrap();
        assert!(String::from_utf8_lossy(answer.body()).contains(DATA), "{accept}");
    }
}

#[test]
fn the_server_gives_a_lease_to_its_candidate() {
    let flags = ["--in-memory", "--feature-gates=CoordinatedLeaderElection=true", "--runtime-config=api/beta=true"];
    let cluster = Cluster::wherry(&flags);
    let mut api = cluster.connect();
    let path = "/apis/coordination.k8s.io/v1beta1/namespaces/default/leasecandidates";
    let spec = value!({"leaseName": "work", "binaryVersion": "1.34.0", "emulationVersion": "1.34.0", "strategy": "OldestEmulationVersion"});
    api.must(&format!("POST {path}"), &value!({"metadata": {"name": "one"}, "spec": spec}));
    let holder = (0..600).find_map(|_| {
        std::thread::sleep(Duration::from_millis(50));
        let mut candidate = api.must(&format!("GET {path}/one"), Value::null());
        if let Some(ping) = candidate["spec"].get("pingTime").cloned() {
            candidate.entry("spec").set("renewTime", ping);
            api.call(&format!("PUT {path}/one"), &candidate).unwrap();
        }
        let lease =
            api.call("GET /apis/coordination.k8s.io/v1/namespaces/default/leases/work", Value::null()).unwrap().1;
        lease["spec"].get("holderIdentity").cloned()
    });
    assert_eq!(holder, Some("one".into()));
}
