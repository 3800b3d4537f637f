"""Builds a cluster of 500 nodes and one of 5,000, in the standard profile, and compares what each step costs.

A node has a lease, 20 pods, a watch on its pods and a role binding. There is a CRD for every five nodes.
"""

import asyncio
import ctypes
import json
import time
from collections.abc import Awaitable, Iterator

from bench.crds import component
from bench.workload import POD, PODS, create_pods, h2load, medians, prepare
from cluster import ADMIN_TOKEN, Cluster
from harness.api import Api
from harness.crowd import Connection, Crowd, Request
from harness.definitions import CRDS
from harness.meters import memory_mib

SIZES = (500, 5000)
PODS_PER_NODE, NODES_PER_CRD, LISTS, WRITES = 20, 5, 50, 10_000
SETTLING_SECONDS = 0.5
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
BINDINGS = "/apis/rbac.authorization.k8s.io/v1/namespaces/bench/rolebindings"

# What is measured, and by how much it may grow from the small cluster to the large.
FIGURES = {
    "crds": ("ms CPU to create the CRDs", 12),
    "bindings": ("ms CPU to create the role bindings", 12),
    "nodes": ("ms CPU to create the nodes and their leases", 12),
    "pods": ("ms CPU to create the pods", 12),
    "watches": ("ms CPU for each node to connect, list its pods and watch them", 12),
    "leases": ("ms CPU for each node to renew its lease ten times", 12),
    "events": ("ms CPU to change a pod on each node and tell that node, ten times", 12),
    "lists": (f"ms CPU for {LISTS} lists of all pods at once", 12),
    "peak_rss": ("MiB resident, peak", 12),
    "write": ("us CPU for a user to create one more pod", 1.2),
}


def cpu_ms(cluster: Cluster) -> float:
    """From the process's own clock, since the small cluster's steps last only a few ticks."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(cluster.processes[0].pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value) * 1e3


def definition(number: int) -> Request:
    group, kind = f"team{number // 10}.scale.wherry.test", f"Stack{number}"
    schema = {"type": "object", "properties": {"spec": component(kind, number + 10)}}
    return "POST", CRDS, {
        "metadata": {"name": f"{kind.lower()}s.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": f"{kind.lower()}s"},
                 "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}]},
    }


def binding(node: str) -> Request:
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "edit"}
    return "POST", BINDINGS, {"metadata": {"name": node}, "roleRef": role, "subjects": [{"kind": "User", "name": node}]}


def registrations(nodes: list[str]) -> Iterator[Request]:
    for node in nodes:
        yield "POST", "/api/v1/nodes", {"metadata": {"name": node}}
        yield "POST", LEASES, {"metadata": {"name": node}, "spec": {"holderIdentity": node}}


def pods_on(nodes: list[str]) -> Iterator[Request]:
    pod = json.loads(POD.read_text())
    pod["metadata"]["name"], pod["spec"]["nodeName"] = "NAME", "NODE"
    text = json.dumps(pod)
    for number in range(PODS_PER_NODE):
        for node in nodes:
            yield "POST", PODS, text.replace('"NAME"', f'"{node}-{number}"').replace("NODE", node).encode()


def steps(cluster: Cluster, crowd: Crowd, size: int) -> Iterator[tuple[str, Awaitable[object]]]:
    """Pieces of work, each with the figure that it counts towards."""

    async def follow_pods() -> None:
        version = Api(cluster).must("GET", f"{PODS}?limit=1")["metadata"]["resourceVersion"]
        for node in nodes:
            watches.append(await crowd.connect())
            own = f"/api/v1/pods?fieldSelector=spec.nodeName%3D{node}"
            await watches[-1].call("GET", f"{own}&limit=500&resourceVersion=0")
            await watches[-1].begin("GET", f"{own}&watch=1&resourceVersion={version}")

    async def change_pods(number: int) -> None:
        label = {"metadata": {"labels": {"changed": "yes"}}}
        await crowd.send(("PATCH", f"{PODS}/{node}-{number}", label) for node in nodes)
        for watch in watches:
            await watch.reader.readuntil(b'"MODIFIED"')

    watches: list[Connection] = []
    nodes = [f"node-{number}" for number in range(size)]
    yield "crds", crowd.send(map(definition, range(size // NODES_PER_CRD)))
    yield "bindings", crowd.send(map(binding, nodes))
    yield "nodes", crowd.send(registrations(nodes))
    yield "pods", crowd.send(pods_on(nodes))
    yield "watches", follow_pods()
    for second in range(10):
        renewal = {"spec": {"renewTime": f"2030-01-01T00:00:0{second}.000000Z"}}
        yield "leases", crowd.send(("PATCH", f"{LEASES}/{node}", renewal) for node in nodes)
    for number in range(10):
        yield "events", change_pods(number)
    yield "lists", asyncio.to_thread(h2load, cluster, PODS, LISTS, clients=LISTS, streams=1, token=ADMIN_TOKEN)


async def cost_ms(cluster: Cluster, work: Awaitable[object]) -> float:
    before = cpu_ms(cluster)
    await work
    await asyncio.sleep(SETTLING_SECONDS)
    return cpu_ms(cluster) - before


async def measure(clusters: list[Cluster]) -> list[dict[str, float]]:
    """The clusters take turns, since the machine's speed drifts by more than the growth that is looked for."""
    crowds, results = list(map(Crowd, clusters)), [dict.fromkeys(FIGURES, 0.0) for _ in clusters]
    for crowd in crowds:
        await crowd.send([("GET", "/version", None)])
    for turn in zip(*map(steps, clusters, crowds, SIZES)):
        for cluster, figures, (name, work) in zip(clusters, results, turn):
            figures[name] += await cost_ms(cluster, work)
    for cluster, figures, crowd in zip(clusters, results, crowds):
        figures["peak_rss"] = memory_mib(cluster, "VmHWM")
        figures["write"] = await cost_ms(cluster, asyncio.to_thread(create_pods, cluster, WRITES)) * 1e3 / WRITES
        crowd.close()
    return results


def build(server: str) -> list[dict[str, float]]:
    with Cluster(server, "--profile=standard") as small, Cluster(server, "--profile=standard") as large:
        prepare(small)
        prepare(large)
        return asyncio.run(measure([small, large]))


def run(server: str, runs: int) -> int:
    small, large = medians([build(server) for _ in range(runs)])
    print(f"{'nodes':10}{SIZES[0]:10}{SIZES[1]:10}{'growth':>8}")
    for name, (unit, _) in FIGURES.items():
        print(f"{name:10}{small[name]:10.0f}{large[name]:10.0f}{large[name] / small[name]:7.1f}x  {unit}")
    steep = [name for name, (_, most) in FIGURES.items() if large[name] > most * small[name]]
    print("scale: " + (f"{', '.join(steep)} grew too much" if steep else "nothing grew too much"))
    return 1 if steep else 0
