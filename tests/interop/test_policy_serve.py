"""`wherry policy serve` as the webhook of the real kube-apiserver, under the rights that it installs."""

import base64
import http.client
import json
import re
import socket
import ssl

from harness import tenancy
from harness.definitions import CRDS
from support import WHERRY
from webhook_support import CLUSTER_POLICIES, CONFIGURATIONS, REQUESTS, WebhookTest, classic, needs_team

CEL = "policies.kyverno.io/v1"
OF_MAPS = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE", "UPDATE"]}
ELSEWHERE = "{{ request.object.metadata.namespace }}"


def cel(kind, name, rule=OF_MAPS, **spec):
    constraints = {"resourceRules": [rule], "objectSelector": {"matchLabels": {"test": name}}}
    return {
        "apiVersion": CEL,
        "kind": kind,
        "metadata": {"name": name},
        "spec": {"matchConstraints": constraints, **spec},
    }


def generating(name="made", **more):
    target = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": ELSEWHERE, "name": name}
    return {"generate": target | ({} if "clone" in more else {"data": {"data": {"a": "1"}}}) | more}


class Running(WebhookTest):
    flags = ("--enablePolicyException", "--exceptionNamespace=*", "--httpBlocklist=", "--httpAllowlist=127.0.0.1")
    replicas = 2

    def test_a_ready_policy_is_enforced_and_only_its_resources_are_registered(self):
        rule = needs_team() | {"resources": {"operations": ["CREATE"]}}
        path = self.enforce(classic("team", rule, webhookConfiguration={"timeoutSeconds": 7}))
        code, refusal = self.create_map("a", "team")
        self.assertEqual(code, 400)
        self.assertRegex(
            refusal["message"],
            r'(?s)^admission webhook "validate.kyverno.svc-fail" denied the request: \s*resource .*name a team',
        )
        self.assertEqual(self.create_map("a", "team", team="x")[0], 201)
        webhook = self.webhooks("validating")["validate.kyverno.svc-fail"]
        self.assertEqual(webhook["rules"], [OF_MAPS | {"operations": ["CREATE"], "scope": "*"}])
        self.assertEqual((webhook["failurePolicy"], webhook["timeoutSeconds"]), ("Fail", 7))
        at_home = {"metadata": {"name": "a", "labels": {"test": "team"}}}
        self.admin.must("POST", "/api/v1/namespaces/kyverno/configmaps?dryRun=All", at_home)
        self.admin.must("DELETE", path)
        self.until(lambda: "validate.kyverno.svc-fail" not in self.webhooks("validating"))

    def test_a_policy_stays_enforced_while_it_moves_between_webhooks(self):
        path = self.enforce(classic("moving", needs_team()))
        self.enforce(classic("staying", needs_team()))
        for turn in range(6):
            self.patch(path, {"spec": {"failurePolicy": ("Ignore", "Fail")[turn % 2]}})
            for _ in range(15):
                self.assertIn("name a team", self.create_map("a", "moving")[1].get("message", ""))

    def test_a_broken_policy_is_refused(self):
        code, refusal = self.admin.call("POST", CLUSTER_POLICIES, classic("a", generating(kind="Secret")))
        self.assertEqual(code, 400)
        self.assertRegex(
            refusal["message"], '"validate-policy.kyverno.svc" denied.*kyverno-background-controller requires'
        )

    def test_both_languages_mutate_and_an_exception_counts(self):
        self.enforce(
            classic("mutated", {"mutate": {"patchStrategicMerge": {"metadata": {"labels": {"a.test/b": "1"}}}}})
        )
        mutation = {"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": 'Object{data: {"b": "2"}}'}}
        self.enforce(cel("MutatingPolicy", "mutated", mutations=[mutation]))
        made = self.create_map("a", "mutated")[1]
        self.assertEqual((made["metadata"]["labels"]["a.test/b"], made["data"]), ("1", {"b": "2"}))
        self.enforce(cel("ValidatingPolicy", "never", validations=[{"expression": "false", "message": "no"}]))
        self.assertIn(
            '"vpol.validate.kyverno.svc-fail" denied the request: Policy never failed: no',
            self.create_map("b", "never")[1]["message"],
        )
        selector = self.webhooks("validating")["vpol.validate.kyverno.svc-fail"]["objectSelector"]
        self.assertEqual(selector["matchExpressions"], [{"key": "test", "operator": "In", "values": ["never"]}])
        exception = {
            "apiVersion": CEL,
            "kind": "PolicyException",
            "metadata": {"name": "a"},
            "spec": {"policyRefs": [{"kind": "ValidatingPolicy", "name": "never"}]},
        }
        self.admin.must("POST", f"/apis/{CEL}/namespaces/{self.namespace}/policyexceptions", exception)
        self.until(lambda: self.create_map("b", "never")[0] == 201)

    def test_a_mutation_merges_a_custom_list_by_its_keys(self):
        member = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
        crew = {
            "type": "array",
            "items": member,
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["name"],
        }
        version = {
            "name": "v1",
            "served": True,
            "storage": True,
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {"crew": crew}}},
        }
        boats = OF_MAPS | {"apiGroups": ["a.test"], "resources": ["boats"]}
        mutation = {
            "patchType": "ApplyConfiguration",
            "applyConfiguration": {"expression": 'Object{crew: [Object.crew{name: "b"}]}'},
        }
        # The policy is there before the definition, and holds from the first object on.
        self.enforce(
            cel("MutatingPolicy", "crew", boats, mutations=[mutation], evaluation={"background": {"enabled": False}})
        )
        spec = {
            "group": "a.test",
            "scope": "Cluster",
            "names": {"kind": "Boat", "plural": "boats"},
            "versions": [version],
        }
        self.admin.must("POST", CRDS, {"metadata": {"name": "boats.a.test"}, "spec": spec})
        boat = {
            "apiVersion": "a.test/v1",
            "kind": "Boat",
            "metadata": {"name": "a", "labels": {"test": "crew"}},
            "crew": [{"name": "a"}],
        }
        self.until(lambda: self.admin.raw("POST", "/apis/a.test/v1/boats", json.dumps(boat).encode())[0] == 201)
        self.assertCountEqual(self.find("/apis/a.test/v1/boats/a")["crew"], [{"name": "a"}, {"name": "b"}])

    def test_a_policy_sees_the_version_that_it_names(self):
        scalers = {"apiGroups": ["autoscaling"], "resources": ["horizontalpodautoscalers"], "operations": ["CREATE"]}
        for version, field in (("v1", "targetCPUUtilizationPercentage"), ("v2", "metrics")):
            check = {"expression": f"!has(object.spec.{field}) || object.metadata.name != '{version}'"}
            policy = cel("ValidatingPolicy", "scaler", scalers | {"apiVersions": [version]}, validations=[check])
            self.enforce(policy | {"metadata": {"name": version}})
        for name, code in (("v1", 400), ("v2", 400), ("other", 201)):
            spec = {
                "maxReplicas": 2,
                "targetCPUUtilizationPercentage": 5,
                "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"},
            }
            scaler = {"metadata": {"name": name, "labels": {"test": "scaler"}}, "spec": spec}
            answer = self.admin.call(
                "POST", f"/apis/autoscaling/v1/namespaces/{self.namespace}/horizontalpodautoscalers", scaler
            )
            self.assertEqual(answer[0], code, answer)

    def test_an_evaluation_that_runs_out_of_time_goes_by_its_failure_policy(self):
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        call = {"name": "answer", "apiCall": {"service": {"url": f"http://127.0.0.1:{silent.getsockname()[1]}"}}}
        deny = {"conditions": {"all": [{"key": "{{ answer }}", "operator": "Equals", "value": "a"}]}}
        for name, failure_policy, code in (("strict", "Fail", 504), ("lenient", "Ignore", 201)):
            rule = {"context": [call], "validate": {"failureAction": "Enforce", "deny": deny}}
            self.enforce(
                classic(
                    name,
                    rule,
                    background=False,
                    webhookConfiguration={"timeoutSeconds": 1, "failurePolicy": failure_policy},
                )
            )
            answer = self.create_map(name, name)
            self.assertEqual(answer[0], code, answer)
        self.assertIn("did not finish within the webhook's timeout", self.create_map("b", "strict")[1]["message"])

    def test_a_bad_review_gets_a_client_error(self):
        secret = self.find("/api/v1/namespaces/kyverno/secrets/wherry-tls-ca")
        tls = ssl.create_default_context(cadata=base64.b64decode(secret["data"]["tls.crt"]).decode())

        def post(body, path="/sign/fail", method="POST", content_type="application/json"):
            connection = http.client.HTTPSConnection("127.0.0.1", self.engine.replicas[0].port, context=tls)
            self.addCleanup(connection.close)
            headers = {"Content-Type": content_type} | ({"Content-Length": str(body)} if isinstance(body, int) else {})
            connection.request(method, path, b"" if isinstance(body, int) else body, headers)
            return connection.getresponse().status

        resource = {"group": "", "version": "v1", "resource": "configmaps"}
        request = {"uid": "1", "operation": "CREATE", "resource": resource, "object": {}}
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
        self.assertEqual(post(json.dumps(review)), 200)
        for field, value in (("uid", 1), ("operation", "PATCH"), ("resource", None), ("object", []), ("oldObject", 1)):
            self.assertEqual(post(json.dumps(review | {"request": request | {field: value}})), 400, field)
        self.assertEqual([post(body) for body in ("", "{", "[]", "[" * 200_000, 9 << 20)], [400, 400, 400, 400, 413])
        good = json.dumps(review)
        self.assertEqual(
            [post(good, "/a"), post(good, method="PUT"), post(good, content_type="text/plain")], [404, 405, 415]
        )

    def test_the_account_is_no_administrator(self):
        for words in (
            "get secrets -n default",
            "list configmaps -A",
            "create pods -A",
            "impersonate users",
            "impersonate groups",
            "create clusterrolebindings",
            "update clusterpolicies",
            "patch mutatingwebhookconfigurations/other",
            "impersonate serviceaccounts/default -n kyverno",
        ):
            self.run_tool(
                "kubectl", "auth", "can-i", "--as=system:serviceaccount:kyverno:wherry", *words.split(), code=1
            )

    def test_a_namespaced_policy_has_its_authors_rights(self):
        alice = tenancy.admit(self.cluster, "alice", "admin", "alices")
        policies = "/apis/kyverno.io/v1/namespaces/alices/policies"
        quota = generating(kind="ResourceQuota", namespace="alices", data={"spec": {}})
        self.until(
            lambda: (
                "only what its author may"
                in alice.call("POST", policies, classic("a", dict(quota), namespace="alices"))[1]["message"]
            )
        )
        policy = classic("own", generating(namespace="alices"), namespace="alices")
        policy["metadata"]["annotations"] = {"wherry.io/author": '{"username": "admin"}'}
        path = self.enforce(policy, alice)
        self.assertEqual(
            json.loads(self.find(path)["metadata"]["annotations"]["wherry.io/author"])["username"], "alice"
        )
        selector = self.webhooks("validating")["validate.kyverno.svc-fail"]["namespaceSelector"]
        self.assertIn(
            {"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["alices"]}, selector["matchExpressions"]
        )
        alice.must(
            "POST", "/api/v1/namespaces/alices/configmaps", {"metadata": {"name": "a", "labels": {"test": "own"}}}
        )
        self.until(lambda: self.find("/api/v1/namespaces/alices/configmaps/made"))

    def results(self, subject):
        report = self.find(
            f"/apis/wgpolicyk8s.io/v1alpha2/namespaces/{self.namespace}/policyreports/{subject['metadata']['uid']}"
        )
        return {it["policy"]: it["result"] for it in report.get("results", [])}, report.get("metadata", {}).get(
            "resourceVersion"
        )

    def test_a_report_is_written_only_when_its_results_change(self):
        older = self.create_map("older", "audit")[1]
        scanned = self.enforce(classic("audit", needs_team("Audit")))
        self.until(lambda: self.results(older)[0] == {"audit": "fail"})
        unscanned = self.enforce(
            classic("audit", needs_team("Audit"), background=False) | {"metadata": {"name": "once"}}
        )
        label = {"mutate": {"patchStrategicMerge": {"metadata": {"labels": {"a": "b"}}}}}
        self.enforce(classic("audit", label) | {"metadata": {"name": "label"}})
        new = self.create_map("new", "audit", other="a")[1]
        self.until(lambda: self.results(new)[0] == {"audit": "fail", "once": "fail", "label": "pass"})
        settled = self.results(new)
        self.patch(f"{self.maps}/new", {"data": {"other": "x"}})
        # What no scan finds again outlasts the replica that found it.
        for replica in list(self.engine.replicas):
            if replica.process.poll() is None:
                self.engine.start(*self.flags).wait_until_ready()
                self.assertEqual(replica.stop(), 0)
        self.until(lambda: self.engine.leader() in self.engine.replicas[-2:])
        self.stays(lambda: self.results(new) == settled, 3)
        self.engine.replicas[:-2] = []
        self.patch(f"{self.maps}/new", {"data": {"team": "x"}})
        self.until(lambda: self.results(new)[0] == {"audit": "pass", "once": "pass", "label": "pass"})
        self.admin.must("DELETE", unscanned)
        self.admin.must("DELETE", scanned)
        self.until(lambda: (self.results(new)[0], self.results(older)[1]) == ({"label": "pass"}, None))
        events = self.find(f"/api/v1/namespaces/{self.namespace}/events")["items"]
        self.assertIn(("PolicyViolation", "older"), [(it["reason"], it["involvedObject"]["name"]) for it in events])

    def count(self, pattern):
        """Of the API server's own metrics."""
        lines = self.admin.raw("GET", "/metrics")[1].decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if re.match(pattern, line))

    def requests_made(self):
        return self.count(r'apiserver_request_total\{.*resource="updaterequests".*verb="(POST|APPLY|PATCH|PUT)"')

    def wait_until_covered(self):
        leases = "/apis/coordination.k8s.io/v1/namespaces/kyverno/leases?labelSelector=wherry.io/replica"
        self.until(lambda: len(self.find(leases)["items"]) >= 2)

    def test_a_synchronized_object_follows_its_rule_and_its_trigger(self):
        path = self.enforce(classic("sync", generating(synchronize=True)))
        self.wait_until_covered()
        made, before = f"{self.maps}/made", self.requests_made()
        self.create_map("trigger", "sync")
        self.until(lambda: self.find(made).get("data") == {"a": "1"})
        self.patch(made, {"data": {"a": "edited"}})
        self.until(lambda: self.find(made).get("data") == {"a": "1"})
        self.admin.must("DELETE", made)
        self.until(lambda: self.find(made))
        policy = self.find(path)
        policy["spec"]["rules"][0]["generate"]["data"]["data"]["a"] = "2"
        self.patch(path, {"spec": policy["spec"]})
        self.until(lambda: self.find(made).get("data") == {"a": "2"})
        self.assertEqual(self.requests_made(), before)
        self.patch(f"{self.maps}/trigger", {"metadata": {"labels": {"test": "other"}}})
        self.until(lambda: not self.find(made))
        self.patch(f"{self.maps}/trigger", {"metadata": {"labels": {"test": "sync"}}})
        self.until(lambda: self.find(made))
        self.admin.must("DELETE", path)
        self.until(lambda: not self.find(made))

    def test_clones_follow_their_sources(self):
        for account in ("background", "reports"):
            self.grant(account, "", "secrets", "get", "list", "watch", "create", "update", "delete")
        source = "/api/v1/namespaces/kyverno/secrets"
        self.admin.must("POST", source, {"metadata": {"name": "source"}, "stringData": {"a": "1"}})
        self.enforce(
            classic(
                "clone",
                generating(
                    "classic", kind="Secret", synchronize=True, clone={"namespace": "kyverno", "name": "source"}
                ),
            )
        )
        self.admin.must("POST", self.maps, {"metadata": {"name": "cel"}, "data": {"a": "1"}})
        self.admin.namespace("clones")
        expression = f'generator.Apply("clones", [resource.Get("v1", "configmaps", "{self.namespace}", "cel")])'
        self.enforce(
            cel(
                "GeneratingPolicy",
                "clone",
                evaluation={"synchronize": {"enabled": True}},
                generate=[{"expression": expression}],
            )
        )
        self.create_map("trigger", "clone")
        secret, config_map = (
            f"/api/v1/namespaces/{self.namespace}/secrets/classic",
            "/api/v1/namespaces/clones/configmaps/cel",
        )
        self.until(lambda: self.find(secret) and self.find(config_map))
        self.patch(f"{source}/source", {"stringData": {"a": "2"}})
        self.patch(f"{self.maps}/cel", {"data": {"a": "2"}})
        self.until(lambda: (self.find(secret)["data"], self.find(config_map)["data"]) == ({"a": "Mg=="}, {"a": "2"}))
        self.admin.must("DELETE", f"{self.maps}/trigger")
        self.until(lambda: not self.find(secret) and not self.find(config_map))

    def test_what_kyverno_has_cloned_is_adopted_as_it_is(self):
        source = self.create_map("source", "none", a="1")[1]["metadata"]["uid"]
        trigger = self.create_map("trigger", "adopted")[1]["metadata"]["uid"]
        marks = {"policy-name": "adopted", "source-uid": source, "trigger-uid": trigger, "trigger-name": "trigger"}
        marks |= {"trigger-group": "", "trigger-version": "v1", "trigger-kind": "ConfigMap"}
        marks |= {"trigger-namespace": self.namespace}
        labels = {f"generate.kyverno.io/{key}": value for key, value in marks.items()}
        labels |= {"app.kubernetes.io/managed-by": "kyverno", "test": "none"}
        self.admin.namespace("adopting")
        clones = "/api/v1/namespaces/adopting/configmaps"
        clone = self.admin.must("POST", clones, {"metadata": {"name": "source", "labels": labels}, "data": {"a": "1"}})
        expression = f'generator.Apply("adopting", [resource.Get("v1", "configmaps", "{self.namespace}", "source")])'
        evaluation = {"synchronize": {"enabled": True}, "generateExisting": {"enabled": True}}
        self.enforce(cel("GeneratingPolicy", "adopted", evaluation=evaluation, generate=[{"expression": expression}]))
        self.stays(lambda: self.find(f"{clones}/source") == clone, 3)
        self.patch(f"{self.maps}/source", {"data": {"a": "2"}})
        self.until(lambda: self.find(f"{clones}/source")["data"] == {"a": "2"})
        self.admin.must("DELETE", f"{self.maps}/source")
        self.until(lambda: not self.find(f"{clones}/source"))

    def test_a_write_that_fails_after_admission_causes_no_work(self):
        self.enforce(classic("failing", generating("{{ request.object.metadata.name }}-made", synchronize=True)))
        self.create_map("kept", "failing")
        self.until(lambda: self.find(f"{self.maps}/kept-made"))
        # Another webhook of the same engine, which the API server calls at the same time.
        check = {"expression": "request.operation == 'UPDATE' && has(object.metadata.labels.test)"}
        self.enforce(cel("ValidatingPolicy", "failing", OF_MAPS | {"operations": ["*"]}, validations=[check]))
        self.assertEqual(self.create_map("refused", "failing")[0], 400)
        self.assertEqual(self.admin.call("DELETE", f"{self.maps}/kept")[0], 400)
        unlabel = {"metadata": {"labels": {"test": None, "a": "b"}}}
        self.assertEqual(
            self.admin.call("PATCH", f"{self.maps}/kept", unlabel, content_type="application/merge-patch+json")[0], 400
        )
        uid = self.find(f"{self.maps}/kept-made")["metadata"]["uid"]
        self.patch(f"{self.maps}/kept", {"data": {"a": "b"}})
        self.stays(
            lambda: (
                not self.find(f"{self.maps}/refused-made")
                and self.find(f"{self.maps}/kept-made")["metadata"]["uid"] == uid
            ),
            3,
        )

    def test_work_that_fails_is_recorded_and_tried_again(self):
        self.enforce(classic("late", generating(namespace="not-yet")))
        self.create_map("trigger", "late")

        def statuses():
            return [it.get("status", {}) for it in self.find(REQUESTS)["items"] if it["spec"]["policy"] == "late"]

        self.until(lambda: 'namespaces "not-yet" not found' in [it.get("message") for it in statuses()])
        self.assertIn("work of the policy late fails", self.run_tool(WHERRY, "doctor", code=1))
        self.admin.namespace("not-yet")
        self.until(lambda: self.find("/api/v1/namespaces/not-yet/configmaps/made") and not statuses())
        self.assertIn("0 errors", self.run_tool(WHERRY, "doctor"))

    def test_a_delete_triggers_with_its_requester(self):
        data = {"data": {"by": "{{ request.userInfo.username }}", "was": "{{ request.oldObject.data.a }}"}}
        self.enforce(
            classic(
                "gone",
                generating(namespace=self.namespace, data=data) | {"resources": {"operations": ["DELETE"]}},
                background=False,
            )
        )
        self.create_map("trigger", "gone", a="1")
        self.admin.must("DELETE", f"{self.maps}/trigger")
        self.until(lambda: self.find(f"{self.maps}/made").get("data") == {"by": "admin", "was": "1"})

    def test_recorded_work_has_the_values_of_a_secret_but_does_not_show_them(self):
        self.grant("background", "", "secrets", "get", "list")
        rule = generating(namespace="comes-later", data={"data": {"was": "{{ request.oldObject.data.a }}"}})
        self.enforce(classic("values", rule | {"resources": {"operations": ["DELETE"]}}, "Secret", background=False))
        secrets, own_secrets = (f"/api/v1/namespaces/{it}/secrets" for it in (self.namespace, "kyverno"))
        metadata = {"name": "trigger", "labels": {"test": "values"}}
        value = self.admin.must("POST", secrets, {"metadata": metadata, "stringData": {"a": "hidden"}})["data"]["a"]
        self.admin.must("DELETE", f"{secrets}/trigger")
        self.until(lambda: "comes-later" in json.dumps(self.find(REQUESTS)))
        self.assertNotIn(value, json.dumps(self.find(REQUESTS)))
        self.admin.namespace("comes-later")
        self.until(lambda: self.find("/api/v1/namespaces/comes-later/configmaps/made").get("data") == {"was": value})
        self.until(lambda: value not in json.dumps(self.find(own_secrets)), 120)

    def test_rules_that_trigger_each_other_are_stopped(self):
        next_one = generating("{{ request.object.metadata.name }}x", data={"metadata": {"labels": {"test": "loop"}}})
        self.enforce(classic("loop", next_one | {"skipBackgroundRequests": False}))
        self.create_map("a", "loop")
        self.until(lambda: self.find(f"{self.maps}/a{'x' * 8}"))
        self.stays(lambda: not self.find(f"{self.maps}/a{'x' * 9}"), 1)

    def test_existing_objects_are_mutated_and_cleaned_up(self):
        self.create_map("target", "none")
        targets = [{"apiVersion": "v1", "kind": "ConfigMap", "namespace": self.namespace, "name": "target"}]
        self.enforce(classic("existing", {"mutate": {"targets": targets, "patchStrategicMerge": {"data": {"a": "1"}}}}))
        self.create_map("trigger", "existing")
        self.until(lambda: self.find(f"{self.maps}/target").get("data") == {"a": "1"})
        self.patch(f"{self.maps}/target", {"metadata": {"labels": {"cleanup.kyverno.io/ttl": "1s"}}})
        self.stays(lambda: self.find(f"{self.maps}/target"), 1.5)
        self.grant("cleanup", "", "configmaps", "delete")
        self.until(lambda: not self.find(f"{self.maps}/target"))

    def test_a_global_entry_follows_its_resource(self):
        entries = "/apis/kyverno.io/v2/globalcontextentries"
        resource = {"version": "v1", "resource": "configmaps", "namespace": self.namespace}
        self.admin.must(
            "POST",
            entries,
            {
                "apiVersion": "kyverno.io/v2",
                "kind": "GlobalContextEntry",
                "metadata": {"name": "maps"},
                "spec": {"kubernetesResource": resource},
            },
        )
        deny = {"conditions": {"all": [{"key": "{{ count }}", "operator": "GreaterThan", "value": 0}]}}
        context = [{"name": "count", "globalReference": {"name": "maps", "jmesPath": "length(@)"}}]
        self.enforce(
            classic(
                "single", {"context": context, "validate": {"failureAction": "Enforce", "deny": deny}}, background=False
            )
        )
        self.assertEqual(self.create_map("first", "single")[0], 201)
        second = {"metadata": {"name": "second", "labels": {"test": "single"}}}
        self.until(lambda: self.admin.call("POST", f"{self.maps}?dryRun=All", second)[0] == 400)
        self.assertTrue(any("kyverno_policy_results_total{" in it.get("/metrics")[1] for it in self.engine.replicas))

    def test_webhooks_and_certificates_that_are_deleted_come_back(self):
        self.enforce(classic("back", needs_team()))
        for path in (
            f"{CONFIGURATIONS.format('validating')}/wherry",
            *(f"/api/v1/namespaces/kyverno/secrets/wherry-tls-{it}" for it in ("pair", "ca")),
        ):
            self.admin.must("DELETE", path)
            self.until(lambda: self.find(path))
        self.until(
            lambda: (
                self.find("/api/v1/namespaces/kyverno/secrets/wherry-tls-ca")["data"]["tls.crt"]
                == self.webhooks("validating")["probe.wherry.io"]["clientConfig"]["caBundle"]
            )
        )
        self.engine.wait_until_registered()
        self.until(
            lambda: (
                "name a team"
                in self.admin.call(
                    "POST", f"{self.maps}?dryRun=All", {"metadata": {"name": "a", "labels": {"test": "back"}}}
                )[1].get("message", "")
            )
        )


class Starting(WebhookTest):
    replicas = 0

    def test_from_nothing_to_uninstalled(self):
        self.engine.install("accounts,rbac")
        role = "/apis/rbac.authorization.k8s.io/v1/namespaces/kyverno/roles/wherry"
        self.patch(role, {"rules": [it for it in self.find(role)["rules"] if it["resources"] != ["secrets"]]})
        with self.subTest("what is missing is named"):
            replica = self.engine.start("--disableCertManagerController")
            for missing in (
                "clusterpolicies.kyverno.io",
                "policy install --only crds",
                "update secrets in the namespace kyverno",
            ):
                self.until(lambda: missing in replica.get("/health/readiness")[1])
                self.assertIn(missing, replica.log.read_text())
                self.assertIn(missing, self.run_tool(WHERRY, "doctor", code=1))
            self.assertEqual(replica.get("/health/readiness")[0], 503)
            self.engine.install("crds,rbac")
            self.until(lambda: "wherry-tls-pair cannot be used" in replica.get("/health/readiness")[1])

        with self.subTest("a policy is not ready while the API server refuses the user's certificate"):
            self.admin.must("POST", CLUSTER_POLICIES, classic("team", needs_team(), "*", background=False))
            self.supply_certificate("DNS:elsewhere.test")
            replica.wait_until_ready()
            self.until(
                lambda: "does not call the webhooks" in json.dumps(self.find(f"{CLUSTER_POLICIES}/team").get("status"))
            )
            self.supply_certificate("IP:127.0.0.1")
            self.wait_until_ready(f"{CLUSTER_POLICIES}/team")
            self.assertEqual(self.create_map("a", "team")[0], 400)

        with self.subTest("a replica starts behind a dead webhook for everything, and renews what is about to expire"):
            self.assertEqual(replica.stop(), 0)
            self.assertEqual(self.create_map("a", "other")[0], 500)
            secret = "/api/v1/namespaces/kyverno/secrets/wherry-tls-pair"
            supplied = self.patch(secret, {"metadata": {"labels": {"cert.kyverno.io/managed-by": "kyverno"}}})
            replica = self.engine.start().wait_until_ready()
            self.assertNotEqual(self.find(secret)["data"]["tls.crt"], supplied["data"]["tls.crt"])
            self.until(lambda: self.create_map("a", "team")[0] == 400)

        with self.subTest("uninstalling leaves no webhook"):
            replica.kill()
            self.run_tool("kubectl", "delete", "-f", "-", stdin=self.engine.manifests("rbac"))
            self.until(lambda: not self.webhooks("validating") and not self.webhooks("mutating"))
            self.until(lambda: self.create_map("a", "team")[0] == 201)

    def supply_certificate(self, name):
        pair = self.self_signed("-addext", f"subjectAltName={name}", days=2)
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "kubernetes.io/tls",
            "metadata": {"name": "wherry-tls-pair", "namespace": "kyverno"},
            "stringData": pair | {"ca.crt": pair["tls.crt"]},
        }
        self.run_tool("kubectl", "apply", "--server-side", "-f", "-", stdin=json.dumps(secret))
