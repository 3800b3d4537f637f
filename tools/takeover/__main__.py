"""Shadow the real Kyverno, take over from it and go back, by the steps of docs/policy-webhook.md.

    cargo xtask takeover PATH/TO/controllers PATH/TO/install.yaml [--tenants N]

The folder holds Kyverno's four programs, and the file its manifests. It fails if a generated object changes, if a
violating pod gets in, if an engine does not look after what the other generated, or if the shadow misses a difference.
"""

import argparse
import contextlib
import difflib
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cluster import Cluster, tools
from harness.api import Api
from harness.kyverno import CONTROLLERS, WEBHOOK_LABEL, Kyverno
from harness.webhook import Installation, housekeeping, wait_until

EXCEPTIONS = ("--enablePolicyException", "--exceptionNamespace=*")
PODS = "/api/v1/namespaces/default/pods"
GENERATED_KINDS = ("/api/v1/configmaps", "/apis/networking.k8s.io/v1/networkpolicies")
SYNCHRONIZED = ("synchronized", "cloned", "computed", "fetched")
GENERATED_PER_TENANT = 7
CONFIGURATIONS = "validatingwebhookconfigurations,mutatingwebhookconfigurations"
# Longer than either engine takes to get its leases and go over what exists.
SETTLING_SECONDS = 30

Objects = dict[str, dict[str, Any]]


def pod(name: str, *, host_pid: bool) -> dict[str, Any]:
    return {"metadata": {"name": name}, "spec": {"hostPID": host_pid, "containers": [{"name": "a", "image": "a"}]}}


def difference(before: object, after: object) -> str:
    old, new = (json.dumps(it, indent=0).splitlines() for it in (before, after))
    lines = difflib.ndiff(old, new)
    return " ".join(line for line in lines if line.startswith(("-", "+")) and '"f:' not in line)


class Story:
    def __init__(self, kyverno: Kyverno, engine: Installation) -> None:
        self.cluster, self.kyverno, self.engine = kyverno.cluster, kyverno, engine
        self.tenants: list[str] = []
        self.faults: list[str] = []

    @property
    def admin(self) -> Api:
        return Api(self.cluster)

    def run(self, *command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        environment = {"KUBECONFIG": str(self.cluster.kubeconfig), "HOME": str(self.cluster.dir), "PATH": str(tools())}
        return subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, check=False)

    def kubectl(self, *words: str, stdin: str = "") -> str:
        done = self.run("kubectl", *words, stdin=stdin)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def until(self, what: str, holds: Callable[[], object]) -> None:
        def holds_after_a_pause() -> object:
            time.sleep(0.5)
            return holds()

        wait_until(holds_after_a_pause, lambda: f"{self.kyverno.logs()}{self.engine.logs()}\nnever: {what}", 240)

    def check(self, what: str, problem: object) -> None:
        print(f"FAIL {what}: {problem}" if problem else f"ok   {what}", flush=True)
        self.faults += [what] if problem else []

    def generated(self) -> Objects:
        selector = "?labelSelector=generate.kyverno.io/policy-name"
        items = (it for path in GENERATED_KINDS for it in self.admin.must("GET", path + selector)["items"])
        return {f"{it['metadata']['namespace']}/{it['metadata']['name']}": it for it in items}

    def has_no_requests(self) -> bool:
        return not self.admin.must("GET", "/apis/kyverno.io/v2/updaterequests")["items"]

    def is_refused_by_kyverno(self) -> bool:
        return "denied the request" in self.try_pod("bad", host_pid=True) and self.has_resource_webhooks()

    def has_resource_webhooks(self) -> bool:
        names = self.kubectl("get", CONFIGURATIONS, "-l", WEBHOOK_LABEL, "-o", "jsonpath={..webhooks[*].name}").split()
        return {"validate.kyverno.svc-fail", "mutate.kyverno.svc-fail"} <= set(names)

    def try_pod(self, name: str, *, host_pid: bool) -> str:
        """The refusal, or nothing."""
        return self.admin.call("POST", f"{PODS}?dryRun=All", pod(name, host_pid=host_pid))[1].get("message", "")

    def add_tenants(self, count: int) -> None:
        for _ in range(count):
            self.tenants.append(f"tenant-{len(self.tenants)}")
            self.admin.namespace(self.tenants[-1], labels={"tenant": "true"})
            account = {"metadata": {"name": self.tenants[-1], "labels": {"tenant": "true"}}}
            self.admin.must("POST", "/api/v1/namespaces/default/serviceaccounts", account)
        wanted = GENERATED_PER_TENANT * len(self.tenants)
        self.until("all is generated", lambda: len(self.generated()) == wanted and self.has_no_requests())

    def install_kyverno(self, manifests: Path) -> None:
        self.admin.namespace("kyverno")
        self.kubectl("apply", "--server-side", "-f", str(manifests))
        # kubectl fails on a definition that has no conditions yet.
        waiting = ("kubectl", "wait", "--for=condition=Established", "crd", "--all")
        self.until("its kinds are defined", lambda: self.run(*waiting).returncode == 0)
        self.engine.wait_until_aggregated()
        self.admin.must("POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}})
        for source in ("source", "fetched"):
            self.kubectl("create", "configmap", source, "--from-literal=a=1")
        self.kyverno.start(*CONTROLLERS)
        self.until("Kyverno has webhooks", lambda: "policy" in self.kubectl("get", CONFIGURATIONS))
        policies = str(Path(__file__).with_name("policies.yaml"))
        self.until("it takes the policies", lambda: self.run("kubectl", "apply", "-f", policies).returncode == 0)
        self.until("it enforces them", self.is_refused_by_kyverno)
        time.sleep(SETTLING_SECONDS)

    @contextlib.contextmanager
    def nothing_generated_changes(self, during: str) -> Iterator[None]:
        before = self.generated()
        yield
        time.sleep(SETTLING_SECONDS)
        after = self.generated()
        changed = [name for name in sorted(before | after) if before.get(name) != after.get(name)]
        changes = "".join(f"\n{name}: {difference(before.get(name), after.get(name))}" for name in changed)
        self.check(f"{during} changes nothing in {len(before)} generated objects", changes)

    @contextlib.contextmanager
    def no_violation_gets_in(self) -> Iterator[None]:
        codes: Counter[int] = Counter()
        is_over = threading.Event()

        def insist() -> None:
            admin = self.admin
            while not is_over.wait(0.1):
                codes[admin.call("POST", PODS, pod("bad", host_pid=True))[0]] += 1

        with ThreadPoolExecutor(1) as pool:
            insisting = pool.submit(insist)
            try:
                yield
            finally:
                is_over.set()
            insisting.result()
        what = f"none of {codes.total()} violating pods gets in; {codes[500]} met a webhook that was down"
        self.check(what, dict(codes) if set(codes) - {400, 500} else None)

    def shadow(self) -> None:
        self.engine.install("rbac,workload", "--shadow")
        shadow = self.engine.start("--shadow").wait_until_ready()

        def count(outcome: str) -> int:
            pattern = rf'wherry_shadow_requests_total{{outcome="{outcome}".*}} (\d+)'
            return sum(map(int, re.findall(pattern, shadow.get("/metrics")[1])))

        self.until("the shadow compares", lambda: not self.try_pod("good", host_pid=False) and count("agreed") > 20)
        self.check(f"the engines agree on {count('agreed')} requests", count("differed") and shadow.log.read_text())
        self.check("the shadow refuses nothing", self.try_pod("planted", host_pid=True))
        finding = re.compile('name="planted" .*only wherry refuses')
        self.until("the shadow finds the difference", lambda: finding.search(shadow.log.read_text()))
        self.check("it finds the planted difference, and no other", count("differed") != 1 and shadow.log.read_text())
        shadow.stop()

    def take_over(self) -> None:
        self.until("Kyverno has no UpdateRequests", self.has_no_requests)
        self.engine.install("rbac,workload", *EXCEPTIONS)
        for replica in [self.engine.start(*EXCEPTIONS) for _ in range(2)]:
            replica.wait_until_ready()
        self.kyverno.stop("background", "reports")
        self.until("doctor finds no error", lambda: self.run(self.engine.wherry, "doctor").returncode == 0)
        self.kyverno.stop("admission", "cleanup")
        self.kubectl("delete", CONFIGURATIONS, "-l", WEBHOOK_LABEL)
        self.until("good pods get in", lambda: not self.try_pod("good", host_pid=False))

    def go_back(self) -> None:
        self.kyverno.start(*CONTROLLERS)
        self.until("Kyverno's resource webhooks have rules", self.has_resource_webhooks)
        for replica in self.engine.replicas:
            replica.stop()
        self.kubectl("delete", "-f", "-", stdin=self.engine.manifests("rbac,workload", *EXCEPTIONS))
        self.until("good pods get in", lambda: not self.try_pod("good", host_pid=False))

    def check_adoption(self, engine: str, tenant: str) -> None:
        for namespace, name in [*((tenant, it) for it in SYNCHRONIZED), ("default", tenant)]:
            path = f"/api/v1/namespaces/{namespace}/configmaps/{name}"
            data = self.admin.must("GET", path)["data"]
            self.admin.must("DELETE", path)
            self.until(f"{engine} restores {name}", lambda: self.admin.call("GET", path)[1].get("data") == data)
        self.check(f"{engine} restores what the other engine generated", None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wherry", type=os.path.abspath)
    for name in ("controllers", "manifests"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--tenants", type=int, default=10, metavar="N", help="namespaces made under each engine")
    args = parser.parse_args()
    with (
        Cluster("reference") as cluster,
        housekeeping(cluster),
        Kyverno(cluster, args.controllers, *EXCEPTIONS) as kyverno,
        Installation(cluster, args.wherry) as engine,
    ):
        story = Story(kyverno, engine)
        story.install_kyverno(args.manifests)
        story.add_tenants(args.tenants)
        time.sleep(SETTLING_SECONDS)
        with story.no_violation_gets_in():
            with story.nothing_generated_changes("the shadow, and then the takeover,"):
                story.shadow()
                story.take_over()
            story.check_adoption("wherry", story.tenants[0])
            story.add_tenants(args.tenants)
            with story.nothing_generated_changes("the way back"):
                story.go_back()
            story.check_adoption("Kyverno", story.tenants[-1])
    return 1 if story.faults else 0


if __name__ == "__main__":
    sys.exit(main())
