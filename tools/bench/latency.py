"""The benchmark's 99th percentiles, as a client sees them."""

import asyncio
import time
from collections.abc import Callable

from bench.pods import apply_pods, fan_out
from bench.workload import PODS, USER, create_pods, h2load, prepare
from cluster import Cluster
from harness.api import Api
from harness.meters import percentile_99

UNITS = {
    "create_p99": "ms per pod created, 64 in flight",
    "get_p99": "ms per pod read, 64 in flight",
    "apply_p99": "ms per server-side apply, one at a time",
    "lone_watch_p99": "ms from before a write until its event, one watcher",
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


def measure(server: str, pods: int, *flags: str) -> dict[str, float]:
    with Cluster(server, *flags) as cluster:
        prepare(cluster)
        user = Api(cluster, USER)
        return {
            "create_p99": logged_by_h2load(cluster, lambda option: create_pods(cluster, pods, option)),
            "apply_p99": percentile_99([timed_apply(user) for _ in range(500)]),
            "get_p99": logged_by_h2load(cluster, lambda option: h2load(cluster, f"{PODS}/applied", 10_000, option)),
            "lone_watch_p99": asyncio.run(fan_out(cluster, 1))[1],
        }
