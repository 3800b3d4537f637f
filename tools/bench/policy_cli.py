"""The benchmark's offline work: `policy apply` over many pods, beside the kyverno CLI.

The kyverno CLI is the program that WHERRY_KYVERNO names. The policies are examples/policies/pod-security.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time

from bench.workload import POD
from harness import ROOT

POLICIES = [ROOT / "examples/policies/pod-security" / name for name in ("baseline.yaml", "restricted.yaml")]
UNITS = {"policy_apply": "ms wall to apply 17 policies to all pods in a file; the reference is the kyverno CLI"}

counts_seen: set[str] = set()


def as_yaml(value: object, indent: str = "") -> str:
    """Block style, as people write manifests. JSON would be quicker to read."""
    if isinstance(value, dict) and value:
        return "".join(f"\n{indent}{key}:{as_yaml(item, indent + '  ')}" for key, item in value.items())
    if isinstance(value, list) and value:
        return "".join(f"\n{indent}- {as_yaml(item, indent + '  ').lstrip()}" for item in value)
    return f" {json.dumps(value)}"


def pods(count: int) -> str:
    """Every tenth breaks two policies."""
    documents = []
    for index in range(count):
        pod = json.loads(POD.read_text())
        pod["metadata"]["name"] = f"pod-{index}"
        if index % 10 == 0:
            pod["spec"]["containers"][0]["securityContext"] |= {"privileged": True, "allowPrivilegeEscalation": True}
        documents.append(as_yaml(pod))
    return "\n---".join(documents) + "\n"


def measure(server: str, count: int) -> dict[str, float]:
    command = [os.environ.get("WHERRY_KYVERNO", "")] if server == "reference" else [server, "policy"]
    if not command[0]:
        print("policy_apply has no reference: set WHERRY_KYVERNO to the path of the kyverno CLI", file=sys.stderr)
        return {"policy_apply": float("nan")}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        file.write(pods(count))
        file.flush()
        began = time.perf_counter()
        done = subprocess.run([*command, "apply", *POLICIES, "-r", file.name], capture_output=True, text=True,
                              check=False)
        seconds = time.perf_counter() - began
    counts = re.search(r"^pass: .*", done.stdout, re.MULTILINE)
    if not counts:
        raise SystemExit(f"{command[0]} gave no counts: {done.stderr[-500:]}")
    counts_seen.add(counts[0])
    if len(counts_seen) > 1:
        raise SystemExit(f"the counts differ: {sorted(counts_seen)}")
    return {"policy_apply": seconds * 1e3}
