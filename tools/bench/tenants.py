"""The noisy neighbour: one tenant runs each load, while another renews a lease 50 times a second."""

import contextlib
import json
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cluster import Cluster
from harness.api import Api
from harness.meters import memory_mib, percentile_99
from harness.tenancy import RBAC, admit, neighbour

Json = Any
MOST_MS, MOST_MIB = 100, 512
SECONDS = 12
MAPS = "/api/v1/namespaces/noisy/configmaps"
POLICIES = "/apis/kyverno.io/v1/namespaces/noisy/policies"


class Tenant:
    """The administrator of the namespace `noisy`."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.api = admit(cluster, "alice", "admin", "noisy")
        self.sockets = contextlib.ExitStack()

    def map(self, name: str, data: Json = None, **metadata: Json) -> None:
        self.api.must("POST", MAPS, {"metadata": {"name": name, **metadata}, "data": data})

    def policy(self, name: str, rules: list[Json], **spec: Json) -> None:
        self.api.must("POST", POLICIES, {"apiVersion": "kyverno.io/v1", "kind": "Policy",
                                         "metadata": {"name": name}, "spec": {"rules": rules, **spec}})

    def repeat(self, step: Callable[[Api, int], object], clients: int = 4) -> None:
        """Whatever the answers are, and each step with a number of its own."""
        end = time.monotonic() + SECONDS

        def work(number: int) -> None:
            api = Api(self.cluster, "alice-token", timeout=120)
            while time.monotonic() < end:
                step(api, number)
                number += clients

        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(work, range(clients)))

    def stop_reading(self, path: str) -> None:
        plain = socket.socket()
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        plain.connect(("127.0.0.1", self.cluster.port))
        stream = self.sockets.enter_context(self.cluster.tls().wrap_socket(plain, server_hostname="127.0.0.1"))
        stream.sendall(f"GET {path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer alice-token\r\n\r\n".encode())
        if not (status := stream.recv(12)).endswith(b"200"):
            raise RuntimeError(f"{path}: {status!r}")


def rule(name: object, kind: str = "ConfigMap", names: str = "*", **rest: Json) -> Json:
    resources = {"kinds": [kind], "names": [names], "operations": rest.pop("operations", [])}
    return {"name": f"r{name}", "match": {"any": [{"resources": resources}]}, **rest}


def requiring_label(message: object = "") -> Json:
    return {"failureAction": "Audit", "message": str(message), "pattern": {"metadata": {"labels": {"team": "?*"}}}}


def generating(name: str, kind: str = "ConfigMap") -> Json:
    return {"apiVersion": "v1", "kind": kind, "namespace": "noisy", "name": name, "data": {"data": {}}}


def numbers(count: int) -> Json:
    return {"l": ",".join(map(str, range(count)))}


def put(api: Api, name: str, data: Json) -> object:
    return api.raw("PUT", f"{MAPS}/{name}", json.dumps({"metadata": {"name": name}, "data": data}).encode())


def owner_references(tenant: Tenant) -> None:
    tenant.map("owner", {f"k{i}": "" for i in range(50_000)})
    owners = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": f"u{i}"} for i in range(15_000)]
    owners.append({"apiVersion": "example.com/v1", "kind": "Absent", "name": "a", "uid": "a"})
    for name in "ab":
        tenant.map(name, ownerReferences=owners)


def generate_storm(tenant: Tenant, rules: int = 10) -> None:
    tenant.policy("p", [rule(i, names="g*", skipBackgroundRequests=False,
                             generate=generating(f"{{{{ request.object.metadata.name }}}}-{i}")) for i in range(rules)])
    tenant.map("g")


def storm_under_quota(tenant: Tenant) -> None:
    quota = {"metadata": {"name": "q"}, "spec": {"hard": {"configmaps": "300"}}}
    Api(tenant.cluster).must("POST", "/api/v1/namespaces/noisy/resourcequotas", quota)
    generate_storm(tenant, 500)


def large_updates(tenant: Tenant) -> None:
    tenant.map("big")
    tenant.repeat(lambda api, number: put(api, "big", {"v": f"{number}{'x' * 1_000_000}"}))


def many_policies(tenant: Tenant) -> None:
    for number in range(2000):
        tenant.policy(f"p{number}", [rule(0, "Pod", validate=requiring_label())])


def costly_rules(tenant: Tenant) -> None:
    for number in range(4):
        tenant.map(f"m{number}", numbers(250))
    test = {"expression": "object.data.l.split(',').all(x, object.data.l.split(',').all(y, x + y != 'no'))"}
    validate = {"failureAction": "Audit", "cel": {"expressions": [test] * 20}}
    tenant.policy("p", [rule(i, names="m*", validate=validate) for i in range(200)])
    tenant.repeat(lambda api, number: put(api, f"m{number % 4}", numbers(251 + number)))


def policy_edits(tenant: Tenant) -> None:
    for number in range(2000):
        tenant.map(f"m{number}")
    tenant.policy("p", [rule(0, validate=requiring_label())])
    tenant.repeat(lambda api, number: api.call(
        "PATCH", f"{POLICIES}/p", {"spec": {"rules": [rule(0, validate=requiring_label(number))]}},
        content_type="application/merge-patch+json"))


def large_lookups(tenant: Tenant) -> None:
    for number in range(10):
        tenant.map(f"big{number}", {"v": "x" * 1_000_000})
    call = {"urlPath": MAPS + "?labelSelector=x!={{ element }}", "jmesPath": "length(items)"}
    each = {"list": "split(request.object.data.l, ',')", "context": [{"name": "n", "apiCall": call}],
            "deny": {"conditions": {"all": [{"key": "{{ n }}", "operator": "Equals", "value": -1}]}}}
    tenant.policy("p", [rule(0, names="t*", validate={"failureAction": "Audit", "foreach": [each]})], background=False)
    tenant.repeat(lambda api, n: api.call("POST", MAPS, {"metadata": {"name": f"t{n}"}, "data": numbers(500)}))


def large_reports(tenant: Tenant) -> None:
    quota = {"metadata": {"name": "q"}, "spec": {"hard": {"count/policyreports.wgpolicyk8s.io": "2"}}}
    Api(tenant.cluster).must("POST", "/api/v1/namespaces/noisy/resourcequotas", quota)
    report = {"apiVersion": "wgpolicyk8s.io/v1alpha2", "kind": "PolicyReport", "metadata": {"generateName": "r"},
              "results": [{"policy": "p", "message": "x" * 2_000_000}]}
    path = "/apis/wgpolicyk8s.io/v1alpha2/namespaces/noisy/policyreports"
    tenant.repeat(lambda api, _: api.call("POST", path, report))


def long_selectors(tenant: Tenant) -> None:
    selector = ",".join(f"!z{i}" for i in range(8000))
    for _ in range(20):
        tenant.stop_reading(f"{MAPS}?watch=1&labelSelector={selector}")
    for number in range(20):
        tenant.map(f"m{number}", labels={f"l{i}": "" for i in range(20_000)})


def stuck_lists(tenant: Tenant) -> None:
    admin = Api(tenant.cluster)
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": name, "served": True, "storage": name == "v1", "schema": schema} for name in ("v1", "v2")]
    admin.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
        "metadata": {"name": "things.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"plural": "things", "kind": "Thing"},
                 "versions": versions}})
    admin.must("POST", f"{RBAC}/clusterroles", {
        "metadata": {"name": "things", "labels": {"rbac.authorization.k8s.io/aggregate-to-admin": "true"}},
        "rules": [{"apiGroups": ["example.com"], "resources": ["things"], "verbs": ["*"]}]})
    time.sleep(1)
    items = [{"name": f"item-{i}", "port": i, "tags": ["a", "b"]} for i in range(1000)]
    for number in range(200):
        tenant.api.must("POST", "/apis/example.com/v1/namespaces/noisy/things", {
            "apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": f"t{number}"}, "items": items})
    # With a short timeout a reader soon gives up its seats, and so gets past priority and fairness.
    for _ in range(40):
        tenant.stop_reading("/apis/example.com/v2/namespaces/noisy/things?timeout=500ms")
        time.sleep(0.25)


def repeated_events(tenant: Tenant) -> None:
    tenant.policy("p", [rule(0, validate=requiring_label())])
    tenant.map("busy")
    tenant.repeat(lambda api, number: put(api, "busy", {"i": str(number)}))


def failing_work(tenant: Tenant) -> None:
    tenant.policy("p", [rule(0, operations=["DELETE"], generate=generating("Invalid-{{ request.name }}"))])
    tenant.repeat(lambda api, number: (api.call("POST", MAPS, {"metadata": {"name": f"m{number}"}}),
                                       api.call("DELETE", f"{MAPS}/m{number}")))


LOADS: list[Callable[[Tenant], None]] = [
    owner_references, generate_storm, storm_under_quota, large_updates, many_policies, costly_rules, policy_edits,
    large_lookups, large_reports, long_selectors, stuck_lists, repeated_events, failing_work,
]


def measure(server: str, load: Callable[[Tenant], None]) -> tuple[list[float], float]:
    with Cluster(server, "--profile=standard") as cluster:
        tenant = Tenant(cluster)
        with tenant.sockets, neighbour(cluster) as taken:
            end = time.monotonic() + SECONDS
            load(tenant)
            time.sleep(max(0.0, end - time.monotonic()))
        return taken, memory_mib(cluster, "VmHWM")


def run(server: str, names: list[str]) -> int:
    print(f"{'load':20}{'renewals':>9}{'p99 ms':>9}{'max ms':>9}{'peak MiB':>10}")
    over = []
    for load in (load for load in LOADS if load.__name__ in names or not names):
        taken, peak = measure(server, load)
        slow = percentile_99(taken) * 1e3
        print(f"{load.__name__:20}{len(taken):9}{slow:9.1f}{max(taken) * 1e3:9.1f}{peak:10.0f}", flush=True)
        if slow >= MOST_MS or peak >= MOST_MIB:
            over.append(load.__name__)
    print(f"tenants: over {MOST_MS} ms or {MOST_MIB} MiB: {', '.join(over) or 'none'}")
    return int(bool(over))
