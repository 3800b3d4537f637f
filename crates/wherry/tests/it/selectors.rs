//! Field selectors and lists see custom objects as they are served.

use wherry_object::{Value, json, value, yaml};

use crate::api::{Cluster, Connection};
use crate::scenarios::webhooks::Webhooks;

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const STORED: &str = "/apis/a.test/v1/disks";
const OTHER: &str = "/apis/a.test/v2/disks";

fn disks(tier: Value, conversion: Value) -> Value {
    let text = value!({"type": "string"});
    let schema =
        value!({"openAPIV3Schema": {"type": "object", "properties": {"tier": tier, "level": &text, "note": &text}}});
    let version = |name: &str| value!({"name": name, "served": true, "storage": name == "v1", "schema": &schema, "selectableFields": [{"jsonPath": ".tier"}]});
    value!({
        "metadata": {"name": "disks.a.test"},
        "spec": {
            "group": "a.test", "scope": "Cluster", "names": {"plural": "disks", "kind": "Disk"},
            "versions": [version("v1"), version("v2")], "conversion": conversion,
        },
    })
}

fn create(api: &mut Connection, name: &str, field: &str, text: &str) -> Value {
    let disk = value!({"apiVersion": "a.test/v1", "kind": "Disk", "metadata": {"name": name}, (field): text});
    api.must(&format!("POST {STORED}"), &disk)
}

fn names(api: &mut Connection, path: &str) -> Vec<String> {
    api.must(&format!("GET {path}"), Value::null())["items"].items().iter().map(|it| it.name().into()).collect()
}

#[test]
fn a_selector_sees_a_default_that_came_later() {
    let cluster = Cluster::wherry(&["--in-memory"]);
    let api = &mut cluster.connect();
    api.must(&format!("POST {DEFINITIONS}"), &disks(value!({"type": "string"}), Value::Null));
    create(api, "old", "note", "");
    create(api, "scratch", "tier", "scratch");
    let mut definition = api.must(&format!("GET {DEFINITIONS}/disks.a.test"), Value::null());
    definition.copy_from(&disks(value!({"type": "string", "default": "prod"}), Value::Null), "spec");
    api.must(&format!("PUT {DEFINITIONS}/disks.a.test"), &definition);

    assert_eq!(names(api, &format!("{STORED}?fieldSelector=tier=prod")), ["old"]);
    api.must(&format!("DELETE {STORED}?fieldSelector=tier!=prod"), Value::null());
    assert_eq!(names(api, STORED), ["old"]);
}

#[test]
fn lists_deletes_and_watches_select_by_the_converted_object() {
    let mut address = Value::Null;
    let _webhooks = Webhooks::start(Default::default(), |given| {
        address = given.clone();
        value!({"convert": {"renames": {"a.test/v1": "level", "a.test/v2": "tier"}}})
    });
    let client = value!({"url": format!("{}/convert", address["url"].text()), "caBundle": &address["ca"]});
    let conversion =
        value!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}});
    let cluster = Cluster::wherry(&["--in-memory"]);
    let api = &mut cluster.connect();
    api.must(&format!("POST {DEFINITIONS}"), &disks(value!({"type": "string"}), conversion));
    let first = create(api, "a", "level", "scratch");
    for name in ["b", "c"] {
        create(api, name, "level", "prod");
    }
    let page = api.must(&format!("GET {OTHER}?fieldSelector=tier=prod&limit=1"), Value::null());
    assert_eq!((page["items"][0].name(), page["items"][0]["tier"].text()), ("b", "prod"));
    let next = format!("{OTHER}?fieldSelector=tier=prod&limit=1&continue={}", page.metadata()["continue"].text());
    assert_eq!(names(api, &next), ["c"]);

    let mut demoted = api.must(&format!("GET {STORED}/c"), Value::null());
    demoted.set("level", "scratch");
    let demoted = api.must(&format!("PUT {STORED}/c"), &demoted);
    api.must(&format!("DELETE {OTHER}?fieldSelector=tier!=prod"), Value::null());
    assert_eq!(names(api, STORED), ["b"]);

    let watch = format!(
        "GET {OTHER}?watch=1&timeoutSeconds=1&fieldSelector=tier=prod&resourceVersion={}",
        first.resource_version()
    );
    let stream = api.send(&watch, &[], Vec::new()).unwrap().into_body();
    let events = Vec::from_iter(stream.split_inclusive(|byte| *byte == b'\n').map(|line| json::parse(line).unwrap()));
    let told =
        Vec::from_iter(events.iter().map(|it| (it["type"].text(), it["object"].name(), it["object"]["tier"].text())));
    assert_eq!(told, [("ADDED", "b", "prod"), ("ADDED", "c", "prod"), ("DELETED", "c", "prod")]);
    assert_eq!(events[2]["object"].resource_version(), demoted.resource_version());
}

#[test]
fn a_list_that_is_converted_as_it_goes_out_is_whole() {
    let cluster = Cluster::wherry(&["--in-memory"]);
    let api = &mut cluster.connect();
    api.must(&format!("POST {DEFINITIONS}"), &disks(value!({"type": "string"}), Value::Null));
    for number in 0..7 {
        create(api, &format!("disk-{number}"), "note", &"x".repeat(400_000));
    }
    for format in ["application/json", "application/yaml"] {
        let answer = api.send(&format!("GET {OTHER}"), &[("accept", format)], Vec::new()).unwrap();
        let list = yaml::parse(answer.body()).unwrap().value;
        let items = list["items"].items().iter().map(|it| (it.api_version(), it["note"].text().len()));
        assert_eq!(Vec::from_iter(items), [("a.test/v2", 400_000); 7], "{format}");
    }
}
