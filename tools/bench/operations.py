"""The benchmark's work under stress: lease renewals during a flood of lists, and reads while the disk stalls."""

import contextlib
import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import Cluster
from harness.api import Api
from harness.meters import percentile_99

UNITS = {
    "flood_lease": "ms, 99th percentile of lease renewals while one user floods with lists",
    "stall_read": "ms, slowest read while the disk stalls for 700 ms",
}

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
LEASE = f"{LEASES}/kube-scheduler"
FLOOD_SECONDS = 15
STALL_SECONDS = 0.7
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000


def renew(api: Api, lease: dict) -> dict:
    lease["spec"] = {"holderIdentity": str(time.monotonic_ns())}
    return api.must("PUT", LEASE, lease, impersonate_user="system:kube-scheduler")


def flood_lease(cluster: Cluster, token: str, path: str) -> float:
    """256 lists are open at all times. A renewal that fails ends the benchmark."""
    api, taken = Api(cluster), []
    lease = api.must("POST", LEASES, {"metadata": {"name": "kube-scheduler"}})
    header = f"authorization: Bearer {token}"
    command = ["h2load", f"-D{FLOOD_SECONDS}", "-c16", "-m16", "-H", header, cluster.url + path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as flood:
        time.sleep(1)
        while flood.poll() is None:
            began = time.monotonic()
            lease = renew(api, lease)
            taken.append(time.monotonic() - began)
            time.sleep(0.02)
        if "status codes: 0 2xx" in flood.communicate()[0]:
            raise RuntimeError("the flood got no list")
    return percentile_99(taken)


@contextlib.contextmanager
def stalled(cluster: Cluster) -> Iterator[None]:
    """Stops what writes to the disk: etcd, or the thread of wherry's store."""
    process = cluster.processes[0]
    if cluster.server == "reference":
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)
        return
    threads = Path(f"/proc/{process.pid}/task").iterdir()
    writer = next(int(thread.name) for thread in threads if (thread / "comm").read_text().strip() == "store-writer")
    libc = ctypes.CDLL(None, use_errno=True)
    if any(libc.ptrace(request, writer, None, None) for request in (PTRACE_SEIZE, PTRACE_INTERRUPT)):
        raise OSError(ctypes.get_errno(), "cannot stop the store's thread")
    os.waitpid(writer, WAIT_FOR_THREADS)
    try:
        yield
    finally:
        libc.ptrace(PTRACE_DETACH, writer, None, None)


def stall_read(cluster: Cluster) -> float:
    writer, reader = Api(cluster), Api(cluster)
    lease = renew(writer, reader.must("GET", LEASE))

    def read_until(end: float) -> float:
        slowest = 0.0
        while (began := time.monotonic()) < end:
            reader.must("GET", LEASE)
            slowest = max(slowest, time.monotonic() - began)
        return slowest

    with ThreadPoolExecutor() as pool:
        with stalled(cluster):
            write, reads = pool.submit(renew, writer, lease), pool.submit(read_until, time.monotonic() + STALL_SECONDS)
            time.sleep(STALL_SECONDS)
            if write.done():
                raise RuntimeError("the write did not wait for the disk")
        write.result()
    slow = [line for line in (cluster.dir / "server.log").read_text().splitlines() if "slow request" in line]
    if cluster.server != "reference" and not any(LEASE in line and "commit to storage" in line for line in slow):
        raise RuntimeError("no trace names the commit")
    return reads.result()
