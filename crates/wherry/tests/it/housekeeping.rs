//! The controllers of the `standard` profile: in the server, and beside one that has none.

use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use tokio::runtime::Runtime;
use wherry_cluster::{Leadership, Runner};
use wherry_housekeeping::{Selection, Setup};
use wherry_object::{Value, value};

use crate::api::{Cluster, Connection};
use crate::cluster::{Place, bare_server, connect, on_each_cluster};
use crate::scenarios::steps::send_until;
use crate::support::{failure, serve};

on_each_cluster!(
    a_namespace_gets_its_fixtures_and_goes_once_it_is_empty,
    an_object_goes_with_its_last_owner,
    an_orphaning_delete_keeps_the_dependents,
    a_foreground_delete_waits_for_the_last_descendant_even_in_a_cycle,
    an_attributes_class_goes_with_its_last_claim,
    roles_aggregate_through_each_other,
    a_token_secret_is_filled_in_and_goes_with_its_account,
    an_owner_is_looked_for_in_the_version_that_is_named_and_in_lower_case,
    thousands_of_references_to_a_large_owner_are_all_resolved,
    a_quota_is_counted_and_is_given_back,
    a_custom_owner_takes_its_dependents_along,
);

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const SHOP: &str = "/api/v1/namespaces/shop";

/// The object, once the dotted paths of the answer have these values.
pub fn once(api: &mut Connection, path: &str, until: Value) -> Value {
    let answer = send_until(api, &value!({"request": format!("GET {path}"), "until": &until}));
    for (key, wanted) in until.entries() {
        assert_eq!(
            key.split('.').fold(&answer, |it, key| key.parse().map_or(&it[key], |at: usize| &it[at])),
            wanted,
            "{path}: {answer}"
        );
    }
    answer["body"].clone()
}

fn comes_to(api: &mut Connection, path: &str, code: i64) -> Value {
    once(api, &format!("{SHOP}{path}"), value!({"code": code}))
}

fn shop(flags: &[&str]) -> (Cluster, Connection) {
    let cluster = Cluster::wherry(&[&["--in-memory", "--profile=standard"], flags].concat());
    let mut api = cluster.connect();
    api.must("POST /api/v1/namespaces", &value!({"metadata": {"name": "shop"}}));
    (cluster, api)
}

struct Housekept {
    /// Runs the controllers, if they are outside the server.
    _runtime: Option<Runtime>,
    server: Cluster,
}

fn shop_at(place: Place) -> (Housekept, Connection) {
    if place == Place::InProcess {
        let (server, api) = shop(&[]);
        return (Housekept { _runtime: None, server }, api);
    }
    let server = bare_server(place);
    let runtime = Runtime::new().unwrap();
    runtime.block_on(async {
        let root_ca = server.client.authority.clone();
        let runner = Runner::new(connect(server.client.address, &root_ca).await, Leadership::sole());
        let sign_token = Arc::new(|account: &Value, secret: &str| Some(format!("{secret} of {}", account.name())));
        Selection::all().start(&Setup { runner, sign_token, root_ca, quota_turns: <_>::default() });
    });
    let mut api = server.connect();
    api.must("POST /api/v1/namespaces", &value!({"metadata": {"name": "shop"}}));
    (Housekept { _runtime: Some(runtime), server }, api)
}

fn config_map(api: &mut Connection, name: &str, owners: &[&Value], finalizers: &[&str]) -> Value {
    let metadata = value!({"name": name, "ownerReferences": references(owners), "finalizers": finalizers.to_vec()});
    api.must(&format!("POST {SHOP}/configmaps"), &value!({"metadata": metadata}))
}

/// An object of a new definition.
fn site(api: &mut Connection) -> Value {
    let version =
        value!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let spec = value!({"group": "a.test", "scope": "Cluster", "names": {"plural": "sites", "kind": "Site"}, "versions": [version]});
    api.must(&format!("POST {DEFINITIONS}"), &value!({"metadata": {"name": "sites.a.test"}, "spec": spec}));
    let site = value!({"apiVersion": "a.test/v1", "kind": "Site", "metadata": {"name": "a"}});
    let step = value!({"request": "POST /apis/a.test/v1/sites", "body": site, "until": {"code": 201}});
    send_until(api, &step)["body"].clone()
}

fn references(owners: &[&Value]) -> Value {
    let reference = |it: &&Value| value!({"apiVersion": it.api_version(), "kind": it.kind(), "name": it.name(), "uid": it.uid(), "blockOwnerDeletion": true});
    owners.iter().map(reference).collect()
}

fn set_metadata(api: &mut Connection, name: &str, field: &str, value: Value) {
    let mut object = comes_to(api, &format!("/configmaps/{name}"), 200);
    object.metadata_mut().insert(field, value);
    api.must(&format!("PUT {SHOP}/configmaps/{name}"), &object);
}

fn delete(api: &mut Connection, path: &str) {
    api.must(&format!("DELETE {SHOP}{path}"), Value::null());
}

fn a_namespace_gets_its_fixtures_and_goes_once_it_is_empty(place: Place) {
    let (housekept, api) = &mut shop_at(place);
    for path in ["/serviceaccounts/default", "/configmaps/kube-root-ca.crt"] {
        comes_to(api, path, 200);
        delete(api, path);
    }
    comes_to(api, "/serviceaccounts/default", 200);
    let trusted = comes_to(api, "/configmaps/kube-root-ca.crt", 200);
    assert_eq!(trusted["data"]["ca.crt"].text(), housekept.server.client.authority);

    let claim = value!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    api.must(&format!("POST {SHOP}/persistentvolumeclaims"), &value!({"metadata": {"name": "data"}, "spec": claim}));
    let volumes = value!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let pod = value!({"nodeName": "node-1", "volumes": volumes, "containers": [{"name": "a", "image": "a"}]});
    api.must(&format!("POST {SHOP}/pods"), &value!({"metadata": {"name": "user"}, "spec": pod}));
    delete(api, "/persistentvolumeclaims/data");
    delete(api, "");
    // No kubelet ends the pod, so it keeps the claim, and both keep the namespace.
    let stuck = once(api, SHOP, value!({"body.status.conditions.1.reason": "SomeResourcesRemain"}));
    assert!(stuck["status"]["conditions"][1]["message"].text().contains("pods. has 1 resource instances"), "{stuck}");
    comes_to(api, "/persistentvolumeclaims/data", 200);
    delete(api, "/pods/user?gracePeriodSeconds=0");
    comes_to(api, "", 404);
}

fn an_object_goes_with_its_last_owner(place: Place) {
    let (_housekept, api) = &mut shop_at(place);
    let node = api.must("POST /api/v1/nodes", &value!({"metadata": {"name": "node"}}));
    let mother = config_map(api, "mother", &[], &[]);
    let child = config_map(api, "child", &[&mother, &node], &[]);
    config_map(api, "grandchild", &[&child], &[]);
    config_map(
        api,
        "foreign",
        &[&value!({"apiVersion": "a.test/v1", "kind": "Unserved", "metadata": {"name": "a", "uid": "a"}})],
        &[],
    );
    delete(api, "/configmaps/mother");
    once(api, &format!("{SHOP}/configmaps/child"), value!({"body.metadata.ownerReferences": references(&[&node])}));
    api.must("DELETE /api/v1/nodes/node", Value::null());
    comes_to(api, "/configmaps/grandchild", 404);

    // An owner of the same name is another object.
    config_map(api, "mother", &[], &[]);
    config_map(api, "late", &[&mother], &[]);
    comes_to(api, "/configmaps/late", 404);
    comes_to(api, "/configmaps/foreign", 200);
}

fn an_orphaning_delete_keeps_the_dependents(place: Place) {
    let (_housekept, api) = &mut shop_at(place);
    let owner = config_map(api, "owner", &[], &[]);
    config_map(api, "child", &[&owner], &[]);
    delete(api, "/configmaps/owner?propagationPolicy=Orphan");
    comes_to(api, "/configmaps/owner", 404);
    assert_eq!(comes_to(api, "/configmaps/child", 200).metadata().get("ownerReferences"), None);
}

fn a_foreground_delete_waits_for_the_last_descendant_even_in_a_cycle(place: Place) {
    let (_housekept, api) = &mut shop_at(place);
    let owner = config_map(api, "owner", &[], &[]);
    let child = config_map(api, "child", &[&owner], &[]);
    config_map(api, "grandchild", &[&child], &["a.test/hold"]);
    delete(api, "/configmaps/owner?propagationPolicy=Foreground");
    once(api, &format!("{SHOP}/configmaps/grandchild"), value!({"body.metadata.deletionGracePeriodSeconds": 0}));
    comes_to(api, "/configmaps/owner", 200);
    set_metadata(api, "grandchild", "finalizers", Value::Null);
    comes_to(api, "/configmaps/owner", 404);

    let hen = config_map(api, "hen", &[], &[]);
    let egg = config_map(api, "egg", &[&hen], &[]);
    set_metadata(api, "hen", "ownerReferences", references(&[&egg]));
    delete(api, "/configmaps/hen?propagationPolicy=Foreground");
    comes_to(api, "/configmaps/hen", 404);
    comes_to(api, "/configmaps/egg", 404);
}

fn an_attributes_class_goes_with_its_last_claim(place: Place) {
    const CLASSES: &str = "/apis/storage.k8s.io/v1/volumeattributesclasses";
    let (_housekept, api) = &mut shop_at(place);
    let spec = value!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "volumeAttributesClassName": "used"});
    api.must(&format!("POST {SHOP}/persistentvolumeclaims"), &value!({"metadata": {"name": "data"}, "spec": spec}));
    for name in ["used", "unused"] {
        let class = value!({"metadata": {"name": name}, "driverName": "a.test", "parameters": {"speed": "high"}});
        api.must(&format!("POST {CLASSES}"), &class);
        api.must(&format!("DELETE {CLASSES}/{name}"), Value::null());
    }
    once(api, &format!("{CLASSES}/unused"), value!({"code": 404}));
    api.must(&format!("GET {CLASSES}/used"), Value::null());
    delete(api, "/persistentvolumeclaims/data");
    once(api, &format!("{CLASSES}/used"), value!({"code": 404}));
}

fn roles_aggregate_through_each_other(place: Place) {
    const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    let (_housekept, api) = &mut shop_at(place);
    let rule = value!({"apiGroups": ["a.test"], "resources": ["boats"], "verbs": ["get"]});
    let labels = value!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    api.must(&format!("POST {ROLES}"), &value!({"metadata": {"name": "boats", "labels": labels}, "rules": [&rule]}));
    once(api, &format!("{ROLES}/view"), value!({"body.rules.0": &rule}));
    let binding = value!({"metadata": {"name": "a"}, "roleRef": {"kind": "ClusterRole", "name": "admin"}, "subjects": [{"kind": "User", "name": "ann"}]});
    api.must("POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding);
    let review = value!({"spec": {"user": "ann", "resourceAttributes": {"group": "a.test", "resource": "boats", "verb": "get"}}});
    let step = value!({"request": "POST /apis/authorization.k8s.io/v1/subjectaccessreviews", "body": review, "until": {"body.status.allowed": true}});
    assert_eq!(send_until(api, &step)["body"]["status"]["allowed"], Value::Bool(true));
}

fn a_quota_is_counted_and_is_given_back(place: Place) {
    let (_housekept, api) = &mut shop_at(place);
    comes_to(api, "/serviceaccounts/default", 200);
    let container = value!({"name": "a", "image": "a", "resources": {"requests": {"cpu": "250m"}}});
    api.must(&format!("POST {SHOP}/pods"), &value!({"metadata": {"name": "a"}, "spec": {"containers": [container]}}));
    let hard = value!({"cpu": 1, "count/serviceaccounts": 5});
    api.must(&format!("POST {SHOP}/resourcequotas"), &value!({"metadata": {"name": "few"}, "spec": {"hard": hard}}));
    let quota = format!("{SHOP}/resourcequotas/few");
    once(api, &quota, value!({"body.status.used": {"cpu": "250m", "count/serviceaccounts": "1"}}));
    delete(api, "/pods/a");
    once(api, &quota, value!({"body.status.used.cpu": "0"}));
}

fn a_custom_owner_takes_its_dependents_along(place: Place) {
    let (_housekept, api) = &mut shop_at(place);
    let owner = site(api);
    config_map(api, "part", &[&owner], &[]);
    api.must("DELETE /apis/a.test/v1/sites/a", Value::null());
    comes_to(api, "/configmaps/part", 404);
}

#[test]
fn a_forced_delete_succeeds_when_another_delete_finishes_it() {
    let cluster = Cluster::wherry(&["--in-memory", "--disable-admission-plugins=ServiceAccount"]);
    let (mut api, mut other) = (cluster.connect(), cluster.connect());
    for round in 0..100 {
        let spec = value!({"nodeName": "node-1", "containers": [{"name": "a", "image": "a"}]});
        api.must(
            "POST /api/v1/namespaces/default/pods",
            &value!({"metadata": {"name": format!("a{round}")}, "spec": spec}),
        );
        let delete = format!("DELETE /api/v1/namespaces/default/pods/a{round}");
        api.must(&delete, Value::null());
        std::thread::scope(|threads| {
            // It does nothing until the grace period has been cut to zero.
            threads.spawn(|| (0..10).find(|_| other.call(&delete, Value::null()).unwrap().0 == 404));
            api.must(&format!("{delete}?gracePeriodSeconds=0"), Value::null());
        });
    }
}

#[test]
fn claims_count_against_the_extended_resource_of_their_class() {
    const CLAIMS: &str = "POST /apis/resource.k8s.io/v1/namespaces/shop/resourceclaims";
    let (_cluster, api) = &mut shop(&["--emulated-version=1.36"]);
    let class = value!({"metadata": {"name": "gpus"}, "spec": {"extendedResourceName": "example.com/gpu"}});
    api.must("POST /apis/resource.k8s.io/v1/deviceclasses", &class);
    let hard = value!({"requests.example.com/gpu": 3, "requests.deviceclass.resource.kubernetes.io/gpus": 9});
    api.must(&format!("POST {SHOP}/resourcequotas"), &value!({"metadata": {"name": "few"}, "spec": {"hard": hard}}));
    let quota = format!("{SHOP}/resourcequotas/few");
    let until_used = |api: &mut Connection, gpus: &str, of_class: &str| {
        let used =
            value!({"requests.example.com/gpu": gpus, "requests.deviceclass.resource.kubernetes.io/gpus": of_class});
        once(api, &quota, value!({"body.status.used": used}));
    };
    until_used(api, "0", "0");
    once(api, &format!("{SHOP}/serviceaccounts/default"), value!({"code": 200}));
    let container = value!({"name": "a", "image": "a", "resources": {"limits": {"example.com/gpu": 2}}});
    let pod = api
        .must(&format!("POST {SHOP}/pods"), &value!({"metadata": {"name": "a"}, "spec": {"containers": [container]}}));
    let for_pod = |name: &str| {
        let owner = value!({"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": pod.uid(), "controller": true});
        value!({"name": name, "annotations": {"resource.kubernetes.io/extended-resource-claim": "true"}, "ownerReferences": [owner]})
    };
    let mut claim = |metadata: Value, count: i64| {
        let request = value!({"name": "a", "exactly": {"deviceClassName": "gpus", "count": count}});
        api.call(CLAIMS, &value!({"metadata": metadata, "spec": {"devices": {"requests": [request]}}})).unwrap().0
    };
    assert_eq!(claim(for_pod("paid"), 2), 201);
    assert_eq!(claim(for_pod("again"), 2), 403);
    assert_eq!(claim(value!({"name": "large"}), 2), 403);
    assert_eq!(claim(value!({"name": "small"}), 1), 201);
    until_used(api, "3", "3");
    api.must(&format!("DELETE {}/small", &CLAIMS["POST ".len()..]), Value::null());
    until_used(api, "2", "2");
}

#[test]
fn a_quota_is_never_overspent_and_is_given_back() {
    let (cluster, api) = &mut shop(&[]);
    let quota = format!("{SHOP}/resourcequotas/few");
    api.must(
        &format!("POST {SHOP}/resourcequotas"),
        &value!({"metadata": {"name": "few"}, "spec": {"hard": {"secrets": 20}}}),
    );
    once(api, &quota, value!({"body.status.used.secrets": "0"}));
    let create = |api: &mut Connection, name: String| {
        api.call(&format!("POST {SHOP}/secrets"), &value!({"metadata": {"name": name}})).unwrap().0
    };
    // Deletes keep the controller counting while the creates race.
    std::thread::scope(|threads| {
        for thread in 0..8 {
            let mut api = cluster.connect();
            threads.spawn(move || {
                for round in 0..30 {
                    let code = create(&mut api, format!("s-{thread}-{round}"));
                    assert!(matches!(code, 201 | 403), "{code}");
                    assert!(api.must(&format!("GET {SHOP}/secrets"), Value::null())["items"].items().len() <= 20);
                    if code == 201 && round % 4 != 0 {
                        delete(&mut api, &format!("/secrets/s-{thread}-{round}"));
                    }
                }
            });
        }
    });
    delete(api, "/secrets");
    once(api, &quota, value!({"body.status.used.secrets": "0"}));
    assert_eq!([create(api, "twice".into()), create(api, "twice".into())], [201, 409]);
    assert_eq!(api.must(&format!("GET {quota}"), Value::null())["status"]["used"]["secrets"], "1");
}

#[test]
fn controllers_are_picked_by_name() {
    let (_cluster, api) = &mut shop(&["--profile=bare", "--controllers=root-ca-cert-publisher,namespace-controller"]);
    comes_to(api, "/configmaps/kube-root-ca.crt", 200);
    comes_to(api, "/serviceaccounts/default", 404);
    let folder = tempfile::tempdir().unwrap();
    let complaint = failure(serve(folder.path()).env("WHERRY_CONTROLLERS", "*,-deployment"));
    assert!(
        complaint.contains("WHERRY_CONTROLLERS") && complaint.contains("no controller \"deployment\""),
        "{complaint}"
    );
}

#[test]
fn a_bad_admission_configuration_names_its_file_and_field() {
    let folder = tempfile::tempdir().unwrap();
    let settings = value!({"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration", "defaults": {"warn": "lax"}});
    let file = value!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": [{"name": "PodSecurity", "configuration": settings}]});
    std::fs::write(folder.path().join("plugins.json"), file.to_string()).unwrap();
    let complaint = failure(serve(folder.path()).arg("--admission-control-config-file=plugins.json"));
    assert!(complaint.contains("plugins.json: PodSecurity: defaults.warn: Invalid value: \"lax\""), "{complaint}");
}

fn a_token_secret_is_filled_in_and_goes_with_its_account(place: Place) {
    let (_housekept, api) = &mut shop_at(place);
    let metadata = value!({"name": "key", "annotations": {"kubernetes.io/service-account.name": "robot"}});
    api.must(
        &format!("POST {SHOP}/secrets"),
        &value!({"metadata": metadata, "type": "kubernetes.io/service-account-token"}),
    );
    api.must(&format!("POST {SHOP}/serviceaccounts"), &value!({"metadata": {"name": "robot"}}));
    let secret =
        once(api, &format!("{SHOP}/secrets/key"), value!({"body.data.namespace": BASE64_STANDARD.encode("shop")}));
    let token = String::from_utf8(BASE64_STANDARD.decode(secret["data"]["token"].text()).unwrap()).unwrap();
    if place == Place::InProcess {
        let review = api.must("POST /apis/authentication.k8s.io/v1/tokenreviews", &value!({"spec": {"token": token}}));
        assert_eq!(review["status"]["user"]["username"], "system:serviceaccount:shop:robot");
    } else {
        assert_eq!(token, "key of robot");
    }
    delete(api, "/serviceaccounts/robot");
    comes_to(api, "/secrets/key", 404);
}

fn an_owner_is_looked_for_in_the_version_that_is_named_and_in_lower_case(place: Place) {
    let (_housekept, api) = &mut shop_at(place);
    for (name, api_version, kind) in [("unserved", "apps/v1beta2", "Deployment"), ("lower", "apps/v1", "deployment")] {
        let absent = value!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "uid": "1"}});
        config_map(api, name, &[&absent], &[]);
    }
    comes_to(api, "/configmaps/lower", 404);
    comes_to(api, "/configmaps/unserved", 200);
}

fn thousands_of_references_to_a_large_owner_are_all_resolved(place: Place) {
    let (_housekept, api) = &mut shop_at(place);
    let data = Value::Map((0..50_000).map(|number| (format!("k{number}"), "")).collect());
    let owner = api.must(&format!("POST {SHOP}/configmaps"), &value!({"metadata": {"name": "owner"}, "data": data}));
    let namesake = |number| value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "owner", "uid": format!("u{number}")}});
    let owners = Vec::from_iter((0..10_000).map(namesake).chain([owner.clone()]));
    config_map(api, "child", &Vec::from_iter(&owners), &[]);
    once(api, &format!("{SHOP}/configmaps/child"), value!({"body.metadata.ownerReferences": references(&[&owner])}));
}

#[test]
fn a_deleted_definition_leaves_no_dependent_even_if_one_could_not_go_at_first() {
    const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";
    let (_cluster, api) = &mut shop(&[]);
    let owner = site(api);
    for number in 0..300 {
        config_map(api, &format!("part-{number}"), &[&owner], &[]);
    }
    let rule =
        value!({"operations": ["DELETE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]});
    let spec = value!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "request.name != 'part-7'"}]});
    api.must(
        &format!("POST {ADMISSION}/validatingadmissionpolicies"),
        &value!({"metadata": {"name": "keep"}, "spec": spec}),
    );
    let binding = value!({"metadata": {"name": "keep"}, "spec": {"policyName": "keep", "validationActions": ["Deny"]}});
    api.must(&format!("POST {ADMISSION}/validatingadmissionpolicybindings"), &binding);

    api.must(&format!("DELETE {DEFINITIONS}/sites.a.test"), Value::null());
    once(api, &format!("{DEFINITIONS}/sites.a.test"), value!({"code": 404}));
    let left = api.must(&format!("GET {SHOP}/configmaps?fieldSelector=metadata.name!=kube-root-ca.crt"), Value::null());
    assert_eq!(Vec::from_iter(left["items"].items().iter().map(Value::name)), ["part-7"]);
    api.must(&format!("DELETE {ADMISSION}/validatingadmissionpolicybindings/keep"), Value::null());
    comes_to(api, "/configmaps/part-7", 404);
}
