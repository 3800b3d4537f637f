"""The stock controller manager and scheduler, each under its own identity, on the bare profile."""

import json
import re
import subprocess
import time
from collections.abc import Callable
from typing import Any

from cluster import tools
from harness.api import Api
from support import ServerTest

PODS = "/api/v1/namespaces/shop/pods"
# What the reference also makes them log: a race with another writer, and the wait for a first object.
HARMLESS = re.compile("the object has been modified|already exists|not found|is being terminated|no nodes available")


class ControlPlane(ServerTest):
    def start(self, program: str, *flags: str) -> None:
        config = json.loads(self.cluster.kubeconfig.read_text())
        config["users"][0]["user"]["as"] = f"system:{program}"
        path = self.cluster.dir / f"{program}.kubeconfig"
        path.write_text(json.dumps(config))
        with open(self.cluster.dir / f"{program}.log", "w") as log:
            command = [str(tools() / program), f"--kubeconfig={path}", "--secure-port=0", *flags]
            process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.cluster.dir)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

    def log(self) -> str:
        return "".join(path.read_text() for path in self.cluster.dir.glob("kube-*.log"))

    def until(self, holds: Callable[[], Any]) -> None:
        deadline = time.monotonic() + 240
        while not holds():
            self.assertLess(time.monotonic(), deadline, self.log()[-5000:])
            time.sleep(0.2)

    def play_kubelet(self, admin: Api) -> list[Any]:
        """Starts the pods that are bound, and ends those that are being deleted. Returns them all."""
        pods = admin.must("GET", PODS)["items"]
        for pod in (pod for pod in pods if pod["spec"].get("nodeName")):
            path = f"{PODS}/{pod['metadata']['name']}"
            if "deletionTimestamp" in pod["metadata"]:
                admin.call("DELETE", f"{path}?gracePeriodSeconds=0")
            elif pod["status"]["phase"] == "Pending":
                status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
                admin.call("PATCH", f"{path}/status", {"status": status},
                           content_type="application/strategic-merge-patch+json")
        return pods

    def test_a_deployment_rolls_out(self) -> None:
        admin, room = Api(self.cluster), {"cpu": "8", "memory": "8Gi", "pods": "110"}
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": now, "lastTransitionTime": now}
        admin.must("POST", "/api/v1/nodes", {
            "metadata": {"name": "node-1"}, "status": {"capacity": room, "allocatable": room, "conditions": [ready]}})
        self.start("kube-controller-manager", "--use-service-account-credentials", "--node-monitor-grace-period=1h",
                   f"--service-account-private-key-file={self.cluster.dir / 'sa.key'}",
                   f"--root-ca-file={self.cluster.ca}", f"--flex-volume-plugin-dir={self.cluster.dir}/flex")
        self.start("kube-scheduler")
        self.kubectl("create namespace shop")
        self.kubectl("-n shop create quota pods --hard=pods=10")
        self.kubectl("-n shop create deployment web --image=web:1 --replicas=3")
        self.kubectl("-n shop expose deployment web --port=80")
        for image in ("web:1", "web:2"):
            self.kubectl(f"-n shop set image deployment/web web={image}")
            wanted = [(image, "node-1", "Running")] * 3
            self.until(lambda: wanted == [
                (pod["spec"]["containers"][0]["image"], pod["spec"].get("nodeName"), pod["status"]["phase"])
                for pod in self.play_kubelet(admin)])
            self.assertIn("successfully rolled out", self.kubectl("-n shop rollout status deployment/web"))
        self.assertIn("Scheduled", self.kubectl("-n shop get events"))
        self.kubectl("-n shop delete deployment web")
        self.until(lambda: not self.play_kubelet(admin))
        self.kubectl("delete namespace shop")

        errors = [line for line in self.log().splitlines() if line.startswith("E") or "forbidden" in line]
        self.assertEqual([line for line in errors if not HARMLESS.search(line) and "cloud provider" not in line], [])
