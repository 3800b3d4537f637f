"""The commands that read a cluster, on the reference: `check`, `why`, `policy`, `doctor` and `snapshot save`."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from cluster import Cluster, tools
from harness.api import Api
from parity import edits
from support import WHERRY, eventually

STATE = """
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: few, namespace: shop}, spec: {hard: {pods: "5"}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop}, stringData: {a: hush-hush}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: old, namespace: shop, labels: {team: a}}}
---
{apiVersion: v1, kind: Service, metadata: {name: old, namespace: default}, spec: {type: NodePort, ports: [{port: 80,
  nodePort: 30080}]}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.a.test}
spec:
  group: a.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object,
    properties: {size: {type: integer}}}}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: team}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE],
    resources: [configmaps]}]}
  validations: [{expression: "object.metadata.?labels.?team.hasValue()", message: name a team}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: team}
spec: {policyName: team, validationActions: [Deny],
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}}
"""
WITHOUT_TEAM = "{apiVersion: v1, kind: ConfigMap, metadata: {name: old, namespace: shop}}"
POLICY = """
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: owner}
spec:
  rules:
  - name: owner
    match: {any: [{resources: {kinds: [ConfigMap],
      namespaceSelector: {matchLabels: {pod-security.kubernetes.io/enforce: baseline}}}}]}
    validate: {failureAction: Enforce, pattern: {metadata: {labels: {owner: "?*"}}}}
"""


def deployment(replicas=1, **pod):
    labels = {"app": "till"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}], **pod}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return json.dumps(
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "till", "namespace": "shop"}, "spec": spec}
    )


class OnTheReference(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        policy, cls.log = cls.folder / "policy.json", cls.folder / "audit.log"
        policy.write_text(json.dumps(edits.AUDIT_POLICY))
        cls.cluster = cls.enterClassContext(
            Cluster("reference", f"--audit-policy-file={policy}", f"--audit-log-path={cls.log}")
        )
        cls.env = {**os.environ, "KUBECONFIG": str(cls.cluster.kubeconfig), "KUBECACHEDIR": str(cls.folder)}
        subprocess.run(
            [tools() / "kubectl", "apply", "-f", "-"],
            input=STATE.encode(),
            env=cls.env,
            check=True,
            capture_output=True,
        )
        status = {"status": {"hard": {"pods": "5"}, "used": {"pods": "3"}}}
        Api(cls.cluster).must(
            "PATCH",
            "/api/v1/namespaces/shop/resourcequotas/few/status",
            status,
            content_type="application/merge-patch+json",
        )

    def wherry(self, words, stdin="", code=0):
        earlier = len(self.log.read_text().splitlines())
        done = subprocess.run(
            [WHERRY, *words.split()],
            input=stdin,
            env=self.env,
            cwd=self.folder,
            text=True,
            timeout=120,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.assertEqual(done.returncode, code, done.stdout)
        self.assertLessEqual(
            {json.loads(it)["verb"] for it in self.log.read_text().splitlines()[earlier:]}, {"get", "list", "watch"}
        )
        return done.stdout

    def test_check_takes_the_clusters_state(self):
        self.assertIn("1 admitted", self.wherry("check --cluster -", deployment(2)))
        for text, cause in (
            (deployment(3), "exceeded quota: few"),
            (deployment(hostPID=True), "violates PodSecurity"),
            (WITHOUT_TEAM, "name a team"),
            ("{apiVersion: a.test/v1, kind: Widget, metadata: {name: a}, size: big}", "must be of type integer"),
            ("{apiVersion: b.test/v1, kind: Gadget, metadata: {name: a}}", "no matches for kind"),
            (POLICY, "the cluster does not serve it"),
            (
                "{apiVersion: v1, kind: Service, metadata: {name: a},"
                " spec: {type: NodePort, ports: [{port: 1, nodePort: 30080}]}}",
                "already allocated",
            ),
        ):
            with self.subTest(cause):
                self.assertIn(cause, self.wherry("check --cluster -", text, 1))

    def test_a_server_side_apply_meets_the_fields_managers(self):
        other_team = WITHOUT_TEAM.replace("shop", "shop, labels: {team: b}")
        self.assertIn(
            "--force-conflicts", self.wherry("check --cluster --server-side --field-manager=a -", other_team, 1)
        )
        self.wherry("check --cluster --server-side --field-manager=a --force-conflicts -", other_team)

    def test_what_may_not_be_read_is_named(self):
        config = json.loads(self.cluster.kubeconfig.read_text())
        config["users"][0]["user"]["token"] = "alice-token"
        (self.folder / "alice").write_text(json.dumps(config))
        said = self.wherry("check --cluster --kubeconfig=alice -", deployment())
        self.assertRegex(said, r"^left out: what you may not read in the cluster: .*; resourcequotas in shop;")
        self.assertRegex(self.wherry("doctor --kubeconfig=alice"), r"you may not read in the cluster: .*; pods;")

    def test_why_tries_the_pods(self):
        self.assertIn(
            "refused at admission, by PodSecurity, for its Pod", self.wherry("why -f -", deployment(hostPID=True), 1)
        )
        account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: new, namespace: shop}}\n---\n"
        self.assertIn(
            "its pods, which need the ServiceAccount new",
            self.wherry("why -f -", account + deployment(serviceAccountName="new")),
        )

    def test_policies_are_tried_on_its_objects(self):
        self.assertRegex(
            self.wherry("policy preview -f -", POLICY, 1),
            r"namespace shop\n +refuse +ConfigMap old: owner.*\n1 object examined; refuse: 1\n",
        )
        self.assertIn("pass: 0, fail: 1", self.wherry("policy apply - --cluster", POLICY, 1))
        self.assertIn("pass: 0, fail: 0", self.wherry("policy apply - --cluster -n default", POLICY))

    def test_doctor_names_a_webhook_without_a_server(self):
        self.assertTrue(eventually(lambda: "0 errors" in self.wherry("doctor")))
        api, path = Api(self.cluster), "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
        api.must(
            "POST",
            "/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices",
            {"metadata": {"name": "a"}, "addressType": "IPv4"},
        )
        hook = {
            "name": "a.b.test",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "clientConfig": {"service": {"namespace": "a", "name": "b"}},
        }
        api.must("POST", path, {"metadata": {"name": "gone"}, "webhooks": [hook]})
        self.addCleanup(api.must, "DELETE", f"{path}/gone")
        self.assertIn("the Service a/b has no ready endpoint", self.wherry("doctor", code=1))

    def test_a_snapshot_stands_for_the_cluster_without_its_secrets(self):
        self.assertIn("left out: the values of 1 Secret", self.wherry("snapshot save plain"))
        self.wherry("snapshot save whole --include-secrets")
        has_secret = [
            any(it in (self.folder / name).read_bytes() for it in (b"hush-hush", b"aHVzaC1odXNo"))
            for name in ("plain", "whole")
        ]
        self.assertEqual(has_secret, [False, True])
        self.assertIn("name a team", self.wherry("check --from-snapshot=plain -", WITHOUT_TEAM, 1))
        self.assertIn("exceeded quota: few", self.wherry("check --from-snapshot=plain -", deployment(6), 1))


class Edits(unittest.TestCase):
    def test_both_kinds_of_apply_agree_with_kubectl(self):
        for flags in edits.APPLIES.values():
            judged, _ = edits.compare(WHERRY, flags, ["Job", "Secret", "PersistentVolumeClaim"], 1)
            self.assertEqual([it.label for it in judged if it.ours != it.theirs], [])
            self.assertGreater(min(sum(it.theirs == verdict for it in judged) for verdict in (True, False)), 30)
