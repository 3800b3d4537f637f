"""What the reference answers, recorded from two separate runs and kept under ~/.cache/wherry-parity."""

from __future__ import annotations

import dataclasses
import gzip
import hashlib
import json
import os
import sys
from pathlib import Path

from cluster import PACKAGES, Cluster, release
from parity import answers, runner
from parity.answers import Answer
from parity.bases import Base, Json, read_catalog
from parity.cases import Case
from parity.runner import Exchange, Reply, Server

CACHE = Path(os.environ.get("PARITY_CACHE", Path.home() / ".cache/wherry-parity"))
TIMEOUT = 60
PROTOCOL = 1  # raise when runner.py starts sending something else for the same case
Work = list[tuple[Base, list[Case]]]


def catalog(flags: list[str]) -> Json:
    name = f"catalog-{_digest(PACKAGES, PROTOCOL, release(), flags)}"
    if not (found := _read(name)):
        with Cluster("reference", *flags) as cluster:
            found = _write(name, read_catalog(Server(cluster, TIMEOUT).get))
    return found


def expectations(work: Work, flags: list[str]) -> tuple[dict[str, dict[str, Answer | None]], dict[str, Reply]]:
    """By file: each case's answer (None if the two runs disagree), and the base's protobuf encoding.

    An optional base that the reference refuses has neither.
    """
    masks = Path(answers.__file__).read_text()
    names = {base.file: f"expected-{_digest(_name(base, flags), [c.key for c in cases], masks)}"
             for base, cases in work}
    found = {file: _read(name) for file, name in names.items()}
    stale = [(base, cases) for base, cases in work if not found[base.file]]
    recorded = _replies(stale, flags)
    for base, cases in stale:
        replies = recorded[base.file]
        if _refusal(replies):
            found[base.file] = _write(names[base.file], {"answers": {}, "protobuf": None})
            continue
        found[base.file] = _write(names[base.file], {
            "answers": {case.key: _agreed(base, case, replies[case.key]) for case in cases},
            "protobuf": replies.get(Case("protobuf-answer").key, [None])[0],
        })
    return (
        {file: {key: value and Answer(*value) for key, value in entry["answers"].items()}
         for file, entry in found.items()},
        {file: Reply(*entry["protobuf"]) for file, entry in found.items() if entry["protobuf"]},
    )


def _agreed(base: Base, case: Case, replies: list[Json]) -> Answer | None:
    first, second = (answers.answer(base, case, Reply(*reply)) for reply in replies)
    return None if first.status == 0 or answers.difference(first, second) else first


def _replies(work: Work, flags: list[str]) -> dict[str, dict[str, list[Json]]]:
    """Two replies to each case, by file. The reference is asked only what has not been recorded yet."""
    known = {base.file: _read(_name(base, flags)) or {} for base, _ in work}
    missing = [(base, [case for case in cases if not case.mistake or case.key not in known[base.file]])
               for base, cases in work if any(case.key not in known[base.file] for case in cases)]
    fresh: dict[str, dict[str, list[Json]]] = {base.file: {} for base, _ in missing}

    def keep(base: Base, cases: list[Case], exchanges: list[Exchange]) -> None:
        for case, (_, reply) in zip(cases, exchanges):
            fresh[base.file].setdefault(case.key, []).append(reply)

    for attempt in (1, 2) if missing else ():
        print(f"recording the reference, run {attempt} of 2: {sum(len(cases) for _, cases in missing)} cases",
              file=sys.stderr)
        with Cluster("reference", *flags) as cluster:
            server = Server(cluster, TIMEOUT)
            runner.run(server, missing, {}, keep)
        if server.restarts or server.timeouts:
            raise SystemExit("the reference crashed or hung; nothing was recorded")
        _require_valid(missing, fresh)
    for base, _ in missing:
        known[base.file] = _write(_name(base, flags), {**known[base.file], **fresh[base.file]})
    return known


def _refusal(replies: dict[str, list[Json]]) -> str | None:
    keys = [Case(operation).key for operation in ("create", "persist", "update", "persist-status")]
    unchanged = (Reply(*reply) for key in keys for reply in replies.get(key, []))
    return next((reply.body for reply in unchanged if not 200 <= reply.status < 300), None)


def _require_valid(work: Work, replies: dict[str, dict[str, list[Json]]]) -> None:
    refusals = {base.file: body for base, _ in work if not base.optional and (body := _refusal(replies[base.file]))}
    if refusals:
        raise SystemExit("\n".join(f"{file} is not valid: {body.strip()[:900]}" for file, body in refusals.items()))


def _name(base: Base, flags: list[str]) -> str:
    return f"replies-{_digest(PACKAGES, PROTOCOL, release(), flags, dataclasses.astuple(base))}"


def _digest(*parts: Json) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def _read(name: str) -> Json:
    try:
        return json.loads(gzip.decompress((CACHE / f"{name}.json.gz").read_bytes()))
    except (OSError, ValueError, EOFError):
        return None


def _write(name: str, value: Json) -> Json:
    CACHE.mkdir(parents=True, exist_ok=True)
    partial = CACHE / f"{name}.{os.getpid()}"
    partial.write_bytes(gzip.compress(json.dumps(value).encode(), 3))
    partial.replace(CACHE / f"{name}.json.gz")
    return value
