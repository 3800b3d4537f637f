"""Writes of several objects, records that cannot be read, and etcds that are not the usual one."""

import base64
import collections
import json
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cluster import Cluster, free_port, tools
from harness.api import Api
from harness.etcd import Etcd, Relay, program
from harness.kms import Kms
from peers import running
from robustness import charges
from support import ROOT, WHERRY, eventually

DEFAULT = "/api/v1/namespaces/default"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def named(name: str, **more: Any) -> dict[str, Any]:
    return {"metadata": {"name": name}, **more}


def generating(name: str) -> dict[str, Any]:
    target = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "data": {"data": {"a": "b"}}}
    rule = {"name": "r", "match": {"any": [{"resources": {"kinds": ["Namespace"], "names": ["trigger"]}}]}}
    spec = {"rules": [{**rule, "generate": {**target, "name": name}}]}
    return {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", **named(name, spec=spec)}


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.etcd = self.enterContext(Etcd())

    def server(self, *flags: str, program: str = WHERRY, url: str = "") -> Cluster:
        return self.enterContext(Cluster(program, f"--etcd-servers={url or self.etcd.urls[0]}", *flags))

    def keys(self, prefix: str) -> list[str]:
        found = self.etcd.ctl("get", "--prefix", "--keys-only", prefix).get("kvs", [])
        return [base64.b64decode(entry["key"]).decode() for entry in found]

    def assert_one_object_of_a_resource_per_revision(self) -> None:
        last = self.etcd.ctl("put", "/registry/end", "")["header"]["revision"]
        command = ["watch", "--prefix", "--rev=1", "/registry/", "--write-out=json", f"--endpoints={self.etcd.urls[0]}"]
        changes = collections.Counter[tuple[int, str]]()
        with running(tools() / "etcdctl", *command, stdout=subprocess.PIPE) as watch:
            while (last, "end") not in changes:
                assert watch.stdout
                for event in json.loads(watch.stdout.readline())["Events"]:
                    parts = base64.b64decode(event["kv"]["key"]).decode().split("/")[2:]
                    changes[event["kv"]["mod_revision"], "/".join(parts[:2 if "." in parts[0] else 1])] += 1
        self.assertEqual([change for change, count in changes.items() if count > 1], [])


class SeveralObjects(Case):
    def test_quotas_hold_exactly_on_two_replicas_and_beside_the_reference(self) -> None:
        servers = [self.server(), self.server()]
        api = Api(servers[0])
        charges.set_up(api, 90, 20, 90)

        def create(number: int) -> int:
            return Api(servers[number % len(servers)]).call("POST", charges.SECRETS, named(f"s{number}"))[0]

        self.assertEqual([create(0), create(0)], [201, 409])
        too_large = named("large", stringData={"a": "x" * 1_000_000})
        too_large["metadata"]["annotations"] = {"a": "x" * 250_000}
        too_large["metadata"]["finalizers"] = [f"example.com/{number:060}" for number in range(3000)]
        self.assertEqual((api.call("POST", charges.SECRETS, too_large)[0], charges.used(api)), (500, [1, 1, 1]))
        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(sorted(pool.map(create, range(1, 41))), [201] * 19 + [403] * 21)
            self.assertEqual(charges.used(api), [20, 20, 20])

            api.must("DELETE", f"{charges.QUOTAS}/q1")
            servers[1] = self.server(program="reference")
            made = list(pool.map(create, range(100, 140))).count(201)
        # The reference keeps what it has charged to one quota if it gives up on another.
        self.assertTrue(made >= 20 and all(20 + made <= used <= 60 for used in charges.used(api)), made)
        self.assert_one_object_of_a_resource_per_revision()

    def test_policy_work_addresses_and_restores(self) -> None:
        server = self.server("--profile=standard", "--service-cluster-ip-range=10.96.0.0/24,fd00::/112")
        api = Api(server)
        for name in "abc":
            api.must("POST", "/apis/kyverno.io/v1/clusterpolicies", generating(name))
        api.must("POST", "/api/v1/namespaces", named("trigger"))
        self.assertTrue(eventually(lambda: all(api.raw("GET", f"{DEFAULT}/configmaps/{it}")[0] == 200 for it in "abc")))
        spec = {"type": "NodePort", "ipFamilyPolicy": "RequireDualStack", "ports": [{"port": 80}]}
        self.assertEqual(len(api.must("POST", f"{DEFAULT}/services", named("s", spec=spec))["spec"]["clusterIPs"]), 2)
        api.must("DELETE", f"{DEFAULT}/services/s")
        server.kill()
        for words in (["save"], ["restore", "--overwrite"]):
            command = [WHERRY, "snapshot", *words, "file", self.etcd.flag]
            subprocess.run(command, cwd=self.etcd.dir, check=True, capture_output=True)
        self.assert_one_object_of_a_resource_per_revision()

    def break_off(self, request: tuple[str, Any], *flags: str) -> None:
        """Has a replica die as soon as etcd has a journal of the request."""
        relay = Relay(self.etcd.ports[0], bytes_per_second=2e5)
        server = self.server(*flags, url=relay.url)
        with ThreadPoolExecutor() as pool:
            relay.cuts_at = b"wherry-journal/"
            pool.submit(Api(server).call, "POST", *request)
            self.assertTrue(eventually(lambda: not relay.is_open))
            server.kill()
        self.assertEqual(len(self.keys("/registry/wherry-journal/")), 1)

    def test_another_replica_takes_back_the_charges_of_a_write_that_broke_off(self) -> None:
        first = self.server()
        charges.set_up(Api(first), *[5] * 12)
        first.kill()
        self.break_off((charges.SECRETS, named("a")))
        api = Api(self.server())
        self.assertEqual((charges.used(api), self.keys("/registry/wherry-journal/")), ([0] * 12, []))
        api.must("POST", charges.SECRETS, named("a"))

    def test_another_replica_queues_the_work_of_a_write_that_broke_off(self) -> None:
        first = self.server("--profile=standard")
        for name in "abcdefghijkl":
            Api(first).must("POST", "/apis/kyverno.io/v1/clusterpolicies", generating(name))
        first.kill()
        self.break_off(("/api/v1/namespaces", named("trigger")), "--profile=standard")
        self.server("--profile=standard")
        made = {f"/registry/configmaps/default/{name}" for name in "abcdefghijkl"}
        self.assertTrue(eventually(lambda: made <= set(self.keys("/registry/configmaps/"))))

    def test_a_revision_that_holds_several_is_read_whole(self) -> None:
        api = Api(self.server())
        maps = {name: json.dumps({"apiVersion": "v1", "kind": "ConfigMap", **named(name)}) for name in "ab"}
        puts = "".join(f"put /registry/configmaps/default/{name} {json.dumps(text)}\n" for name, text in maps.items())
        command = [str(tools() / "etcdctl"), f"--endpoints={self.etcd.urls[0]}", "txn"]
        subprocess.run(command, input=f"\n{puts}\n\n", text=True, check=True, capture_output=True)
        revisions = [it["metadata"]["resourceVersion"] for it in api.must("GET", f"{DEFAULT}/configmaps")["items"]]
        self.assertEqual(revisions, [revisions[0]] * 2)
        resumed = api.raw("GET", f"{DEFAULT}/configmaps?watch=1&timeoutSeconds=1&resourceVersion={revisions[0]}")[1]
        self.assertEqual(json.loads(resumed.splitlines()[0])["object"]["metadata"]["name"], "b")


class Orphans(Case):
    def test_no_create_commits_after_another_replica_has_begun_the_deletion(self) -> None:
        own = self.enterContext(Etcd())
        overrides = f"--etcd-servers-overrides=/configmaps#{own.urls[0]}"
        # What the second one knows is always a little old.
        one, two = Api(self.server(overrides)), self.server(overrides, url=Relay(self.etcd.ports[0], 3e5).url)
        definition = json.loads((ROOT / "tests/parity/objects/customresourcedefinition-minimal.json").read_text())
        note = {"apiVersion": "example.com/v1", "kind": "Note"}

        def create_until_refused(path: str, body: Any, made: list[int]) -> None:
            api = Api(two)
            while (answer := api.call("POST", path, {**body, "metadata": {"generateName": "o"}}))[0] == 201:
                made.append(int(answer[1]["metadata"]["resourceVersion"]))

        def race(path: str, body: Any, parent: str) -> tuple[list[int], int]:
            made: list[int] = []
            with ThreadPoolExecutor() as pool:
                for _ in range(4):
                    pool.submit(create_until_refused, path, body, made)
                self.assertTrue(eventually(lambda: len(made) > 4))
                return made, int(one.must("DELETE", parent)["metadata"]["resourceVersion"])

        for number in range(3):
            namespace = f"/api/v1/namespaces/n{number}"
            one.namespace(f"n{number}")
            made, deletion = race(f"{namespace}/secrets", {}, namespace)
            self.assertLess(max(made), deletion)
        one.namespace("apart")
        made, _ = race("/api/v1/namespaces/apart/configmaps", {}, "/api/v1/namespaces/apart")
        self.assertEqual(len(one.must("GET", "/api/v1/namespaces/apart/configmaps")["items"]), len(made))

        one.must("POST", DEFINITIONS, definition)
        scope = "/namespaces/default" if definition["spec"]["scope"] == "Namespaced" else ""
        notes = f"/apis/example.com/v1{scope}/notes"
        self.assertTrue(eventually(lambda: Api(two).raw("GET", notes)[0] == 200))
        made, deletion = race(notes, note, f"{DEFINITIONS}/notes.example.com")
        self.assertLess(max(made), deletion)
        self.assertTrue(eventually(lambda: not self.keys("/registry/example.com/")))


class Unreadable(Case):
    def test_a_replica_does_not_decide_by_a_role_that_it_could_not_read_again(self) -> None:
        plugins = [self.enterContext(Kms("clusterroles.rbac.authorization.k8s.io")) for _ in range(2)]
        first, second = (self.server(plugin.flag) for plugin in plugins)
        rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}]
        binding = {"roleRef": {"kind": "ClusterRole", "name": "r"}, "subjects": [{"kind": "User", "name": "alice"}]}
        Api(first).must("POST", f"{RBAC}/clusterroles", named("r", rules=rules))
        Api(first).must("POST", f"{RBAC}/clusterrolebindings", named("r", **binding))
        admin, alice = Api(second), Api(second, "alice-token")
        self.assertTrue(eventually(lambda: alice.raw("GET", f"{DEFAULT}/secrets")[0] == 200))
        with plugins[1].away(), ThreadPoolExecutor() as pool:
            revision = admin.must("GET", f"{RBAC}/clusterroles")["metadata"]["resourceVersion"]
            watch = pool.submit(Api(second).raw, "GET", f"{RBAC}/clusterroles?watch=1&resourceVersion={revision}")
            first.kill()
            first.start()
            Api(first).must("PUT", f"{RBAC}/clusterroles/r", named("r"))
            self.assertTrue(eventually(lambda: admin.raw("GET", "/readyz")[0] == 500))
            self.assertIn(b"/registry/clusterroles/r", admin.raw("GET", "/readyz/etcd-readiness")[1])
            self.assertEqual([alice.raw("GET", path)[0] for path in (f"{DEFAULT}/secrets", "/livez")], [500, 200])
            self.assertEqual(admin.call("POST", f"{DEFAULT}/secrets", named("a"))[0], 500)
            self.assertNotIn(b"MODIFIED", watch.result()[1])
        self.assertTrue(eventually(lambda: admin.raw("GET", "/readyz")[0] == 200))
        self.assertEqual(alice.raw("GET", f"{DEFAULT}/secrets")[0], 403)

    def test_a_start_waits_for_its_plugin(self) -> None:
        plugin = self.enterContext(Kms("secrets"))
        with ThreadPoolExecutor() as pool:
            with plugin.away():
                starting = pool.submit(self.server, plugin.flag)
                time.sleep(2)
            Api(starting.result()).must("POST", f"{DEFAULT}/secrets", named("a"))


class OtherEtcds(Case):
    def test_a_learner_is_passed_over(self) -> None:
        url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.etcd.ctl("member", "add", "learner", "--learner", f"--peer-urls={peer}")
        flags = {"name": "learner", "initial-cluster": f"m0={self.etcd.peers[0]},learner={peer}",
                 "initial-cluster-state": "existing", "listen-client-urls": url, "advertise-client-urls": url,
                 "listen-peer-urls": peer, "initial-advertise-peer-urls": peer}
        words = [f"--{name}={value}" for name, value in flags.items()]
        self.enterContext(running(program(), *words, cwd=self.etcd.dir, stderr=subprocess.DEVNULL))
        status = [str(tools() / "etcdctl"), f"--endpoints={url}", "endpoint", "status"]
        self.assertTrue(eventually(lambda: not subprocess.run(status, capture_output=True, check=False).returncode))
        Api(self.server(url=f"{url},{self.etcd.urls[0]}")).must("POST", f"{DEFAULT}/secrets", named("a"))

    def test_a_page_may_take_longer_than_a_read(self) -> None:
        api = Api(self.server())
        for number in range(10):
            api.must("POST", f"{DEFAULT}/configmaps", named(f"m{number}", data={"a": "x" * 500_000}))
        slow = Api(self.server(url=Relay(self.etcd.ports[0], bytes_per_second=1e6).url))
        self.assertEqual(len(slow.must("GET", f"{DEFAULT}/configmaps")["items"]), 10)

    def test_a_user_who_may_read_only_the_prefix_is_told_what_to_grant(self) -> None:
        files = self.server()
        certificate, key = files.ca, files.dir / "tls.key"
        tls = (f"--cert-file={certificate}", f"--key-file={key}", f"--trusted-ca-file={certificate}")
        etcd = self.enterContext(Etcd(1, *tls, "--client-cert-auth", scheme="https"))

        def ctl(*words: str) -> None:
            etcd.ctl(f"--cacert={certificate}", f"--cert={certificate}", f"--key={key}", *words)

        for line in ("user add root:secret", "user grant-role root root", "user add localhost --no-password",
                     "role add own", "role grant-permission own --prefix readwrite /registry/",
                     "user grant-role localhost own", "auth enable"):
            ctl(*line.split())
        flags = (f"--etcd-cafile={certificate}", f"--etcd-certfile={certificate}", f"--etcd-keyfile={key}")
        with self.assertRaisesRegex(RuntimeError, "no permission for the prefix /other/"):
            self.server(*flags, "--etcd-prefix=other", url=etcd.urls[0])
        with self.assertRaisesRegex(RuntimeError, "grant-permission ROLE read '' --from-key"):
            self.server(*flags, url=etcd.urls[0])
        ctl("--user=root:secret", "role", "grant-permission", "own", "read", "", "--from-key")
        Api(self.server(*flags, url=etcd.urls[0])).must("POST", f"{DEFAULT}/secrets", named("a"))
