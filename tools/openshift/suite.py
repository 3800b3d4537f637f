"""What the suites are made of."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Step = dict[str, Any]
RBAC = "rbac.authorization.k8s.io"
RANGES = {
    "openshift.io/sa.scc.uid-range": "1000650000/10000",
    "openshift.io/sa.scc.supplemental-groups": "1000650000/10000",
    "openshift.io/sa.scc.mcs": "s0:c26,c5",
}
ANYTHING_BUT_SCCS = [
    {
        "apiGroups": [""],
        "verbs": ["*"],
        "resources": ["pods", "pods/exec", "pods/attach", "pods/ephemeralcontainers", "services", "endpoints"],
    },
    {
        "apiGroups": ["apps", "batch", "discovery.k8s.io", "networking.k8s.io", "route.openshift.io"],
        "verbs": ["*"],
        "resources": ["deployments", "cronjobs", "endpointslices", "ingresses", "routes"],
    },
]


@dataclass
class Suite:
    """The cases are dry runs, so that any of them can be left out."""

    name: str
    case: Callable[["Dice"], Step]
    set_up: Callable[["Dice"], list[Step]] = field(default=lambda _: [])
    # Otherwise only the verdict and the admitted object count, since a CRD stands in for the real kind's code.
    compares_messages: bool = True


class Dice(random.Random):
    def some(self, choices: dict[str, list[Any]], chance: float) -> dict[str, Any]:
        return {name: self.choice(values) for name, values in choices.items() if self.random() < chance}

    def few(self, values: list[Any], most: int, least: int = 0) -> list[Any]:
        return self.sample(values, self.randint(least, most))

    def mostly(self, usual: Any, *others: Any) -> Any:
        return usual if self.random() < 0.85 else self.choice(others)


def post(path: str, body: Any, user: str = "") -> Step:
    return {"request": f"POST {path}", "body": body, **({"as": user} if user else {})}


def try_post(path: str, body: Any, user: str = "", *keep: str) -> Step:
    """`keep` are the dotted paths of the answer that are compared."""
    return {**post(f"{path}?dryRun=All", body, user), "keep": keep}


def try_patch(path: str, patch: Any, user: str = "", *keep: str) -> Step:
    """A list is a JSON patch, and anything else a merge patch."""
    return {**try_post(path, patch, user, *keep), "request": f"PATCH {path}?dryRun=All"}


def grant(namespace: str, name: str, subject: dict[str, str], rules: list[Any]) -> list[Step]:
    path = f"/apis/{RBAC}/v1/namespaces/{namespace}"
    binding = {"metadata": {"name": name}, "roleRef": {"kind": "Role", "name": name}, "subjects": [subject]}
    return [post(f"{path}/roles", {"metadata": {"name": name}, "rules": rules}), post(f"{path}/rolebindings", binding)]


def user(name: str) -> dict[str, str]:
    return {"kind": "User", "name": name}


def project(name: str, labels: dict[str, str] | None = None, annotations: dict[str, str] | None = None) -> list[Step]:
    """One in which any user may edit. The real server has no controller to sync its labels, so wherry's is off."""
    metadata = {
        "name": name,
        "labels": {"security.openshift.io/scc.podSecurityLabelSync": "false", **(labels or {})},
        "annotations": {**RANGES, **(annotations or {})},
    }
    return [
        post("/api/v1/namespaces", {"metadata": metadata}),
        post(f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}}),
        *grant(name, "anyone", {"kind": "Group", "name": "system:authenticated"}, ANYTHING_BUT_SCCS),
    ]


def pod(name: str = "a", **spec: Any) -> dict[str, Any]:
    usual = {"containers": [{"name": "a", "image": "a:1"}], "automountServiceAccountToken": False}
    return {"metadata": {"name": name}, "spec": {**usual, **spec}}


def pods_in(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods"
