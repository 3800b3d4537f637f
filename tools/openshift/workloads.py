"""Suites for the other plugins that act on pods."""

from typing import Any

from openshift.suite import Dice, Step, Suite, grant, pod, pods_in, post, project, try_post, user

LEVELS = ["privileged", "baseline", "restricted"]
NODE_SELECTORS = [None, "", "pool=a", "pool=a,zone=b", "pool"]
DEADLINES = [None, "30", "900", "soon"]
QUIET = {f"pod-security.kubernetes.io/{mode}": "privileged" for mode in ("enforce", "warn", "audit")}


def annotated(prefix: str, key: str, values: list[Any]) -> list[Step]:
    each = (project(f"{prefix}-{n}", QUIET, {} if value is None else {key: value}) for n, value in enumerate(values))
    return [step for steps in each for step in steps]


def drivers(_: Dice) -> list[Step]:
    steps: list[Step] = []
    for level in [*LEVELS, "other"]:
        metadata = {"name": level, "labels": {"security.openshift.io/csi-ephemeral-volume-profile": level}}
        steps.append(post("/apis/storage.k8s.io/v1/csidrivers", {"metadata": metadata, "spec": {}}))
    steps.append(post("/apis/storage.k8s.io/v1/csidrivers", {"metadata": {"name": "plain"}, "spec": {}}))
    for enforce in ["none", *LEVELS]:
        for warn in ["none", *LEVELS]:
            levels = {"enforce": enforce, "warn": warn}
            labels = {f"pod-security.kubernetes.io/{mode}": it for mode, it in levels.items() if it != "none"}
            steps += project(f"csi-{enforce}-{warn}", labels)
    return steps


def inline_volume(dice: Dice) -> Step:
    namespace = "-".join(["csi", *(dice.choice(["none", *LEVELS]) for _ in range(2))])
    names = dice.few([*LEVELS, "other", "plain", "absent"], 2)
    made = pod(volumes=[{"name": name, "csi": {"driver": name}} for name in names])
    if dice.random() < 0.6:
        made["spec"]["automountServiceAccountToken"] = True
        return try_post(pods_in(namespace), made, "alice", f"spec.volumes.{len(names)}.projected")
    made["metadata"] = {"labels": {"a": "b"}}
    body = {"metadata": {"name": "a"}, "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": made}}
    return try_post(f"/apis/apps/v1/namespaces/{namespace}/deployments", body, "alice")


def node_selectors(_: Dice) -> list[Step]:
    steps = annotated("nodes", "openshift.io/node-selector", NODE_SELECTORS)
    steps += project("nodes-stock", QUIET, {"scheduler.alpha.kubernetes.io/node-selector": "pool=c"})
    binds = [{"apiGroups": [""], "resources": ["pods/binding"], "verbs": ["create"]}]
    return steps + grant("nodes-1", "binder", user("binder"), binds)


def selected_node(dice: Dice) -> Step:
    namespace = f"nodes-{dice.choice([*range(len(NODE_SELECTORS)), 'stock'])}"
    selector = dice.some({"pool": ["a", "apps", "c"], "zone": ["b", "d"], "disk": ["ssd"]}, 0.35)
    return try_post(pods_in(namespace), pod(nodeSelector=selector), "alice", "spec.nodeSelector")


def constrained_node(dice: Dice) -> Step:
    selector = dice.some({"gpu": ["a"], "rack": ["b"], "disk": ["ssd"]}, 0.3)
    # The real server lists several labels in no fixed order.
    if "gpu" in selector:
        selector.pop("rack", None)
    made = pod(nodeSelector=selector, **dice.some({"nodeName": ["a"]}, 0.3))
    return try_post(pods_in("nodes-1"), made, dice.choice(["alice", "binder"]), "spec.nodeSelector")


def overrides(_: Dice) -> list[Step]:
    steps = annotated(
        "sizes", "autoscaling.openshift.io/cluster-resource-override-enabled", [None, "true", "false", None]
    )
    limits = [{"type": "Container", "min": {"cpu": "300m", "memory": "40Mi"}}]
    floor = post("/api/v1/namespaces/sizes-3/limitranges", {"metadata": {"name": "a"}, "spec": {"limits": limits}})
    return [*steps, floor, *project("kube-sizes", QUIET)]


def sized(dice: Dice) -> Step:
    def container(name: str) -> dict[str, Any]:
        limits = dice.some({"memory": ["1Mi", "100M", "128Mi", "1Gi", "1500Mi", "3G"], "cpu": ["1m", "500m", "3"]}, 0.6)
        requests = dice.some({"memory": ["1Mi"], "cpu": ["1m"]}, 0.25)
        return {"name": name, "image": "a:1", "resources": {"limits": limits, "requests": requests}}

    made = pod(containers=[container("a")], **dice.some({"initContainers": [[container("b")]]}, 0.3))
    namespace = dice.mostly(f"sizes-{dice.randrange(4)}", "kube-sizes")
    return try_post(pods_in(namespace), made, "alice", "spec.containers.0.resources", "spec.initContainers.0.resources")


def run_once(dice: Dice) -> Step:
    spec = dice.some(
        {"restartPolicy": ["Always", "Never", "OnFailure"], "activeDeadlineSeconds": [1, 45, 60, 5000]}, 0.7
    )
    return try_post(
        pods_in(f"once-{dice.randrange(len(DEADLINES))}"), pod(**spec), "alice", "spec.activeDeadlineSeconds"
    )


SUITES = [Suite("CSIInlineVolumeSecurity", inline_volume, drivers)]
CONFIGURED_SUITES = [
    Suite("OriginPodNodeEnvironment", selected_node, node_selectors),
    Suite("PodNodeConstraints", constrained_node),
    Suite("ClusterResourceOverride", sized, overrides),
    Suite(
        "RunOnceDuration",
        run_once,
        lambda _: annotated("once", "openshift.io/active-deadline-seconds-override", DEADLINES),
    ),
]
