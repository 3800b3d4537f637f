"""Image rules, pull secrets and signed manifests through `wherry policy serve`."""

import json

from harness.definitions import CRDS
from image_support import (
    TokenGate,
    by_key,
    classic,
    open_registry,
    pod,
    registry,
    serve,
    verifying,
    with_cel,
    with_signature,
)
from webhook_support import WebhookTest

setUpModule = open_registry


class Images(WebhookTest):
    def setUp(self):
        super().setUp()
        self.digest = registry.push("signed")["digest"]
        registry.sign("signed", "ours")
        registry.push("unsigned")

    def admit(self, value, *pull_secrets):
        value["metadata"]["namespace"] = self.namespace
        value["spec"]["imagePullSecrets"] = [{"name": name} for name in pull_secrets]
        return self.admin.call("POST", f"/api/v1/namespaces/{self.namespace}/pods?dryRun=All", value)[1]

    def policies(self):
        """Each is enforced in turn."""
        by_cel = with_cel("verifyImageSignatures(image, [attestors.ours]) > 0")
        for policy in (verifying(attestors=by_key("ours")), by_cel):
            path = self.enforce(policy)
            yield policy["kind"]
            self.remove(path)
            self.until(lambda: self.admit(pod("unsigned"))["kind"] == "Pod")

    def test_a_signed_image_is_pinned_and_a_claim_is_not_believed(self):
        for _ in self.policies():
            admitted = self.admit(pod("signed"))
            self.assertEqual(admitted["kind"], "Pod", admitted)
            self.assertEqual(admitted["spec"]["containers"][0]["image"], f"{registry.host}/signed:1@{self.digest}")
            claiming = pod("unsigned")
            claim = json.dumps({f"{registry.host}/unsigned:1": "pass"})
            claiming["metadata"]["annotations"] = {"kyverno.io/verify-images": claim}
            self.assertRegex(self.admit(claiming)["message"], "no signatures found|not good enough")

    def test_a_pods_pull_secret_is_used_once_the_account_may_read_it(self):
        host = serve(self, TokenGate)
        login = [f"--docker-server={host}", "--docker-username=ci", "--docker-password=secret"]
        kubectl = ["kubectl", f"--namespace={self.namespace}"]
        self.run_tool(*kubectl, "create", "secret", "docker-registry", "pull", *login)
        self.run_tool(*kubectl, "create", "role", "pull", "--verb=get", "--resource=secrets")
        accounts = {"ClusterPolicy": "kyverno-admission-controller", "ImageValidatingPolicy": "wherry"}
        for kind in self.policies():
            self.assertIn("no pull secret covers it", self.admit(pod("signed", host), "pull")["message"])
            binding = ["rolebinding", "pull", "--role=pull", f"--serviceaccount=kyverno:{accounts[kind]}"]
            self.run_tool(*kubectl, "create", *binding)
            self.until(lambda: self.admit(pod("signed", host), "pull")["kind"] == "Pod")
            self.assertIn("no pull secret covers it", self.admit(pod("signed", host))["message"])
            self.run_tool(*kubectl, "delete", "rolebinding", "pull")

    def test_a_signed_manifest_may_differ_only_by_its_defaults(self):
        spec = {"type": "object", "properties": {"sessionAffinity": {"type": "string", "default": "None"}}}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
        definition = {
            "group": "a.test",
            "scope": "Namespaced",
            "names": {"kind": "Boat", "plural": "boats"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        self.admin.must("POST", CRDS, {"metadata": {"name": "boats.a.test"}, "spec": definition})
        self.until(lambda: self.admin.raw("GET", "/apis/a.test/v1/boats")[0] == 200)
        for api, kind, spec in (("api/v1", "Service", {"ports": [{"port": 80}]}), ("apis/a.test/v1", "Boat", {})):
            api_version = api.split("/", 1)[1]
            validate = {"failureAction": "Enforce", "manifests": {"attestors": by_key("ours")}}
            self.enforce(classic(f"{api_version}/{kind}", validate=validate) | {"metadata": {"name": kind.lower()}})
            path = f"/{api}/namespaces/{self.namespace}/{kind.lower()}s?dryRun=All"
            signed = with_signature({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec})
            self.admin.must("POST", path, signed)
            changed = signed | {"spec": spec | {"sessionAffinity": "ClientIP"}}
            self.assertIn("diff found", self.admin.call("POST", path, changed)[1]["message"])
