"""Makes and removes tenants at a steady pace, and shows whether memory and the data folder stay flat.

A tenant is a namespace of a new name, with a role binding and pods that the pod-security policies judge and report
on. The namespace controller removes it.
"""

import asyncio
import itertools
import json
import time
from collections.abc import Iterator

from bench.policies import STANDARD, install, pod_security
from bench.workload import POD
from cluster import Cluster
from harness.crowd import Crowd, Request
from harness.meters import memory_mib

TENANTS_AT_ONCE, PODS_PER_TENANT, TENANT_PERIOD = 50, 20, 0.25
# History has reached its bounds by then.
WARM_SECONDS = 6 * 60
MOST_GROWTH = 1.1


def furnishing(namespace: str) -> Iterator[Request]:
    pod, role = json.loads(POD.read_text()), {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole"}
    yield "POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings", {
        "metadata": {"name": "view"}, "roleRef": {**role, "name": "view"},
        "subjects": [{"kind": "User", "name": namespace}]}
    for number in range(PODS_PER_TENANT):
        pod["metadata"]["name"] = f"pod-{number}"
        yield "POST", f"/api/v1/namespaces/{namespace}/pods", json.dumps(pod).encode()


async def add_tenant(crowd: Crowd, namespace: str) -> None:
    path, label = f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": {"changed": "yes"}}}
    await crowd.send([("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})])
    watch = await crowd.connect()
    await watch.begin("GET", f"{path}/serviceaccounts?watch=1")
    await watch.reader.readuntil(b'"ADDED"')
    crowd.open.pop().writer.transport.abort()
    await crowd.send(furnishing(namespace))
    await crowd.send(("PATCH", f"{path}/pods/pod-{number}", label) for number in range(PODS_PER_TENANT))


async def churn(cluster: Cluster, minutes: float) -> list[tuple[float, float, float]]:
    """Once a minute: the seconds so far, and the MiB resident and on disk."""
    crowd, began, samples = Crowd(cluster), time.monotonic(), list[tuple[float, float, float]]()
    for number in itertools.count():
        await add_tenant(crowd, f"tenant-{number}")
        if number >= TENANTS_AT_ONCE:
            await crowd.send([("DELETE", f"/api/v1/namespaces/tenant-{number - TENANTS_AT_ONCE}", None)])
        await asyncio.sleep(began + number * TENANT_PERIOD - time.monotonic())
        if (seconds := time.monotonic() - began) >= 60 * (len(samples) + 1):
            on_disk = sum(file.stat().st_size for file in (cluster.dir / "data").iterdir()) / 2**20
            samples.append((seconds, memory_mib(cluster), on_disk))
            print(f"minute {len(samples):3}: {number:6} tenants, {samples[-1][1]:6.1f} MiB resident, "
                  f"{on_disk:6.1f} MiB on disk", flush=True)
            if len(samples) >= minutes:
                break
    crowd.close()
    return samples


def run(server: str, minutes: float) -> int:
    with Cluster(server, STANDARD) as cluster:
        install(cluster, pod_security())
        warm = [sample for sample in asyncio.run(churn(cluster, minutes)) if sample[0] >= WARM_SECONDS]
    earlier, later = warm[:len(warm) // 2], warm[len(warm) // 2:]
    if not earlier:
        print("churn: too short to judge")
        return 1
    growth = [max(it[column] for it in later) / max(it[column] for it in earlier) for column in (1, 2)]
    print(f"churn: in the later half, memory peaked at {growth[0]:.2f} times the earlier, and disk at {growth[1]:.2f}")
    return 1 if max(growth) > MOST_GROWTH else 0
