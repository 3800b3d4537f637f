//! The objects of a stock install. Each is stored only if it is absent, so administrators may change them.

use wherry_object::{Map, Value, value};

use crate::NAMESPACE;
use crate::identity::Identity;

const RBAC: &str = "rbac.authorization.k8s.io";
const READ: &[&str] = &["get", "list", "watch"];
const WRITE: &[&str] = &["create", "update", "patch", "delete"];

const RESOURCE_FILTERS: &str = "[Event,*,*] [*/*,kube-system,*] [*/*,kube-public,*] [*/*,kube-node-lease,*] \
    [*/*,kyverno,*] [Node,*,*] [Node/?*,*,*] [APIService,*,*] [APIService/?*,*,*] [TokenReview,*,*] \
    [SubjectAccessReview,*,*] [SelfSubjectAccessReview,*,*] [Binding,*,*] [Pod/binding,*,*] [ReplicaSet,*,*] \
    [ReplicaSet/?*,*,*] [EphemeralReport,*,*] [ClusterEphemeralReport,*,*] [ClusterRole,*,kyverno:*-controller*] \
    [ClusterRoleBinding,*,kyverno:*-controller*]";

/// The `data` of the ConfigMap, which also holds while there is none.
pub(crate) fn configuration() -> Map {
    let left_out =
        value!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", NAMESPACE]});
    Map::from_iter([
        ("defaultRegistry", "docker.io"),
        ("enableDefaultRegistryMutation", "true"),
        ("excludeGroups", "system:nodes"),
        ("generateSuccessEvents", "false"),
        ("resourceFilters", RESOURCE_FILTERS),
        ("webhooks", &value!({"namespaceSelector": {"matchExpressions": [left_out]}}).to_string()),
    ])
}

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    let list = |names: &[&str]| Value::from_iter(names.iter().copied());
    value!({"apiGroups": [group], "resources": list(resources), "verbs": list(verbs)})
}

/// Less than Kyverno's chart grants: only what rules use, since the engine keeps its own records under another name.
fn core_rules(identity: Identity) -> Vec<Value> {
    let mut rules = vec![
        rule("", &["configmaps", "namespaces"], READ),
        rule("apiextensions.k8s.io", &["customresourcedefinitions"], READ),
        rule("kyverno.io", &["policies", "clusterpolicies", "policyexceptions", "globalcontextentries"], READ),
        rule("policies.kyverno.io", &["*"], READ),
    ];
    let reads_roles = rule(RBAC, &["roles", "clusterroles", "rolebindings", "clusterrolebindings"], READ);
    let reviews_access = rule("authorization.k8s.io", &["subjectaccessreviews"], &["create"]);
    rules.extend(match identity {
        Identity::Admission => vec![reads_roles, reviews_access],
        Identity::Background => vec![
            rule("", &["configmaps", "resourcequotas", "limitranges"], WRITE),
            rule("events.k8s.io", &["events"], &["create", "get"]),
            rule("", &["events"], &["create"]),
            rule("networking.k8s.io", &["ingresses", "ingressclasses", "networkpolicies"], WRITE),
            rule(RBAC, &["roles", "rolebindings"], &[READ, WRITE].concat()),
            rule("resource.k8s.io", &["resourceclaims", "resourceclaimtemplates"], WRITE),
        ],
        Identity::Reports => Vec::new(),
        Identity::Cleanup => vec![reviews_access],
    });
    rules
}

fn access(identity: Identity) -> Vec<Value> {
    let (api_version, name) = (format!("{RBAC}/v1"), format!("kyverno:{}", identity.controller()));
    let (core, labels) =
        (format!("{name}:core"), value!({(format!("rbac.kyverno.io/aggregate-to-{}", identity.controller())): "true"}));
    let of_chart = value!({
        "app.kubernetes.io/component": identity.controller(),
        "app.kubernetes.io/instance": "kyverno",
        "app.kubernetes.io/part-of": "kyverno",
    });
    let binding = |binding: &str, role: &str| {
        let subject = value!({"kind": "ServiceAccount", "namespace": NAMESPACE, "name": identity.account()});
        let role = value!({"apiGroup": RBAC, "kind": "ClusterRole", "name": role});
        value!({"apiVersion": &api_version, "kind": "ClusterRoleBinding", "metadata": {"name": binding}, "roleRef": role, "subjects": [subject]})
    };
    let mut objects = vec![
        value!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": NAMESPACE, "name": identity.account()}}),
        value!({"apiVersion": &api_version, "kind": "ClusterRole", "metadata": {"name": &core, "labels": &labels}, "rules": core_rules(identity)}),
        value!({
            "apiVersion": &api_version,
            "kind": "ClusterRole",
            "metadata": {"name": &name},
            "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": labels}, {"matchLabels": of_chart}]},
            "rules": core_rules(identity),
        }),
        binding(&name, &name),
    ];
    objects.extend((identity != Identity::Cleanup).then(|| binding(&format!("{name}:view"), "view")));
    objects
}

/// Lets those who may view a namespace see policies and reports, and its administrators write those of their own.
/// Unlike Kyverno's chart, it gives them no exceptions, with which they could lift the cluster's policies.
fn user_roles() -> [Value; 4] {
    let role = |audience: &str, subject: &str, rules: &[Value]| {
        let labels = value!({(format!("{RBAC}/aggregate-to-{audience}")): "true"});
        let metadata = value!({"name": format!("kyverno:rbac:{audience}:{subject}"), "labels": labels});
        value!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": metadata, "rules": Value::from_iter(rules)})
    };
    let reports =
        |verbs| [rule("wgpolicyk8s.io", &["policyreports"], verbs), rule("openreports.io", &["reports"], verbs)];
    let namespaced = [
        "namespaceddeletingpolicies",
        "namespacedgeneratingpolicies",
        "namespacedimagevalidatingpolicies",
        "namespacedmutatingpolicies",
        "namespacedvalidatingpolicies",
    ];
    let mut all = Vec::from_iter(namespaced.iter().flat_map(|plural| [*plural, &plural["namespaced".len()..]]));
    all.push("policyexceptions");
    all.sort_unstable();
    let viewed = [
        rule("kyverno.io", &["cleanuppolicies", "clustercleanuppolicies", "policies", "clusterpolicies"], READ),
        rule("policies.kyverno.io", &all, READ),
    ];
    let writes = &[READ, WRITE].concat();
    let written = [
        rule("kyverno.io", &["cleanuppolicies", "policies"], writes),
        rule("policies.kyverno.io", &namespaced, writes),
    ];
    [
        role("view", "policies", &viewed),
        role("view", "policyreports", &reports(READ)),
        role("admin", "policies", &written),
        role("admin", "policyreports", &reports(writes)),
    ]
}

/// For pull secrets and public keys.
fn secret_access() -> [Value; 2] {
    let (api_version, metadata) =
        (format!("{RBAC}/v1"), value!({"namespace": NAMESPACE, "name": "kyverno:image-secrets"}));
    let subject = |it: Identity| value!({"kind": "ServiceAccount", "namespace": NAMESPACE, "name": it.account()});
    let subjects = Value::from_iter([Identity::Admission, Identity::Background, Identity::Reports].map(subject));
    let role = value!({"apiGroup": RBAC, "kind": "Role", "name": &metadata["name"]});
    [
        value!({"apiVersion": &api_version, "kind": "Role", "metadata": &metadata, "rules": [rule("", &["secrets"], &["get"])]}),
        value!({"apiVersion": api_version, "kind": "RoleBinding", "metadata": metadata, "roleRef": role, "subjects": subjects}),
    ]
}

/// The namespace, the ConfigMap and the roles.
pub fn stock_objects() -> Vec<Value> {
    let home = [
        value!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}),
        value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": NAMESPACE, "name": "kyverno"}, "data": Value::Map(configuration())}),
    ];
    home.into_iter()
        .chain(user_roles())
        .chain(Identity::ALL.into_iter().flat_map(access))
        .chain(secret_access())
        .collect()
}
