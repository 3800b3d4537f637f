"""`wherry policy serve` while replicas and etcd come and go."""

import base64
import contextlib
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from harness.api import Api
from support import CORPUS, ROOT, corpus
from webhook_support import CLUSTER_POLICIES, CONFIGURATIONS, REQUESTS, WebhookTest, classic

KONFLUX = CORPUS / "konflux"
TENANT = {"konflux-ci.dev/type": "tenant"}
TENANTS = int(os.environ.get("WHERRY_TENANTS", 2000))
RUNNER = "konflux-integration-runner"
# The lease lasts 12 seconds.
PAUSE = 16


class Faults(WebhookTest):
    replicas = 2

    def try_violation(self, admin):
        pod = {
            "metadata": {"generateName": "bad-"},
            "spec": {"hostPID": True, "containers": [{"name": "a", "image": "a"}]},
        }
        return admin.call("POST", f"/api/v1/namespaces/{self.namespace}/pods", pod)[0]

    @contextlib.contextmanager
    def every_violation_is_judged(self):
        self.run_tool("kubectl", "apply", "-f", str(ROOT / "examples/policies/pod-security/baseline.yaml"))
        self.run_tool("kubectl", "wait", "--for=condition=Ready", "clusterpolicies", "--all", "--timeout=90s")
        self.addCleanup(self.admin.must, "DELETE", CLUSTER_POLICIES)
        answers, is_over = [], threading.Event()

        def insist():
            admin = Api(self.cluster)
            while not is_over.wait(0.01):
                answers.append(self.try_violation(admin))

        with ThreadPoolExecutor(1) as pool:
            insisting = pool.submit(insist)
            try:
                yield
                seen = len(answers)
                self.until(lambda: len(answers) > seen + 20)
            finally:
                is_over.set()
            insisting.result()
        self.assertEqual(set(answers), {400})

    def roll_out(self, *flags):
        for replica in [it for it in self.engine.replicas if it.process.poll() is None]:
            self.engine.start(*flags).wait_until_ready()
            self.assertEqual(replica.stop(), 0)
        self.until(lambda: self.engine.leader() in self.engine.replicas[-2:])

    def test_no_violating_pod_gets_in_during_a_rolling_restart(self):
        with self.every_violation_is_judged():
            self.roll_out()

    def test_an_authority_is_renewed_without_a_gap(self):
        authority, pair = (f"/api/v1/namespaces/kyverno/secrets/wherry-tls-{it}" for it in ("ca", "pair"))

        def certificate(secret):
            return self.find(secret)["data"]["tls.crt"]

        def is_registered():
            return self.webhooks("validating")["probe.wherry.io"]["clientConfig"]["caBundle"] == certificate(authority)

        # It has 40 days left. An authority is renewed twice as early as a certificate.
        first = certificate(pair)
        self.patch(authority, {"stringData": self.self_signed(days=40)})
        self.until(lambda: certificate(pair) != first and is_registered())
        old_authority, old_pair = certificate(authority), certificate(pair)
        with self.every_violation_is_judged():
            self.roll_out("--renewBefore=600h")
            self.until(lambda: certificate(authority) != old_authority and is_registered())
            self.assertIn(base64.b64decode(old_authority), base64.b64decode(certificate(authority)))
            self.assertEqual(certificate(pair), old_pair)
            self.roll_out("--renewBefore=1080h")
            self.assertNotEqual(certificate(pair), old_pair)

    def test_work_that_only_a_killed_replica_knew_of_is_made_up_for(self):
        self.create_map("older", "lost")
        time.sleep(1)
        target = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": self.namespace, "data": {"data": {"a": "1"}}}
        self.enforce(classic("lost", {"generate": target | {"name": "{{ request.object.metadata.name }}-made"}}))
        self.create_map("tally", "none", marks="")
        targets = [{"apiVersion": "v1", "kind": "ConfigMap", "namespace": self.namespace, "name": "tally"}]
        mark = {"targets": targets, "patchStrategicMerge": {"data": {"marks": "{{ target.data.marks }}x"}}}
        self.enforce(classic("counted", {"mutate": mark}))
        leases = "/apis/coordination.k8s.io/v1/namespaces/kyverno/leases?labelSelector=wherry.io/replica"
        self.until(lambda: len(self.find(leases)["items"]) >= 2)
        self.create_map("counted", "counted")
        self.until(lambda: self.find(f"{self.maps}/tally")["data"] == {"marks": "x"})
        self.until(lambda: not self.find(REQUESTS)["items"])
        # This webhook holds the write back until the replicas are gone.
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        slow = self.webhooks("validating")["validate.kyverno.svc-fail"] | {"failurePolicy": "Ignore"}
        slow["clientConfig"] = {"url": f"https://127.0.0.1:{silent.getsockname()[1]}"}
        self.admin.must("POST", CONFIGURATIONS.format("validating"), {"metadata": {"name": "slow"}, "webhooks": [slow]})
        time.sleep(1)
        with ThreadPoolExecutor(1) as pool:
            creating = pool.submit(self.create_map, "trigger", "lost")
            with silent.accept()[0]:
                time.sleep(2)
                for replica in self.engine.replicas:
                    replica.kill()
            self.assertEqual(creating.result()[0], 201)
        self.admin.must("DELETE", f"{CONFIGURATIONS.format('validating')}/slow")
        self.assertEqual((self.find(f"{self.maps}/trigger-made"), self.find(REQUESTS)["items"]), ({}, []))
        for replica in [self.engine.start(), self.engine.start()]:
            replica.wait_until_ready()
        self.until(lambda: self.find(f"{self.maps}/trigger-made"))
        self.assertEqual(self.find(f"{self.maps}/older-made"), {})
        self.stays(lambda: self.find(f"{self.maps}/tally")["data"] == {"marks": "x"})

    def holders(self, path, name):
        items = Api(self.cluster).must("GET", f"{path}?fieldSelector=metadata.name={name}")["items"]
        return {it["metadata"]["namespace"] for it in items}

    def create_tenants(self, numbers):
        for number in numbers:
            if number == TENANTS // 3:
                self.engine.leader().kill()
                self.engine.start()
            if number == 2 * TENANTS // 3:
                self.pause_etcd()
            self.until(lambda: self.create_tenant(number), 120)

    def create_tenant(self, number):
        self.lane.admin = getattr(self.lane, "admin", None) or Api(self.cluster)
        try:
            return self.lane.admin.call(
                "POST", "/api/v1/namespaces", {"metadata": {"name": f"tenant-{number}", "labels": TENANT}}
            )[0] in (201, 409)
        except (OSError, HTTPException):
            self.lane.admin = None
            return False

    def pause_etcd(self):
        self.until(lambda: (leader := self.engine.leader()) and leader.process.poll() is None)
        self.paused_leader = self.engine.leader()
        etcd = self.cluster.processes[0]
        etcd.send_signal(signal.SIGSTOP)
        time.sleep(PAUSE)
        etcd.send_signal(signal.SIGCONT)

    def test_no_tenant_is_missed_when_the_leader_is_killed_and_etcd_pauses(self):
        corpus(self)
        self.admin.must("POST", "/api/v1/namespaces", {"metadata": {"name": "older", "labels": TENANT}})
        self.run_tool("kubectl", "apply", "-f", str(KONFLUX / "rbac"))
        role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/kyverno:background-controller"
        self.until(lambda: "serviceaccounts" in str(self.find(role)["rules"]))
        self.run_tool("kubectl", "apply", "-f", str(KONFLUX / "policies/init-ns-integration.yaml"))
        self.addCleanup(self.remove, f"{CLUSTER_POLICIES}/init-ns-integration")
        self.wait_until_ready(f"{CLUSTER_POLICIES}/init-ns-integration")
        self.lane, lanes = threading.local(), 8
        with ThreadPoolExecutor(lanes) as pool:
            list(pool.map(self.create_tenants, (range(lane, TENANTS, lanes) for lane in range(lanes))))
        tenants = {"older", *(f"tenant-{number}" for number in range(TENANTS))}

        def is_complete():
            time.sleep(1)
            bindings = self.holders("/apis/rbac.authorization.k8s.io/v1/rolebindings", f"{RUNNER}-rolebinding")
            return bindings == tenants and self.holders("/api/v1/serviceaccounts", RUNNER) == tenants

        self.until(is_complete, 300)
        self.until(lambda: not Api(self.cluster).must("GET", REQUESTS)["items"], 120)
        self.assertIn("lost the lease", self.paused_leader.log.read_text())
        self.assertIsNone(self.paused_leader.process.poll())
