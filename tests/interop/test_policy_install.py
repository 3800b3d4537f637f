"""The manifests and the chart of `wherry policy install`, with helm and `wherry check`."""

import json

from support import WHERRY, ServerTest

RESTRICTED = {
    "apiVersion": "v1",
    "kind": "Namespace",
    "metadata": {"name": "kyverno", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}},
}


class Install(ServerTest):
    def setUp(self):
        super().setUp()
        self.env["HOME"] = str(self.cluster.dir)
        self.chart = str(self.cluster.dir / "chart")
        self.run_tool(
            WHERRY, "policy", "install", "--image=wherry.test/wherry:1", "--chart", self.chart, "--", "--genWorkers=8"
        )

    def helm(self, *words, code=0):
        return self.run_tool("helm", *words, self.chart, "--namespace=kyverno", code=code)

    def test_both_pass_the_checks_of_a_restricted_namespace_and_of_openshift(self):
        self.helm("lint", "--strict")
        manifests = self.run_tool(WHERRY, "policy", "install", "--image=wherry.test/wherry:1")
        labelled = manifests.replace(
            "kind: Namespace\nmetadata:\n",
            f"kind: Namespace\nmetadata:\n  labels: {json.dumps(RESTRICTED['metadata']['labels'])}\n",
        )
        rendered = f"{json.dumps(RESTRICTED)}\n{self.helm('template', 'wherry', '--include-crds')}"
        for text in (labelled, rendered):
            for profile in ("bare", "openshift"):
                self.run_tool(WHERRY, "check", f"--profile={profile}", "-f", "-", stdin=text)
            privileged = text.replace("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true")
            self.run_tool(WHERRY, "check", "--profile=bare", "-f", "-", stdin=privileged, code=1)

    def test_the_chart_takes_its_values(self):
        values = {
            "replicas": 3,
            "hostNetwork": True,
            "extraArgs": ["-v=3"],
            "config": {"excludeUsernames": "a"},
            "extraRights": {"background": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]},
        }
        (self.cluster.dir / "values.json").write_text(json.dumps(values))
        self.helm("install", "--create-namespace", f"--values={self.cluster.dir / 'values.json'}", "wherry")
        spec = json.loads(self.kubectl("get deployment wherry -n kyverno -o json"))["spec"]
        pod = spec["template"]["spec"]
        self.assertEqual((spec["replicas"], pod["hostNetwork"], pod["dnsPolicy"]), (3, True, "ClusterFirstWithHostNet"))
        self.assertEqual(pod["containers"][0]["args"], ["policy", "serve", "--genWorkers=8", "-v=3"])
        data = json.loads(self.kubectl("get configmap kyverno -n kyverno -o json"))["data"]
        self.assertEqual((data["excludeUsernames"], data["excludeGroups"]), ("a", "system:nodes"))
        self.assertIn(
            "wherry:extra:background",
            self.kubectl("get clusterroles -l rbac.kyverno.io/aggregate-to-background-controller"),
        )
        self.run_tool("helm", "uninstall", "wherry", "--namespace=kyverno")
        self.kubectl("get clusterrole wherry", code=1)
        self.kubectl("get crd clusterpolicies.kyverno.io")
        self.assertIn("--namespace kyverno", self.run_tool("helm", "template", self.chart, code=1))

    def test_flags_that_cannot_be_honoured_are_refused(self):
        for flag, said in (
            ("--enableTracing", "cannot be honoured"),
            ("--webhookTimeout=31", "from 1 to 30"),
            ("--secure-port=1", "unknown flag"),
        ):
            self.assertIn(said, self.run_tool(WHERRY, "policy", "install", "--only=rbac", "--", flag, code=1))
        self.assertIn(
            "is not empty", self.run_tool(WHERRY, "policy", "install", "--image=a", "--chart", self.chart, code=1)
        )
