"""The CPU time and memory of a cluster's processes, and percentiles."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from cluster import Cluster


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


def percentile_99(values: list[float]) -> float:
    return sorted(values)[len(values) * 99 // 100]
