import json
import subprocess

from support import ROOT, ServerTest

DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: "web:1", env: [{name: A, value: a}, {name: B, value: b}]}
"""
CHANGED = DEPLOYMENT.replace("web:1", "web:2").replace("{name: A, value: a}, ", "")


class Kubectl(ServerTest):
    def test_every_built_in_kind(self) -> None:
        served = self.kubectl("api-resources --verbs=watch --no-headers").splitlines()
        wanted = {(words[-3], words[-1]) for words in map(str.split, served)}
        objects = {}
        for file in sorted((ROOT / "tests/parity/objects").glob("*-minimal.json")):
            found = json.loads(file.read_text())
            if (found["apiVersion"], found["kind"]) in wanted:
                found["metadata"].pop("namespace", None)
                if "involvedObject" in found:
                    found["involvedObject"]["namespace"] = "default"
                if "roleRef" in found:  # the server would default it, but kubectl checks a list itself
                    found["roleRef"]["apiGroup"] = "rbac.authorization.k8s.io"
                objects[found["apiVersion"], found["kind"]] = found
        self.assertEqual(set(objects), wanted)
        # The two groups of events share their names.
        objects["events.k8s.io/v1", "Event"]["metadata"]["name"] += "-new"
        listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects.values())})
        self.kubectl("create serviceaccount default")

        def count(words: str, outcome: str) -> int:
            lines = self.kubectl(f"{words} -f -", stdin=listing).splitlines()
            return sum(outcome in line for line in lines if not line.startswith("Warning"))

        self.assertEqual(count("create --save-config", " created"), len(objects))
        self.assertEqual(count("apply -o name", "/"), len(objects))
        self.assertEqual(count("apply --server-side --force-conflicts", " serverside-applied"), len(objects))
        self.assertEqual(count("label tested=yes", " labeled"), len(objects))
        self.assertEqual(count("get --output=custom-columns=TESTED:.metadata.labels.tested", "yes"), len(objects))
        self.assertEqual(count("get --no-headers", " "), len(objects))
        for version, kind in wanted:
            self.assertRegex(self.kubectl(f"explain {kind} --api-version={version}"), rf"KIND:\s+{kind}\n")
        self.assertEqual(count("delete --wait=false", " deleted"), len(objects))

    def test_client_side_apply_diff_and_the_move_to_server_side(self) -> None:
        self.kubectl("apply -f -", stdin=DEPLOYMENT)
        self.assertEqual(self.kubectl("diff -f -", stdin=DEPLOYMENT), "")
        self.assertRegex(self.kubectl("diff -f -", stdin=CHANGED, code=1), r"\+ +image: web:2")
        self.kubectl("apply -f -", stdin=CHANGED)
        self.assertEqual(self.kubectl("get deploy web -o jsonpath={..env[*].name}"), "B")
        self.kubectl("apply --server-side -f -", stdin=DEPLOYMENT)
        managers = self.kubectl("get deploy web -o jsonpath={.metadata.managedFields[*].manager}")
        self.assertEqual(sorted(managers.split()), ["kubectl", "kubectl-last-applied"])
        conflict = self.kubectl("apply --server-side --field-manager=other -f -", stdin=CHANGED, code=1)
        self.assertIn('conflict with "kubectl": .spec.template.spec.containers[name="web"].image', conflict)

    def test_patches(self) -> None:
        self.kubectl("create namespace shop")
        self.kubectl("-n shop create configmap a --from-literal=k=1")
        self.kubectl("-n shop patch cm a -p", '{"data": {"l": "2"}}')
        self.kubectl("-n shop patch cm a --type=merge -p", '{"data": {"k": null}}')
        self.kubectl("-n shop patch cm a --type=json -p", '[{"op": "copy", "from": "/data/l", "path": "/data/m"}]')
        self.assertEqual(self.kubectl("-n shop get cm a -o jsonpath={.data}"), '{"l":"2","m":"2"}')
        self.assertRegex(self.kubectl("-n shop describe cm a"), r"m:\n----\n2")

    def test_watch(self) -> None:
        self.kubectl("create configmap first")
        command = ["kubectl", "get", "configmaps", "--watch", "--output-watch-events", "--no-headers"]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True) as watch:
            try:
                assert watch.stdout
                self.assertRegex(watch.stdout.readline(), r"ADDED +first +0")
                self.kubectl("delete configmap first")
                self.assertRegex(watch.stdout.readline(), r"DELETED +first +0")
            finally:
                watch.terminate()

    def test_unknown_fields_are_refused(self) -> None:
        misspelt = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "dta": {}}
        for document in (misspelt, {"apiVersion": "v1", "kind": "List", "items": [misspelt]}):
            self.assertIn('unknown field "dta"', self.kubectl("create -f -", stdin=json.dumps(document), code=1))

    def test_explain(self) -> None:
        for output in ("plaintext", "plaintext-openapiv2"):
            self.assertIn("Restart policy", self.kubectl(f"explain pod.spec.restartPolicy --output={output}"))
