"""Konflux's Kyverno policies, as they are, through kubectl. They come from the corpus."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from harness.api import Api
from support import CORPUS, ServerTest, corpus, eventually

KONFLUX = CORPUS / "konflux"
TENANT = {"konflux-ci.dev/type": "tenant"}
# A debug build needs minutes for the 5,000 that a release build is held to.
TENANTS = int(os.environ.get("WHERRY_TENANTS", 800))
RUNNER = "konflux-integration-runner"


class Konflux(ServerTest):
    flags = ("--profile=standard",)

    def setUp(self) -> None:
        corpus(self)
        super().setUp()

    def apply(self, body: object, code: int = 0) -> str:
        return self.kubectl("apply -f - -o json", stdin=json.dumps(body), code=code)

    def install(self, name: str) -> None:
        self.kubectl("apply -f", str(KONFLUX / f"policies/{name}.yaml"))
        self.kubectl(f"wait --for=condition=Ready clusterpolicy/{name}")

    def namespace(self, name: str, labels: dict[str, str], code: int = 0) -> str:
        return self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}, code)

    def test_a_tenant_may_not_use_the_virtual_domain(self) -> None:
        self.install("deny-virtual-domain")
        virtual = {"virtual.konflux-ci.dev/a": "b"}
        self.assertIn("Tenant namespaces can not have labels", self.namespace("a", TENANT | virtual, code=1))
        self.namespace("b", TENANT)
        self.namespace("c", virtual)

    def test_build_pods_get_small_requests(self) -> None:
        self.install("reduce-tekton-pr-taskrun-resource-requests")
        Api(self.cluster).namespace("builds")
        containers = [{"name": "a", "image": "a", "resources": {"requests": {"cpu": "2"}}}, {"name": "b", "image": "b"}]
        metadata = {
            "name": "a-pod",
            "namespace": "builds",
            "labels": {"pipelines.appstudio.openshift.io/type": "build"},
        }
        pod = json.loads(
            self.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": containers}})
        )
        self.assertEqual(
            [(it["resources"], it["imagePullPolicy"]) for it in pod["spec"]["containers"]],
            [({"requests": {"cpu": "1m", "memory": "1Mi"}}, "IfNotPresent"), ({}, "IfNotPresent")],
        )

    def test_pipeline_runs_skip_checks(self) -> None:
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        self.apply(
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": "pipelineruns.tekton.dev"},
                "spec": {
                    "group": "tekton.dev",
                    "scope": "Namespaced",
                    "names": {"kind": "PipelineRun", "plural": "pipelineruns"},
                    "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
                },
            }
        )
        self.install("set-skip-checks-parameter")
        labels = {"pipelinesascode.tekton.dev/original-prname": "konflux-ci-upstream-web-on-push"}
        params = [{"name": "other", "default": "false"}, {"name": "skip-checks", "default": "false"}]
        run = self.apply(
            {
                "apiVersion": "tekton.dev/v1",
                "kind": "PipelineRun",
                "metadata": {"name": "a", "labels": labels},
                "spec": {"pipelineSpec": {"params": params}},
            }
        )
        self.assertEqual([it["default"] for it in json.loads(run)["spec"]["pipelineSpec"]["params"]], ["false", "true"])

    def holders(self, path: str, name: str) -> set[str]:
        items = Api(self.cluster).must("GET", f"{path}?fieldSelector=metadata.name={name}")["items"]
        return {it["metadata"]["namespace"] for it in items}

    def create_tenants(self, numbers: range, kill_at: int | None) -> None:
        admin = Api(self.cluster)
        for number in numbers:
            if number == kill_at:
                self.cluster.kill()
            try:
                admin.call("POST", "/api/v1/namespaces", {"metadata": {"name": f"tenant-{number}", "labels": TENANT}})
            except (OSError, HTTPException):
                return

    def test_no_tenant_is_missed_across_a_crash(self) -> None:
        total, lanes = TENANTS, 16
        self.namespace("older", TENANT)
        self.kubectl("apply -f", str(KONFLUX / "rbac"))
        self.assertTrue(
            eventually(
                lambda: "serviceaccounts" in self.kubectl("get clusterrole kyverno:background-controller -o json")
            )
        )
        self.install("init-ns-integration")
        for kill_at in (total // 2, None):
            with ThreadPoolExecutor(lanes) as pool:
                list(
                    pool.map(
                        self.create_tenants, (range(lane, total, lanes) for lane in range(lanes)), [kill_at] * lanes
                    )
                )
            if kill_at:
                self.cluster.start()
        admin = Api(self.cluster)
        self.assertTrue(
            eventually(lambda: not admin.must("GET", "/apis/kyverno.io/v2/updaterequests?limit=1")["items"])
        )
        tenants = {"older", *(f"tenant-{number}" for number in range(total))}
        self.assertEqual(self.holders("/api/v1/serviceaccounts", RUNNER), tenants)
        self.assertEqual(
            self.holders("/apis/rbac.authorization.k8s.io/v1/rolebindings", f"{RUNNER}-rolebinding"), tenants
        )
