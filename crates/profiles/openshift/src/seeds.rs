//! The objects that an OpenShift cluster starts with.

use wherry_object::new_uid;
use wherry_object::{Value, time, value};
use wherry_registry::Seed;
use wherry_release::Version;

use crate::{Settings, scc};

/// The release of OpenShift that is built on this one of Kubernetes, or else the last that is known.
fn version_on(kubernetes: Version) -> &'static str {
    match kubernetes {
        Version::V1_34 => "4.21.0",
        Version::V1_35 => "4.22.0",
        Version::V1_36 | Version::V1_37 => "4.23.0",
    }
}

pub(crate) fn all(settings: &Settings) -> Vec<Seed> {
    let mut roles = wherry_auth::bootstrap::objects_in(include_str!("../outlines/roles.txt"), settings.release);
    if let Some(reader) = roles.iter_mut().find(|role| role.name() == "cluster-reader") {
        let viewing = value!({"matchLabels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}});
        reader.entry("aggregationRule").entry("clusterRoleSelectors").make_list().push(viewing);
    }
    let roles = roles.into_iter().chain(scc::standard_roles());
    let roles = roles.map(|object| Seed { object, reconcile: Some(wherry_kinds::reconcile_rbac) });
    let namespace = |name| value!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let namespaces = ["openshift", "openshift-config", "openshift-infra"].map(namespace);
    let class = value!({
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": "openshift-user-critical"},
        "value": 1_000_000_000,
        "description": "For the workloads that users of OpenShift's own operators depend on.",
    });
    let others = scc::standard_constraints().into_iter().chain([class]).chain(configuration(settings));
    namespaces.into_iter().map(Seed::if_absent).chain(roles).chain(others.map(Seed::if_absent)).collect()
}

fn configuration(settings: &Settings) -> impl Iterator<Item = Value> {
    let networks = value!({
        "networkType": "OVNKubernetes",
        "clusterNetwork": [{"cidr": "10.128.0.0/14", "hostPrefix": 23}],
        "serviceNetwork": Value::from_iter(settings.service_ranges.iter().map(String::as_str)),
    });
    let url = settings.server_url.as_str();
    let now = time::now();
    let release = version_on(settings.release.version());
    let infrastructure = value!({
        "infrastructureName": "wherry",
        "apiServerURL": url,
        "apiServerInternalURI": url,
        "platform": "None",
        "platformStatus": {"type": "None"},
    });
    let condition = |kind, status, message: String| value!({"type": kind, "status": status, "message": message, "lastTransitionTime": &now});
    let version = value!({
        "desired": {"version": release, "image": ""},
        "observedGeneration": 1,
        "versionHash": "",
        "availableUpdates": null,
        "history": [{"version": release, "image": "", "state": "Completed", "verified": false, "startedTime": &now, "completionTime": &now}],
        "conditions": [
            condition("Available", "True", format!("Done applying {release}")),
            condition("Progressing", "False", format!("Cluster version is {release}")),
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
