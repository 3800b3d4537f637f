"""Draws a sequence of writes to one object."""

import copy
import json
import random

from sequences.kinds import GROUP, KINDS, META, REPLICAS, Choices, Json

Edits = list[tuple[str, Json]]
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# What a PUT may do to the metadata that it read.
TAMPERINGS: Edits = [("metadata.managedFields", None), ("metadata.managedFields", [{}]),
                     ("metadata.resourceVersion", ""), ("metadata.resourceVersion", "1")]
DELETE_OPTIONS = [{}, {}, {"propagationPolicy": "Foreground"}, {"propagationPolicy": "Orphan"},
                  {"propagationPolicy": "Background"}, {"gracePeriodSeconds": 0}, {"gracePeriodSeconds": 20},
                  {"preconditions": {"uid": "other"}}]


def put(target: Json, path: str, value: Json) -> Json:
    """Returns the map that now holds the value."""
    *parents, last = path.split(".")
    for step in parents:
        if not isinstance(target.get(step), dict):
            target[step] = {}
        target = target[step]
    target[last] = copy.deepcopy(value)
    return target


def filled(start: Json, edits: Edits) -> Json:
    found = copy.deepcopy(start)
    for path, value in edits:
        put(found, path, value)
    return found


class Sequence:
    """A step is a dict that `Server.perform` takes. A PUT holds edits, to what each server has at that time."""

    def __init__(self, rng: random.Random, kind_name: str, name: str) -> None:
        self.rng, self.kind_name, self.name, self.kind = rng, kind_name, name, KINDS[kind_name]
        own = rng.sample(sorted(self.kind.fields.items()), min(5, len(self.kind.fields)))
        self.focus = dict(own + rng.sample(sorted(META.items()), 2))
        self.versions = self.kind.versions if rng.random() < 0.6 else [rng.choice(self.kind.versions)]
        self.api = self.versions[0]
        self.applied: dict[str, Json] = {}  # each manager's latest apply
        self.steps: list[Json] = []
        for _ in range(rng.randint(8, 16)):
            self.steps.append(self._step())

    def _verb(self) -> str:
        if not self.steps or self.steps[-1]["verb"] == "delete" and self.rng.random() < 0.4:
            return self.rng.choice(["apply", "apply", "create", "client-apply"])
        weights = {"apply": 7, "merge": 2, "put": 2, "json": 1, "unfinalize": 1, "delete": 1,
                   "again": bool(self.applied), "smp": 2 * (GROUP not in self.api),
                   "status": 3 * bool(self.kind.status), "scale": 2 * self.kind.scale}
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def _step(self) -> Json:
        rng = self.rng
        self.api = rng.choice(self.versions)
        verb = self._verb()
        if verb == "again":
            return copy.deepcopy(rng.choice(list(self.applied.values())))
        query = {"fieldManager": rng.choice(["one", "two", "edit"])}
        step: Json = {"verb": verb, "api": self.api, "sub": "", "method": "PATCH", "query": query}
        whole = {**self.kind.base, **self._head()}
        match verb:
            case "apply":
                self._apply(step)
            case "create" | "client-apply":
                step.update(method="POST", body=filled(whole, self._pick(self.focus, 4)))
                if verb == "client-apply":
                    query["fieldManager"] = "kubectl-client-side-apply"
                    put(step["body"], "metadata.annotations", {LAST_APPLIED: json.dumps(step["body"], sort_keys=True)})
            case "merge" | "smp":
                edits = self._pick(self.focus, 3, 0.25)
                step.update(type=verb, body=filled({}, edits))
                for path, value in edits if verb == "smp" else []:
                    self._add_directive(put(step["body"], path, value), path.rpartition(".")[2], value)
            case "json":
                operations = [{"op": rng.choice(["add", "add", "replace", "remove"]), "value": value,
                               "path": "/" + path.replace(".", "/")} for path, value in self._pick(self.focus, 2)]
                step.update(type="json", body=operations)
            case "unfinalize":
                step.update(type="merge", body={"metadata": {"finalizers": None}})
            case "put":
                edits = self._pick(self.focus, 3, 0.2) + ([rng.choice(TAMPERINGS)] if rng.random() < 1 / 3 else [])
                step.update(method="PUT", edits=edits, fresh=whole if rng.random() < 0.25 else None)
            case "delete":
                step.update(method="DELETE", body=rng.choice(DELETE_OPTIONS), query={})
            case _:
                self._write_subresource(step)
        if self.steps and verb != "delete" and rng.random() < 0.06:
            step["query"]["dryRun"] = "All"
        return step

    def _head(self) -> Json:
        return {"apiVersion": self.api, "kind": self.kind_name, "metadata": {"name": self.name}}

    def _pick(self, fields: Choices, most: int, nulls: float = 0.04) -> Edits:
        rng = self.rng
        paths = rng.sample(sorted(fields), rng.randint(0, min(most, len(fields))))
        edits = [(path, None if rng.random() < nulls else rng.choice(fields[path])) for path in paths]
        if self.api == "autoscaling/v1":
            return [edit for edit in edits if edit[0] not in ("spec.behavior", "spec.metrics", "status.conditions")]
        renames = {"spec.size": "spec.amount"} if self.kind_name == "Gadget" and self.api.endswith("v2") else {}
        return [(renames.get(path, path), value) for path, value in edits if "targetCPU" not in path]

    def _apply(self, step: Json) -> None:
        rng = self.rng
        manager = rng.choice(["one", "one", "two", "two", "kubectl"])
        edits = self._pick(self.focus, 4) + (self._pick(self.kind.status, 1) if rng.random() < 0.1 else [])
        base = self.kind.base if not self.steps or rng.random() < 0.8 else {}
        query = {"fieldManager": manager, **({"force": "true"} if rng.random() < 0.5 else {})}
        step.update(type="apply", query=query, body=filled({**base, **self._head()}, edits))
        self.applied[manager] = step

    def _add_directive(self, parent: Json, field: str, value: Json) -> None:
        roll = self.rng.random()
        first = value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}
        key = next((key for key in ("uid", "port", "name") if key in first), None)
        if key and roll < 0.15:
            parent[field] = [{key: first[key], "$patch": "delete"}]
        elif key and roll < 0.35:
            parent[f"$setElementOrder/{field}"] = [{key: item[key]} for item in value]
        elif key and roll < 0.45:
            parent[field].append({"$patch": "replace"})
        elif isinstance(value, dict) and roll < 0.3:
            parent[field].update({"$patch": "replace"} if roll < 0.15 else {"$retainKeys": sorted(value)})
        elif field == "finalizers" and value and roll < 0.4:
            parent["$deleteFromPrimitiveList/finalizers"] = parent.pop(field)

    def _write_subresource(self, step: Json) -> None:
        rng, head = self.rng, self._head()
        how = rng.choice(["apply", "apply", "merge", "put"])
        if step["verb"] == "status":
            edits = self._pick(self.kind.status, 2) + (self._pick(self.focus, 1) if rng.random() < 0.25 else [])
        else:
            edits = self._pick(REPLICAS, 1, 0) or [("spec.replicas", 2)]
            head.update(apiVersion="autoscaling/v1", kind="Scale")
        step["sub"] = f"/{step['verb']}"
        if how == "put":
            step.update(method="PUT", edits=edits)
        else:
            step.update(type=how, body=filled(head if how == "apply" else {}, edits))
        if how == "apply" and rng.random() < 0.6:
            step["query"]["force"] = "true"
