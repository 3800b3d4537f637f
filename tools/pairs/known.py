"""The differences from Kyverno that are meant. Each reason stands for a row of the table in docs/policies.md.

A reason covers only the verdicts and the fields that it can account for. Where Kyverno's autogen is at fault, wherry's
answer for the controller is held against Kyverno's for the controller's pod.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pairs import conditions
from pairs.resources import Json, is_controller, pod_of, template_of
from pairs.runs import Answer

LIST_KEYS = ("containers", "initContainers", "tolerations")
PORTS = "patches: a port without a protocol changes the port of that number"


@dataclass
class Pair:
    family: str
    policy: Json
    resource: Json
    theirs: Answer
    ours: Answer
    # Kyverno's answer for the pod that the resource would make.
    for_pod: Answer | None = None


def members(value: Json) -> Iterator[tuple[str, Json]]:
    """Each key and its value, at any depth."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if isinstance(key, str):
            yield key, item
        yield from members(item)


def bare(key: str) -> str:
    return re.sub(r"^.?\((.*)\)$", r"\1", key)


def faults_of_autogen(policy: Json, resource: Json) -> list[str]:
    if not is_controller(resource):
        return []
    text = json.dumps(policy["spec"])
    signs = {
        "autogen: a selector is held against the template's labels": '"selector"',
        "autogen: the name and the namespace are the controller's own": r'metadata(\.|": \{")name',
        "autogen: a loop's pattern with elementScope false moves into the template": '"elementScope": false',
        "autogen: a loop keeps its order": '"order"',
    }
    return [reason for reason, sign in signs.items() if re.search(sign, text)]


def as_for_pod(answer: Answer) -> Answer:
    def renamed(by_rule: dict[str, str]) -> dict[str, str]:
        return {rule.rsplit("-", 1)[-1]: text for rule, text in by_rule.items()}
    return Answer(renamed(answer.verdicts), answer.final and pod_of(answer.final), renamed(answer.messages))


def added_in_lists(rule: Json) -> dict[str, set[str]]:
    """For each list of a patch, the keys that `+()` adds in its elements."""
    found = {key: {bare(inner) for inner, _ in members(item) if inner.startswith("+(")}
             for key, item in members(rule.get("mutate")) if key in LIST_KEYS}
    return {key: added for key, added in found.items() if added}


def pruned(value: Json, keys: set[str]) -> Json:
    """Without these keys, and without the maps that this leaves empty."""
    if isinstance(value, dict):
        kept = {key: pruned(item, keys) for key, item in value.items() if key not in keys}
        return {key: item for key, item in kept.items() if item != {}}
    return [pruned(item, keys) for item in value] if isinstance(value, list) else value


def leeway(rule: Json) -> Iterator[tuple[str, str, set[str] | None]]:
    """A reason, a list in which the patch may give another result, and the keys that may differ, or None for all."""
    added = added_in_lists(rule)
    for key, elements in members(rule.get("mutate")):
        if key in added and "name" in elements[0]:
            yield "patches: an element with a name and +() is for the element of that name", key, None
        elif key in added:
            yield "patches: +() is judged for each element of a list", key, added[key]
        elif key == "tolerations" and "(key)" in elements[0]:
            yield "patches: a condition works in a list without names", key, set(elements[0]) - {"(key)"}


def unname_ports(resource: Json) -> bool:
    """Takes the name that a patch gave off each port with a protocol, and tells whether there was any."""
    ports = [port for key, item in members(resource) if key == "ports" for port in item if "protocol" in port]
    return any([port.pop("name", None) for port in ports])


def final_reasons(pair: Pair) -> list[str] | None:
    """None unless the objects are equal but for what the reasons allow."""
    if pair.theirs.final == pair.ours.final:
        return []
    if not pair.theirs.final or not pair.ours.final:
        return None
    finals = [json.loads(json.dumps(answer.final)) for answer in (pair.theirs, pair.ours)]
    found = []
    if any([unname_ports(final) for final in finals]):
        found.append(PORTS)
    for reason, key, keys in (it for rule in pair.policy["spec"]["rules"] for it in leeway(rule)):
        found.append(reason)
        for spec in (template_of(final)["spec"] for final in finals):
            spec[key] = sorted(pruned(spec.get(key, []), keys), key=lambda it: it.get("name", "")) if keys else []
    return found if finals[0] == finals[1] else None


def verdict_reason(pair: Pair, name: str) -> str | None:
    rule = next(it for it in pair.policy["spec"]["rules"] if name.endswith(it["name"]))
    theirs, ours = pair.theirs.verdicts.get(name), pair.ours.verdicts.get(name)
    their_message, our_message = pair.theirs.messages.get(name, ""), pair.ours.messages.get(name, "")
    if pair.family == "operators":
        return conditions.reason(rule, pair.resource, theirs, ours)
    if {theirs, ours} == {"pass", "skip"} and (found := next(leeway(rule), None)):
        return found[0]
    if (theirs, ours) == ("skip", "pass") and '"http"' in json.dumps(rule) and PORTS in (final_reasons(pair) or []):
        return PORTS
    if ours == "error" and "failed to evaluate list reverse(" in our_message and len(rule["validate"]["foreach"]) > 1:
        return "foreach: a list that cannot be evaluated is an error beside other lists too"
    if theirs == "error" and "'add': invalid operand" in their_message and "pass" in pair.theirs.verdicts.values():
        return "variables: arithmetic works on the integers of a mutated object"
    if theirs == "error" and re.match(r"variable substitution failed: .* at path /preconditions/", their_message):
        return "variables: a precondition that is not needed does not fail a mutation"
    labels = [item for key, item in members(rule.get("validate")) if bare(key) == "labels"]
    if theirs != "error" and any(conditions.is_number(value) for item in labels for _, value in members(item)):
        return "patterns: a number under labels is checked"
    return None


def reasons(pair: Pair) -> list[str] | None:
    """Empty if the two agree, and None if they differ for no known reason."""
    if pair.theirs == pair.ours:
        return []
    if "labels and annotations supports only string values" in pair.theirs.refusal:
        return ["patches: null removes a label"]
    if pair.for_pod:
        found = reasons(replace(pair, theirs=pair.for_pod, ours=as_for_pod(pair.ours), for_pod=None))
        return None if found is None else found + faults_of_autogen(pair.policy, pair.resource)
    found, names = [], {*pair.theirs.verdicts, *pair.ours.verdicts}
    if pair.theirs.final is None and pair.ours.final and "error" in pair.theirs.verdicts.values():
        found, names = ["patches: the object outlives a rule in error"], set(pair.theirs.verdicts)
    elif (found := final_reasons(pair)) is None:
        return None
    for name in sorted(names):
        if pair.theirs.verdicts.get(name) != pair.ours.verdicts.get(name):
            if (reason := verdict_reason(pair, name)) is None:
                return None
            found.append(reason)
            if pair.policy["spec"].get("applyRules") == "One":
                # The first verdict decides whether the second rule runs.
                break
    return sorted(set(found))
