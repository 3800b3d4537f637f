"""Send each list, map and string that a namespace's `admin` controls at the largest size that a request allows.

    cargo xtask largest [--kind KIND ...]

Each object is created, updated, applied, patched, printed and deleted. While it is stored, a pod and a ConfigMap are
admitted beside it. Lists that name each other's items also grow together. A case is printed if it is slow, and fails
if it passes a cap.
"""

import argparse
import copy
import http.client
import itertools
import json
import os
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

from cluster import Cluster
from harness import ROOT
from harness.api import Api
from harness.meters import cpu_seconds, memory_mib
from harness.tenancy import RBAC, admit, neighbour
from parity.bases import Base, Json, load, read_catalog
from parity.cases import Steps, dotted

FOLDERS = [ROOT / "tests/parity/objects", ROOT / "tests/largest"]
# The second leaves room for `managedFields`.
SIZES = [3_000_000, 1_000_000]
# A request may take ten seconds of CPU.
SLOW_SECONDS, MOST_SECONDS, MOST_MIB, MOST_RENEWAL_SECONDS = 2, 15, 1024, 1
# What tells the items of a list apart.
NAMES = {"name", "key", "path", "mountPath", "devicePath", "uid", "host", "hostname", "conditionType", "topologyKey"}
NUMBERS = {"port", "containerPort"}
ADMITTING = ("ServiceAccount", "Policy")


class Case(NamedTuple):
    manner: str
    paths: tuple[Steps, ...]

    def __str__(self) -> str:
        return f"{' and '.join(map(dotted, self.paths))}, {self.manner}"


def nodes(node: Json, path: Steps = ()) -> Iterator[tuple[Steps, Json]]:
    yield path, node
    if isinstance(node, (dict, list)):
        for step in node.keys() if isinstance(node, dict) else range(len(node)):
            yield from nodes(node[step], (*path, step))


def numbered(item: Json, number: int) -> Json:
    if isinstance(item, dict):
        return {key: numbered(value, number) if key in NAMES | NUMBERS else value for key, value in item.items()}
    if isinstance(item, int):
        return 1 + number % 65535
    return f"{item}{number}" if isinstance(item, str) else item


def grown(node: Json, manner: str, size: int) -> Json:
    if isinstance(node, str):
        return node * (size // len(json.dumps(node)))
    if isinstance(node, dict):
        key, value = next(iter(node.items()))
        return node | {f"{key}{number}": value for number in range(size // (len(json.dumps({key: value})) + 6))}
    count = size // (len(json.dumps(numbered(node[0], 999_999))) + 2)
    return node + [numbered(node[0], number) if manner == "distinct" else node[0] for number in range(count)]


def applied(case: Case, body: Json, size: int) -> Json:
    body = copy.deepcopy(body)
    for path in case.paths:
        parent = body
        for step in path[:-1]:
            parent = parent[step]
        parent[path[-1]] = grown(parent[path[-1]], case.manner, size // len(case.paths))
    return body


def cases(base: Base, seen: set[str]) -> Iterator[Case]:
    found, names = [], {}
    for path, node in nodes(base.body):
        if not node or len(path) < 2 and isinstance(node, str) or path == ("metadata",):
            continue
        if isinstance(node, list):
            found += [Case("distinct", (path,)), Case("repeated", (path,))]
            names[path] = {node[0].get("name")} - {None} if isinstance(node[0], dict) else set()
        elif isinstance(node, str) or isinstance(node, dict) and all(isinstance(it, str) for it in node.values()):
            found.append(Case("long", (path,)))
    found += [Case("distinct", (a, b)) for a, b in itertools.combinations(names, 2)
              if names[a] & names[b] and b[:len(a)] != a]
    for case in found:
        # Metadata and pod templates are the same in every kind.
        places = [".".join(step for step in path if isinstance(step, str)) for path in case.paths]
        shared = [place.rpartition("template.")[2] if "template.spec" in place else place for place in places]
        owner = "" if places[0].startswith("metadata") else "Pod" if shared != places else base.kind
        if (identity := f"{owner} {shared} {case.manner}") not in seen:
            seen.add(identity)
            yield case


class Sweep:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.admin = Api(cluster)
        self.alice = Api(cluster, "alice-token")
        self.times: dict[str, float] = {}

    def send(self, step: str, api: Api, method: str, path: str, body: Json = None, **headers: str) -> int:
        data = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        began = time.monotonic()
        code, _ = api.raw(method, path, data, **headers)
        self.times[f"{step} ({code})"] = time.monotonic() - began
        return code

    def run(self, base: Base, case: Case) -> dict[str, float]:
        """The seconds that each step took."""
        self.times = {}
        before = cpu_seconds(self.cluster)
        for size in SIZES:
            body = applied(case, base.body, size)
            if (code := self.send("create", self.alice, "POST", base.collection, body)) != 413:
                break
        if code == 201 and base.persisted:
            self.use(base, body)
        self.times["in the background"] = cpu_seconds(self.cluster) - before - sum(self.times.values())
        return self.times

    def use(self, base: Base, body: Json) -> None:
        url = f"{base.collection}/{body['metadata']['name']}"
        body["metadata"]["labels"] = body["metadata"].get("labels", {}) | {"changed": "yes"}
        self.send("update", self.alice, "PUT", url, body)
        self.send("apply", self.alice, "PATCH", f"{url}?fieldManager=other&force=true", body,
                  content_type="application/apply-patch+yaml")
        self.send("patch", self.alice, "PATCH", url, body, content_type="application/strategic-merge-patch+json")
        self.send("table", self.alice, "GET", base.collection, accept="application/json;as=Table;g=meta.k8s.io;v=v1")
        containers = [{"name": f"c{i}", "image": "a"} for i in range(5000 if base.kind.endswith(ADMITTING) else 1)]
        home = f"/api/v1/namespaces/{base.namespace}"
        pod = {"metadata": {"name": "beside"}, "spec": {"containers": containers}}
        self.send("a pod beside it", self.alice, "POST", f"{home}/pods?dryRun=All", pod)
        self.send("a ConfigMap beside it", self.alice, "POST", f"{home}/configmaps", {"metadata": {"name": "beside"}})
        self.admin.raw("DELETE", f"{home}/configmaps/beside")
        self.send("delete", self.admin, "DELETE", f"{url}?gracePeriodSeconds=0&propagationPolicy=Background")
        self.send("release", self.admin, "PATCH", url, {"metadata": {"finalizers": None}},
                  content_type="application/merge-patch+json")


def widen_roles(admin: Api) -> None:
    """Lets an `admin` write every policy, and lets cleanup policies delete ConfigMaps."""
    for label, groups, resources in [("rbac.authorization.k8s.io/aggregate-to-admin", "policies.kyverno.io", "*"),
                                     ("rbac.kyverno.io/aggregate-to-cleanup-controller", "", "configmaps")]:
        admin.must("POST", f"{RBAC}/clusterroles", {
            "metadata": {"generateName": "more-", "labels": {label: "true"}},
            "rules": [{"apiGroups": [groups], "resources": [resources], "verbs": ["*"]}]})


def govern(admin: Api, namespace: str) -> None:
    """Gives the namespace's admission plugins something to do."""
    home = f"/api/v1/namespaces/{namespace}"
    admin.must("PATCH", home, {"metadata": {"labels": {"pod-security.kubernetes.io/warn": "restricted"}}},
               content_type="application/merge-patch+json")
    limit = {"type": "Container", "defaultRequest": {"cpu": "1m"}, "max": {"cpu": "1k"}}
    admin.must("POST", f"{home}/limitranges", {"metadata": {"name": "limits"}, "spec": {"limits": [limit]}})
    hard = {"requests.cpu": "1G", "pods": "1M", "services.nodeports": "1M", "requests.storage": "1E"}
    admin.must("POST", f"{home}/resourcequotas", {"metadata": {"name": "quota"}, "spec": {"hard": hard}})
    while not admin.must("GET", f"{home}/resourcequotas/quota")["status"].get("used"):
        time.sleep(0.02)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server")
    parser.add_argument("--kind", nargs="+", default=[])
    args = parser.parse_args()
    # Each warning is a header.
    vars(http.client)["_MAXHEADERS"] = 2000
    count, failed, slowest = 0, 0, 0.0
    with Cluster(os.path.abspath(args.server), "--profile=standard") as cluster:
        sweep = Sweep(cluster)
        widen_roles(sweep.admin)
        catalog = read_catalog(lambda path: sweep.admin.must("GET", path))
        bases = [base for folder in FOLDERS for base in load(folder, catalog) if base.namespace == base.file[:-5]]
        bases = sorted((it for it in bases if it.kind in args.kind or not args.kind), key=lambda it: it.kind != "Pod")
        seen: set[str] = set()
        kinds: set[str] = set()
        with neighbour(cluster) as renewals:
            for base in bases:
                sweep.alice = admit(cluster, "alice", "admin", base.file[:-5])
                govern(sweep.admin, base.file[:-5])
                if sweep.alice.call("POST", f"{base.collection}?dryRun=All", base.body)[0] != 201:
                    continue
                kinds.add(base.kind)
                for case in cases(base, seen):
                    step, seconds = max(sweep.run(base, case).items(), key=lambda item: item[1])
                    count, slowest = count + 1, max(slowest, seconds)
                    failed += seconds > MOST_SECONDS
                    if seconds > SLOW_SECONDS:
                        print(f"{base.file}: {case}: {step} takes {seconds:.1f} s", flush=True)
        peak = memory_mib(cluster, "VmHWM")
    print("kinds:", ", ".join(sorted(kinds)))
    print(f"largest: {count} cases, {failed} over {MOST_SECONDS} s; the slowest step {slowest:.1f} s; "
          f"peak {peak:.0f} MiB; a neighbour's slowest renewal {max(renewals) * 1e3:.0f} ms")
    return int(failed > 0 or peak > MOST_MIB or max(renewals) > MOST_RENEWAL_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
