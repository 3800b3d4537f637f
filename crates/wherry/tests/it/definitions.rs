//! CustomResourceDefinitions beside webhooks that fail or refuse.

use wherry_object::{Value, value};

use crate::api::Cluster;
use crate::scenarios::webhooks::Webhooks;
use crate::support::wherry;

fn boats(conversion: Value) -> Value {
    let schema = value!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |name: &str| value!({"name": name, "served": true, "storage": name == "v1", "schema": &schema});
    value!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "boats.a.test"},
        "spec": {
            "group": "a.test", "scope": "Cluster", "names": {"plural": "boats", "kind": "Boat"},
            "versions": [version("v1"), version("v2")], "conversion": conversion,
        },
    })
}

#[test]
fn a_status_that_a_webhook_calls_a_conflict_is_not_tried_for_ever() {
    let mut address = Value::Null;
    let webhooks = Webhooks::start(Default::default(), |given| {
        address = given.clone();
        value!({"deny": {"answer": {"response.allowed": false, "response.status": {"code": 409, "reason": "Conflict"}}}})
    });
    let rule = value!({"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["customresourcedefinitions/status"]});
    let webhook = value!({
        "name": "deny.a.test", "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": format!("{}/deny", address["url"].text()), "caBundle": &address["ca"]},
    });
    let cluster = Cluster::wherry(&["--in-memory"]);
    let mut api = cluster.connect();
    api.must(
        "POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
        &value!({"metadata": {"name": "deny"}, "webhooks": [webhook]}),
    );
    api.must("POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions", &boats(Value::Null));
    assert_eq!(webhooks.take_reviews().items().len(), 1);
}

#[test]
fn check_takes_an_object_with_a_manager_in_another_version() {
    let client = value!({"service": {"namespace": "default", "name": "absent"}});
    let definition =
        boats(value!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}}));
    let manager = value!({"manager": "old", "operation": "Update", "apiVersion": "a.test/v2", "fieldsType": "FieldsV1", "fieldsV1": {"f:size": {}}});
    let boat = value!({"apiVersion": "a.test/v1", "kind": "Boat", "metadata": {"name": "a", "managedFields": [manager]}, "size": 1});
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("boats.yaml"), format!("---\n{definition}\n---\n{boat}\n")).unwrap();
    let output = wherry(folder.path()).args(["check", "--call-out", "-f", "boats.yaml"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
