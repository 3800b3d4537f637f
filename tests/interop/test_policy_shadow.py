"""The shadow mode. A second `wherry policy serve` stands in for Kyverno, under Kyverno's label."""

import re

from harness.webhook import Installation
from support import WHERRY
from webhook_support import CONFIGURATIONS, WebhookTest, classic, needs_team


class Shadow(WebhookTest):
    flags = ("--enablePolicyException", "--exceptionNamespace=*")

    def test_it_changes_nothing_and_finds_a_planted_difference(self):
        self.enforce(classic("team", needs_team()))
        self.enforce(
            classic("team", {"mutate": {"patchStrategicMerge": {"data": {"a": "1"}}}}) | {"metadata": {"name": "fill"}}
        )
        # The shadow is not told to honour it.
        excused = {"any": [{"resources": {"kinds": ["ConfigMap"], "names": ["excused*"]}}]}
        rules = [{"policyName": name, "ruleNames": ["rule"]} for name in ("team", "fill")]
        exception = {
            "apiVersion": "kyverno.io/v2",
            "kind": "PolicyException",
            "metadata": {"name": "a"},
            "spec": {"exceptions": rules, "match": excused},
        }
        self.admin.must("POST", f"/apis/kyverno.io/v2/namespaces/{self.namespace}/policyexceptions", exception)
        shadow = self.start_shadow()

        def count(outcome):
            found = re.search(
                rf'wherry_shadow_requests_total{{outcome="{outcome}".*}} (\d+)', shadow.get("/metrics")[1]
            )
            return int(found[1]) if found else 0

        self.assertEqual([self.create_map("bad", "team")[0], self.create_map("good", "team", team="x")[0]], [400, 201])
        self.until(lambda: count("agreed") == 2)
        self.assertEqual(self.create_map("excused", "team")[0], 201)
        self.assertEqual(self.create_map("excused-too", "team", team="x")[1]["data"], {"team": "x"})
        self.until(lambda: count("differed") == 2)
        self.assertRegex(shadow.log.read_text(), 'name="excused" .*only wherry refuses')
        self.assertRegex(shadow.log.read_text(), 'name="excused-too" .*the mutations differ at /data/a')
        shadow.kill()
        self.assertEqual(self.create_map("later", "team", team="x")[0], 201)

        with self.subTest("a replica that enforces takes the shadow's place"):
            self.beside.install("rbac")
            self.beside.start().wait_until_ready()
            self.until(lambda: not self.webhooks("mutating", "0-wherry-shadow"), 90)
            self.enforce(classic("afterwards", needs_team()))

    def start_shadow(self):
        """The stand-in's webhooks move to Kyverno's names, and it loses the right to write them and its lease."""
        for sort in ("mutating", "validating"):
            copy = self.find(f"{CONFIGURATIONS.format(sort)}/wherry")
            copy["metadata"] = {
                "name": f"kyverno-resource-{sort}-webhook-cfg",
                "labels": {"webhook.kyverno.io/managed-by": "kyverno"},
            }
            copy["webhooks"] = [it for it in copy["webhooks"] if ".kyverno.svc-" in it["name"]]
            self.admin.must("POST", CONFIGURATIONS.format(sort), copy)
        self.admin.must("DELETE", "/api/v1/namespaces/kyverno/serviceaccounts/wherry")
        self.beside = self.enterContext(Installation(self.cluster, WHERRY))
        self.beside.install("rbac", "--shadow")
        shadow = self.beside.start("--shadow").wait_until_ready()
        self.until(lambda: self.webhooks("mutating", "0-wherry-shadow") and not self.webhooks("mutating"), 90)
        self.assertEqual(self.webhooks("mutating", "0-wherry-shadow")["shadow.wherry.io"]["failurePolicy"], "Ignore")
        return shadow
