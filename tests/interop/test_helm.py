import json
from concurrent.futures import ThreadPoolExecutor

from support import ROOT, ServerTest

CHART = str(ROOT / "tests/interop/chart")
FINISHED = json.dumps({"status": {
    "startTime": "2025-01-01T00:00:00Z",
    "completionTime": "2025-01-01T00:00:01Z",
    "succeeded": 1,
    "conditions": [{"type": name, "status": "True"} for name in ("SuccessCriteriaMet", "Complete")],
}})


class Helm(ServerTest):
    def helm(self, words: str, *more: str, code: int = 0) -> str:
        return self.run_tool("helm", "--namespace=port", *words.split(), *more, code=code)

    def names(self, what: str) -> list[str]:
        return self.kubectl(f"-n port get {what} -o jsonpath={{.items[*].metadata.name}}").split()

    def berth(self) -> object:
        return json.loads(self.kubectl("-n port get berth north -o json"))["spec"]

    def upgrade(self, *values: str) -> None:
        """No pod runs here, so this finishes the hook's Job, for which helm waits."""
        with ThreadPoolExecutor() as pool:
            before = self.berth()
            upgrade = pool.submit(self.helm, "upgrade --timeout=2m north", CHART, *values)
            self.kubectl("-n port wait --for=create job/dredge --timeout=2m")
            self.assertEqual(self.berth(), before)
            self.kubectl("-n port patch job dredge --subresource=status --type=merge -p", FINISHED)
            upgrade.result()

    def test_install_upgrade_rollback_uninstall(self) -> None:
        self.helm("install --create-namespace north", CHART)
        self.assertEqual(self.berth(), {"depth": 4, "side": "port"})
        self.assertEqual(self.names("deployments,services"), ["crane", "crane"])
        self.assertEqual(self.names("configmaps -l role=hook"), ["pre-install"])

        self.upgrade("--set=depth=9,crane=false")
        self.assertEqual(self.berth(), {"depth": 9, "side": "port"})
        self.assertEqual(self.names("deployments,services,jobs"), [])

        self.helm("rollback north 1")
        self.assertEqual(self.berth(), {"depth": 4, "side": "port"})
        self.assertEqual(self.names("deployments,services"), ["crane", "crane"])
        history = json.loads(self.helm("history north -o json"))
        self.assertEqual([it["status"] for it in history], ["superseded", "superseded", "deployed"])
        self.assertIn("Berth", self.helm("status north"))

        self.helm("uninstall north")
        self.assertEqual(self.names("berths,deployments,services,secrets"), [])
        self.assertEqual(self.names("configmaps -l role=hook"),
                         ["post-delete", "post-rollback", "post-upgrade", "pre-install"])

    def test_a_refused_resource_fails_the_release(self) -> None:
        output = self.helm("install --create-namespace --set=depth=0 north", CHART, code=1)
        self.assertIn("spec.depth in body should be greater than or equal to 1", output)
        self.assertEqual(json.loads(self.helm("history north -o json"))[0]["status"], "failed")
