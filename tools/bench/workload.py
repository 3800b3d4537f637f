"""What the benchmark's parts share: the pod, its user and the load generator."""

import re
import statistics
import subprocess
import time
from pathlib import Path

from cluster import Cluster
from harness.api import Api

POD = Path(__file__).with_name("pod.json")
PODS = "/api/v1/namespaces/bench/pods"
CACHED_PODS = f"{PODS}?resourceVersion=0"  # the reference's fastest list: served from its watch cache
USER = "alice-token"


def h2load(
    cluster: Cluster, path: str, requests: int, *options: str, clients: int = 8, streams: int = 8, token: str = USER
) -> int:
    command = ["h2load", f"-n{requests}", f"-c{clients}", f"-m{streams}",
               "-H", f"authorization: Bearer {token}", *options, cluster.url + path]
    output = subprocess.run(command, capture_output=True, text=True, timeout=900).stdout
    succeeded = re.search(r"status codes: (\d+) 2xx", output)
    if not succeeded or int(succeeded[1]) != requests:
        raise RuntimeError(f"{output}\nnot every request to {path} succeeded")
    return requests


def create_pods(cluster: Cluster, count: int, *options: str) -> int:
    return h2load(cluster, PODS, count, "-d", str(POD), "-H", "content-type: application/json", *options)


def medians(runs: list[list[dict[str, float]]]) -> list[dict[str, float]]:
    """Each run has the figures of the same servers, in the same order."""
    return [{name: statistics.median(it[name] for it in own) for name in own[0]} for own in zip(*runs)]


def prepare(cluster: Cluster) -> None:
    """The namespace `bench`, in which `USER` may edit pods and ConfigMaps."""
    admin = Api(cluster)
    admin.namespace("bench")
    rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/bench"
    rule = {"apiGroups": [""], "resources": ["pods", "configmaps"], "verbs": ["*"]}
    admin.must("POST", f"{rbac}/roles", {"metadata": {"name": "edit"}, "rules": [rule]})
    admin.must("POST", f"{rbac}/rolebindings", {
        "metadata": {"name": "edit"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "edit"},
        "subjects": [{"kind": "Group", "name": "developers"}],
    })
    time.sleep(1)
