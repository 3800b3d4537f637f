"""`wherry check`: its verdicts beside a live server's, its reports, and the release archive."""

import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from cluster import Cluster, release
from harness.api import Api
from parity import bases
from release import dist
from support import ROOT, WHERRY, eventually

SHOP = (ROOT / "examples/manifests/shop.yaml").read_text()
RBAC = "rbac.authorization.k8s.io"
HOSTILE = "<img src=x onerror=document.title=1>]]>\x1b[2J"


def manifest(version, kind, name, **more):
    return {"apiVersion": version, "kind": kind, **more, "metadata": {"name": name, **more.get("metadata", {})}}


def stream(*objects):
    return "\n---\n".join(it if isinstance(it, str) else json.dumps(it) for it in objects).encode()


def check(text, *flags):
    return subprocess.run([WHERRY, "check", "-f", "-", *flags], input=text, capture_output=True, timeout=120)


def report(text, *flags):
    done = check(text, "-o", "json", *flags)
    answer = json.loads(done.stdout or done.stderr)
    assert done.returncode == (not answer["admitted"])
    return answer


def errors(checked):
    return [it for it in checked["findings"] if it["severity"] == "error"]


class BesideALiveServer(unittest.TestCase):
    def test_the_base_objects(self):
        api = Api(self.enterContext(Cluster(WHERRY, "--profile=standard")))
        everything, work = (
            bases.load(ROOT / "tests/parity/objects", bases.read_catalog(lambda url: api.must("GET", url))),
            [],
        )
        # A TokenRequest goes to a subresource, so no manifest can hold one.
        for base in (base for base in everything if base.kind != "TokenRequest"):
            given = [manifest("v1", "Namespace", base.namespace)] if base.namespace else []
            if base.namespace:
                api.call("POST", "/api/v1/namespaces", given[0])
                api.call(
                    "POST", f"/api/v1/namespaces/{base.namespace}/serviceaccounts", {"metadata": {"name": "default"}}
                )
            if base.crd:
                given.append(base.crd)
                api.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", base.crd)
            metadata = {**base.body.get("metadata", {}), "namespace": base.namespace or ""}
            # The refused one comes first, so that the other finds its name free.
            bodies = [{**base.body, "metadata": {**metadata, **more}} for more in ({"labels": {"a": "-"}}, {})]
            url = f"{base.collection}?dryRun=All&fieldValidation=Strict"
            work.append(
                (base.file, stream(*given, *bodies), [api.call("POST", url, it)[0] in (201, 409) for it in bodies])
            )
        flags = ["--service-cluster-ip-range=10.96.0.0/16", f"--kubernetes-version={release()}"]
        with ThreadPoolExecutor(2) as pool:
            answers = pool.map(lambda it: report(it[1], *flags), work)
            for (file, _, live), answer in zip(work, answers):
                own = [[it for it in errors(checked) if not it["made"]] for checked in answer["objects"][-2:]]
                with self.subTest(file):
                    self.assertEqual([not it for it in own], live, own)
        self.assertGreater(sum(live == [False, True] for *_, live in work), 180)

    def test_the_scc_cases(self):
        cluster = self.enterContext(Cluster(WHERRY, "--profile=openshift"))
        admin, alice = Api(cluster), Api(cluster, "alice-token")
        for number, case in enumerate(json.loads((ROOT / "tests/openshift/scc.json").read_text())):
            name, ranges = (
                f"case-{number}",
                {"openshift.io/sa.scc.uid-range": "1000650000/10000", "openshift.io/sa.scc.mcs": "s0:c26,c5"},
            )
            grants = [
                (f"system:openshift:scc:{scc}", {"kind": "ServiceAccount", "name": "default"})
                for scc in case.get("grants", [])
            ]
            bindings = [
                manifest(
                    f"{RBAC}/v1", "RoleBinding", role, roleRef={"kind": "ClusterRole", "name": role}, subjects=[who]
                )
                for role, who in [*grants, ("edit", {"kind": "User", "name": "alice"})]
            ]
            admin.namespace(name, annotations=ranges)
            for binding in bindings:
                admin.must("POST", f"/apis/{RBAC}/v1/namespaces/{name}/rolebindings", binding)
            self.assertTrue(eventually(lambda: alice.raw("GET", f"/api/v1/namespaces/{name}/pods")[0] == 200))
            live = alice.call("POST", f"/api/v1/namespaces/{name}/pods", case["pod"])[1]
            namespace = manifest("v1", "Namespace", name, metadata={"annotations": ranges})
            pod = {"apiVersion": "v1", "kind": "Pod", **case["pod"]}
            checked = report(stream(namespace, *bindings, pod), "--profile=openshift", "-n", name, "--show=mutations")[
                "objects"
            ][-1]
            chosen = [it["to"] for it in checked["mutations"] if it["field"].endswith("[openshift.io/scc]")]
            with self.subTest(case["name"]):
                self.assertEqual(checked["admitted"], live["kind"] == "Pod")
                if checked["admitted"]:
                    self.assertEqual(chosen[-1], live["metadata"]["annotations"]["openshift.io/scc"])


class Reports(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_a_workloads_pod_is_traced_to_its_line_with_a_remedy(self):
        self.assertTrue(report(stream(SHOP))["admitted"])
        [finding] = errors(report(stream(SHOP), "--profile=openshift")["objects"][0])
        self.assertEqual((finding["made"], finding["line"]), ("Pod", 18))
        self.assertIn("add-scc-to-user nonroot-v2 -z default", finding["remedy"])
        self.assertNotIn("not usable", finding["message"])

    def test_every_problem_is_reported(self):
        faulty = (
            SHOP.replace("replicas: 2", "replica: 2").replace("name: web", "name: Web").replace("port: 80", "port: 0")
        )
        unknown = manifest("example.com/v1", "Widget", "a")
        objects = report(stream(faulty, unknown, manifest("batch/v1beta1", "CronJob", "a")), "--strict")["objects"]
        self.assertEqual(
            [[(it["line"], it["by"]) for it in errors(each)] for each in objects[:2]],
            [[(7, "decoding"), (15, "validation")], [(27, "validation")]],
        )
        self.assertIn("its CustomResourceDefinition is needed", errors(objects[2])[0]["message"])
        self.assertIn("it is served as batch/v1", errors(objects[3])[0]["message"])

    def test_policies_quotas_and_permissions(self):
        policies = (
            "--policy",
            ROOT / "examples/policies/tenants/policy.yaml",
            ROOT / "examples/policies/pod-security/restricted.yaml",
        )
        tenant = manifest(
            "v1",
            "Namespace",
            "a",
            metadata={
                "labels": {"example.com/tenant": "a", "pod-security.kubernetes.io/enforce": "restricted"},
                "annotations": {"example.com/owner": "a@example.com"},
            },
        )
        objects = report(stream(tenant, SHOP), "-n", "a", "--show=generated", *policies)["objects"]
        self.assertEqual(objects[0]["generated"], ["ResourceQuota a/tenant, by the policy tenant-quota"])
        quota = manifest("v1", "ResourceQuota", "one", spec={"hard": {"pods": "1"}})
        self.assertIn("exceeded quota", errors(report(stream(SHOP, quota))["objects"][0])[0]["message"])
        self.assertEqual(
            [it["by"] for it in errors(report(stream(tenant, SHOP), "-n", "a")["objects"][1])], ["PodSecurity"]
        )
        self.assertIn(
            "resources: [services], verbs: [create]",
            errors(report(stream(SHOP), "--as=eve")["objects"][1])[0]["remedy"],
        )

    def test_what_would_call_out_is_left_out(self):
        url, rules = (
            "https://127.0.0.1:1/",
            [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["pods"], "operations": ["*"]}],
        )
        hook = {
            "name": "a.example.com",
            "clientConfig": {"url": url},
            "rules": rules,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        rule = {
            "name": "a",
            "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
            "context": [{"name": "a", "apiCall": {"service": {"url": url}}}],
            "validate": {
                "failureAction": "Enforce",
                "deny": {"conditions": {"any": [{"key": "{{a}}", "operator": "Equals", "value": "no"}]}},
            },
        }
        hooks = manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "hooks", webhooks=[hook])
        answer = report(stream(SHOP, hooks, manifest("kyverno.io/v1", "ClusterPolicy", "asks", spec={"rules": [rule]})))
        self.assertEqual(
            (answer["admitted"], answer["leftOut"]),
            (
                True,
                [
                    "ClusterPolicy asks, which calls another server",
                    "the validating webhooks of hooks, which were not called",
                ],
            ),
        )
        called = report(stream(SHOP, hooks), "--call-out")["objects"][0]
        self.assertIn("webhook a.example.com", [it["by"] for it in errors(called)])

    def test_files_as_they_come(self):
        wanted = report(stream(SHOP), "--profile=openshift")
        for text in (
            SHOP.replace("\n", "\r\n").encode(),
            SHOP.encode("utf-8-sig"),
            SHOP.encode("utf-16"),
            stream(SHOP, "", "# nothing"),
        ):
            self.assertEqual(report(text, "--profile=openshift"), wanted)
        listed = {
            "apiVersion": "v1",
            "kind": "List",
            "items": [manifest("v1", "ConfigMap", "a"), manifest("v1", "ConfigMap", "B")],
        }
        self.assertEqual(
            [it["admitted"] for it in report(json.dumps(listed, indent=2).encode())["objects"]], [True, False]
        )
        for text, flags, cause in (
            (stream(SHOP, "a: b: c"), (), b"-:30: yaml: mapping values"),
            (b"", (), b"no object"),
            (stream(SHOP), ("-f", "absent"), b"cannot read absent"),
        ):
            done = check(text, *flags)
            self.assertEqual((done.returncode, cause in done.stderr), (2, True), done.stderr)

    def test_a_long_list_keeps_its_lines_and_a_repeated_key_is_named(self):
        item = "- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: C%d\n  data: {a: b, a: c}\n"
        text = "apiVersion: v1\nkind: List\nitems:\n" + "".join(item % number for number in range(500))
        refused, repeated = report(text.encode())["objects"][-1]["findings"]
        self.assertEqual((repeated["line"], repeated["severity"]), (2503, "warning"))
        self.assertIn("data.a stands twice", repeated["message"])
        self.assertEqual([it["line"] for it in refused["excerpt"]], [2500, 2501, 2502, 2503])
        self.assertEqual(refused["excerpt"][2]["text"], "    name: C499")

    def test_users_text_stays_text(self):
        text = stream(
            manifest("v1", "ConfigMap", HOSTILE), manifest("v1", "Secret", "B", stringData={"a": "hush-hush"}), SHOP
        )
        outputs = {
            name: check(text, "--profile=openshift", "-o", name).stdout.decode()
            for name in ("text", "junit", "sarif", "html")
        }
        self.assertEqual([name for name, output in outputs.items() if "\x1b" in output or "hush" in output], [])
        suite = ElementTree.fromstring(outputs["junit"])[0]
        self.assertEqual((suite.get("tests"), suite.get("failures"), len(suite.findall("*/failure"))), ("4", "3", 3))
        results = json.loads(outputs["sarif"])["runs"][0]["results"]
        self.assertEqual(
            [it["locations"][0]["physicalLocation"]["region"]["startLine"] for it in results if it["level"] == "error"],
            [1, 3, 22],
        )

        (self.folder / "page.html").write_text(outputs["html"])
        quiet = [
            "--disable-gpu",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]
        browser = [
            os.environ.get("WHERRY_CHROMIUM", "chromium"),
            "--headless",
            *quiet,
            f"--user-data-dir={self.folder}",
            *(["--no-sandbox"] * (os.geteuid() == 0)),
        ]
        page = subprocess.run(
            [*browser, "--dump-dom", (self.folder / "page.html").as_uri()], capture_output=True, text=True, timeout=120
        ).stdout
        self.assertIn("<title>wherry check: 4 objects: 1 admitted, 3 refused", page)
        self.assertEqual((page.count('<span class="badge error">refused'), page.count("<img")), (3, 0))
        self.assertIn("&lt;img src=x", page)

    def test_the_release_archive_serves_and_checks_in_an_empty_folder(self):
        with tarfile.open(dist.pack(Path(WHERRY), self.folder)) as archive:
            archive.extractall(self.folder, filter="data")
        [binary] = self.folder.glob("*/wherry")
        self.assertIn("rustls", binary.with_name("THIRD-PARTY-NOTICES").read_text())
        empty = self.folder / "empty"
        empty.mkdir()
        alone = shutil.move(binary, empty)
        self.assertEqual(
            subprocess.run([alone, "check", "-f", "-"], input=SHOP.encode(), cwd=empty, capture_output=True).returncode,
            0,
        )
        self.assertEqual(os.listdir(empty), ["wherry"])
        self.assertEqual(Api(self.enterContext(Cluster(alone))).raw("GET", "/api/v1/pods")[0], 200)
        self.assertIn("--etcd-servers", subprocess.check_output([alone, "completions", "bash"], text=True))
