"""A test cluster: wherry with simulated nodes, beside the reference with the stock controllers, scheduler and kwok.

KWOK names a kwok program, and KWOK_STAGES the folder `kustomize/stage` of its source.
Without them, only wherry is measured. REFERENCE_ETCD must name etcd 3.5 or later: on 3.4 kwok's watches fail, and it
lists all pods again and again.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.workload import POD
from cluster import Cluster, tools
from harness.api import Api
from harness.meters import cpu_seconds, memory_mib

UNITS = {
    "available": "ms from no process to an Available Deployment of 3 replicas",
    "ready_pods": "s CPU until the pods of 100 Deployments are Ready, 20 on each node",
    "ready_wall": "s wall for the same",
    "ready_rss": "MiB resident, with those pods",
    "ready_idle": "ms CPU per second once they are Ready",
}
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
DEPLOYMENT_COUNT, PODS_PER_NODE = 100, 20
# With all at once, kwok falls behind on two cores, and its retries would count against the stock side.
AT_ONCE = 5
# Events are written after the pods are ready, and belong to the work.
SETTLING_SECONDS, IDLE_SECONDS = 3, 20
# The stock programs' own limits on their requests would only stretch the time.
UNTHROTTLED = ["--kube-api-qps=5000", "--kube-api-burst=10000"]


def cluster_of(server: str, nodes: int) -> Cluster:
    return Cluster(server) if server == "reference" else Cluster(server, f"--simulate-nodes={nodes}")


def add_stock_parts(cluster: Cluster, nodes: int) -> None:
    """None of them listens on a port."""
    kubeconfig = f"--kubeconfig={cluster.kubeconfig}"
    usual = [kubeconfig, "--secure-port=0", "--leader-elect=false", *UNTHROTTLED]
    cluster._spawn("controllers", [
        tools() / "kube-controller-manager", *usual, f"--flex-volume-plugin-dir={cluster.dir}/flex",
        f"--service-account-private-key-file={cluster.dir}/sa.key", f"--root-ca-file={cluster.ca}"])
    cluster._spawn("scheduler", [tools() / "kube-scheduler", *usual])
    folders = [Path(os.environ["KWOK_STAGES"], it) for it in ("pod/fast", "node/fast", "node/heartbeat-with-lease")]
    stages = [f"--config={it}" for folder in folders for it in folder.glob("*.yaml") if it.name != "kustomization.yaml"]
    cluster._spawn("kwok", [os.environ["KWOK"], kubeconfig, *stages, "--manage-all-nodes", "--cidr=240.0.0.1/8",
                            "--node-lease-duration-seconds=40"])
    api, room = Api(cluster), {"cpu": "32", "memory": "128Gi", "pods": "110"}
    for number in range(nodes):
        labels = {"kubernetes.io/hostname": f"node-{number}", "topology.kubernetes.io/zone": f"zone-{number % 3}"}
        api.must("POST", "/api/v1/nodes", {"metadata": {"name": f"node-{number}", "labels": labels},
                                           "status": {"capacity": room, "allocatable": room}})


def deployment(name: str, replicas: int) -> dict:
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": json.loads(POD.read_text())["spec"]}
    return {"metadata": {"name": name},
            "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}}


def wait(holds: Callable[[], bool], pause: float) -> None:
    deadline = time.monotonic() + 1800
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError("the cluster has not settled")
        time.sleep(pause)


def wait_until_available(api: Api, name: str, replicas: int, pause: float) -> None:
    """Asks for one object, since lists would add to the CPU of the side that takes longer."""
    wait(lambda: api.must("GET", f"{DEPLOYMENTS}/{name}")["status"].get("availableReplicas") == replicas, pause)


def roll_out(api: Api, names: list[str], replicas: int) -> None:
    for name in names:
        api.must("POST", DEPLOYMENTS, deployment(name, replicas))
    for name in names:
        wait_until_available(api, name, replicas, 0.1)


def measure_start(server: str) -> float:
    with cluster_of(server, 3) as cluster:
        began, api = time.monotonic(), Api(cluster)
        if server == "reference":
            add_stock_parts(cluster, 3)
        api.must("POST", DEPLOYMENTS, deployment("web", 3))
        wait_until_available(api, "web", 3, 0.02 if server == "reference" else 0.001)
        return (cluster.ready_seconds + time.monotonic() - began) * 1e3


def measure_pods(server: str, pod_count: int) -> dict[str, float]:
    nodes, replicas = max(pod_count // PODS_PER_NODE, 1), max(pod_count // DEPLOYMENT_COUNT, 1)
    with cluster_of(server, nodes) as cluster:
        if server == "reference":
            add_stock_parts(cluster, nodes)
        api = Api(cluster, timeout=300)
        wait(lambda: not any(it["spec"].get("taints") for it in api.must("GET", "/api/v1/nodes")["items"]), 1)
        began, before = time.monotonic(), cpu_seconds(cluster)
        for first in range(0, DEPLOYMENT_COUNT, AT_ONCE):
            roll_out(api, [f"web-{number}" for number in range(first, first + AT_ONCE)], replicas)
        wall = time.monotonic() - began
        time.sleep(SETTLING_SECONDS)
        settled = cpu_seconds(cluster)
        time.sleep(IDLE_SECONDS)
        # No less than the clock can tell.
        idle = max(cpu_seconds(cluster) - settled, 0.01) / IDLE_SECONDS * 1e3
        return {"ready_pods": settled - before, "ready_wall": wall, "ready_idle": idle,
                "ready_rss": memory_mib(cluster)}


def measure(server: str, wanted: list[str], pod_count: int) -> dict[str, float]:
    if server == "reference" and not {"KWOK", "KWOK_STAGES", "REFERENCE_ETCD"} <= os.environ.keys():
        print("the reference's test cluster needs KWOK, KWOK_STAGES and REFERENCE_ETCD", file=sys.stderr)
        return {}
    figures = {"available": measure_start(server)} if "available" in wanted else {}
    if any(name.startswith("ready_") for name in wanted):
        figures |= measure_pods(server, pod_count)
    return figures
