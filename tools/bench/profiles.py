"""The benchmark's work for the profiles: their start, their idle size, and the deletion of a namespace."""

import statistics
import subprocess
import time

from cluster import Cluster, tools
from harness.api import Api
from harness.meters import memory_mib

OBJECTS = 1000
STARTS = 5
UNITS = {
    "bare_start": "ms until the bare profile is ready",
    "bare_rss": "MiB resident, after kubectl has read OpenAPI",
    "standard_start": "ms until the standard profile is ready; the reference is bare",
    "standard_rss": "MiB resident, after kubectl has read OpenAPI",
    "openshift_start": "ms until the openshift profile is ready; the reference is bare",
    "openshift_rss": "MiB resident, after kubectl has read OpenAPI",
    "namespace": f"ms until a deleted namespace of {OBJECTS:,} objects is gone",
}


def delete_namespace(cluster: Cluster) -> float:
    admin, path = Api(cluster), "/api/v1/namespaces/doomed"
    admin.namespace("doomed")
    pod = {"spec": {"containers": [{"name": "app", "image": "app"}]}}
    for number in range(OBJECTS):
        resource, body = (("pods", pod), ("configmaps", {}), ("secrets", {}), ("serviceaccounts", {}))[number % 4]
        admin.must("POST", f"{path}/{resource}", {"metadata": {"name": f"object-{number}"}, **body})
    began = time.monotonic()
    admin.must("DELETE", path)
    while admin.raw("GET", path)[0] != 404:
        if time.monotonic() - began > 120:
            raise RuntimeError("the namespace is still there")
        time.sleep(0.005)
    return time.monotonic() - began


def measure(server: str) -> dict[str, float]:
    """The reference deletes no namespace by itself."""
    figures: dict[str, float] = {}
    for profile in ("bare", "standard", "openshift"):
        if figures and server == "reference":
            figures |= {f"{profile}_{name}": figures[f"bare_{name}"] for name in ("start", "rss")}
            continue
        starts, flags = [], [] if server == "reference" else [f"--profile={profile}"]
        for _ in range(STARTS - 1):
            with Cluster(server, *flags) as cluster:
                starts.append(cluster.ready_seconds)
        with Cluster(server, *flags) as cluster:
            figures[f"{profile}_start"] = statistics.median([*starts, cluster.ready_seconds]) * 1e3
            explain = [str(tools() / "kubectl"), f"--kubeconfig={cluster.kubeconfig}",
                       f"--cache-dir={cluster.dir / 'cache'}", "explain", "pod"]
            subprocess.run(explain, check=True, stdout=subprocess.DEVNULL)
            time.sleep(1)
            figures[f"{profile}_rss"] = memory_mib(cluster)
            if flags and profile == "standard":
                figures["namespace"] = delete_namespace(cluster) * 1e3
    return figures
