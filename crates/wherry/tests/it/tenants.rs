//! What one user does costs the others nothing.

use std::io::{Read, Write};

use wherry_object::{Value, json, value};

use crate::api::{Cluster, Connection};
use crate::scenarios::webhooks::Webhooks;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const ALICE: [(&str, &str); 1] = [("authorization", "Bearer alice-token")];

fn grant(api: &mut Connection, user: &str) {
    let binding = value!({"metadata": {"name": user}, "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [{"kind": "User", "name": user}]});
    api.must("POST /apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings", &binding);
}

#[test]
fn nothing_commits_after_a_timeout() {
    let mut address = Value::Null;
    let _webhooks = Webhooks::start(Default::default(), |given| {
        address = given.clone();
        value!({"slow": {"delay": 1}})
    });
    let rule = value!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["services"]});
    let webhook = value!({
        "name": "slow.a.test", "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"], "failurePolicy": "Ignore",
        "clientConfig": {"url": format!("{}/slow", address["url"].text()), "caBundle": &address["ca"]},
    });
    let cluster = Cluster::wherry(&["--in-memory"]);
    let api = &mut cluster.connect();
    let configuration = value!({"metadata": {"name": "slow"}, "webhooks": [webhook]});
    api.must("POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", &configuration);
    let services = "/api/v1/namespaces/default/services";
    let service = |name: &str, address: &str| value!({"metadata": {"name": name}, "spec": {"clusterIP": address, "ports": [{"port": 80}]}});

    let (code, _) = api.call(&format!("POST {services}?timeout=300ms"), &service("late", "10.96.0.9")).unwrap();
    assert_eq!(code, 504);
    // This one waits for the same webhook, so the first has had its answer.
    api.must(&format!("POST {services}"), &service("other", ""));
    assert_eq!(api.call(&format!("GET {services}/late"), Value::null()).unwrap().0, 404);
    api.must(&format!("POST {services}"), &service("heir", "10.96.0.9"));
}

#[test]
fn an_exhausted_budget_refuses_whatever_the_failure_policy() {
    let cluster = Cluster::wherry(&["--in-memory"]);
    let api = &mut cluster.connect();
    let rule =
        value!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]});
    // Each copy is within the limits of one evaluation.
    let copy = |number| value!({"name": format!("v{number}"), "expression": format!("dyn(object.data.a){}", " + dyn(object.data.a)".repeat(7))});
    let check = |number| value!({"expression": format!("type(variables.v{number}) == string")});
    let spec = value!({
        "failurePolicy": "Ignore", "matchConstraints": {"resourceRules": [rule]},
        "variables": Value::from_iter((0..50).map(copy)), "validations": Value::from_iter((0..50).map(check)),
    });
    let group = "POST /apis/admissionregistration.k8s.io/v1";
    api.must(&format!("{group}/validatingadmissionpolicies"), &value!({"metadata": {"name": "a"}, "spec": spec}));
    let binding = value!({"metadata": {"name": "a"}, "spec": {"policyName": "a", "validationActions": ["Audit"]}});
    api.must(&format!("{group}/validatingadmissionpolicybindings"), &binding);

    let map = |bytes| value!({"metadata": {"generateName": "a"}, "data": {"a": "x".repeat(bytes)}});
    api.must(&format!("POST {MAPS}"), &map(1000));
    for query in ["", "?dryRun=All"] {
        let (code, refusal) = api.call(&format!("POST {MAPS}{query}"), &map(1_000_000)).unwrap();
        assert_eq!(
            (code, refusal["message"].text()),
            (403, "the work takes more memory than the limit of 256 MiB for one request")
        );
    }
}

#[test]
fn long_selectors_select_among_many_labels() {
    let cluster = Cluster::wherry(&["--in-memory"]);
    let api = &mut cluster.connect();
    let start = api.must(&format!("GET {MAPS}"), Value::null());
    for (name, last) in [("wanted", "yes"), ("other", "no")] {
        let mut labels = Value::Map((0..20_000).map(|number| (format!("l{number}"), "")).collect());
        labels.set("z", last);
        api.must(&format!("POST {MAPS}"), &value!({"metadata": {"name": name, "labels": labels}}));
    }
    let absent = String::from_iter((0..8000).map(|number| format!("!z{number},")));
    let watch = format!(
        "GET {MAPS}?watch=1&timeoutSeconds=1&resourceVersion={}&labelSelector={absent}z=yes",
        start.resource_version()
    );
    let event = json::parse(api.send(&watch, &[], Vec::new()).unwrap().body()).unwrap();
    assert_eq!(event["object"].name(), "wanted");
}

#[test]
fn a_burst_expires_no_page_of_another_user() {
    let cluster = Cluster::wherry(&["--in-memory"]);
    let api = &mut cluster.connect();
    for name in ["a", "b"] {
        api.must("POST /api/v1/namespaces/kube-public/configmaps", &value!({"metadata": {"name": name}}));
    }
    let lists = ["/api/v1/namespaces/kube-public/configmaps", "/api/v1/configmaps"];
    let pages = lists.map(|list| api.must(&format!("GET {list}?limit=1"), Value::null()));
    let large = |number: usize| value!({"metadata": {"name": "large"}, "data": {"a": format!("{number}{}", "x".repeat(1_000_000))}});
    api.must(&format!("POST {MAPS}"), &large(0));
    for number in 1..150 {
        assert!(
            api.send(&format!("PUT {MAPS}/large"), &[], json::to_vec(&large(number))).unwrap().status().is_success()
        );
    }
    for (list, page) in lists.iter().zip(pages) {
        let next =
            api.must(&format!("GET {list}?limit=1&continue={}", page.metadata()["continue"].text()), Value::null());
        assert_eq!(next["items"][0].name(), "b");
    }
}

#[test]
fn stuck_requests_leave_seats_for_other_users() {
    let cluster =
        Cluster::wherry(&["--in-memory", "--max-requests-inflight=20", "--max-mutating-requests-inflight=10"]);
    let api = &mut cluster.connect();
    grant(api, "alice");
    grant(api, "bob");
    let head = format!(
        "POST {MAPS} HTTP/1.1\r\nHost: test\r\nAuthorization: {}\r\nExpect: 100-continue\r\nContent-Length: 100\r\n\r\n",
        ALICE[0].1
    );
    let mut stuck = Vec::from_iter((0..40).map(|_| cluster.client.connect()));
    for connection in &mut stuck {
        connection.write_all(head.as_bytes()).unwrap();
    }
    stuck[0].read_exact(&mut [0; 12]).unwrap();
    let answer =
        api.send(&format!("GET {MAPS}?timeout=8s"), &[("authorization", "Bearer bob-token")], Vec::new()).unwrap();
    assert_eq!(answer.status(), 200);
}
