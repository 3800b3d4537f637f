"""The real Kyverno beside a cluster, with each controller under its own account. Processes stand in for pods."""

import os
import subprocess
from pathlib import Path

from cluster import Cluster, free_port
from harness.webhook import write_kubeconfig

CONTROLLERS = ("admission", "background", "reports", "cleanup")
WEBHOOK_LABEL = "webhook.kyverno.io/managed-by=kyverno"
# Otherwise they listen on every interface.
NO_RUNTIME_METRICS = "--controllerRuntimeMetricsAddress=0"


def _serving(service: str, server: str, port: int) -> list[str]:
    return [
        f"--serverIP=127.0.0.1:{port}",
        f"--{server}Host=127.0.0.1",
        f"--{server}Port={port}",
        f"--caSecretName={service}.kyverno.svc.kyverno-tls-ca",
        f"--tlsSecretName={service}.kyverno.svc.kyverno-tls-pair",
    ]


class Kyverno:
    """`programs` is a folder with `kyverno`, `background-controller`, `reports-controller` and `cleanup-controller`."""

    def __init__(self, cluster: Cluster, programs: Path, *policy_flags: str) -> None:
        self.cluster, self.programs = cluster, programs
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        accounts = [
            f"--{it}ServiceAccountName=system:serviceaccount:kyverno:kyverno-{it}-controller"
            for it in ("background", "reports")
        ]
        admission = _serving("kyverno-svc", "webhookServer", free_port())
        self.flags = {
            "admission": [*admission, *accounts, NO_RUNTIME_METRICS, *policy_flags],
            "background": [NO_RUNTIME_METRICS, *policy_flags],
            "reports": list(policy_flags),
            "cleanup": _serving("kyverno-cleanup-controller", "cleanupServer", free_port()),
        }

    def __enter__(self) -> "Kyverno":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.kill()
            process.wait()

    def start(self, *controllers: str) -> None:
        for controller in controllers:
            name = f"kyverno-{controller}-controller"
            kubeconfig = self.cluster.dir / f"{name}.kubeconfig"
            write_kubeconfig(self.cluster, name, kubeconfig)
            program = self.programs / ("kyverno" if controller == "admission" else f"{controller}-controller")
            common = [f"--kubeconfig={kubeconfig}", "--metricsHost=127.0.0.1", f"--metricsPort={free_port()}"]
            common += ["--disableLogColor", "-v=0"]
            environment = {
                "PATH": os.environ["PATH"],
                "KYVERNO_NAMESPACE": "kyverno",
                "KYVERNO_SERVICEACCOUNT_NAME": name,
                "KYVERNO_DEPLOYMENT": name,
                "KYVERNO_POD_NAME": name,
                "KYVERNO_ROLE_NAME": f"kyverno:{controller}-controller",
                "KYVERNO_SVC": name if controller == "cleanup" else "kyverno-svc",
                "INIT_CONFIG": "kyverno",
                "METRICS_CONFIG": "kyverno-metrics",
            }
            with open(self.cluster.dir / f"{name}.log", "ab") as log:
                self.processes[controller] = subprocess.Popen(
                    [program, *common, *self.flags[controller]], stdout=log, stderr=log, env=environment
                )

    def stop(self, *controllers: str) -> None:
        stopping = [self.processes.pop(controller) for controller in controllers]
        for process in stopping:
            process.terminate()
        for process in stopping:
            process.wait(120)

    def logs(self) -> str:
        logs = sorted(self.cluster.dir.glob("kyverno-*.log"))
        return "".join(f"--- {log.name}\n{log.read_text()[-3000:]}" for log in logs)
