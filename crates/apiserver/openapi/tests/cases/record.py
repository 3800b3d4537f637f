#!/usr/bin/env python3
"""Records what a kube-apiserver serves and publishes, with each description reduced to `true`.

    record.py > recorded.json.gz

It installs CRDs, so point KUBECONFIG at a server that can be thrown away.
"""

import gzip
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Json = Any


def get(path: str) -> Json:
    return json.loads(subprocess.check_output(["kubectl", "get", "--raw", path]))


def reduced(value: Json, shared_parameters: Json) -> Json:
    if isinstance(value, list):
        return [reduced(item, shared_parameters) for item in value]
    if not isinstance(value, dict):
        return value
    if str(value.get("$ref")).startswith("#/parameters/"):
        value = shared_parameters[value["$ref"].removeprefix("#/parameters/")]
    return {
        key: True if key == "description" and isinstance(member, str) else reduced(member, shared_parameters)
        for key, member in value.items()
    }


def main() -> None:
    definitions = Path(__file__).with_name("definitions.json")
    subprocess.check_call(["kubectl", "create", "-f", str(definitions)], stdout=sys.stderr)
    time.sleep(5)
    versions = [version["groupVersion"] for group in get("/apis")["groups"] for version in group["versions"]]
    paths = ["api/v1", *(f"apis/{version}" for version in versions)]
    v2 = get("/openapi/v2")
    shared_parameters = v2.pop("parameters")
    recording = {
        "definitions": get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")["items"],
        "discovery": [get(f"/{path}") for path in paths],
        "v3": {path: reduced(get(f"/openapi/v3/{path}"), {}) for path in paths},
        "v2": reduced(v2, shared_parameters),
    }
    sys.stdout.buffer.write(gzip.compress(json.dumps(recording, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    main()
