"""The benchmark's work for `wherry check`: a chart of applications with five objects each.

KUBECONFORM names a kubeconform program. It stands in the reference's column, with the reference's schemas in files.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from bench import workload
from bench.policy_cli import as_yaml
from cluster import Cluster
from harness.api import Api

POD = json.loads(workload.POD.read_text())
SIZES = {"check": 50, "check_500": 500, "check_50000": 50_000}
RUNS = 5
UNITS = {
    **{name: f"ms wall to check {size} objects, median of {RUNS}" for name, size in SIZES.items()},
    "check_rss": "MiB resident at the peak, for the most objects",
}


def application(name: str) -> list[Any]:
    labels, pod = {"app": name}, {**POD["spec"], "serviceAccountName": name}
    template = {"metadata": {"labels": labels}, "spec": pod}
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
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


def write_schemas(folder: Path) -> None:
    """As kubeconform's own strict ones are: one file for each kind, with no reference and no other field allowed."""
    with Cluster("reference") as cluster:
        definitions = Api(cluster).must("GET", "/openapi/v2")["definitions"]

    def standalone(schema: Any) -> Any:
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            is_either = name.endswith((".Quantity", ".IntOrString"))
            return {"type": ["string", "number"]} if is_either else standalone(definitions[name])
        result = {key: schema[key] for key in ("type", "required") if key in schema}
        result |= {key: standalone(schema[key]) for key in ("items", "additionalProperties") if key in schema}
        if "properties" in schema:
            result["properties"] = {key: standalone(it) for key, it in schema["properties"].items()}
            result["additionalProperties"] = False
        return result

    wanted = {(it["apiVersion"], it["kind"]) for it in application("a")}
    for schema in definitions.values():
        for kind in schema.get("x-kubernetes-group-version-kind", []):
            if (f"{kind['group']}/{kind['version']}".lstrip("/"), kind["kind"]) in wanted:
                (folder / f"{kind['kind'].lower()}.json").write_text(json.dumps(standalone(schema)))


def run(command: list[str]) -> tuple[float, float]:
    """Its milliseconds, and its peak in MiB."""
    began = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command)} has failed")
    return (time.monotonic() - began) * 1e3, usage.ru_maxrss / 1024


def measure(server: str) -> dict[str, float]:
    if server == "reference" and "KUBECONFORM" not in os.environ:
        return {}
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        chart, command = Path(folder, "chart.yaml"), [server, "check"]
        if server == "reference":
            write_schemas(Path(folder))
            command = [os.environ["KUBECONFORM"], "-schema-location", folder + "/{{ .ResourceKind }}.json"]
        for name, size in SIZES.items():
            # One application is written out once and renamed, which keeps this process small. A child starts as large.
            template = "".join(f"---{as_yaml(each)}\n" for each in application("app-NUMBER"))
            with chart.open("w") as file:
                file.writelines(template.replace("NUMBER", str(number)) for number in range(size // 5))
            runs = [run([*command, str(chart)]) for _ in range(RUNS)]
            figures[name] = statistics.median(taken for taken, _ in runs)
            figures["check_rss"] = max(peak for _, peak in runs)
    return figures
