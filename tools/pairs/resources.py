"""Draws pods, the controllers that make them, and a custom kind whose fields hold values of any type."""

from random import Random
from typing import Any

Json = Any

SCALARS: list[Json] = [
    0, 1, 2, 5, 10, 1000, -1, 1.5, True, False, "", "0", "1", "5", "10", "1.5", "true", "web", "db", "web-1", "latest",
    "1Gi", "1024Mi", "2G", "100Mi", "500m", "1h", "60m", "90s", "1.2.3", "1.10.0", "25%",
]
LISTS: list[Json] = [[], ["web"], ["web", "db"], ["web-1", "web-2"], [1, 5], [5, 1000], ["1", "5"], ["db", 1], [True]]
VALUES: list[Json] = [*SCALARS, *LISTS, None, {"a": 1}, {}]

IMAGES = ["nginx", "nginx:latest", "nginx:1.27", "registry.example/shop/web:v2", "registry.example/db:9"]
LABELS = {"app": ["web", "db"], "tier": ["front", "back"], "example.com/team": ["red", "blue"], "size": ["1", "5"]}
CONTAINER_NAMES = ["app", "side", "log"]
# The last is a custom kind, which autogen has to leave alone.
KINDS = [("v1", "Pod")] * 6 + [
    ("apps/v1", "Deployment"), ("apps/v1", "Deployment"), ("apps/v1", "StatefulSet"), ("apps/v1", "DaemonSet"),
    ("apps/v1", "ReplicaSet"), ("v1", "ReplicationController"), ("batch/v1", "Job"), ("batch/v1", "CronJob"),
    ("batch/v1", "CronJob"), ("example.com/v1", "Job"),
]


def some(rng: Random, choices: dict[str, list[Json]], share: float = 0.5) -> dict[str, Json]:
    """Each key with the probability `share`, and one of its values."""
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < share}


def few(rng: Random, choices: list[Json], most: int = 2) -> list[Json]:
    return rng.sample(choices, rng.randint(1, min(most, len(choices))))


def container(rng: Random, name: str) -> Json:
    limits = some(rng, {"memory": ["64Mi", "256Mi", "2Gi"], "cpu": ["100m", "1", "2"]}, 0.7)
    return {"name": name, "image": rng.choice(IMAGES), **some(rng, {
        "imagePullPolicy": ["Always", "IfNotPresent"],
        "resources": [{"limits": limits} if limits else {}],
        "securityContext": [some(rng, {"privileged": [True, False], "runAsUser": [0, 1000]}, 0.7)],
        "ports": [[{"containerPort": port, **some(rng, {"hostPort": [0, 80], "protocol": ["TCP"]}, 0.4)}
                   for port in few(rng, [80, 443, 8080])]],
        "env": [[{"name": key, **some(rng, {"value": ["1", "on"]}, 0.7)} for key in few(rng, ["MODE", "LEVEL"])]],
    })}


def pod(rng: Random) -> Json:
    """The `metadata` and `spec` that a pod and a template have in common."""
    host_path = {"path": rng.choice(["/var/lib", "/tmp"])}
    volumes = [{"name": "data", "hostPath": host_path}, {"name": "tmp", "emptyDir": {}}]
    tolerations = [{"key": key, **some(rng, {"effect": ["NoSchedule", "NoExecute"]})} for key in ("gpu", "spot")]
    metadata = {"labels": some(rng, LABELS, 0.6), "annotations": some(rng, {"owner": ["ann", ""], "note": ["a b"]})}
    return {
        "metadata": {key: value for key, value in metadata.items() if value},
        "spec": {"containers": [container(rng, name) for name in few(rng, CONTAINER_NAMES, 3)], **some(rng, {
            "initContainers": [[container(rng, "init")]],
            "hostNetwork": [True, False],
            "priority": [0, 5, 1000],
            "serviceAccountName": ["default", "builder"],
            "securityContext": [some(rng, {"runAsNonRoot": [True, False], "fsGroup": [0, 2000]}, 0.7)],
            "volumes": [few(rng, volumes)],
            "tolerations": [few(rng, tolerations)],
        }, 0.45)},
    }


def workload(rng: Random) -> Json:
    api_version, kind = rng.choice(KINDS)
    content = pod(rng)
    if kind != "Pod":
        spec = {"template": content}
        content = {"metadata": {"labels": some(rng, LABELS)},
                   "spec": {"jobTemplate": {"spec": spec}} if kind == "CronJob" else spec}
    return {"apiVersion": api_version, "kind": kind, **content}


def widget(rng: Random) -> Json:
    spec = {"a": rng.choice(VALUES), "b": rng.choice(VALUES), **some(rng, {"c": SCALARS}, 0.8),
            "words": few(rng, ["web", "db", "web-1", "5"])}
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {}, "spec": spec}


def template_of(resource: Json) -> Json:
    """A pod, or the template of a controller."""
    spec = resource["spec"]
    return spec.get("jobTemplate", {}).get("spec", spec).get("template", resource)


def is_controller(resource: Json) -> bool:
    return resource["kind"] != "Pod" and resource["apiVersion"] != "example.com/v1"


def pod_of(controller: Json) -> Json:
    """The pod that it would make, under its own name."""
    template = template_of(controller)
    own = {key: controller["metadata"][key] for key in ("name", "namespace")}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": template.get("metadata", {}) | own, "spec": template["spec"]}
