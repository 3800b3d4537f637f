"""The benchmark's main work: pods are created, applied, read, listed and watched, and the server is crashed."""

import asyncio
import json
import time

from bench.workload import CACHED_PODS, POD, PODS, USER, create_pods, h2load, prepare
from cluster import Cluster
from harness.api import Api
from harness.meters import cpu_per_unit, cpu_seconds, memory_mib

PROTOBUF = "application/vnd.kubernetes.protobuf"
WATCHERS, WATCHED_WRITES = 200, 200

UNITS = {
    "start": "ms until ready, empty store",
    "idle_rss": "MiB resident, idle",
    "create": "us CPU per pod created",
    "create_wall": "us wall per pod created, 64 in flight",
    "apply": "us CPU per server-side apply",
    "get": "us CPU per pod read",
    "list": "ms CPU per JSON list of all pods",
    "list_proto": "ms CPU per protobuf list of all pods",
    "watch": "us CPU per event delivered",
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


async def fan_out(cluster: Cluster) -> int:
    """Every watcher must see every write."""
    user, path = Api(cluster, USER), "/api/v1/namespaces/bench/configmaps"
    version = user.must("GET", f"{path}?limit=1")["metadata"]["resourceVersion"]
    request = (f"GET {path}?watch=1&resourceVersion={version} HTTP/1.1\r\n"
               f"Host: localhost\r\nAuthorization: Bearer {USER}\r\n\r\n").encode()
    tls = cluster.tls()

    async def open_watch() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        reader, writer = await asyncio.open_connection("127.0.0.1", cluster.port, ssl=tls)
        writer.write(request)
        await reader.readuntil(b"\r\n\r\n")
        return reader, writer

    async def drain(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        for _ in range(WATCHED_WRITES):
            await reader.readuntil(b'"ADDED"')
        writer.close()

    def write() -> None:
        for _ in range(WATCHED_WRITES):
            user.must("POST", path, {"metadata": {"generateName": "event-"}, "data": {"value": "x" * 1000}})

    watches = [await open_watch() for _ in range(WATCHERS)]
    await asyncio.wait_for(asyncio.gather(asyncio.to_thread(write), *(drain(*w) for w in watches)), 120)
    return WATCHERS * WATCHED_WRITES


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
        figures["get"] = cpu_per_unit(cluster, lambda: h2load(cluster, f"{PODS}/applied", 2000)) * 1e6
        for name, accept in (("list", "application/json"), ("list_proto", PROTOBUF)):
            figures[name] = cpu_per_unit(cluster, lambda: list_pods(cluster, accept)) * 1e3
            check_list(cluster, accept, pods + 1)
        figures["watch"] = cpu_per_unit(cluster, lambda: asyncio.run(fan_out(cluster))) * 1e6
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
