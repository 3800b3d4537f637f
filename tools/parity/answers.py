"""Reduce a reply to what two correct servers must agree on, and name the first difference."""

from __future__ import annotations

import base64
import json
import re
from typing import NamedTuple

from parity.bases import Base, Json
from parity.cases import Case, Steps, dotted
from parity.runner import Reply

LEVELS = ("verdict", "fields", "text")
SUFFIX = "[bcdfghjklmnpqrstvwxz2456789]{5}"
# Values that a server makes up. Each is masked unless the client wrote that very value.
MADE_UP = [
    ("<uid>", re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}")),
    ("<time>", re.compile(r"20(?!2[0-4])\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")),
    ("kube-api-access-<suffix>", re.compile(r"kube-api-access-[a-z0-9]{5}")),
    ("selfType<number>", re.compile(r"selfType\d+")),
    ("<token>", re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")),
]
ALLOCATED = [("<ip>", re.compile(r"\b10\.\d+\.\d+\.\d+\b")), ("39999", re.compile(r"\b3[0-2]\d{3}\b"))]
AGE_COLUMNS = {"Age", "Last Seen", "First Seen", "Last Schedule", "Duration"}
AGE = re.compile(r"\b\d+[smhdy](\d+[smhd])?\b")
DUMP = re.compile(r"(?:value|found): (?=[\[{(&]|[\w.*]+[{(\[])")
DECODER = re.compile(r"(cannot be handled as a \w+: )(?!strict decoding error).*")
ABSENT = "(absent)"


class Answer(NamedTuple):
    """One member for each of LEVELS."""

    status: int
    fields: Json
    text: list[str]


class Difference(NamedTuple):
    level: int  # the first of LEVELS that differs
    group: str  # the same for mismatches that probably share a cause
    expected: str
    actual: str


def answer(base: Base, case: Case, reply: Reply) -> Answer:
    if reply.status == 0:
        return Answer(0, None, [reply.body])
    try:
        return _answer(base, case, reply)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Answer(reply.status, "malformed reply", [reply.body[:200]])


def _answer(base: Base, case: Case, reply: Reply) -> Answer:
    raw = json.dumps(_protobuf(base64.b64decode(reply.body))) if reply.protobuf else reply.body
    body = json.loads(_mask(raw, base, case))
    warnings = sorted(f"Warning: {_mask(warning, base, case)}" for warning in reply.warnings)
    if reply.protobuf:
        return Answer(reply.status, body, warnings)
    if reply.status >= 300:
        causes = (body.get("details") or {}).get("causes") or []
        found = sorted({f"{cause.get('reason', '')} {cause.get('field', '')}" for cause in causes})
        lines = {f"{cause.get('field', '')}: {_wording(cause.get('message', ''))}" for cause in causes}
        headline = body["message"].partition(" is invalid: ")[0] if causes else body["message"]
        return Answer(reply.status, {"reason": body.get("reason", ""), "causes": found},
                      [*sorted(lines), _wording(headline), *warnings])
    if case.operation == "table":
        return _table(reply.status, body, warnings)
    metadata = body.get("metadata", {})
    metadata.pop("resourceVersion", None)
    managers = metadata.pop("managedFields", None)
    if managers and case.operation in ("persist", "persist-status", "apply-new", "apply-over"):
        metadata["managedFields"] = sorted(managers, key=lambda m: (m["manager"], m.get("subresource", "")))
    if base.kind == "SelfSubjectRulesReview":
        for rules in ("resourceRules", "nonResourceRules"):
            body["status"][rules].sort(key=lambda rule: json.dumps(rule, sort_keys=True))
    return Answer(reply.status, body, warnings)


def _mask(text: str, base: Base, case: Case) -> str:
    masks = MADE_UP + ALLOCATED if base.kind == "Service" else MADE_UP
    if prefix := base.body.get("metadata", {}).get("generateName"):
        masks = [*masks, (f"{prefix}<suffix>", re.compile(re.escape(prefix) + SUFFIX))]
    written = ""
    for mask, pattern in masks:
        for value in {match[0] for match in pattern.finditer(text)}:
            written = written or json.dumps([base.body, base.status, case.mistake])
            if value not in written:
                text = re.sub(rf"{re.escape(value)}(?!\d)", mask, text)
    return text


def _wording(message: str) -> str:
    """The first line (later ones hold Go diffs), without value dumps and the JSON decoder's words."""
    message = DECODER.sub(r"\1<decoder>", message.partition("\n")[0])
    if not (dump := DUMP.search(message)):
        return message
    depth = 0
    for token in re.finditer(r'"(?:\\.|[^"\\])*"|[\[\]{}()]|: |$', message[dump.end():]):
        depth += (token[0] in ("[", "{", "(")) - (token[0] in ("]", "}", ")"))
        if depth <= 0 and token[0] == ": ":
            return f"{message[:dump.end()]}<value>{message[dump.end() + token.start():]}"
    return f"{message[:dump.end()]}<value>"


def _table(status: int, table: Json, warnings: list[str]) -> Answer:
    columns = table["columnDefinitions"]
    descriptions = [f"{column['name']}: {column.pop('description', '')}" for column in columns]
    for row in table["rows"]:
        for index, cell in enumerate(row["cells"]):
            column = columns[index] if index < len(columns) else {"name": "Age"}  # IPAddress has a spare cell
            aged = column["name"] in AGE_COLUMNS or column["type"] == "date" or " ago)" in str(cell)
            if aged and isinstance(cell, str):
                row["cells"][index] = AGE.sub("<age>", cell)
    return Answer(status, {"columns": columns, "rows": table["rows"]}, descriptions + warnings)


def _protobuf(data: bytes) -> Json:
    """Field numbers and values, read without a schema. Zero values, versions and managers are left out."""
    if not data.startswith(b"k8s\0"):
        raise ValueError("no protobuf envelope")
    envelope = _message(data[4:])
    for unstable in ("6", "17"):  # resourceVersion and managedFields
        metadata = envelope["2"][0].get("1", [{}])[0]
        if isinstance(metadata, dict):
            metadata.pop(unstable, None)
    return envelope


def _message(data: bytes) -> Json:
    fields: dict[str, list[Json]] = {}
    at = 0

    def varint() -> int:
        nonlocal at
        value = shift = 0
        while True:
            byte, at = data[at], at + 1
            value, shift = value | (byte & 127) << shift, shift + 7
            if byte < 128:
                return value

    while at < len(data):
        number, wire = divmod(varint(), 8)
        value: Json
        if wire == 0:
            value = varint()
            value = "<time>" if number == 1 and 1_750_000_000 < value < 2**31 - 1 else value
        elif wire in (1, 2, 5):
            size = varint() if wire == 2 else 8 if wire == 1 else 4
            chunk, at = data[at:at + size], at + size
            if len(chunk) < size:
                raise ValueError("truncated")
            value = chunk.decode("latin-1")
            if wire == 2 and not value.isprintable():
                try:
                    value = _message(chunk)
                except (ValueError, IndexError):
                    pass
        else:
            raise ValueError("unknown wire type")
        if value:
            fields.setdefault(str(number), []).append(value)
    return fields


def difference(expected: Answer, actual: Answer) -> Difference | None:
    if expected.status != actual.status:
        cause = (actual if expected.status < 300 or actual.status == 0 else expected).text[:1]
        return Difference(0, f"{expected.status} expected, got {actual.status or 'nothing'}: {_gist(*cause)}",
                          _summary(expected), _summary(actual))
    if found := _first_difference(expected.fields, actual.fields, ()):
        if expected.status >= 300:
            return Difference(1, f"other causes: {_gist(expected.text[0])}",
                              f"{expected.fields} {_summary(expected)}", f"{actual.fields} {_summary(actual)}")
        path, wanted, got = found
        place = ".".join([step for step in path if isinstance(step, str)][-2:])
        return Difference(1, f"object differs at {place or 'its root'}",
                          f"{dotted(path)} = {json.dumps(wanted)}", f"{dotted(path)} = {json.dumps(got)}")
    if expected.text != actual.text and sorted(map(_words, expected.text)) != sorted(map(_words, actual.text)):
        missing = [line for line in expected.text if line not in actual.text]
        extra = [line for line in actual.text if line not in expected.text]
        return Difference(2, f"wording: {_gist(*(missing + extra)[:1])}", " | ".join(missing), " | ".join(extra))
    return None


def _words(line: str) -> list[str]:
    """The reference prints some lists inside messages in random order."""
    return sorted(re.findall(r"[^\s,\[\]]+", line)) if re.search(r'", "|: \[| of \[', line) else [line]


def _first_difference(expected: Json, actual: Json, path: Steps) -> tuple[Steps, Json, Json] | None:
    if expected == actual:
        return None
    pairs: list[tuple[str | int, Json, Json]] = []
    if isinstance(expected, dict) and isinstance(actual, dict):
        pairs = [(key, expected.get(key, ABSENT), actual.get(key, ABSENT)) for key in {**expected, **actual}]
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        pairs = [(index, *pair) for index, pair in enumerate(zip(expected, actual))]
    for step, left, right in pairs:
        if found := _first_difference(left, right, (*path, step)):
            return found
    return path, expected, actual


def _gist(line: str = "") -> str:
    """A message without the field and the values that make it particular."""
    line = re.sub(r"^\S+: (?=[A-Z])", "", line)
    return re.sub(r'"(?:\\.|[^"\\])*"|-?\b\d+\b(?=:)|(?<=handled as a )\w+|^\w+(?= in version)', "_", line)[:110]


def _summary(found: Answer) -> str:
    return f"{found.status} {' | '.join(found.text)}"
