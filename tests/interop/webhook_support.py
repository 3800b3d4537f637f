"""A test case with the real kube-apiserver, and `wherry policy serve` installed in it."""

import contextlib
import json
import subprocess
import time
import unittest
from collections.abc import Callable
from typing import Any

from cluster import Cluster, tools
from harness.api import Api
from harness.webhook import Installation, housekeeping, wait_until
from support import WHERRY

Object = dict[str, Any]
CLUSTER_POLICIES = "/apis/kyverno.io/v1/clusterpolicies"
REQUESTS = "/apis/kyverno.io/v2/namespaces/kyverno/updaterequests"
CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations"


def classic(name: str, rule: Object, kinds: str = "ConfigMap", namespace: str = "", **spec: Any) -> Object:
    """It has one rule, for the objects with the label `test` set to its name."""
    resources = {"kinds": [kinds], "selector": {"matchLabels": {"test": name}}, **rule.pop("resources", {})}
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "Policy" if namespace else "ClusterPolicy",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"rules": [{"name": "rule", "match": {"any": [{"resources": resources}]}, **rule}], **spec},
    }


def needs_team(action: str = "Enforce") -> Object:
    return {"validate": {"failureAction": action, "message": "name a team", "pattern": {"data": {"team": "?*"}}}}


class WebhookTest(unittest.TestCase):
    """The tests of a class share a cluster. Each has a namespace, and its policies go with it."""

    flags: tuple[str, ...] = ()
    replicas = 1
    cluster: Cluster
    engine: Installation

    @classmethod
    def setUpClass(cls) -> None:
        cls.cluster = cls.enterClassContext(Cluster("reference"))
        cls.enterClassContext(housekeeping(cls.cluster))
        cls.engine = cls.enterClassContext(Installation(cls.cluster, WHERRY))
        if cls.replicas:
            cls.engine.install("crds,accounts,rbac", *cls.flags)
            cls.engine.wait_until_aggregated()
            for replica in [cls.engine.start(*cls.flags) for _ in range(cls.replicas)]:
                replica.wait_until_ready()
            cls.engine.wait_until_registered()

    def setUp(self) -> None:
        self.admin = Api(self.cluster)
        self.namespace = self.id().rsplit(".", 1)[1].replace("_", "-")[5:60].strip("-")
        self.admin.namespace(self.namespace)
        self.maps = f"/api/v1/namespaces/{self.namespace}/configmaps"

    def run_tool(self, *command: str, stdin: str = "", code: int = 0) -> str:
        environment = {"KUBECONFIG": str(self.cluster.kubeconfig), "HOME": str(self.cluster.dir), "PATH": str(tools())}
        done = subprocess.run(
            command,
            input=stdin,
            env=environment,
            text=True,
            timeout=300,
            check=False,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.assertEqual(done.returncode, code, f"{' '.join(command)}\n{done.stdout}\n{self.engine.logs()}")
        return done.stdout

    def until(self, holds: Callable[[], object], seconds: float = 60) -> None:
        wait_until(
            holds, lambda: f"{self.engine.logs()}\n{json.dumps(Api(self.cluster).call('GET', REQUESTS))}", seconds
        )

    def stays(self, holds: Callable[[], object], seconds: float = 2) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.assertTrue(holds(), self.engine.logs())
            time.sleep(0.1)

    def find(self, path: str) -> Object:
        """Empty if there is none."""
        code, found = self.admin.call("GET", path)
        return found if code == 200 else {}

    def patch(self, path: str, body: Object) -> Object:
        return self.admin.must("PATCH", path, body, content_type="application/merge-patch+json")

    def enforce(self, policy: Object, author: Api | None = None) -> str:
        """Returns its path once it is Ready."""
        namespace = policy["metadata"].get("namespace")
        plural = policy["kind"].lower().removesuffix("y") + "ies"
        collection = f"/apis/{policy['apiVersion']}/{f'namespaces/{namespace}/' if namespace else ''}{plural}"
        path = f"{collection}/{(author or self.admin).must('POST', collection, policy)['metadata']['name']}"
        self.addCleanup(self.remove, path)
        self.wait_until_ready(path)
        return path

    def wait_until_ready(self, path: str) -> None:
        def is_ready() -> bool:
            status = self.find(path).get("status", {})
            return (
                status.get("conditionStatus", {}).get("ready")
                or status.get("conditions", [{}])[0].get("status") == "True"
            )

        self.until(is_ready)

    def remove(self, path: str) -> None:
        with contextlib.suppress(OSError):
            Api(self.cluster).call("DELETE", path)

    def create_map(self, name: str, test: str, **data: str) -> tuple[int, Object]:
        return self.admin.call("POST", self.maps, {"metadata": {"name": name, "labels": {"test": test}}, "data": data})

    def webhooks(self, sort: str, name: str = "wherry") -> dict[str, Object]:
        return {it["name"]: it for it in self.find(f"{CONFIGURATIONS.format(sort)}/{name}").get("webhooks", [])}

    def self_signed(self, *options: str, days: int) -> dict[str, str]:
        """As the data of a Secret."""
        certificate, key = (self.cluster.dir / it for it in ("own.crt", "own.key"))
        request = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days {days} -subj /CN=own"
        files = ["-out", str(certificate), "-keyout", str(key)]
        subprocess.run([*request.split(), *options, *files], check=True, capture_output=True)
        return {"tls.crt": certificate.read_text(), "tls.key": key.read_text()}

    def grant(self, account: str, group: str, resource: str, *verbs: str) -> None:
        """As users do: with a role that is aggregated to the account's."""
        roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
        labels = {f"rbac.kyverno.io/aggregate-to-{account}-controller": "true"}
        rule = {"apiGroups": [group], "resources": [resource], "verbs": list(verbs)}
        self.admin.must("POST", roles, {"metadata": {"generateName": "extra-", "labels": labels}, "rules": [rule]})
        self.until(lambda: any(it == rule for it in self.find(f"{roles}/kyverno:{account}-controller")["rules"]))
