"""The benchmark's work for `wherry check`: a chart of applications with five objects each."""

import json
import statistics
import subprocess
import tempfile
import time
from typing import Any

from bench import workload
from bench.policy_cli import as_yaml

POD = json.loads(workload.POD.read_text())
SIZES = {"check": 50, "check_500": 500}
UNITS = {name: f"ms wall for `wherry check` on {size} objects, median of 9" for name, size in SIZES.items()}


def application(name: str) -> list[Any]:
    labels, pod = {"app": name}, {**POD["spec"], "serviceAccountName": name}
    template = {"metadata": {"labels": labels}, "spec": pod}
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": "view"},
        "subjects": [{"kind": "ServiceAccount", "name": name}],
    }
    parts: list[tuple[str, str, Any]] = [
        ("v1", "ServiceAccount", {}),
        ("rbac.authorization.k8s.io/v1", "RoleBinding", binding),
        ("v1", "ConfigMap", {"data": {"settings": "x" * 1000}}),
        ("v1", "Service", {"spec": {"selector": labels, "ports": [{"port": 80}]}}),
        ("apps/v1", "Deployment", {"spec": {"replicas": 3, "selector": {"matchLabels": labels}, "template": template}}),
    ]
    return [{"apiVersion": version, "kind": kind, "metadata": {"name": name}, **rest} for version, kind, rest in parts]


def measure(server: str) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name, size in SIZES.items() if server != "reference" else ():
        objects = [each for number in range(size // 5) for each in application(f"app-{number}")]
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as chart:
            print(*(f"---{as_yaml(each)}" for each in objects), sep="\n", file=chart, flush=True)
            times = []
            for _ in range(9):
                began = time.monotonic()
                subprocess.run([server, "check", "-f", chart.name], check=True, stdout=subprocess.DEVNULL)
                times.append(time.monotonic() - began)
        figures[name] = statistics.median(times) * 1e3
    return figures
