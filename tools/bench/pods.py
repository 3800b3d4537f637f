"""The benchmark's main work: pods are created, applied, read, listed and watched, and the server is crashed."""

import asyncio
import json
import time

from bench.workload import CACHED_PODS, POD, PODS, USER, create_pods, h2load, prepare
from cluster import Cluster
from harness.api import Api
from harness.crowd import Connection, Crowd
from harness.meters import cpu_per_unit, cpu_seconds, memory_mib, percentile_99

PROTOBUF = "application/vnd.kubernetes.protobuf"
MAPS = "/api/v1/namespaces/bench/configmaps"
WATCHERS, WATCHED_WRITES, WRITE_PERIOD = 200, 400, 0.02

UNITS = {
    "start": "ms until ready, empty store",
    "idle_rss": "MiB resident, idle",
    "create": "us CPU per pod created",
    "create_wall": "us wall per pod created, 64 in flight",
    "apply": "us CPU per server-side apply",
    "get": "us CPU per pod read",
    "list": "ms CPU per JSON list of all pods",
    "list_proto": "ms CPU per protobuf list of all pods",
    "watch": f"us CPU per event delivered, {WATCHERS} watchers",
    "watch_p99": "ms from before a write until its event, 99th percentile",
    "peak_rss": "MiB resident, peak",
    "restart": "ms from a crash until all pods are listed",
}


def apply_pods(user: Api, rounds: int = 200) -> int:
    pod = json.loads(POD.read_text())
    for _ in range(rounds):
        pod["metadata"] = {"name": "applied", "annotations": {"revision": str(time.monotonic_ns())}}
        user.must("PATCH", f"{PODS}/applied?fieldManager=bench", pod, content_type="application/apply-patch+yaml")
    return rounds


def list_pods(cluster: Cluster, accept: str) -> int:
    """Four lists at once, after a write, so that no whole answer can be kept from the round before."""
    change = {"metadata": {"annotations": {"listed": str(time.monotonic_ns())}}}
    Api(cluster, USER).must("PATCH", f"{PODS}/applied", change, content_type="application/merge-patch+json")
    return h2load(cluster, CACHED_PODS, 4, "-H", f"accept: {accept}", clients=4, streams=1)


def check_list(cluster: Cluster, accept: str, pods: int) -> None:
    _, body = Api(cluster, USER).raw("GET", CACHED_PODS, accept=accept)
    if body.startswith(b"k8s\0") != (accept == PROTOBUF) or body.count(b"shop/checkout:1.42.0") != pods:
        raise RuntimeError(f"the {accept} list is in another format, or lacks pods")


async def fan_out(cluster: Cluster, watchers: int) -> tuple[float, float]:
    """The us of CPU per event once the watches are open, and the 99th percentile of its delay in ms."""

    async def follow(watch: Connection) -> None:
        for number in range(WATCHED_WRITES):
            await watch.reader.readuntil(b'"ADDED"')
            delays.append(time.monotonic() - sent[number])

    def write() -> None:
        for _ in range(WATCHED_WRITES):
            sent.append(time.monotonic())
            user.must("POST", MAPS, {"metadata": {"generateName": "event-"}, "data": {"value": "x" * 1000}})
            time.sleep(max(0, sent[-1] + WRITE_PERIOD - time.monotonic()))

    sent: list[float] = []
    delays: list[float] = []
    crowd, user = Crowd(cluster), Api(cluster, USER)
    version = user.must("GET", f"{MAPS}?limit=1")["metadata"]["resourceVersion"]
    watches = [await crowd.connect(USER) for _ in range(watchers)]
    for watch in watches:
        await watch.begin("GET", f"{MAPS}?watch=1&resourceVersion={version}")
    before = cpu_seconds(cluster)
    await asyncio.wait_for(asyncio.gather(asyncio.to_thread(write), *map(follow, watches)), 120)
    cpu = cpu_seconds(cluster) - before
    crowd.close()
    return cpu / len(delays) * 1e6, percentile_99(delays) * 1e3


def measure(server: str, pods: int, *flags: str) -> dict[str, float]:
    with Cluster(server, *flags) as cluster:
        figures = {"start": cluster.ready_seconds * 1e3}
        prepare(cluster)
        figures["idle_rss"] = memory_mib(cluster)

        cpu, began = cpu_seconds(cluster), time.monotonic()
        create_pods(cluster, pods)
        figures["create"] = (cpu_seconds(cluster) - cpu) / pods * 1e6
        figures["create_wall"] = (time.monotonic() - began) / pods * 1e6

        figures["apply"] = cpu_per_unit(cluster, lambda: apply_pods(Api(cluster, USER))) * 1e6
        figures["get"] = cpu_per_unit(cluster, lambda: h2load(cluster, f"{PODS}/applied", 10_000)) * 1e6
        for name, accept in (("list", "application/json"), ("list_proto", PROTOBUF)):
            figures[name] = cpu_per_unit(cluster, lambda: list_pods(cluster, accept)) * 1e3
            check_list(cluster, accept, pods + 1)
        figures["watch"], figures["watch_p99"] = asyncio.run(fan_out(cluster, WATCHERS))
        figures["peak_rss"] = memory_mib(cluster, "VmHWM")

        cluster.kill()
        began = time.monotonic()
        cluster.start()
        _, listed = Api(cluster).raw("GET", PODS)
        figures["restart"] = (time.monotonic() - began) * 1e3
        figures["peak_rss"] = max(figures["peak_rss"], memory_mib(cluster, "VmHWM"))
        kept = len(json.loads(listed)["items"])
        if kept != pods + 1:
            raise RuntimeError(f"{server} kept {kept} of {pods + 1} pods")
        return figures
