"""wherry on a real etcd: alone, with a second replica, and beside kube-apiserver."""

import base64
import json
import os
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cluster import Cluster
from harness.api import Api
from harness.etcd import Etcd, program
from parity import bases
from support import ROOT, WHERRY, eventually

DEFAULT = "/api/v1/namespaces/default"


def named(name: str, **more: Any) -> dict[str, Any]:
    return {"metadata": {"name": name}, **more}


class OnEtcd(unittest.TestCase):
    def setUp(self) -> None:
        self.etcd = self.enterContext(Etcd())

    def server(self, *flags: str, program: str = WHERRY) -> Cluster:
        return self.enterContext(Cluster(program, self.etcd.flag, *flags))

    def stored(self, key: str) -> bytes:
        return base64.b64decode(self.etcd.ctl("get", key)["kvs"][0]["value"])


class BesideTheReference(OnEtcd):
    def check_base_objects(self, writer: Api, reader: Api, reference: Api) -> None:
        catalog = bases.read_catalog(lambda url: reference.must("GET", url))
        stored = [base for base in bases.load(ROOT / "tests/parity/objects", catalog) if base.persisted]
        stored.sort(key=lambda base: (base.kind != "CustomResourceDefinition", base.kind == "ServiceCIDR"))
        for base in stored:
            with self.subTest(base.file):
                if base.namespace:
                    writer.call("POST", "/api/v1/namespaces", named(base.namespace))
                    for account in {"default", base.body.get("spec", {}).get("serviceAccountName", "default")}:
                        writer.call("POST", f"/api/v1/namespaces/{base.namespace}/serviceaccounts", named(account))
                self.assertTrue(
                    eventually(lambda: all(it.raw("GET", base.collection)[0] == 200 for it in (writer, reader)))
                )
                url = f"{base.collection}/{writer.must('POST', base.collection, base.body)['metadata']['name']}"
                if base.status and base.kind not in ("CustomResourceDefinition", "APIService", "FlowSchema"):
                    writer.must("PUT", f"{url}/status", {**writer.must("GET", url), "status": base.status})
                # A server may be adding a status.
                if not eventually(lambda: writer.must("GET", url) == reader.must("GET", url), seconds=2):
                    self.assertEqual(writer.must("GET", url), reader.must("GET", url))
                if base.kind != "CustomResourceDefinition":
                    reader.must("DELETE", url, {"gracePeriodSeconds": 0})
        print(f" {len(stored)} objects", end=" ", flush=True)

    def test_wherry_reads_what_the_reference_wrote(self) -> None:
        reference = Api(self.server(program="reference"))
        self.check_base_objects(reference, Api(self.server()), reference)

    def test_the_reference_reads_what_wherry_wrote(self) -> None:
        wherry, reference = Api(self.server()), Api(self.server(program="reference"))
        self.check_base_objects(wherry, reference, reference)

    def test_encryption_addresses_and_ports_are_shared(self) -> None:
        def keys(*names: str) -> str:
            listed = [{"name": name, "secret": base64.b64encode(name.encode() * 16).decode()} for name in names]
            rules = [{"resources": ["secrets"], "providers": [{"aesgcm": {"keys": listed}}]}]
            file = self.etcd.dir / f"{names[0]}.json"
            file.write_text(
                json.dumps(
                    {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": rules}
                )
            )
            return f"--encryption-provider-config={file}"

        small = (
            "--service-cluster-ip-range=10.96.0.0/26",
            "--service-node-port-range=30000-30019",
            "--etcd-prefix=own",
        )
        servers = [self.server(keys("a", "b"), *small, program="reference"), self.server(keys("b", "a"), *small)]
        reference, wherry = map(Api, servers)
        secret = reference.must("POST", f"{DEFAULT}/secrets", named("key", stringData={"a": "hush"}))
        self.assertIn(b"k8s:enc:aesgcm:v1:a:", self.stored("/own/secrets/default/key"))
        rewritten = wherry.must("PUT", f"{DEFAULT}/secrets/key", secret)
        self.assertIn(b"k8s:enc:aesgcm:v1:b:", self.stored("/own/secrets/default/key"))
        self.assertEqual(wherry.must("PUT", f"{DEFAULT}/secrets/key", rewritten), rewritten)
        self.assertEqual(reference.must("GET", f"{DEFAULT}/secrets/key"), rewritten)

        def create(number: int) -> Any:
            service = named(f"s{number}", spec={"type": "NodePort", "ports": [{"port": 80}]})
            return Api(servers[number % 2]).call("POST", f"{DEFAULT}/services", service)[1].get("spec")

        with ThreadPoolExecutor(8) as pool:
            specs = [spec for spec in pool.map(create, range(30)) if spec]
        self.assertEqual(sorted(spec["ports"][0]["nodePort"] for spec in specs), list(range(30000, 30020)))
        self.assertEqual(len({spec["clusterIP"] for spec in specs}), 20)


class Replicas(OnEtcd):
    def test_the_stores_suite(self) -> None:
        command = ["cargo", "test", "--locked", "--workspace", "--test=on_etcd", "--", "--ignored"]
        done = subprocess.run(command, cwd=ROOT, env={**os.environ, "ETCD": program()}, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"ok\. [1-9]\d* passed")

    def test_they_agree(self) -> None:
        def start(number: int) -> Cluster:
            return self.server(
                "--profile=openshift", "--endpoint-reconciler-type=lease", f"--advertise-address=192.0.2.{number}"
            )

        with ThreadPoolExecutor(8) as pool:
            servers = list(pool.map(start, (1, 2)))
            one, two = map(Api, servers)
            made = pool.map(lambda n: Api(servers[n % 2]).must("POST", "/api/v1/namespaces", named(f"n{n}")), range(20))
            self.assertEqual(len({it["metadata"]["annotations"]["openshift.io/sa.scc.uid-range"] for it in made}), 20)

            quota = one.must("POST", f"{DEFAULT}/resourcequotas", named("few", spec={"hard": {"secrets": "7"}}))
            self.assertTrue(
                eventually(lambda: two.must("GET", f"{DEFAULT}/resourcequotas/few")["status"] != quota["status"])
            )
            codes = pool.map(
                lambda n: Api(servers[n % 2]).call("POST", f"{DEFAULT}/secrets", named(f"s{n}"))[0], range(30)
            )
            self.assertEqual(sorted(codes), [201] * 7 + [403] * 23)

        page = one.must("GET", f"{DEFAULT}/secrets?limit=4")
        one.must("DELETE", f"{DEFAULT}/secrets")
        self.assertEqual(len(two.must("GET", f"{DEFAULT}/secrets?continue={page['metadata']['continue']}")["items"]), 3)

        definition = json.loads((ROOT / "tests/parity/objects/customresourcedefinition-minimal.json").read_text())
        one.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        self.assertTrue(eventually(lambda: two.raw("GET", "/apis/example.com/v1/notes")[0] == 200))

        def addresses() -> list[str]:
            return [it["ip"] for it in one.must("GET", f"{DEFAULT}/endpoints/kubernetes")["subsets"][0]["addresses"]]

        self.assertTrue(eventually(lambda: addresses() == ["192.0.2.1", "192.0.2.2"]))
        leaders = ["leading" in (server.dir / "server.log").read_text() for server in servers]
        self.assertEqual(sorted(leaders), [False, True])

    def test_a_stall_past_the_lease_loses_no_work(self) -> None:
        server = self.server("--profile=standard")
        api, log, tenants = Api(server), server.dir / "server.log", range(200)
        policy = (ROOT / "examples/policies/tenants/policy.yaml").read_bytes().split(b"\n---\n")[1]
        self.assertEqual(
            api.raw("POST", "/apis/kyverno.io/v1/clusterpolicies", policy, content_type="application/yaml")[0], 201
        )
        with ThreadPoolExecutor(16) as pool:
            labelled = ({"metadata": {"name": f"t{n}", "labels": {"example.com/tenant": "a"}}} for n in tenants)
            list(pool.map(lambda namespace: Api(server).must("POST", "/api/v1/namespaces", namespace), labelled))
        with self.etcd.paused():
            self.assertEqual(api.raw("GET", f"{DEFAULT}/secrets?resourceVersion=0")[0], 200)
            self.assertEqual(api.raw("GET", f"{DEFAULT}/secrets")[0], 500)
            self.assertEqual(api.call("POST", f"{DEFAULT}/secrets?timeout=1s", named("a"))[0], 504)
            self.assertIn(b"no answer within", api.raw("GET", "/readyz/etcd")[1])
            self.assertTrue(eventually(lambda: "lost the lease" in log.read_text()))
            time.sleep(5)
        self.assertTrue(eventually(lambda: api.raw("GET", "/readyz")[0] == 200))
        api.must("POST", "/api/v1/namespaces", {"metadata": {"name": "late", "labels": {"example.com/tenant": "a"}}})
        self.assertTrue(eventually(lambda: len(api.must("GET", "/api/v1/resourcequotas")["items"]) == len(tenants) + 1))

    def test_a_value_that_cannot_be_decoded_is_named(self) -> None:
        api, key = Api(self.server()), "/registry/secrets/default/bad"
        self.etcd.ctl("put", key, "garbage")
        for method, body in (("GET", None), ("POST", named("bad"))):
            code, answer = api.call(method, f"{DEFAULT}/secrets", body)
            self.assertEqual((code, key in answer["message"]), (500, True))
        api.must("GET", f"{DEFAULT}/configmaps")
        with self.assertRaisesRegex(RuntimeError, key):
            self.server()
        self.etcd.ctl("del", key)
        api.must("POST", f"{DEFAULT}/secrets", named("bad"))

    def test_events_expire_in_an_etcd_of_their_own_which_is_compacted(self) -> None:
        own = self.enterContext(Etcd())
        api = Api(
            self.server(
                f"--etcd-servers-overrides=/events#{own.urls[0]}", "--event-ttl=3s", "--etcd-compaction-interval=1s"
            )
        )
        api.must("POST", f"{DEFAULT}/events", named("a", involvedObject={"namespace": "default"}))
        self.assertNotIn("kvs", self.etcd.ctl("get", "/registry/events/default/a"))
        self.assertIn("lease", own.ctl("get", "/registry/events/default/a")["kvs"][0])
        self.assertTrue(eventually(lambda: api.must("GET", f"{DEFAULT}/events")["items"] == []))
        self.assertGreater(int(self.stored("compact_rev_key")), 1)

    def test_a_restore_keeps_the_fields_of_the_snapshots_release(self) -> None:
        drivers, snapshot = "/apis/storage.k8s.io/v1/csidrivers", self.etcd.dir / "snapshot"
        spec = {"tokenRequests": [{"audience": "a"}], "serviceAccountTokenInSecrets": True}
        with Cluster(WHERRY, "--emulated-version=1.36") as embedded:
            created = Api(embedded).must("POST", drivers, named("disks", spec=spec))
            subprocess.run([WHERRY, "snapshot", "save", snapshot, f"--kubeconfig={embedded.kubeconfig}"], check=True)
        for earlier in (None, "1.34", "1.37"):
            with self.subTest(earlier), Etcd() as etcd:
                if earlier:
                    with Cluster(WHERRY, etcd.flag, f"--emulated-version={earlier}"):
                        pass
                subprocess.run([WHERRY, "snapshot", "restore", snapshot, etcd.flag, "--overwrite"], check=True)
                with Cluster(WHERRY, etcd.flag, "--emulated-version=1.36") as restored:
                    self.assertEqual(Api(restored).must("GET", f"{drivers}/disks")["spec"], created["spec"])
        self.assertTrue(created["spec"]["serviceAccountTokenInSecrets"])

    def test_a_snapshot_migrates_to_etcd_and_back(self) -> None:
        def snapshot(*words: object) -> None:
            subprocess.run([WHERRY, "snapshot", *map(str, words)], cwd=self.etcd.dir, check=True, capture_output=True)

        embedded = self.enterContext(Cluster(WHERRY))
        uid = Api(embedded).must("POST", f"{DEFAULT}/secrets", named("key"))["metadata"]["uid"]
        snapshot("save", "there", f"--kubeconfig={embedded.kubeconfig}")
        embedded.kill()
        snapshot("restore", "there", self.etcd.flag)
        api = Api(self.server("--storage-media-type=application/json"))
        api.must("POST", f"{DEFAULT}/secrets", named("later"))
        self.assertEqual(json.loads(self.stored("/registry/secrets/default/later"))["kind"], "Secret")
        snapshot("save", "back", self.etcd.flag)
        snapshot("restore", "back", f"--data-dir={embedded.dir / 'data'}", "--overwrite")
        embedded.start()
        secrets = Api(embedded).must("GET", f"{DEFAULT}/secrets")["items"]
        self.assertEqual((len(secrets), secrets[0]["metadata"]["uid"]), (2, uid))
