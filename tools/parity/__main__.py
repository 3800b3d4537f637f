"""Measure how closely a server defaults and validates objects the way kube-apiserver does.

Each valid base object is sent as it is (create, update, status, Table, apply, protobuf) and then with
one ordinary mistake at a time, as a dry run. Answers are compared with the reference's at three levels,
each of which includes the one before:

  verdict  the same HTTP status
  fields   the same object, made-up values masked; or the same reason and set of (cause type, field)
  text     the same messages and Warning headers, Go value dumps and decoder wording masked

The first run records the reference twice, which takes minutes, and drops the cases on which it disagrees
with itself. Later runs start only SERVER. To work on a kind: cargo xtask parity --kind Service --show 10

A base object is one JSON file, named like a DNS label. It is really stored, beside all the others, so it
must not affect them or make the server dial out: no default classes, no APIService with a service, and
webhooks only on 127.0.0.1 with rules that match nothing. Times in it must be earlier than 2025.
A base that the reference refuses stops the run, with the reason. Those in tests/parity/gated are left out
instead, since each is valid only in some releases or with some gates.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import signal
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from cluster import Cluster, release
from harness import ROOT
from parity import answers, bases, reference, runner
from parity.answers import LEVELS, Difference
from parity.bases import Base
from parity.cases import Case, Generator
from parity.reference import Work
from parity.runner import Exchange, Reply, Request, Server

OBJECTS = ROOT / "tests/parity/objects"
GATED = ROOT / "tests/parity/gated"
GATES = ROOT / "tests/parity/gates.txt"
TIMEOUT = 6


class Result(NamedTuple):
    base: Base
    case: Case
    refused: bool  # by the reference
    difference: Difference | None
    request: Request | None


def gate_flags() -> list[str]:
    gates = dict(line.split() for line in GATES.read_text().splitlines() if not line.startswith("#"))
    return ["--runtime-config=api/all=true", f"--feature-gates={gates[release()]}"]


def plan(args: argparse.Namespace, shared_flags: list[str]) -> Work:
    catalog = reference.catalog(shared_flags)
    generator = Generator(catalog["schemas"], args.seed)
    wanted = {kind.lower() for kind in args.kind}
    loaded = bases.load(args.objects, catalog) + (bases.load(GATED, catalog, True) if args.objects == OBJECTS else [])
    chosen = [base for base in loaded if not wanted or wanted & {base.kind.lower(), base.label.lower()}]
    if not chosen:
        raise SystemExit(f"no such base objects in {args.objects}")
    # Small bases first, so that a case that several could give comes from the smallest.
    work = [(base, generator.cases(base)) for base in sorted(chosen, key=lambda base: len(str(base.body)))]
    if args.sample is None:
        return work
    mutants = [(base.file, case.key) for base, cases in work for case in cases if case.mistake]
    kept = set(random.Random(args.seed).sample(mutants, min(args.sample, len(mutants))))
    return [(base, [case for case in cases if not case.mistake or (base.file, case.key) in kept])
            for base, cases in work]


def measure(binary: str, flags: list[str], shared_flags: list[str], work: Work) -> tuple[list[Result], int]:
    """The results, and how many cases the reference gave no steady answer to."""
    expected, protobuf = reference.expectations(work, shared_flags)
    work = [(base, cases) for base, cases in work if expected[base.file]]
    dropped = sum(answer is None for base, _ in work for answer in expected[base.file].values())
    work = [(base, [case for case in cases if not case.mistake or expected[base.file][case.key]])
            for base, cases in work]
    results: dict[str, list[Result]] = {}

    def judge(base: Base, cases: list[Case], exchanges: list[Exchange]) -> None:
        results[base.file] = [
            Result(base, case, wanted.status >= 300,
                   answers.difference(wanted, answers.answer(base, case, reply)), request)
            for case, (request, reply) in zip(cases, exchanges) if (wanted := expected[base.file][case.key])]

    try:
        with Cluster(binary, *shared_flags, *flags) as cluster:
            server = Server(cluster, reference.TIMEOUT if binary == "reference" else TIMEOUT)
            runner.run(server, work, protobuf, judge)
        if server.restarts or server.timeouts:
            print(f"the server crashed {server.restarts} times and hung {server.timeouts} times", file=sys.stderr)
    except (RuntimeError, OSError) as error:
        print(f"the server did not start: {error}", file=sys.stderr)
        for base, cases in work:
            judge(base, cases, [(None, Reply(0, "the server did not start"))] * len(cases))
    return [result for base, _ in work for result in results[base.file]], dropped


def scores(results: list[Result]) -> list[float]:
    return [100 * sum(not r.difference or r.difference.level > level for r in results) / max(len(results), 1)
            for level in range(len(LEVELS))]


def percent(score: float) -> str:
    """Rounded down, so that 100.0% means every case."""
    return f"{int(score * 10 + 1e-9) / 10:.1f}%"


def print_table(results: list[Result]) -> None:
    def row(name: str, count: int, values: list[float]) -> None:
        print(f"{name:44}{count:7}" + "".join(f"{percent(value):>9}" for value in values))

    kinds, parts = defaultdict(list), defaultdict(list)
    for result in results:
        kinds[result.base.label].append(result)
        parts[f"{result.case.operation} with a mistake" if result.case.mistake else "unchanged bases"].append(result)
        parts[f"the reference {'refuses' if result.refused else 'accepts'}"].append(result)
    by_kind = {kind: scores(found) for kind, found in kinds.items()}
    print(f"{'kind':44}{'cases':>7}" + "".join(f"{level:>9}" for level in LEVELS))
    for kind in sorted(kinds, key=lambda kind: (by_kind[kind][1], by_kind[kind][2], kind)):
        row(kind, len(kinds[kind]), by_kind[kind])
    print()
    for part in sorted(parts, key=lambda part: (part.startswith("the"), part)):
        row(part, len(parts[part]), scores(parts[part]))
    row("unweighted mean over kinds", len(kinds), [sum(column) / len(kinds) for column in zip(*by_kind.values())])


def print_groups(results: list[Result], limit: int) -> None:
    groups = defaultdict(list)
    for result in results:
        if found := result.difference:
            groups[found.level, found.group].append((result, found))
    for (level, group), members in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0]))[:limit]:
        result, found = min(members, key=lambda member: (not member[0].request, len(str(member[0].request))))
        kinds = sorted({member.base.label for member, _ in members})
        print(f"\n{len(members)} x [{LEVELS[level]}] {group}")
        print(f"  kinds:     {', '.join(kinds[:6])}{f' and {len(kinds) - 6} more' if len(kinds) > 6 else ''}")
        print(f"  example:   {result.base.file}, {result.case}")
        if request := result.request:
            print(f"  request:   {request.method} {request.url} (Accept: {request.accept})")
            if isinstance(request.body, dict):
                print(f"  body:      {json.dumps(request.body, separators=(',', ':'))}")
        print(f"  reference: {found.expected[:700]}\n  server:    {found.actual[:700]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("server", metavar="SERVER", help="a wherry binary, or `reference` for a self-check")
    add("--objects", type=Path, default=OBJECTS, metavar="DIR", help="the folder of base objects")
    add("--kind", nargs="+", action="extend", default=[], metavar="K", help="only these kinds")
    add("--seed", type=int, default=0, metavar="N", help="picks the fields on which repetitive mistakes are tried")
    add("--sample", type=int, metavar="N", help="only N of the mistakes, besides the unchanged bases")
    add("--show", type=int, default=5, metavar="N", help="how many mismatch groups to explain (default 5)")
    add("--min", type=float, default=0, metavar="PERCENT", help="exit 1 if `fields` is lower")
    add("--flag", action="append", default=[], help="one more flag for SERVER, as in --flag=--in-memory")
    add("--release", default=release(), metavar="1.N", help="the release of both servers; see tools/cluster.py")
    add("--gates", action="store_true", help="with every API version, and the gates in tests/parity/gates.txt")
    args = parser.parse_args()
    os.environ["WHERRY_KUBERNETES_VERSION"] = args.release
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))

    shared_flags = gate_flags() if args.gates else []
    server = args.server if args.server == "reference" else os.path.abspath(args.server)
    results, dropped = measure(server, args.flag, shared_flags, plan(args, shared_flags))
    print_table(results)
    print_groups(results, args.show)
    total = scores(results)
    print(f"\ndropped {dropped} cases on which the reference varies or gives no answer")
    print("parity:", *(f"{level} {percent(score)}" for level, score in zip(LEVELS, total)), f"of {len(results)} cases")
    return int(total[1] < args.min)


if __name__ == "__main__":
    sys.exit(main())
