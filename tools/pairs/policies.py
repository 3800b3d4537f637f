"""Draws classic policies. None has a context entry or a function that reaches outside the process."""

import copy
import json
from collections.abc import Callable
from random import Random

from pairs.resources import CONTAINER_NAMES, LISTS, SCALARS, Json, few, some

OPERATORS = [
    "Equals", "NotEquals", "AnyIn", "AllIn", "AnyNotIn", "AllNotIn", "In", "NotIn", "GreaterThan",
    "GreaterThanOrEquals", "LessThan", "LessThanOrEquals", "DurationGreaterThan", "DurationLessThanOrEquals",
]
OPERANDS: list[Json] = [*SCALARS, *LISTS, "web-*", "?*", "1-10", "1Mi-2Gi", '["web", "db"]', ["web-*"], ["*"]]
SCALAR_PATTERNS: list[Json] = [
    *SCALARS, None, "*", "?*", "web-?", "!web", "web | db", "!web & !db", ">1", ">=5", "<5", "<=1Gi", ">500m", ">1m",
    "1-10", "1!-10", "1Mi-2Gi", ">0 & <10", "<1 | >5", "!0", "!*", "30m-2h",
]
OBJECT = "request.object"

# A shape gives the values that a pattern or a patch may have at each key. A tuple is a list of that shape.
CONTAINER = {
    "name": ["app", "side", "*", "!log"],
    "image": ["*:latest", "!*:latest", "registry.example/*", "*:*", "nginx* | */db:*"],
    "imagePullPolicy": ["Always", "?*", "!Always"],
    "resources": {"limits": {"memory": ["?*", "<=256Mi", "100Mi-1Gi"], "cpu": ["<2", ">=500m", "*"]}},
    "securityContext": {"privileged": [False, "false", True], "runAsUser": [">0", 1000, "0"]},
    "ports": ({"containerPort": [">1023", 80, "80 | 443"], "hostPort": [0, "0"]},),
    "env": ({"name": ["MODE", "*"], "value": ["on", "?*"]},),
}
POD = {
    "metadata": {
        "labels": {"app": ["web", "?*", "!db"], "tier": ["front | back", "f*"], "size": [">1", 1],
                   "example.com/*": ["red", "?*"]},
        "annotations": {"owner": ["?*", "*"]},
    },
    "spec": {
        "containers": (CONTAINER,),
        "initContainers": (CONTAINER,),
        "hostNetwork": [False, "false", True],
        "priority": ["<10", "1-1000", 0],
        "serviceAccountName": ["!default", "?*"],
        "securityContext": {"runAsNonRoot": [True, "true"], "fsGroup": [">0"]},
        "volumes": ({"name": ["data", "*"], "hostPath": {"path": ["!/var/lib", "/tmp*"]}},),
        "tolerations": ({"key": ["gpu", "!spot"], "effect": ["NoSchedule"]},),
    },
}
CONTAINER_CHANGES: dict[str, list[Json]] = {
    "imagePullPolicy": ["Always", "Never"],
    "+(imagePullPolicy)": ["Never"],
    "+(workingDir)": ["/srv"],
    "resources": [{"limits": {"+(memory)": "128Mi"}}, {"requests": {"cpu": "10m"}}, {"+(limits)": {"cpu": "3"}}],
    "securityContext": [{"privileged": False}, {"+(runAsUser)": 7}, {"privileged": None}],
    "env": [[{"name": "MODE", "value": "off"}], [{"name": "NEW", "value": "1"}]],
    "ports": [[{"containerPort": 9090}], [{"containerPort": 80, "name": "http"}]],
}
POD_CONDITIONS: list[tuple[str, str, list[Json]]] = [
    (f"{OBJECT}.metadata.labels.app", "Equals NotEquals", ["web", "d*"]),
    (f"{OBJECT}.metadata.labels.app || ''", "Equals NotEquals", ["web", ""]),
    (f"{OBJECT}.metadata.labels.\"example.com/team\" || 'none'", "AnyIn AnyNotIn", [["red", "none"]]),
    (f"keys({OBJECT}.metadata.labels || `{{}}`)", "AnyIn AllIn AnyNotIn AllNotIn", [["app", "tier"], ["exam*"]]),
    (f"{OBJECT}.spec.containers[].image", "AnyIn AllIn AnyNotIn AllNotIn", [["nginx*"], ["*:latest", "*/db:*"]]),
    (f"length({OBJECT}.spec.containers)", "GreaterThan LessThanOrEquals Equals", [1, 2]),
    (f"{OBJECT}.spec.[initContainers, containers][] | length(@)", "GreaterThan Equals", [2]),
    (f"{OBJECT}.spec.containers[?securityContext.privileged] | length(@)", "GreaterThan", [0]),
    (f"{OBJECT}.spec.containers[0].name", "Equals NotEquals", ["app"]),
    (f"{OBJECT}.spec.containers[].ports[].containerPort", "AnyIn AnyNotIn AllIn", [[80, 443], "1-1023"]),
    (f"{OBJECT}.spec.volumes[].hostPath.path || `[]`", "AnyIn AllNotIn", [["/var/*"]]),
    (f"{OBJECT}.spec.hostNetwork", "Equals NotEquals", [True]),
    (f"{OBJECT}.spec.hostNetwork || `false`", "Equals NotEquals", [True, False]),
    (f"add({OBJECT}.spec.priority || `0`, `3`)", "GreaterThan LessThan", [4]),
    (f"sum({OBJECT}.spec.containers[].resources.limits.memory || ['0Mi'])", "GreaterThan", ["1Gi"]),
    (f"to_upper({OBJECT}.spec.serviceAccountName)", "Equals", ["DEFAULT"]),
    (f"split({OBJECT}.spec.containers[-1].image, ':') | [-1]", "Equals NotEquals", ["latest"]),
    (f"regex_match('^registry', {OBJECT}.spec.containers[0].image)", "Equals", [True]),
    (f"label_match(`{{\"app\": \"web\"}}`, {OBJECT}.metadata.labels || `{{}}`)", "Equals", [True]),
    (f"{OBJECT}.metadata.namespace", "Equals NotEquals", ["n*"]),
    (f"{OBJECT}.metadata.name", "Equals NotEquals", ["*0"]),
    ("images.containers.*.registry", "AnyIn AnyNotIn", [["registry.example"]]),
    ("images.containers.app.tag || ''", "Equals", ["latest"]),
    ("request.operation", "Equals NotEquals", ["CREATE", "DELETE"]),
    ("request.oldObject.spec || 'none'", "Equals", ["none"]),
]
ELEMENT_CONDITIONS: list[tuple[str, str, list[Json]]] = [
    ("element.name", "Equals NotEquals", ["app", "s*"]),
    ("element.image", "AnyIn AnyNotIn", [["nginx*"], ["*:latest"]]),
    ("element.imagePullPolicy", "Equals NotEquals", ["Always"]),
    ("element.imagePullPolicy || ''", "Equals NotEquals", ["Always"]),
    ("element.resources.limits.memory", "GreaterThan LessThan", ["200Mi"]),
    ("element.resources.limits.memory || '0'", "GreaterThan", ["200Mi"]),
    ("element.securityContext.runAsUser || `0`", "Equals GreaterThan", [0]),
    ("length(element.ports)", "GreaterThan", [1]),
    ("elementIndex", "Equals GreaterThan", [0, 1]),
    (f"{OBJECT}.spec.containers[?name == '{{{{ element.name }}}}'] | length(@)", "Equals", [1]),
]
CONTAINER_LISTS = [
    f"{OBJECT}.spec.containers", f"{OBJECT}.spec.containers", f"{OBJECT}.spec.initContainers",
    f"{OBJECT}.spec.[initContainers, containers][]", f"{OBJECT}.spec.initContainers || `[]`",
    f"{OBJECT}.spec.containers[?name != 'log']", f"reverse({OBJECT}.spec.initContainers)",
]
CEL = [
    "object.spec.containers.all(c, !c.image.endsWith(':latest'))", "size(object.spec.containers) < 3",
    "has(object.metadata.labels) && 'app' in object.metadata.labels", "object.spec.?hostNetwork.orValue(false)",
    "object.metadata.namespace.startsWith('n')", "object.spec.priority < 10",
]


def variable(expression: str) -> str:
    return f"{{{{ {expression} }}}}"


def conditions(rng: Random, draw: Callable[[], Json]) -> Json:
    lists = rng.choice([["all"], ["all"], ["any"], ["any"], ["any", "all"]])
    return {name: [draw() for _ in range(rng.choice([1, 1, 2]))] for name in lists}


def conditions_from(rng: Random, choices: list[tuple[str, str, list[Json]]]) -> Json:
    def draw() -> Json:
        key, operators, values = rng.choice(choices)
        return {"key": variable(key), "operator": rng.choice(operators.split()), "value": rng.choice(values)}
    return conditions(rng, draw)


def pattern(rng: Random, shape: Json, depth: int = 0) -> Json:
    if isinstance(shape, list):
        return rng.choice(shape)
    if isinstance(shape, tuple):
        return [pattern(rng, shape[0], depth + 1)]
    drawn = {}
    for key in few(rng, list(shape)):
        marks = ["{}"] * (8 if depth == 0 else 4) + ["=({})"] * 3 + ["({})", "<({})"] + ["X({})"] * (depth > 0)
        mark = rng.choice(marks + ["^({})"] * 3 * isinstance(shape[key], tuple))
        drawn[mark.format(key)] = "null" if mark == "X({})" else pattern(rng, shape[key], depth + 1)
    return drawn


def patterns(rng: Random, shape: Json, depth: int = 0) -> Json:
    if rng.random() < 0.25:
        return {"anyPattern": [pattern(rng, shape, depth) for _ in range(2)]}
    return {"pattern": pattern(rng, shape, depth)}


def operators(rng: Random) -> Json:
    """One condition, so that a difference has one cause."""
    operator = rng.choice(OPERATORS)
    # Kyverno panics on In and NotIn with a list that holds anything but strings.
    key = variable(f"{OBJECT}.spec.{rng.choice(['c', 'words'] if operator in ('In', 'NotIn') else ['a'] * 9 + ['c'])}")
    value = variable(f"{OBJECT}.spec.b") if rng.random() < 0.4 else rng.choice(OPERANDS)
    drawn = {rng.choice(["any", "all"]): [{"key": key, "operator": operator, "value": value}]}
    if rng.random() < 0.25:
        return {"preconditions": drawn, "validate": {"deny": {}}}
    return {"validate": {"deny": {"conditions": drawn}}}


def scalars(rng: Random) -> Json:
    wanted = rng.choice([*SCALAR_PATTERNS, variable(f"{OBJECT}.spec.b")])
    return {"validate": {"pattern": {"spec": {rng.choice(["a", "a", "c", "=(c)"]): wanted}}}}


def anchors(rng: Random) -> Json:
    if rng.random() < 0.05:
        return {"validate": {"pattern": {"metadata": {rng.choice(["name", "namespace"]): rng.choice(["*0", "?*"])}}}}
    return {"validate": patterns(rng, POD)}


def loop(rng: Random) -> Json:
    ports = {"list": rng.choice(["element.ports", "element.ports || `[]`"]), "deny": {"conditions": {"any": [
        {"key": variable("element.containerPort"), "operator": "LessThan", "value": rng.choice([100, 1024])},
        {"key": variable("element0.name"), "operator": "Equals", "value": "log"},
    ]}}}
    check = rng.choice([{"deny": {"conditions": conditions_from(rng, ELEMENT_CONDITIONS)}}] * 4
                       + [patterns(rng, CONTAINER, 1)] * 4 + [{"foreach": [ports]}] * 2
                       + [{"elementScope": False, "pattern": {"spec": {"=(hostNetwork)": False}}}])
    return {"list": rng.choice(CONTAINER_LISTS), **check,
            **some(rng, {"preconditions": [conditions_from(rng, ELEMENT_CONDITIONS)]}, 0.35)}


def loops(rng: Random) -> Json:
    return {"validate": {"foreach": [loop(rng) for _ in range(rng.choice([1, 1, 2]))]}}


def variables(rng: Random) -> Json:
    expression, names, values = rng.choice(POD_CONDITIONS)
    source = rng.choice([
        {"jmesPath": expression}, {"jmesPath": expression, "default": values[0]}, {"value": variable(expression)},
        {"value": {"inner": variable(expression)}, "jmesPath": "inner"},
    ])
    context = [{"name": "first", "variable": source}, {"name": "second", "variable": {"jmesPath": "first"}}]
    from_context = [(name, names, values) for name in ("first", "second")]
    label = variable(f"{OBJECT}.metadata.labels.app" + rng.choice(["", " || '*'"]))
    return rng.choice([
        {"validate": {"deny": {"conditions": conditions_from(rng, POD_CONDITIONS)}}},
        {"validate": {"deny": {"conditions": conditions_from(rng, POD_CONDITIONS)}}},
        {"context": context, "validate": {"deny": {"conditions": conditions_from(rng, from_context)}}},
        {"context": context, "validate": {"deny": {"conditions": conditions_from(rng, from_context)}}},
        {"validate": {"pattern": {"spec": {"containers": [{"image": f"*{label}*"}]}}}},
        {"validate": {"pattern": {"spec": {"containers": [{"name": "?*", "=(image)": "!$(./../name)"}]}}}},
    ])


def cel(rng: Random) -> Json:
    return {"validate": {"cel": {"expressions": [{"expression": it} for it in few(rng, CEL)]}}}


def container_patch(rng: Random) -> Json:
    chooser = rng.choice([
        {"(name)": "*"}, {"(name)": "*"}, {"(name)": "app | side"}, {"(image)": "*:latest"}, {"(image)": "nginx*"},
        {"name": rng.choice(CONTAINER_NAMES)}, {"(name)": "*", "(imagePullPolicy)": "Always"},
    ])
    changes = {key: rng.choice(CONTAINER_CHANGES[key]) for key in few(rng, list(CONTAINER_CHANGES))}
    keys = [key.strip("+()") for key in [*chooser, *changes]]
    return {**chooser, **changes} if len(set(keys)) == len(keys) else container_patch(rng)


def merge(rng: Random) -> Json:
    labels = rng.choice([
        {"app": "new"}, {"+(app)": "new", "+(added)": "1"}, {"tier": rng.choice([None, "a", "b"])},
        {"(app)": "web", "seen": "yes"},
        {"first": variable(f"{OBJECT}.spec.containers[0].name")}, {"copy": variable(f"{OBJECT}.metadata.labels.app")},
    ])
    spec = rng.choice([{"containers": [container_patch(rng)]}] * 8 + [
        {"initContainers": [container_patch(rng)]}, {"+(hostNetwork)": False}, {"priority": 7, "+(hostPID)": False},
        {"securityContext": {"+(runAsNonRoot)": True, "fsGroup": 1}}, {"(hostNetwork)": True, "dnsPolicy": "None"},
        {"containers": [{"<(image)": "registry.example/*"}], "imagePullSecrets": [{"name": "pull"}]},
        {"volumes": [{"<(emptyDir)": {}}], "hostname": "h"}, {"volumes": [{"name": "new", "emptyDir": {}}]},
        {"volumes": [{"name": "data", "$patch": "delete"}]}, {"tolerations": [{"key": "new"}]},
        {"+(tolerations)": [{"key": "new"}]}, {"tolerations": [{"(key)": "gpu", "operator": "Exists"}]},
        {"tolerations": [{"+(effect)": "NoSchedule"}]},
    ])
    patch = some(rng, {"metadata": [{"labels": labels}]}, 0.35) | some(rng, {"spec": [spec]}, 0.85)
    return {"mutate": {"patchStrategicMerge": patch or {"spec": spec}}}


def operation(rng: Random) -> Json:
    path, value = rng.choice([
        ("/metadata/labels/app", "new"), ("/metadata/annotations/example.com~1note", "x"), ("/spec/priority", 3),
        ("/spec/securityContext/fsGroup", 1), ("/spec/tolerations/-", {"key": "new"}), ("/spec/volumes/0/name", "v"),
        ("/spec/containers/0/env/-", {"name": "N"}), ("/spec/containers/-1/image", "new"),
        ("/spec/containers/1/workingDir", "/srv"), ("/spec/containers/-1/resources/limits/cpu", "3"),
        ("/spec/containers/0/ports/0", {"containerPort": 1}), ("/spec/containers/-1/ports/-1", {"containerPort": 1}),
        ("/spec/hostname", variable(f"{OBJECT}.spec.containers[0].name")),
    ])
    verb = rng.choice(["add"] * 5 + ["replace", "replace", "remove", "remove", "test"])
    return {"op": verb, "path": path} if verb == "remove" else {"op": verb, "path": path, "value": value}


def json_patch(rng: Random) -> Json:
    return {"mutate": {"patchesJson6902": json.dumps([operation(rng) for _ in range(rng.choice([1, 1, 2]))])}}


def mutating_loop(rng: Random) -> Json:
    name, path = variable("element.name"), f"/spec/containers/{variable('elementIndex')}"
    change: Json = rng.choice([
        {"patchStrategicMerge": {"spec": {"containers": [{"name": name, "image": f"m/{variable('element.image')}"}]}}},
        {"patchStrategicMerge": {"spec": {"containers": [{"(name)": name, "+(imagePullPolicy)": "Never"}]}}},
        {"patchStrategicMerge": {"metadata": {"annotations": {f"image-{name}": variable("element.image")}}}},
        {"patchesJson6902": json.dumps([{"op": "add", "path": f"{path}/workingDir", "value": f"/{name}"}])},
        {"patchesJson6902": json.dumps([{"op": "remove", "path": f"{path}/resources"}])},
    ])
    more = {"preconditions": [conditions_from(rng, ELEMENT_CONDITIONS)], "order": ["Ascending", "Descending"]}
    listed = rng.choice([f"{OBJECT}.spec.containers"] * 4 + [f"{OBJECT}.spec.initContainers"])
    return {"mutate": {"foreach": [{"list": listed, **change, **some(rng, more, 0.35)}]}}


FAMILIES: dict[Callable[[Random], Json], int] = {
    operators: 20, scalars: 8, anchors: 20, loops: 14, variables: 12, cel: 2,
    merge: 14, json_patch: 5, mutating_loop: 5,
}
ON_WIDGETS = (operators, scalars)


def policy(rng: Random, family: Callable[[Random], Json], name: str) -> Json:
    """It matches only the namespace `name`."""
    is_for_pods = family not in ON_WIDGETS
    selectors = [{"matchLabels": {"app": "web"}}, {"matchLabels": {"example.com/*": "r*"}},
                 {"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["back"]}]}]
    rules = []
    for index in range(rng.choice([1, 1, 1, 2]) if is_for_pods else 1):
        resources = {"kinds": ["Pod" if is_for_pods else "Widget"], "namespaces": [name]}
        rule = {"name": f"r{index}", "match": {rng.choice(["any", "all"]): [{"resources": resources}]}, **family(rng)}
        if is_for_pods:
            resources |= some(rng, {"selector": selectors, "names": [["*0", "*1"]], "operations": [["CREATE"]]}, 0.03)
            rule |= some(rng, {"exclude": [{"any": [{"resources": {"selector": it}}]} for it in selectors]}, 0.02)
            rule |= some(rng, {"preconditions": [conditions_from(rng, POD_CONDITIONS)]}, 0.15)
        rules.append(rule)
    chosen = {"pod-policies.kyverno.io/autogen-controllers": ["none", "Deployment", "CronJob,Job"]}
    return copy.deepcopy({
        "apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy",
        "metadata": {"name": name, "annotations": some(rng, chosen, 0.08)},
        "spec": {"background": False, "rules": rules, **some(rng, {"applyRules": ["One"]}, 0.05)},
    })
