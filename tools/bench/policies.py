"""The benchmark's policy work: what policies add to a pod's creation, a scan, and how soon an object is generated.

The pod-security set is the 17 policies in examples/policies/pod-security.
"""

import contextlib
import json
import re
import time

from bench.workload import create_pods, prepare
from cluster import Cluster
from harness import ROOT
from harness.api import Api
from harness.meters import cpu_once_quiet, cpu_seconds, percentile_99

POD_SECURITY = ROOT / "examples/policies/pod-security"
POLICIES = "/apis/kyverno.io/v1/clusterpolicies"
REPORTS = "/apis/wgpolicyk8s.io/v1alpha2/namespaces/bench/policyreports"
STANDARD = "--profile=standard"
TRIGGERS, TURNS = 1000, 10

UNITS = {
    "policy_none": "us CPU per pod created, standard profile, no policy",
    "policy_other": "us CPU per pod created, with 500 policies for other kinds",
    "policy_admit": "us CPU that the pod-security set adds to that, without reports; the reference's whole create",
    "policy_full": "us CPU that the pod-security set adds to that, with reports; the reference's whole create",
    "policy_scan": "ms CPU to scan all pods with the pod-security set",
    "policy_generate": "ms from a trigger's request to its generated object, 99th percentile",
}


def policy(name: str, kind: str, **rule: object) -> bytes:
    rules = [{"name": "rule", "match": {"any": [{"resources": {"kinds": [kind]}}]}, **rule}]
    return json.dumps(
        {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": name}, "spec": {"rules": rules}}
    ).encode()


def pod_security() -> list[bytes]:
    texts = ((POD_SECURITY / name).read_bytes() for name in ("baseline.yaml", "restricted.yaml"))
    return [document for text in texts for document in re.split(rb"(?m)^---$", text) if b"kind:" in document]


def for_other_kinds() -> list[bytes]:
    kinds = ["Service", "ConfigMap", "Ingress", "NetworkPolicy", "PersistentVolumeClaim"]
    return [
        policy(
            f"other-{number}",
            kinds[number % len(kinds)],
            validate={"failureAction": "Enforce", "pattern": {"metadata": {"name": f"!bad-{number}"}}},
        )
        for number in range(500)
    ]


def install(cluster: Cluster, policies: list[bytes]) -> None:
    admin = Api(cluster)
    for body in policies:
        status, answer = admin.raw("POST", POLICIES, body, content_type="application/yaml")
        if status != 201:
            raise RuntimeError(f"a policy was refused: {answer[:2000]!r}")


def generation_delay(server: str) -> float:
    """From before the trigger is sent until a watch shows what it generated."""
    with Cluster(server, STANDARD) as cluster:
        target = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "name": "made",
            "namespace": "{{ request.name }}",
            "data": {},
        }
        install(cluster, [policy("generates", "Namespace", generate=target)])
        admin, watcher, delays = Api(cluster), Api(cluster), []
        watcher.connection.request(
            "GET",
            "/api/v1/configmaps?watch=1&fieldSelector=metadata.name=made",
            headers={"Authorization": f"Bearer {watcher.token}"},
        )
        events = watcher.connection.getresponse()
        for number in range(TRIGGERS):
            began = time.monotonic()
            admin.must("POST", "/api/v1/namespaces", {"metadata": {"name": f"tenant-{number}"}})
            if f'"tenant-{number}"'.encode() not in events.readline():
                raise RuntimeError(f"nothing was generated for tenant-{number}")
            delays.append(time.monotonic() - began)
        return percentile_99(delays)


def check_reports(cluster: Cluster, pods: int) -> None:
    first = Api(cluster).must("GET", f"{REPORTS}?limit=1")
    if first["metadata"].get("remainingItemCount") != pods - 1 or not first["items"][0]["summary"]["pass"]:
        raise RuntimeError("not every pod has a report")


def measure(server: str, pods: int) -> dict[str, float]:
    """The servers take turns, since the machine's speed drifts by more than the policies cost."""
    if server == "reference":
        with Cluster(server) as cluster:
            prepare(cluster)
            before = cpu_seconds(cluster)
            create_pods(cluster, pods)
            return dict.fromkeys(list(UNITS)[:4], (cpu_seconds(cluster) - before) / pods * 1e6)
    security = pod_security()
    setups = [([], []), (for_other_kinds(), []), (security, ["--policyReports=false"]), (security, [])]
    with contextlib.ExitStack() as stack:
        clusters = [stack.enter_context(Cluster(server, STANDARD, *flags)) for _, flags in setups]
        for cluster, (policies, _) in zip(clusters, setups):
            prepare(cluster)
            install(cluster, policies)
        marks = list(map(cpu_once_quiet, clusters))
        for cluster in clusters * TURNS:
            create_pods(cluster, pods // TURNS)
        plain, other, admit, full = ((cpu_once_quiet(it) - mark) / pods * 1e6 for it, mark in zip(clusters, marks))
        check_reports(clusters[-1], pods)
        before = cpu_seconds(clusters[0])
        install(clusters[0], security)
        scan = cpu_once_quiet(clusters[0]) - before
        check_reports(clusters[0], pods)
    figures = plain, other, admit - plain, full - plain, scan * 1e3, generation_delay(server) * 1e3
    return dict(zip(UNITS, figures))
