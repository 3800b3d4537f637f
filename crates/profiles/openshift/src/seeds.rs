//! The objects that an OpenShift cluster starts with.

use wherry_object::new_uid;
use wherry_object::{Value, time, value};
use wherry_registry::Seed;

use crate::{Settings, scc};

const VERSION: &str = "4.21.0";

pub(crate) fn all(settings: &Settings) -> Vec<Seed> {
    let roles =
        wherry_auth::bootstrap::objects_in(include_str!("../outlines/roles.txt"), wherry_release::Release::default())
            .into_iter();
    let roles =
        roles.chain(scc::standard_roles()).map(|object| Seed { object, reconcile: Some(wherry_kinds::reconcile_rbac) });
    let namespace = |name| value!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let namespaces = ["openshift", "openshift-config", "openshift-infra"].map(namespace);
    let others = namespaces.into_iter().chain(scc::standard_constraints()).chain(configuration(settings));
    roles.chain(others.map(Seed::if_absent)).collect()
}

fn configuration(settings: &Settings) -> impl Iterator<Item = Value> {
    let networks = value!({
        "networkType": "OVNKubernetes",
        "clusterNetwork": [{"cidr": "10.128.0.0/14", "hostPrefix": 23}],
        "serviceNetwork": Value::from_iter(settings.service_ranges.iter().map(String::as_str)),
    });
    let url = settings.server_url.as_str();
    let now = time::now();
    let infrastructure = value!({
        "infrastructureName": "wherry",
        "apiServerURL": url,
        "apiServerInternalURI": url,
        "platform": "None",
        "platformStatus": {"type": "None"},
    });
    let condition = |kind, status, message: String| value!({"type": kind, "status": status, "message": message, "lastTransitionTime": &now});
    let version = value!({
        "desired": {"version": VERSION, "image": ""},
        "observedGeneration": 1,
        "versionHash": "",
        "availableUpdates": null,
        "history": [{"version": VERSION, "image": "", "state": "Completed", "verified": false, "startedTime": &now, "completionTime": &now}],
        "conditions": [
            condition("Available", "True", format!("Done applying {VERSION}")),
            condition("Progressing", "False", format!("Cluster version is {VERSION}")),
        ],
    });
    let plain =
        ["APIServer", "Authentication", "Console", "DNS", "FeatureGate", "OAuth", "Project", "Proxy", "Scheduler"];
    let filled = [
        ("Ingress", value!({"domain": "apps.cluster.test"}), Value::Null),
        ("Image", value!({}), value!({"internalRegistryHostname": settings.internal_registry()})),
        ("Infrastructure", value!({"platformSpec": {"type": "None"}}), infrastructure),
        ("Network", networks.clone(), networks),
        ("ClusterVersion", value!({"clusterID": new_uid()}), version),
    ];
    plain.into_iter().map(|kind| (kind, value!({}), Value::Null)).chain(filled).map(|(kind, spec, status)| {
        let name = if kind == "ClusterVersion" { "version" } else { "cluster" };
        value!({"apiVersion": "config.openshift.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec, "status": status})
    })
}
