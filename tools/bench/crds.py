"""The benchmark's CRD work: large definitions, shaped like an operator's, and their installation."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cluster import Cluster
from harness.api import Api
from harness.definitions import CRDS, is_established

Schema = dict[str, Any]

SIZE = 100_000
KINDS_PER_GROUP = 10
IN_FLIGHT = 4


def described(name: str, owner: str, schema: Schema) -> Schema:
    text = (f"{name} configures the {owner} component. The operator reads it on every reconciliation, and "
            "replaces the instances one at a time when it changes. When it is omitted, the platform picks a value.")
    return {"description": text, **schema}


def record(owner: str, *required: str, **fields: Schema) -> Schema:
    properties = {name: described(name, owner, schema) for name, schema in fields.items()}
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}


def rule(schema: Schema, expression: str, message: str) -> Schema:
    return {**schema, "x-kubernetes-validations": [{"rule": expression, "message": message}]}


def keyed_list(key: str, item: Schema) -> Schema:
    return {"type": "array", "maxItems": 32, "items": item,
            "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]}


def choice(*values: str) -> Schema:
    return {"type": "string", "enum": values, "default": values[0]}


def count(default: int, maximum: int) -> Schema:
    return {"type": "integer", "format": "int32", "minimum": 0, "maximum": maximum, "default": default}


def component(owner: str, limit: int) -> Schema:
    """`limit` makes the rules differ, so that a server cannot compile one and use it for all."""
    text = {"type": "string", "maxLength": 253}
    label = {"type": "string", "maxLength": 63, "pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
    quantities = {"type": "object", "additionalProperties": {
        "anyOf": [{"type": "integer"}, {"type": "string"}], "x-kubernetes-int-or-string": True,
        "pattern": r"^[0-9]+(\.[0-9]+)?(m|[KMGT]i?)?$"}}
    secret = record(owner, "name", name=label, key=text, optional={"type": "boolean", "default": False})
    probe = record(owner, path=text, port=count(8080, 65535), scheme=choice("HTTP", "HTTPS"),
                   periodSeconds=count(10, 3600), failureThreshold=count(3, 100))
    return record(
        owner, "image",
        image=text,
        pullPolicy=choice("IfNotPresent", "Always", "Never"),
        scaling=rule(record(owner, least=count(1, limit), most=count(3, limit)),
                     f"self.least <= self.most && self.most - self.least < {limit}", "least must not exceed most"),
        resources=record(owner, requests=quantities, limits=quantities),
        env=keyed_list("name", record(owner, "name", name=text, value=text, secret=secret)),
        ports=keyed_list("name", record(owner, "name", name=label, port=count(80, 65535),
                                        protocol=choice("TCP", "UDP", "SCTP"))),
        readiness=probe,
        liveness=probe,
        storage=record(owner, className=rule(label, "self == oldSelf", "className is immutable"),
                       mode=choice("ReadWriteOnce", "ReadWriteMany"), gibibytes=count(10, limit)),
        nodeSelector={"type": "object", "additionalProperties": text},
    )


def definition(number: int) -> Schema:
    kind, group = f"Stack{number}", f"team{number // KINDS_PER_GROUP}.bench.wherry.test"
    components: dict[str, Schema] = {}
    while len(json.dumps(components)) < SIZE * 0.95:
        name = f"tier{len(components)}"
        components[name] = component(f"{kind} {name}", 100 * (number + 1) + len(components))
    condition = record(kind, "type", type={"type": "string"}, status=choice("Unknown", "True", "False"),
                       lastTransitionTime={"type": "string", "format": "date-time"})
    schema = record(kind, spec=record(kind, **components),
                    status=record(kind, conditions=keyed_list("type", condition)))
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "subresources": {"status": {}},
                          "schema": {"openAPIV3Schema": schema}}],
        },
    }


def discovered(admin: Api, group: str) -> set[str]:
    status, body = admin.raw("GET", f"/apis/{group}/v1")
    return {f"{it['name']}.{group}" for it in json.loads(body)["resources"]} if status == 200 else set()


def install(cluster: Cluster, total: int) -> float:
    """Seconds until all are in discovery, which a server does only for those that are Established."""
    bodies = {it["metadata"]["name"]: json.dumps(it).encode() for it in map(definition, range(total))}

    def create(names: list[str]) -> None:
        admin = Api(cluster)
        for name in names:
            status, answer = admin.raw("POST", CRDS, bodies[name])
            if status != 201:
                raise RuntimeError(f"{cluster.server} refused {name}: {status} {answer[:2000]!r}")

    began = time.monotonic()
    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        list(pool.map(create, (list(bodies)[first::IN_FLIGHT] for first in range(IN_FLIGHT))))
    admin, missing = Api(cluster), set(bodies)
    while missing := missing.difference(*(discovered(admin, it) for it in {name.split(".", 1)[1] for name in missing})):
        if time.monotonic() - began > 900:
            raise RuntimeError(f"{cluster.server} never listed {min(missing)} in discovery")
        time.sleep(0.01)
    return time.monotonic() - began


def check_established(cluster: Cluster, total: int) -> None:
    """Apart from `install`, since reading them all back would mostly time this script's JSON parser."""
    established = sum(map(is_established, Api(cluster).must("GET", CRDS)["items"]))
    if established != total:
        raise RuntimeError(f"{cluster.server} established {established} of {total} CRDs")
