"""`wherry why`, `wherry policy preview` and `wherry doctor`."""

import json
import subprocess

from cluster import Cluster
from harness.api import Api
from harness.etcd import Etcd
from support import ROOT, WHERRY, ServerTest, eventually

SECRET = "{apiVersion: v1, kind: Secret, metadata: {name: key}, data: {a: aHVzaC1odXNo}}"
POLICY = """
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: tidy}
spec:
  background: false
  rules:
  - name: stamp
    match: {any: [{resources: {kinds: [%s]}}]}
    mutate:
      patchStrategicMerge: {metadata: {labels: {stamped: "yes"}}, data: {copy: "{{request.object.data.a || 'none'}}"}}
  - name: owner
    match: {any: [{resources: {kinds: [%s]}}]}
    validate:
      failureAction: Enforce
      message: "{{request.object.data.a || ''}} has no owner"
      pattern: {metadata: {labels: {owner: "?*"}}}
"""


class Insight(ServerTest):
    flags = ("--profile=standard",)

    def wherry(self, words, stdin="", code=0):
        return self.run_tool(WHERRY, *words.split(), stdin=stdin, code=code)

    def test_why_shows_each_step_and_no_secret(self):
        self.assertRegex(
            self.wherry(f"why -f {ROOT}/examples/manifests/shop.yaml"),
            r"(?s)defaults +Deployment.*\+ spec.revisionHistoryLimit: 10",
        )
        self.assertIn(
            'has the rule {apiGroups: [""], resources: [secrets], verbs: [create]}',
            self.wherry("why -f - --as alice", SECRET, 1),
        )
        self.kubectl("create rolebinding editors --clusterrole=system:aggregate-to-edit --user=alice")
        self.kubectl("apply -f -", stdin=POLICY % ("Secret", "Secret"))
        said = self.wherry("why -f - --as alice", SECRET, 1)
        for part in (
            'allowed by RoleBinding "editors/default"',
            '+ metadata.labels.stamped: "yes"',
            '+ data.copy: "(hidden)"',
            "(hidden) has no owner",
            "refused at admission, by ClusterPolicy tidy",
        ):
            self.assertIn(part, said)
        self.assertNotIn("aHVzaC1odXNo", said)
        self.assertIn("No resources", self.kubectl("get secrets,deployments"))

    def test_a_trace_needs_its_own_permission_and_leave_to_impersonate(self):
        alice, question = Api(self.cluster, "alice-token"), {"object": {"apiVersion": "v1", "kind": "Pod"}}
        self.assertEqual(alice.call("POST", "/wherry/v1/trace", question)[0], 403)
        self.kubectl("create clusterrole tracer --verb=post --non-resource-url=/wherry/v1/trace,/wherry/v1/preview")
        self.kubectl("create clusterrolebinding tracer --clusterrole=tracer --user=alice")
        self.assertEqual(alice.must("POST", "/wherry/v1/trace", question)["user"], "alice")
        self.assertEqual(alice.call("POST", "/wherry/v1/trace", {**question, "user": "admin"})[0], 403)
        self.assertEqual(
            alice.call(
                "POST", "/wherry/v1/preview", {"object": {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy"}}
            )[0],
            403,
        )

    def test_preview_writes_nothing(self):
        api = Api(self.cluster)
        api.namespace("shop", labels={"example.com/tenant": "a"})
        self.kubectl("create configmap old -n shop")
        said = self.wherry("policy preview -f -", POLICY % ("ConfigMap", "ConfigMap"), 1)
        self.assertRegex(
            said,
            r"(?s)namespace shop.*change +ConfigMap old: data.copy, metadata.labels.stamped"
            r"\n +refuse +ConfigMap old: owner",
        )
        said = self.wherry(f"policy preview -f {ROOT}/examples/policies/tenants/policy.yaml", code=1)
        self.assertRegex(said, r"(?s)refuse +Namespace shop.*generate +ResourceQuota tenant: quota: for Namespace shop")
        self.kubectl(
            "create clusterrolebinding cleaner --clusterrole=cluster-admin",
            "--serviceaccount=kyverno:kyverno-cleanup-controller",
        )
        spec = {"schedule": "* * * * *", "match": {"any": [{"resources": {"kinds": ["ConfigMap"], "names": ["old"]}}]}}
        cleanup = {"apiVersion": "kyverno.io/v2", "kind": "CleanupPolicy", "metadata": {"name": "a"}, "spec": spec}
        self.assertRegex(self.wherry("policy preview -n shop -f -", json.dumps(cleanup)), r"delete +ConfigMap old")
        self.assertIn(
            "No resources", self.kubectl("get clusterpolicies,validatingpolicies,cleanuppolicies,resourcequotas -A")
        )
        misspelt = json.dumps({**cleanup, "kind": "CleanUpPolicy"})
        self.assertIn("no matches for kind", self.wherry("policy preview -f -", misspelt, 2))
        self.assertNotIn("labels", api.must("GET", "/api/v1/namespaces/shop/configmaps/old")["metadata"])

    def test_doctor_names_what_cannot_be_reached(self):
        self.assertIn("0 errors", self.wherry("doctor"))
        api, hook = (
            Api(self.cluster),
            {"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"]},
        )
        api.must(
            "POST",
            "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
            {
                "metadata": {"name": "gone"},
                "webhooks": [{**hook, "clientConfig": {"service": {"namespace": "a", "name": "b"}}}],
            },
        )
        spec = {
            "group": "example.com",
            "version": "v1",
            "service": {"namespace": "a", "name": "b"},
            "groupPriorityMinimum": 1,
            "versionPriority": 1,
        }
        api.must(
            "POST",
            "/apis/apiregistration.k8s.io/v1/apiservices",
            {"metadata": {"name": "v1.example.com"}, "spec": spec},
        )
        self.assertTrue(eventually(lambda: "2 errors" in self.wherry("doctor", code=1)))
        self.assertRegex(
            self.wherry("doctor", code=1),
            r"(?s)kubectl delete validatingwebhookconfigurations/gone.*v1.example.com is unavailable",
        )
        self.cluster.kill()
        self.assertIn("cannot reach", self.wherry("doctor", code=1))

    def test_doctor_names_an_expired_authority_stalled_storage_and_a_lost_lease(self):
        folder, etcd = self.cluster.dir, self.enterContext(Etcd())
        for command in (
            "req -new -key tls.key -subj /CN=old-ca -out old.csr",
            "x509 -req -in old.csr -signkey tls.key -days 0 -out old.crt",
        ):
            subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
        server = self.enterContext(
            Cluster(WHERRY, etcd.flag, "--profile=standard", f"--client-ca-file={folder}/old.crt")
        )
        self.assertTrue(eventually(lambda: "leading" in (server.dir / "server.log").read_text()))
        stuck = {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": "a", "deletionTimestamp": "2020-01-01T00:00:00Z", "finalizers": ["a.example.com/b"]},
        }
        etcd.ctl("put", "/registry/namespaces/a", json.dumps(stuck))
        Api(server).must("GET", "/api/v1/namespaces/a")
        with etcd.paused():
            self.assertTrue(eventually(lambda: "lost the lease" in (server.dir / "server.log").read_text()))
            self.assertTrue(
                eventually(lambda: "is lost" in self.wherry(f"doctor --kubeconfig={server.kubeconfig}", code=1))
            )
            said = self.wherry(f"doctor --kubeconfig={server.kubeconfig}", code=1)
        for part in (
            'the certificate of "CN=old-ca" has expired',
            "storage is stalled",
            "the health check etcd fails",
            "the lease kube-system/wherry-controllers is lost",
            "waits for the finalizers a.example.com/b",
        ):
            self.assertIn(part, said)
