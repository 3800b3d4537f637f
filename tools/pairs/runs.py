"""Takes a batch of pairs through one run of `apply`."""

import base64
import json
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from pairs.resources import KINDS, Json

# Validation sees what mutation has left, so this policy's message is the final object.
WITNESS = {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "witness"}, "spec": {"rules": [{
    "name": "show",
    "match": {"any": [{"resources": {"kinds": sorted({"Widget", *(kind for _, kind in KINDS)})}}]},
    "validate": {"message": "{{ base64_encode(to_string(request.object)) }}", "deny": {}},
}]}}


@dataclass
class Answer:
    """What became of one resource."""
    verdicts: dict[str, str] = field(default_factory=dict)
    # None if the object was lost on its way.
    final: Json = None
    messages: dict[str, str] = field(default_factory=dict, compare=False)
    # Why the kyverno CLI did not take the policy.
    refusal: str = field(default="", compare=False)


def apply(command: list[str], policies: list[Json], resources: list[Json]) -> list[Answer]:
    """An answer for each resource."""
    with tempfile.TemporaryDirectory() as folder:
        for name, objects in (("policies.yaml", [*policies, WITNESS]), ("resources.yaml", resources)):
            Path(folder, name).write_text("\n---\n".join(map(json.dumps, objects)))
        words = "apply policies.yaml -r resources.yaml -o final.yaml --policy-report --output-format json".split()
        # With no home and no kubeconfig, there is no cluster to find.
        done = subprocess.run([*command, *words], cwd=folder, env={"HOME": folder}, capture_output=True, text=True,
                              timeout=600, check=False)
    start = done.stdout.find('{"')
    if start < 0:
        raise SystemExit(f"{command[0]} gave no report:\n{done.stderr[:2000]}")
    refusals = dict(re.findall(r"^\d+\. (n\d+): (.*)", done.stdout, re.MULTILINE))
    answers = {(it["kind"], it["metadata"]["name"]): Answer(refusal=refusals.get(it["metadata"]["namespace"], ""))
               for it in resources}
    for result in json.JSONDecoder().raw_decode(done.stdout, start)[0]["results"]:
        answer = answers[result["resources"][0]["kind"], result["resources"][0]["name"]]
        if result["policy"] == "witness":
            answer.final = json.loads(base64.b64decode(result["message"]))
        else:
            answer.verdicts[result["rule"]] = result["result"]
            answer.messages[result["rule"]] = result.get("message", "")
    return list(answers.values())
