//! Creates that wait for a webhook while their namespace is changed or deleted.

use wherry_object::{Value, value};
use wherry_transport::TrustedAuthorities;

use crate::api::{Cluster, Connection};
use crate::observed::eventually;
use crate::scenarios::webhooks::Webhooks;

const NAMESPACES: &str = "/api/v1/namespaces";

fn namespace(api: &mut Connection, name: &str) {
    api.must(&format!("POST {NAMESPACES}"), &value!({"metadata": {"name": name}}));
}

fn remove(api: &mut Connection, name: &str) {
    let mut terminating = api.must(&format!("DELETE {NAMESPACES}/{name}"), Value::null());
    terminating.set("spec", Value::empty_map());
    api.must(&format!("PUT {NAMESPACES}/{name}/finalize"), &terminating);
}

#[test]
fn a_create_commits_only_in_the_active_namespace_that_admitted_it() {
    let cluster = Cluster::wherry(&[]);
    let api = &mut cluster.connect();
    let mut address = Value::Null;
    let webhooks = Webhooks::start(TrustedAuthorities::default(), |given| {
        address = given.clone();
        value!({"slow": {"delay": 4}})
    });
    let webhook = value!({
        "name": "slow.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
        "clientConfig": {"url": format!("{}/slow", address["url"].text()), "caBundle": &address["ca"]},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["CREATE"]}],
    });
    let configuration = value!({"metadata": {"name": "slow"}, "webhooks": [webhook]});
    api.must("POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", &configuration);
    let names = ["labelled", "terminating", "charged", "gone", "replaced"];
    for name in names {
        namespace(api, name);
    }
    let quotas = format!("{NAMESPACES}/charged/resourcequotas");
    let mut quota = api.must(&format!("POST {quotas}"), &value!({"metadata": {"name": "few"}}));
    quota.set("status", value!({"hard": {"secrets": "9"}, "used": {"secrets": "0"}}));
    let quota = api.must(&format!("PUT {quotas}/few/status"), &quota);

    let creates = names.map(|name| {
        let mut api = cluster.connect();
        let secret = value!({"metadata": {"name": "key"}});
        std::thread::spawn(move || api.call(&format!("POST {NAMESPACES}/{name}/secrets"), &secret).unwrap())
    });
    let mut waiting = 0;
    eventually(|| {
        waiting += webhooks.take_reviews().items().len();
        (waiting == names.len()).then_some(())
    });
    api.must(&format!("PUT {NAMESPACES}/labelled"), &value!({"metadata": {"name": "labelled", "labels": {"a": "b"}}}));
    for name in ["terminating", "charged"] {
        api.must(&format!("DELETE {NAMESPACES}/{name}"), Value::null());
    }
    remove(api, "gone");
    remove(api, "replaced");
    namespace(api, "replaced");

    let answers = creates.map(|create| create.join().unwrap());
    assert_eq!(answers.each_ref().map(|(code, _)| *code), [201, 403, 403, 404, 404]);
    assert_eq!(answers[1].1["details"]["causes"][0]["reason"], "NamespaceTerminating");
    let secrets = api.must("GET /api/v1/secrets", Value::null());
    assert_eq!(Vec::from_iter(secrets["items"].items().iter().map(Value::namespace)), ["labelled"]);
    assert_eq!(api.must(&format!("GET {quotas}/few"), Value::null()), quota);
}
