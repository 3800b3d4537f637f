//! The Deployment, its Service and its disruption budget.

use wherry_object::{Value, value};
use wherry_policy::NAMESPACE;

use super::Install;
use crate::{NAME, Options};

/// What differs between installs. The chart has an expression in the place of each.
pub(super) struct Choices {
    pub image: Value,
    pub replicas: Value,
    pub arguments: Value,
    pub resources: Value,
    pub host_network: Value,
    pub dns_policy: Value,
    /// More fields of the pod's `spec`.
    pub placement: Value,
}

impl Choices {
    pub fn of(install: &Install) -> Choices {
        Choices {
            image: install.image.as_str().into(),
            replicas: i64::from(install.replicas).into(),
            arguments: ["policy", "serve"].into_iter().chain(install.flags.iter().map(String::as_str)).collect(),
            resources: value!({"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "1Gi"}}),
            host_network: install.uses_host_network.into(),
            dns_policy: if install.uses_host_network { "ClusterFirstWithHostNet" } else { "ClusterFirst" }.into(),
            placement: Value::empty_map(),
        }
    }
}

pub(super) fn objects(options: &Options, choices: &Choices) -> [Value; 3] {
    let labels = value!({"app.kubernetes.io/name": NAME});
    let metadata = |name: &str| value!({"namespace": NAMESPACE, "name": name, "labels": &labels});
    let mut ports = vec![value!({"name": "https", "containerPort": i64::from(options.port)})];
    let mut service_ports =
        vec![value!({"name": "https", "port": i64::from(options.service_port), "targetPort": "https"})];
    if !options.has_no_metrics {
        ports.push(value!({"name": "metrics", "containerPort": i64::from(options.metrics_port)}));
        service_ports.push(value!({"name": "metrics", "port": 8000, "targetPort": "metrics"}));
    }
    let probe = |path: &str, period: i64| value!({"httpGet": {"scheme": "HTTPS", "port": "https", "path": path}, "periodSeconds": period, "timeoutSeconds": 5});
    let container = value!({
        "name": NAME,
        "image": &choices.image,
        "args": &choices.arguments,
        "ports": ports,
        "resources": &choices.resources,
        "readinessProbe": probe("/health/readiness", 2),
        "livenessProbe": probe("/health/liveness", 30),
        "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
    });
    let apart = value!({"labelSelector": {"matchLabels": &labels}, "topologyKey": "kubernetes.io/hostname"});
    let mut pod = value!({
        "serviceAccountName": NAME,
        "hostNetwork": &choices.host_network,
        "dnsPolicy": &choices.dns_policy,
        "terminationGracePeriodSeconds": 60,
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]}},
        "containers": [container],
    });
    for (field, value) in choices.placement.entries().iter() {
        pod.set(field.clone(), value);
    }
    [
        value!({"apiVersion": "v1", "kind": "Service", "metadata": metadata(&options.service), "spec": {"selector": &labels, "ports": service_ports}}),
        value!({
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": metadata(NAME),
            "spec": {"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow", "selector": {"matchLabels": &labels}},
        }),
        value!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": metadata(NAME),
            "spec": {
                "replicas": &choices.replicas,
                "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
                "selector": {"matchLabels": &labels},
                "template": {"metadata": {"labels": &labels}, "spec": pod},
            },
        }),
    ]
}
