//! The flow schemas and priority levels that a cluster starts with.

use crate::prelude::*;

/// These must always exist, and their specs cannot be changed.
const MANDATORY: [&str; 2] = ["exempt", "catch-all"];

/// The name, the shares, the lendable percentage, the number of queues and the hand size.
const LEVELS: [(&str, i32, i32, i32, i32); 8] = [
    ("exempt", 0, 0, 0, 0),
    ("catch-all", 5, 0, 0, 0),
    ("global-default", 20, 50, 128, 6),
    ("leader-election", 10, 0, 16, 4),
    ("node-high", 40, 25, 64, 6),
    ("system", 30, 33, 64, 6),
    ("workload-high", 40, 50, 128, 6),
    ("workload-low", 100, 90, 128, 6),
];

const EVERYONE: &[&str] = &["system:unauthenticated", "system:authenticated"];
const CONTROLLERS: &str = "system:kube-controller-manager";
const SCHEDULER: &str = "system:kube-scheduler";
/// Stands for every service account of this namespace.
const SYSTEM_ACCOUNTS: &str = "kube-system";

/// The name, the level, the precedence, the distinguisher and the subjects.
const SCHEMAS: [(&str, &str, i32, &str, &[&str]); 11] = [
    ("exempt", "exempt", 1, "", &["system:masters"]),
    ("probes", "exempt", 2, "", EVERYONE),
    ("system-leader-election", "leader-election", 100, "ByUser", &[CONTROLLERS, SCHEDULER, SYSTEM_ACCOUNTS]),
    ("system-node-high", "node-high", 400, "ByUser", &["system:nodes"]),
    ("system-nodes", "system", 500, "ByUser", &["system:nodes"]),
    ("kube-controller-manager", "workload-high", 800, "ByNamespace", &[CONTROLLERS]),
    ("kube-scheduler", "workload-high", 800, "ByNamespace", &[SCHEDULER]),
    ("kube-system-service-accounts", "workload-high", 900, "ByNamespace", &[SYSTEM_ACCOUNTS]),
    ("service-accounts", "workload-low", 9000, "ByUser", &["system:serviceaccounts"]),
    ("global-default", "global-default", 9900, "ByUser", EVERYONE),
    ("catch-all", "catch-all", 10_000, "ByUser", EVERYONE),
];

pub(crate) fn standard_objects() -> impl Iterator<Item = Value> {
    let object = |kind: &str, name: &str, spec: Value| {
        let metadata = value!({"name": name, "annotations": {"apf.kubernetes.io/autoupdate-spec": "true"}});
        value!({"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec})
    };
    let levels = LEVELS.into_iter().map(move |level| object("PriorityLevelConfiguration", level.0, level_spec(level)));
    levels.chain(SCHEMAS.into_iter().map(move |schema| {
        let mut flow = object("FlowSchema", schema.0, schema_spec(schema));
        flow.set("status", value!({"conditions": [super::dangling::condition(schema.1, true)]}));
        flow
    }))
}

pub(super) fn mandatory_level(name: &str) -> Option<Value> {
    LEVELS.into_iter().find(|level| level.0 == name && MANDATORY.contains(&name)).map(level_spec)
}

pub(super) fn mandatory_schema(name: &str) -> Option<Value> {
    SCHEMAS.into_iter().find(|schema| schema.0 == name && MANDATORY.contains(&name)).map(schema_spec)
}

fn level_spec((name, shares, lendable, queues, hand): (&str, i32, i32, i32, i32)) -> Value {
    let mut part = value!({"nominalConcurrencyShares": shares, "lendablePercent": lendable});
    if name == "exempt" {
        return value!({"type": "Exempt", "exempt": part});
    }
    let queuing = value!({"queues": queues, "handSize": hand, "queueLengthLimit": 50});
    part.set(
        "limitResponse",
        if queues == 0 { value!({"type": "Reject"}) } else { value!({"type": "Queue", "queuing": queuing}) },
    );
    value!({"type": "Limited", "limited": part})
}

fn schema_spec((name, level, precedence, distinguisher, subjects): (&str, &str, i32, &str, &[&str])) -> Value {
    let all = value!(["*"]);
    let leases = |verbs: &Value| value!({"verbs": verbs, "apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "namespaces": &all});
    let anywhere = |groups: Value, resources: Value| value!({"verbs": &all, "apiGroups": groups, "resources": resources, "namespaces": &all, "clusterScope": true});
    let mut rule = match name {
        "probes" => {
            value!({"nonResourceRules": [{"verbs": ["get"], "nonResourceURLs": ["/healthz", "/readyz", "/livez"]}]})
        }
        "system-leader-election" => value!({"resourceRules": [leases(&value!(["get", "create", "update"]))]}),
        "system-node-high" => {
            value!({"resourceRules": [anywhere(value!([""]), value!(["nodes", "nodes/status"])), leases(&all)]})
        }
        _ => {
            value!({"resourceRules": [anywhere(all.clone(), all.clone())], "nonResourceRules": [{"verbs": &all, "nonResourceURLs": &all}]})
        }
    };
    let subject = |&name: &&str| match name {
        CONTROLLERS | SCHEDULER => value!({"kind": "User", "user": {"name": name}}),
        SYSTEM_ACCOUNTS => value!({"kind": "ServiceAccount", "serviceAccount": {"namespace": name, "name": "*"}}),
        _ => value!({"kind": "Group", "group": {"name": name}}),
    };
    rule.set("subjects", subjects.iter().map(subject).collect::<Value>());
    value!({
        "matchingPrecedence": precedence,
        "priorityLevelConfiguration": {"name": level},
        "distinguisherMethod": (!distinguisher.is_empty()).then(|| value!({"type": distinguisher})),
        "rules": [rule],
    })
}
