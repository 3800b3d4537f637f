//! The controllers of the `standard` profile.

use wherry_object::{Value, value};

use crate::api::{Cluster, Connection};
use crate::scenarios::steps::send_until;

const SHOP: &str = "/api/v1/namespaces/shop";

fn comes_to(connection: &mut Connection, path: &str, code: i64) {
    let answer = send_until(connection, &value!({"request": format!("GET {SHOP}{path}"), "until": {"code": code}}));
    assert_eq!(answer["code"], Value::Int(code), "{path}");
}

#[test]
fn a_namespace_gets_its_account_and_goes_once_it_is_empty() {
    let cluster = Cluster::wherry(&["--in-memory", "--profile=standard"]);
    let api = &mut cluster.connect();
    api.must("POST /api/v1/namespaces", &value!({"metadata": {"name": "shop"}}));
    comes_to(api, "/serviceaccounts/default", 200);
    api.must(&format!("DELETE {SHOP}/serviceaccounts/default"), Value::null());
    comes_to(api, "/serviceaccounts/default", 200);

    let claim = value!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    api.must(&format!("POST {SHOP}/persistentvolumeclaims"), &value!({"metadata": {"name": "data"}, "spec": claim}));
    let volumes = value!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let pod = value!({"nodeName": "node-1", "volumes": volumes, "containers": [{"name": "a", "image": "a"}]});
    api.must(&format!("POST {SHOP}/pods"), &value!({"metadata": {"name": "user"}, "spec": pod}));
    api.must(&format!("DELETE {SHOP}"), Value::null());
    comes_to(api, "/serviceaccounts/default", 404);
    // No kubelet ends the pod, so it keeps the claim, and both keep the namespace.
    comes_to(api, "/persistentvolumeclaims/data", 200);
    api.must(&format!("DELETE {SHOP}/pods/user?gracePeriodSeconds=0"), Value::null());
    comes_to(api, "", 404);
}
