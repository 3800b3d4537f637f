"""The benchmark's 99th percentiles, as a client sees them."""

import asyncio
import time
from collections.abc import Callable

from bench.pods import WATCHED_WRITES, WATCHERS, apply_pods
from bench.workload import PODS, USER, create_pods, h2load, prepare
from cluster import Cluster
from harness.api import Api
from harness.crowd import Connection, Crowd
from harness.meters import percentile_99

MAPS = "/api/v1/namespaces/bench/configmaps"
WRITE_PERIOD = 0.02

UNITS = {
    "create_p99": "ms per pod created, 64 in flight",
    "get_p99": "ms per pod read, 64 in flight",
    "apply_p99": "ms per server-side apply, one at a time",
    "watch_p99": "ms from before a write until its event, one watcher",
    "fan_out_p99": f"the same with {WATCHERS} watchers",
}


def logged_by_h2load(cluster: Cluster, load: Callable[[str], object]) -> float:
    log = cluster.dir / "h2load.log"
    log.unlink(missing_ok=True)
    load(f"--log-file={log}")
    return percentile_99([int(line.split()[2]) / 1e3 for line in log.read_text().splitlines()])


def timed_apply(user: Api) -> float:
    began = time.monotonic()
    apply_pods(user, 1)
    return (time.monotonic() - began) * 1e3


async def delivery(cluster: Cluster, watchers: int) -> float:
    async def follow(watch: Connection) -> None:
        for number in range(WATCHED_WRITES):
            await watch.reader.readuntil(b'"ADDED"')
            delays.append(time.monotonic() - sent[number])

    async def write(writer: Connection) -> None:
        for _ in range(WATCHED_WRITES):
            sent.append(time.monotonic())
            await writer.call("POST", MAPS, body)
            await asyncio.sleep(WRITE_PERIOD)

    sent: list[float] = []
    delays: list[float] = []
    crowd, body = Crowd(cluster), {"metadata": {"generateName": "event-"}, "data": {"value": "x" * 1000}}
    version = Api(cluster).must("GET", f"{MAPS}?limit=1")["metadata"]["resourceVersion"]
    watches = [await crowd.connect(USER) for _ in range(watchers)]
    for watch in watches:
        await watch.begin("GET", f"{MAPS}?watch=1&resourceVersion={version}")
    await asyncio.gather(write(await crowd.connect(USER)), *map(follow, watches))
    crowd.close()
    return percentile_99(delays) * 1e3


def measure(server: str, pods: int, *flags: str) -> dict[str, float]:
    with Cluster(server, *flags) as cluster:
        prepare(cluster)
        user = Api(cluster, USER)
        return {
            "create_p99": logged_by_h2load(cluster, lambda option: create_pods(cluster, pods, option)),
            "apply_p99": percentile_99([timed_apply(user) for _ in range(500)]),
            "get_p99": logged_by_h2load(cluster, lambda option: h2load(cluster, f"{PODS}/applied", 10_000, option)),
            "watch_p99": asyncio.run(delivery(cluster, 1)),
            "fan_out_p99": asyncio.run(delivery(cluster, WATCHERS)),
        }
