"""The work that a profile-guided build learns from: the test objects of common kinds, through their whole life.

It is on purpose not the benchmark's. curl sends it, since that speaks both versions of HTTP.
"""

import json
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster import Cluster
from harness import ROOT
from harness.api import Api
from parity import bases

KINDS = {
    "ConfigMap", "CronJob", "DaemonSet", "Deployment", "EndpointSlice", "Event", "HorizontalPodAutoscaler", "Ingress",
    "Job", "Lease", "NetworkPolicy", "PersistentVolumeClaim", "Pod", "ReplicaSet", "Role", "RoleBinding", "Secret",
    "Service", "ServiceAccount", "StatefulSet",
}
JSON, PROTOBUF = "application/json", "application/vnd.kubernetes.protobuf"
TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
ROUNDS, SIBLINGS, WATCHERS = 8, 20, 5
POLICIES = [ROOT / "examples/policies/pod-security" / name for name in ("baseline.yaml", "restricted.yaml")]


@dataclass
class Request:
    method: str
    path: str
    body: Any = None
    media_type: str = JSON
    accept: str = JSON
    saved_as: str = "/dev/null"


class Client:
    """An ordinary user, in a namespace of their own."""

    def __init__(self, cluster: Cluster, namespace: str, version: str) -> None:
        self.cluster, self.namespace, self.version = cluster, namespace, version

    def start(self, requests: list[Request], at_once: int) -> subprocess.Popen[bytes]:
        def options(request: Request) -> Iterator[tuple[str, str]]:
            yield from (("url", self.cluster.url + request.path), ("request", request.method))
            yield from (("cacert", str(self.cluster.ca)), ("noproxy", "*"), ("output", request.saved_as))
            yield from (("oauth2-bearer", "alice-token"), ("header", f"Accept: {request.accept}"))
            if request.body is not None:
                yield "header", f"Content-Type: {request.media_type}"
                yield "data-binary", request.body if isinstance(request.body, str) else json.dumps(request.body)

        file = self.cluster.dir / f"requests-{time.monotonic_ns()}"
        blocks = ("".join(f"{name} = {json.dumps(value)}\n" for name, value in options(it)) for it in requests)
        file.write_text("next\n".join(f"{block}{self.version}\n" for block in blocks))
        command = ["curl", "--no-progress-meter", "--parallel", "--parallel-max", str(at_once), "--config", str(file)]
        return subprocess.Popen(command, cwd=self.cluster.dir)

    def send(self, requests: list[Request], at_once: int = 16) -> None:
        if self.start(requests, at_once).wait():
            raise RuntimeError("curl has failed")

    def collection(self, base: bases.Base) -> str:
        return base.collection.replace(f"/namespaces/{base.namespace}/", f"/namespaces/{self.namespace}/")


def named(base: bases.Base, **metadata: Any) -> Any:
    own = {key: it for key, it in base.body["metadata"].items() if key in ("labels", "annotations")}
    return {**base.body, "metadata": {**own, **metadata}}


def life(client: Client, base: bases.Base) -> list[list[Request]]:
    """The steps of one object and its siblings. Some are refused, as in a real cluster."""
    all_of, name = client.collection(base), Path(base.file).stem
    path, apply = f"{all_of}/{name}", "application/apply-patch+yaml"
    is_pod = base.kind == "Pod"
    siblings = [Request("POST", all_of, named(base, generateName=f"{name}-"))] * (SIBLINGS if is_pod else 1)
    applied = (named(base, name=name, annotations={"step": step}) for step in "abc")
    label = {"metadata": {"labels": {"changed": "yes"}}}
    return [
        [Request("POST", all_of, named(base, name=name)), *siblings],
        [Request("GET", path, accept=PROTOBUF, saved_as=name), Request("GET", path, accept=TABLE)],
        [Request("PUT", path, f"@{name}", PROTOBUF, PROTOBUF)],
        [Request("PATCH", path, label, "application/strategic-merge-patch+json", PROTOBUF)],
        *([Request("PATCH", f"{path}?fieldManager=deployer&force=true", it, apply)] for it in applied),
        [Request("PATCH", f"{path}/status", {"status": base.status or {}}, "application/merge-patch+json")],
        [Request("GET", path, accept=accept) for accept in (JSON, PROTOBUF) * SIBLINGS],
        [Request("GET", all_of + query, accept=accept) for query in ("", "?labelSelector=changed", "?limit=50")
         for accept in (JSON, PROTOBUF)],
        [Request("DELETE", path)],
    ]


def work(cluster: Cluster, rounds: int) -> None:
    api = Api(cluster)
    catalog = bases.read_catalog(lambda url: api.must("GET", url))
    objects = [it for it in bases.load(ROOT / "tests/parity/objects", catalog) if it.kind in KINDS]
    role = {"kind": "ClusterRole", "name": "cluster-admin"}
    binding = {"metadata": {"name": "own"}, "roleRef": role, "subjects": [{"kind": "Group", "name": "developers"}]}
    for number in range(rounds):
        client = Client(cluster, f"team-{number}", "http2" if number % 2 == 0 else "http1.1")
        api.namespace(client.namespace)
        api.must("POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{client.namespace}/rolebindings", binding)
        collections = sorted({client.collection(it) for it in objects})
        watches = [Request("GET", f"{it}?watch=1", accept=accept) for it in collections for accept in (JSON, PROTOBUF)]
        watching = client.start(watches * WATCHERS, 300)
        for step in zip(*(life(client, it) for it in objects)):
            client.send([request for requests in step for request in requests], 1 if number % 4 == 3 else 16)
        watching.kill()
        watching.wait()
        if not api.must("GET", f"/api/v1/namespaces/{client.namespace}/pods")["items"]:
            raise RuntimeError("the training has made no pod")


def stop(cluster: Cluster) -> None:
    """A program writes its profile as it exits."""
    cluster.processes[-1].terminate()
    cluster.processes.pop().wait()


def train(binary: Path) -> None:
    with Cluster(str(binary)) as cluster:
        work(cluster, ROUNDS)
        stop(cluster)
        cluster.start()
        stop(cluster)
    with Cluster(str(binary), "--profile=standard", "--simulate-nodes=20") as cluster:
        for policy in (it for file in POLICIES for it in file.read_text().split("\n---\n")):
            audited = policy.replace("Enforce", "Audit").encode()
            Api(cluster).raw("POST", "/apis/kyverno.io/v1/clusterpolicies", audited, content_type="application/yaml")
        work(cluster, 2)
        stop(cluster)
    policies = ["--policy", *map(str, POLICIES)]
    for words in (["check", "examples/manifests", *policies], ["check", "tests/parity/objects"]) * 10:
        subprocess.run([binary, *words], cwd=ROOT, capture_output=True, check=False)
    subprocess.run([binary, "policy", "test", "examples/policies"], cwd=ROOT, capture_output=True, check=True)
