//! The endpoints of Services, on simulated nodes. The expected values are model-labelled.

use wherry_object::{Value, value};

use crate::api::{Cluster, Connection};
use crate::housekeeping::once;

const CORE: &str = "/api/v1/namespaces/default";
const SLICES: &str =
    "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=kubernetes.io/service-name=web";

fn cluster() -> (Cluster, Connection) {
    let cluster = Cluster::wherry(&["--in-memory", "--simulate-nodes=1", "--disable-admission-plugins=ServiceAccount"]);
    let api = cluster.connect();
    (cluster, api)
}

fn create(api: &mut Connection, resource: &str, name: &str, spec: Value) -> Value {
    let object = value!({"metadata": {"name": name, "labels": {"app": "web"}}, "spec": spec});
    api.must(&format!("POST {CORE}/{resource}"), &object)
}

#[test]
fn a_service_follows_the_pods_that_it_selects() {
    let (_cluster, api) = &mut cluster();
    let ports = value!([{"port": 80, "targetPort": "http"}]);
    let service = create(api, "services", "web", value!({"selector": {"app": "web"}, "ports": ports}));
    let placeholder = once(api, SLICES, value!({"body.items.0.metadata.ownerReferences.0.uid": service.uid()}));

    let containers = value!([{"name": "a", "image": "a", "ports": [{"name": "http", "containerPort": 8080}]}]);
    create(api, "pods", "ready", value!({"containers": &containers, "hostname": "first", "subdomain": "web"}));
    let slices = once(api, SLICES, value!({"body.items.0.endpoints.0.conditions.ready": true}));
    let (slice, pod) = (&slices["items"][0], api.must(&format!("GET {CORE}/pods/ready"), Value::null()));
    assert_eq!((slices["items"].items().len(), slice.name()), (1, placeholder["items"][0].name()));
    assert_eq!(slice["ports"], value!([{"name": "", "port": 8080, "protocol": "TCP"}]));
    assert_eq!(slice["endpoints"][0]["addresses"][0], pod["status"]["podIP"]);
    assert_eq!(slice["endpoints"][0]["hostname"], "first");

    create(api, "pods", "gated", value!({"containers": containers, "readinessGates": [{"conditionType": "a.test/b"}]}));
    let path = format!("{CORE}/endpoints/web");
    let both = value!({
        "body.subsets.0.addresses.0.targetRef.name": "ready",
        "body.subsets.0.notReadyAddresses.0.targetRef.name": "gated",
    });
    assert_eq!(once(api, &path, both)["subsets"][0]["ports"], value!([{"port": 8080, "protocol": "TCP"}]));

    let mut relabelled = api.must(&format!("GET {CORE}/pods/ready"), Value::null());
    relabelled.metadata_mut().insert("labels", value!({"app": "other"}));
    api.must(&format!("PUT {CORE}/pods/ready"), &relabelled);
    once(api, &path, value!({"body.subsets.0.addresses": Value::Null}));
    once(api, SLICES, value!({"body.items.0.endpoints.0.targetRef.name": "gated"}));

    api.must(&format!("DELETE {CORE}/services/web"), Value::null());
    once(api, &path, value!({"code": 404}));
    once(api, SLICES, value!({"body.items": []}));
}

#[test]
fn endpoints_that_someone_writes_are_mirrored() {
    let (_cluster, api) = &mut cluster();
    create(api, "services", "web", value!({"ports": [{"port": 80}]}));
    let subset = value!({"addresses": [{"ip": "192.0.2.1"}, {"ip": "2001:db8::1"}], "ports": [{"port": 81}]});
    api.must(&format!("POST {CORE}/endpoints"), &value!({"metadata": {"name": "web"}, "subsets": [subset]}));
    let slices = once(api, SLICES, value!({"body.items.1.ports.0.port": 81}));
    let mut addresses =
        Vec::from_iter(slices["items"].items().iter().map(|it| it["endpoints"][0]["addresses"][0].text()));
    addresses.sort_unstable();
    assert_eq!(addresses, ["192.0.2.1", "2001:db8::1"]);

    api.must(&format!("DELETE {CORE}/endpoints/web"), Value::null());
    once(api, SLICES, value!({"body.items": []}));
}
