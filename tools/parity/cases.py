"""Turn each base object into cases: the object as it is, then one ordinary mistake at a time."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass
from typing import Iterator, NamedTuple, Union

from parity.bases import Base, Json

Steps = tuple[Union[str, int], ...]

# Closed sets of values that the OpenAPI documents publish as plain strings.
FAMILIES = [family.split() for family in (
    "In NotIn Exists DoesNotExist", "True False Unknown", "Normal Warning", "Namespaced Cluster",
    "User Group ServiceAccount", "Role ClusterRole", "Resource Pods Object External ContainerResource",
    "Utilization Value AverageValue", "Max Min Disabled", "Limited Exempt", "Queue Reject", "ByUser ByNamespace",
    "Container Pod PersistentVolumeClaim", "object array string integer number boolean", "atomic set map",
    "Opaque kubernetes.io/tls kubernetes.io/basic-auth kubernetes.io/ssh-auth kubernetes.io/dockerconfigjson "
    "kubernetes.io/dockercfg kubernetes.io/service-account-token",
)]
ADDED: dict[str, list[Json]] = {"boolean": [True], "integer": [1, -1]}  # tried in fields that a base leaves out
IP = re.compile(r"\d+(\.\d+){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*")

# Mistakes that are alike everywhere are tried on a share of the fields; the seed picks which.
ALWAYS, OFTEN, SOME, FEW = 1.0, 0.5, 0.2, 0.07
IN_POD_TEMPLATE, IN_METADATA, IN_UPDATE = 0.15, 0.4, 0.15
FINDS_IMMUTABLE = ("removed", "changed", "flipped", "set to", "added")


class Mistake(NamedTuple):
    name: str
    share: float
    value: Json = None
    action: str = "set"  # or "remove", "duplicate"
    child: str | None = None  # set this key of the node, not the node
    query: str = ""


@dataclass(frozen=True)
class Case:
    operation: str
    path: Steps = ()
    mistake: Mistake | None = None

    @property
    def key(self) -> str:
        return repr((self.operation, self.path, self.mistake and self.mistake._replace(share=0)))

    def __str__(self) -> str:
        if not self.mistake:
            return f"{self.operation}, unchanged"
        return f"{self.operation}, {dotted(self.path) or 'the object'}: {self.mistake.name}"

    def applied(self, document: Json) -> Json:
        """A copy of `document` with the mistake. Raises LookupError or TypeError if it lacks the path."""
        return _edit(document, self.path, self.mistake) if self.mistake else document


def dotted(path: Steps) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")


def _edit(node: Json, path: Steps, mistake: Mistake) -> Json:
    if not path:
        return [*node, node[0]] if mistake.action == "duplicate" else mistake.value
    if not isinstance(node, (dict, list)):
        raise TypeError(path)
    copy: Json = node.copy()
    step = path[0]
    if isinstance(node, dict) and step not in node:  # an empty value that the server left out
        copy[step] = {}
    if len(path) == 1 and mistake.action == "remove":
        del copy[step]
    else:
        copy[step] = _edit(copy[step], path[1:], mistake)
    return copy


class Generator:
    """Makes the cases of one base after another, without repeating a case within a kind."""

    def __init__(self, schemas: Json, seed: int) -> None:
        self.schemas = schemas
        self.seed = seed
        self.seen: set[str] = set()

    def cases(self, base: Base) -> list[Case]:
        """In the order in which they must run."""
        created = [Case("create"), *self._mutants(base, "create", base.body)]
        if not base.persisted:
            return created
        cases = [*created, Case("apply-new")]
        if not base.crd:
            cases += [Case("protobuf-answer"), Case("protobuf-request")]
        if base.status:
            cases.append(Case("create-with-status"))
        cases += [Case("persist"), Case("update"), *self._mutants(base, "update", base.body)]
        if base.status:
            cases += [*self._mutants(base, "status", {"status": base.status}), Case("persist-status")]
        cases += [Case("table"), Case("apply-over")]
        return cases if base.crd else [*cases, Case("protobuf-get")]

    def _mutants(self, base: Base, operation: str, document: Json) -> Iterator[Case]:
        for path, parent, mistake, in_template in self._walk(document, base.schema, (), None, None):
            share = mistake.share
            if operation == "status" and path[0] != "status":
                continue
            if in_template and base.kind != "Pod":
                share *= IN_POD_TEMPLATE
            if path[0] in ("apiVersion", "kind") or (operation == "update" and path == ("metadata", "name")):
                share *= FEW
            elif path[0] == "metadata" and path != ("metadata", "name"):
                share *= IN_METADATA
            if operation == "update" and not mistake.name.startswith(FINDS_IMMUTABLE):
                share *= IN_UPDATE
            place = re.sub(r"\[\d+\]", "[]", dotted(path))
            siblings = sorted(parent) if isinstance(parent, dict) and path[0] != "metadata" else []
            variant = parent.get("type") if siblings else None
            identity = repr((base.label, operation, place, siblings, variant, mistake.name))
            if identity not in self.seen and self._draw(identity) < share:
                self.seen.add(identity)
                yield Case(operation, path, mistake)

    def _draw(self, identity: str) -> float:
        return zlib.crc32(f"{zlib.crc32(identity.encode())} {self.seed}".encode()) / 2**32

    def _resolve(self, schema: Json) -> tuple[str, Json]:
        target = schema.get("allOf", [schema])[0].get("$ref", "").rpartition("/")[2]
        return (target.rpartition(".")[2], self.schemas[target]) if target else ("", schema)

    def _walk(self, node: Json, schema: Json, path: Steps, parent: Json,
              pod_depth: int | None) -> Iterator[tuple[Steps, Json, Mistake, bool]]:
        name, schema = self._resolve(schema)
        if name == "PodSpec":
            pod_depth = 0
        in_template = pod_depth is not None and pod_depth > 1
        for mistake in self._mistakes(node, name, schema, path):
            if mistake.child is not None:
                yield (*path, mistake.child), node, mistake, pod_depth is not None
            elif path:
                yield path, parent, mistake, in_template
        deeper = None if pod_depth is None else pod_depth + 1
        if isinstance(node, dict):
            others = schema.get("additionalProperties")
            for key, child in node.items():
                known = schema.get("properties", {}).get(key, others if isinstance(others, dict) else {})
                yield from self._walk(child, known, (*path, key), node, deeper)
        elif isinstance(node, list):
            for index, child in enumerate(node):
                yield from self._walk(child, schema.get("items", {}), (*path, index), node, deeper)

    def _mistakes(self, node: Json, name: str, schema: Json, path: Steps) -> Iterator[Mistake]:
        key = next((step for step in reversed(path) if isinstance(step, str)), "")
        yield Mistake("removed", SOME if path and isinstance(path[-1], int) else ALWAYS, action="remove")
        yield Mistake("null", FEW)
        yield Mistake("wrong type", FEW, ["x"] if isinstance(node, dict) else 7 if isinstance(node, str) else "7")
        if isinstance(node, dict):
            yield from self._object_mistakes(node, schema)
        elif isinstance(node, list):
            yield Mistake("empty list", SOME, [])
            if node:
                yield Mistake("duplicate entry", ALWAYS, action="duplicate")
        elif isinstance(node, bool):
            yield Mistake("flipped", ALWAYS, not node)
        elif name == "Quantity":
            yield from _each(OFTEN, "quantity", "1 GB", "-1", "0", "0.0005", "1024Ti", 1.5)
            yield Mistake("changed", ALWAYS, "3")
        elif name == "IntOrString" or schema.get("x-kubernetes-int-or-string"):
            yield from _each(OFTEN, "int or string", -1, 0, 70000, "80", "0%", "150%", "Bad_Name", "")
            yield Mistake("changed", ALWAYS, 2)
        elif isinstance(node, (int, float)):
            yield from _each(ALWAYS, "number", -1, 0, 2**31 - 1)
            yield from _each(FEW, "number", 2**31, 1.5)
            yield Mistake("changed", OFTEN, node + 1)
        elif isinstance(node, str):
            yield Mistake("empty string", OFTEN, "")
            yield from _string_mistakes(node, key, schema)

    def _object_mistakes(self, node: Json, schema: Json) -> Iterator[Mistake]:
        yield Mistake("empty map", OFTEN, {})
        if "properties" not in schema:
            sample = next(iter(node.values()), "x")
            for name, key in [("bad key", "bad key!"), ("long key", "k" * 64), ("added key", "example.com/extra")]:
                yield Mistake(name, ALWAYS, sample, child=key)
            yield Mistake("reserved key", SOME, sample, child="kubernetes.io/extra")
            return
        for mode in ("Strict", "Warn"):
            yield Mistake(f"unknown field ({mode})", FEW, "x", child="colour", query=f"&fieldValidation={mode}")
        share = FEW if len(schema["properties"]) >= 42 else SOME  # JSON schemas and Pod specs
        for key, absent in schema["properties"].items():
            if key not in node and key not in ("generation", "deletionGracePeriodSeconds"):
                for value in absent.get("enum", ADDED.get(absent.get("type"), [])):
                    yield Mistake(f"added as {value!r}", share, value, child=key)


def _each(share: float, what: str, *values: Json) -> Iterator[Mistake]:
    return (Mistake(f"{what} {value!r}", share, value) for value in values)


def _string_mistakes(text: str, key: str, schema: Json) -> Iterator[Mistake]:
    choices = schema.get("enum") or next((family for family in FAMILIES if text in family), None)
    if choices:
        yield Mistake("unknown value", ALWAYS, "Sometimes")
        yield Mistake("wrong case", SOME, text.swapcase())
        yield from _each(ALWAYS, "set to", *(choice for choice in choices if choice != text))
    elif schema.get("format") == "date-time":
        yield from _each(SOME, "time", "yesterday", "2024-03-01", "2024-03-01T12:00:00+02:00")
        yield Mistake("changed", ALWAYS, "2023" + text[4:])
    elif schema.get("format") == "byte":
        yield Mistake("not base64", ALWAYS, "plain text!")
        yield Mistake("changed", ALWAYS, "b3RoZXI=")
    elif IP.fullmatch(text):
        yield from _each(ALWAYS, "address", "10.0.0.256", "010.0.0.1", "127.0.0.1", "2001:db8::7", "192.0.2.0/24")
        yield Mistake("changed", ALWAYS, text[:-1] + ("8" if text.endswith("7") else "7"))
    elif "/" in text and IP.fullmatch(text.partition("/")[0]):
        yield from _each(ALWAYS, "range", "192.0.2.0", "192.0.2.0/33", "192.0.2.9/24", "2001:db8:7::/64")
        yield Mistake("changed", ALWAYS, "198.51.100.0/24")
    elif text.startswith("https://"):  # never another host
        for name, url in [("plain http", "http" + text[5:]), ("no scheme", text[8:]), ("query", text + "?a=b"),
                          ("fragment", text + "#a"), ("changed", text + "/other")]:
            yield Mistake(name, ALWAYS, url)
    elif key in ("expression", "rule", "messageExpression", "valueExpression"):
        yield from _each(ALWAYS, "expression", "1 +", "1 + 1", "nothing.here == 1", "'text'", "true")
    elif key == "schedule":
        yield from _each(ALWAYS, "schedule", "61 * * * *", "* * *", "0 0 * * * *", "@every 5m", "TZ=UTC 0 * * * *")
    else:
        yield Mistake("bad characters", ALWAYS, "bad name!")
        yield Mistake("changed", OFTEN, text + "x")
        yield Mistake("upper case", SOME, text.upper() if text != text.upper() else text.lower())
        yield Mistake("254 characters", OFTEN if key == "name" else SOME, "a" * 254)
        yield Mistake("64 characters", OFTEN if key == "name" else FEW, "a" * 64)
        yield from _each(SOME if key == "name" else FEW, "text", "a.b", "1st", "a/b", "*", f" {text}")
        if key.lower().endswith("path") or text.startswith("/"):
            yield from _each(OFTEN, "path", "../up", "/a/../b", "relative/path", "/absolute")
