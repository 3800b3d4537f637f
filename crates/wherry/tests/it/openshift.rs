//! The `openshift` profile. No OpenShift runs here, so each case states what it expects: see `tests/openshift/README.md`.

use std::collections::HashSet;

use wherry_object::{Value, json, value};

use crate::api::{Cluster, workspace};
use crate::scenarios::steps::send_until;
use crate::support::{failure, serve};

const FLAGS: [&str; 2] = ["--in-memory", "--profile=openshift"];
const UID_RANGE: &str = "openshift.io/sa.scc.uid-range";

fn read(name: &str) -> Vec<u8> {
    std::fs::read(workspace().join("tests/openshift").join(name)).unwrap()
}

#[test]
fn pods_get_the_constraint_that_the_cases_name() {
    let cluster = Cluster::wherry(&FLAGS);
    let api = &mut cluster.connect();
    for (number, case) in json::parse(&read("scc.json")).unwrap().items().iter().enumerate() {
        let namespace = format!("case-{number}");
        let range = "1000650000/10000";
        let wanted = &case["expect"];
        let annotations = value!({(UID_RANGE): range, "openshift.io/sa.scc.mcs": "s0:c26,c5"});
        api.must("POST /api/v1/namespaces", &value!({"metadata": {"name": &*namespace, "annotations": annotations}}));
        let _ = api.call(
            &format!("POST /api/v1/namespaces/{namespace}/serviceaccounts"),
            &value!({"metadata": {"name": "default"}}),
        );
        let account = value!({"kind": "ServiceAccount", "name": "default", "namespace": &*namespace});
        let grants =
            case["grants"].items().iter().map(|scc| (format!("system:openshift:scc:{}", scc.text()), account.clone()));
        for (role, subject) in
            grants.chain([("system:aggregate-to-edit".into(), value!({"kind": "User", "name": "alice"}))])
        {
            let binding = value!({"metadata": {"name": &*role}, "roleRef": {"kind": "ClusterRole", "name": &*role}, "subjects": [subject]});
            api.must(&format!("POST /apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings"), &binding);
        }
        let step = value!({"request": format!("POST /api/v1/namespaces/{namespace}/pods"), "as": "alice", "body": &case["pod"]});
        let pod = send_until(api, &step)["body"].clone();
        let name = case["name"].text();
        assert_eq!(pod.metadata()["annotations"]["openshift.io/scc"], wanted["scc"], "{name}: {pod}");
        for (pointer, value) in wanted["fields"].entries() {
            let step =
                |it: &Value, key: &str| key.parse().map_or(&it[&*key.replace("~1", "/")], |at: usize| &it[at]).clone();
            assert_eq!(
                pointer.split('/').skip(1).fold(pod.clone(), |it, key| step(&it, key)),
                *value,
                "{name}: {pointer}"
            );
        }
        for part in wanted["message_contains"].items() {
            assert!(pod["message"].text().contains(part.text()), "{name}: {pod}");
        }
    }
}

#[test]
fn no_two_namespaces_share_a_range_even_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    // The first namespaces are made by a profile that knows nothing of ranges.
    for (round, profile) in ["--profile=bare", "--profile=openshift", "--profile=openshift"].into_iter().enumerate() {
        let cluster = Cluster::wherry_in(folder.path(), &[profile]);
        std::thread::scope(|threads| {
            for thread in 0..4 {
                let mut api = cluster.connect();
                let create = move |number| {
                    api.must(
                        "POST /api/v1/namespaces",
                        &value!({"metadata": {"name": format!("n-{round}-{thread}-{number}")}}),
                    )
                };
                threads.spawn(move || (0..10).map(create).count());
            }
        });
    }
    let all = Cluster::wherry_in(folder.path(), &["--profile=openshift"])
        .connect()
        .must("GET /api/v1/namespaces", Value::null());
    for key in [UID_RANGE, "openshift.io/sa.scc.mcs"] {
        let given = HashSet::<_>::from_iter(
            all["items"].items().iter().filter_map(|it| it.metadata()["annotations"][key].as_str()),
        );
        assert_eq!(given.len(), all["items"].items().len());
    }
}

#[test]
fn a_bad_plugin_setting_stops_the_start_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let setting = value!({"apiVersion": "network.openshift.io/v1", "kind": "ExternalIPRangerAdmissionConfig", "externalIPNetworkCIDRs": ["10.0.0.0/99"]});
    let admission = value!({"pluginConfig": {"network.openshift.io/ExternalIPRanger": {"configuration": setting}}});
    let file = value!({"apiVersion": "kubecontrolplane.config.openshift.io/v1", "kind": "KubeAPIServerConfig", "admission": admission, "corsAllowedOrigins": ["a"]});
    std::fs::write(folder.path().join("openshift.json"), file.to_string()).unwrap();
    let complaint = failure(serve(folder.path()).arg("--openshift-config=openshift.json"));
    for part in [
        "--openshift-config has been deprecated",
        "corsAllowedOrigins",
        "ExternalIPRanger: externalIPNetworkCIDRs[0]: Invalid value",
    ] {
        assert!(complaint.contains(part), "{complaint}");
    }
}
