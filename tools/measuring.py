"""What the benchmark's parts share: the pod, its user, the load generator and the meters."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from api import Api
from cluster import Cluster

ROOT = Path(__file__).resolve().parents[1]
POD = ROOT / "tools/bench-pod.json"
PODS = "/api/v1/namespaces/bench/pods"
CACHED_PODS = f"{PODS}?resourceVersion=0"  # the reference's fastest list: served from its watch cache
USER = "alice-token"


def cpu_seconds(cluster: Cluster) -> float:
    stats = (Path(f"/proc/{p.pid}/stat").read_text().rsplit(")", 1)[1].split() for p in cluster.processes)
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def memory_mib(cluster: Cluster, field: str = "VmRSS") -> float:
    statuses = (Path(f"/proc/{p.pid}/status").read_text() for p in cluster.processes)
    return sum(int(re.findall(rf"{field}:\s+(\d+)", status)[0]) for status in statuses) / 1024


def cpu_once_quiet(cluster: Cluster) -> float:
    """Waits for all that the server does in the background about earlier work."""
    marks = [cpu_seconds(cluster)]
    while len(marks) < 3 or marks[-1] - marks[-2] > 0.011:
        time.sleep(0.7)
        marks.append(cpu_seconds(cluster))
    return marks[-1]


def cpu_per_unit(cluster: Cluster, work: Callable[[], int]) -> float:
    """Repeat `work`, which returns its units done, until the clock's 10 ms ticks no longer matter."""
    before, units, began = cpu_seconds(cluster), 0, time.monotonic()
    while not units or (cpu_seconds(cluster) - before < 2 and time.monotonic() - began < 5):
        units += work()
    return max(cpu_seconds(cluster) - before, 0.01) / units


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


def percentile_99(values: list[float]) -> float:
    return sorted(values)[len(values) * 99 // 100]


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
