#!/usr/bin/env python3
"""Records how a kube-apiserver answers patches and applies, one JSON line for each request.

    record.py [--seed N] [--stories N] > recorded.jsonl

It installs a CRD, so point KUBECONFIG at a server that can be thrown away.
"""

import argparse
import json
import random
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = Any
CASES = Path(__file__).parent
MEDIA_TYPES = {
    "create": "application/json",
    "apply": "application/apply-patch+yaml",
    "json": "application/json-patch+json",
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}
RESOURCES = {"PodTemplate": "podtemplates", "ConfigMap": "configmaps", "Deployment": "deployments", "Boat": "boats"}


def send(url: str, method: str, media_type: str, body: Json) -> Json:
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": media_type}, method=method)
    try:
        return json.load(urllib.request.urlopen(request))
    except urllib.error.HTTPError as error:
        return json.load(error)


def record(server: str, name: str, kind: str, steps: list[Json]) -> None:
    """Prints each step with its answer. Refusals by a kind's own validation are left out."""
    for step in steps:
        version = step["apiVersion"]
        url = f"{server}/{'apis' if '/' in version else 'api'}/{version}/namespaces/default/{RESOURCES[kind]}"
        if step["verb"] != "create":
            url += f"/{name}/{step.get('subresource', '')}".rstrip("/")
        url += f"?fieldManager={step['manager']}" + ("&force=true" if step.get("force") else "")
        if step["verb"] in ("create", "apply"):
            metadata = {"name": name, **step["body"].get("metadata", {})}
            step["body"] = {"apiVersion": version, "kind": kind, **step["body"], "metadata": metadata}
        answer = send(url, "POST" if step["verb"] == "create" else "PATCH", MEDIA_TYPES[step["verb"]], step["body"])
        if answer.get("code") == 404 or (answer.get("code") == 422 and answer["details"].get("causes")):
            continue
        print(json.dumps({"story": name, "kind": kind, **step, "answer": answer}, separators=(",", ":")))


class Author:
    """Writes random requests from few enough names that they collide."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def some(self, choices: list[Json]) -> list[Json]:
        return self.random.sample(choices, self.random.randint(0, len(choices)))

    def sparse(self, **members: Json) -> Json:
        return {key: value for key, value in members.items() if self.random.random() < 0.55}

    def word(self) -> str:
        return self.random.choice("xxy")

    def words(self) -> Json:
        return {key: self.word() for key in self.some(["a", "b"])}

    def metadata(self) -> Json:
        return self.sparse(labels=self.words(), finalizers=self.some(["x.io/a", "x.io/b", "x.io/c", "x.io/d"]))

    def pod_template(self, verb: str) -> Json:
        names = self.some(list("ABCDE"))
        if verb != "apply" and names and self.random.random() < 0.15:
            names.append(names[0])
        env = [{"name": name, "value": self.word()} for name in names]
        ports = [{"containerPort": port, **self.sparse(protocol="TCP")} for port in self.some([80, 443])]
        container = {"name": "app", "image": "i", **self.sparse(env=env, ports=ports, args=self.some(["p", "q"]))}
        metadata = self.metadata()
        if verb == "strategic":
            self.add_directives(container, metadata, names)
        spec = {"containers": [container], **self.sparse(nodeSelector=self.words())}
        return {"metadata": metadata, "template": {"spec": spec}}

    def add_directives(self, container: Json, metadata: Json, names: list[str]) -> None:
        unnamed = self.some([name for name in "ABCDE" if name not in names])
        if "env" in container:
            container["env"] += [{"name": name, "$patch": "delete"} for name in unnamed[:1]]
        order = list(names)
        for name in unnamed[1:]:
            order.insert(self.random.randint(0, len(order)), name)
        if order and self.random.random() < 0.5:
            container["$setElementOrder/env"] = [{"name": name} for name in order]
        if "finalizers" not in metadata:
            metadata["$deleteFromPrimitiveList/finalizers"] = self.some(["x.io/a", "x.io/b"])

    def anything(self, depth: int) -> Json:
        if depth == 0 or self.random.random() < 0.3:
            return self.random.choice([1, "x", [1], {}])
        return {key: self.anything(depth - 1) for key in self.some(["a", "b"])}

    def boat(self, _verb: str) -> Json:
        crew = [{"name": name, **self.sparse(deck=2, notes=self.words())} for name in self.some(["a", "b", "c"])]
        cargo = {key: self.anything(2) for key in self.some(["a", "b"])}
        spec = self.sparse(crew=crew, flags=self.some([1, 2, 10]), hull=self.words(), cargo=cargo)
        return {"metadata": self.sparse(labels=self.words()), **self.sparse(spec=spec, status=self.words())}

    def story(self, body: Callable[[str], Json], versions: list[str], verbs: list[str]) -> list[Json]:
        steps = []
        for verb in [self.random.choice(["create", "apply"]), *self.random.choices(verbs, k=9)]:
            step = {"verb": verb, "apiVersion": self.random.choice(versions), "manager": self.random.choice("mn")}
            steps.append({**step, "force": verb == "apply" and self.random.random() < 0.6, "body": body(verb)})
        return steps


def record_all(server: str, seed: int, stories: int) -> None:
    definition = json.loads((CASES / "boats.json").read_text())
    send(f"{server}/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "POST", "application/json", definition)
    time.sleep(3)
    for story in json.loads((CASES / "stories.json").read_text()):
        steps = [{"apiVersion": story["apiVersion"], "manager": "m", **step} for step in story["steps"]]
        record(server, story["name"], story["kind"], steps)
    author = Author(seed)
    for index in range(stories):
        steps = author.story(author.pod_template, ["v1"], ["apply", "apply", "strategic", "strategic", "merge"])
        record(server, f"template-{index}", "PodTemplate", steps)
        versions = ["example.com/v1", "example.com/v2"][: 1 + index % 2]
        record(server, f"boat-{index}", "Boat", author.story(author.boat, versions, ["apply", "apply", "merge"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--stories", type=int, default=6)
    options = parser.parse_args()
    with subprocess.Popen(["kubectl", "proxy", "--port=0"], stdout=subprocess.PIPE, text=True) as proxy:
        assert proxy.stdout
        try:
            record_all("http://" + proxy.stdout.readline().split()[-1], options.seed, options.stories)
        finally:
            proxy.terminate()


if __name__ == "__main__":
    main()
