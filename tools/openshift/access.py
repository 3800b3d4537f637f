"""Suites for token scopes and the bootstrap roles."""

from typing import Any

from openshift.suite import RBAC, Dice, Step, Suite, post

REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
SCOPES = [
    "user:full",
    "user:info",
    "user:check-access",
    "user:list-projects",
    "user:list-scoped-projects",
    "user:other",
    "other",
    "role:scoped:shop",
    "role:scoped:*",
    "role:scoped:shop:!",
    "role:absent:shop",
    "role:scoped",
    "role:cluster-admin:shop",
]
SCOPED_RESOURCES = [
    ("", "pods", ""),
    ("", "secrets", ""),
    ("", "namespaces", ""),
    ("user.openshift.io", "users", "~"),
    ("user.openshift.io", "users", "a"),
    ("project.openshift.io", "projects", ""),
    (RBAC, "rolebindings", ""),
    ("authorization.k8s.io", "selfsubjectaccessreviews", ""),
    ("authorization.openshift.io", "selfsubjectrulesreviews", ""),
    ("oauth.openshift.io", "oauthaccesstokens", ""),
    ("image.openshift.io", "imagestreams/secrets", ""),
]
# Those that only the real kube-apiserver's own roles reach. The rest of a cluster's come from other programs.
SYSTEM_SUBJECTS = [
    ("system:master", []),
    ("system:kube-apiserver", []),
    ("a", ["system:node-admins"]),
    ("a", ["system:monitoring"]),
    ("system:kube-scheduler", []),
    ("system:kube-controller-manager", []),
    ("system:kube-proxy", []),
    *(
        (f"system:serviceaccount:kube-system:{name}", [])
        for name in (
            "job-controller",
            "endpoint-controller",
            "endpointslice-controller",
            "horizontal-pod-autoscaler",
            "persistent-volume-binder",
            "disruption-controller",
            "root-ca-cert-publisher",
            "service-ca-cert-publisher",
            "statefulset-controller",
            "node-controller",
        )
    ),
]
SYSTEM_RESOURCES = [
    *(
        ("", name, "")
        for name in (
            "nodes",
            "nodes/proxy",
            "nodes/stats",
            "nodes/log",
            "pods",
            "pods/binding",
            "configmaps",
            "secrets",
            "endpoints",
            "endpoints/restricted",
            "events",
            "persistentvolumes",
        )
    ),
    ("discovery.k8s.io", "endpointslices", ""),
    ("apps", "statefulsets/status", ""),
    ("batch", "jobs", ""),
]


def attributes(dice: Dice, resources: list[tuple[str, str, str]], verbs: list[str]) -> dict[str, Any]:
    if dice.random() < 0.1:
        return {
            "nonResourceAttributes": {"verb": "get", "path": dice.choice(["/api", "/metrics", "/version", "/apis/a"])}
        }
    group, path, name = dice.choice(resources)
    resource, _, subresource = path.partition("/")
    asked = {"group": group, "resource": resource, "subresource": subresource, "name": name, "verb": dice.choice(verbs)}
    return {"resourceAttributes": {**asked, "namespace": dice.choice(["", "shop", "other"])}}


def scoped_role(_: Dice) -> list[Step]:
    rules = [{"apiGroups": ["", RBAC], "resources": ["pods", "secrets", "rolebindings"], "verbs": ["get", "create"]}]
    return [post(f"/apis/{RBAC}/v1/clusterroles", {"metadata": {"name": "scoped"}, "rules": rules})]


def scoped(dice: Dice) -> Step:
    who = {
        "user": "a",
        "groups": ["system:masters"],
        "extra": {"scopes.authorization.openshift.io": dice.few(SCOPES, 2, 1)},
    }
    spec = {**who, **attributes(dice, SCOPED_RESOURCES, ["get", "get", "list", "create", "watch"])}
    return {**post(REVIEWS, {"spec": spec}), "keep": ["status.allowed", "status.denied"]}


def bootstrapped(dice: Dice) -> Step:
    name, groups = dice.choice(SYSTEM_SUBJECTS)
    asked = attributes(dice, SYSTEM_RESOURCES, ["get", "list", "create", "update", "delete", "proxy"])
    groups = groups + dice.mostly(["system:authenticated"], [])
    return {**post(REVIEWS, {"spec": {"user": name, "groups": groups, **asked}}), "keep": ["status.allowed"]}


SUITES = [Suite("Scope", scoped, scoped_role), Suite("Bootstrap roles", bootstrapped)]
