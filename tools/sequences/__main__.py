"""Run seeded sequences of writes on the reference and on wherry, and compare the two after every step.

A step agrees if the status code, the answer (or the reason and the fields of its causes), the warnings and the stored
object with its managedFields are the same, with made-up values masked. A sequence ends at the first step after which
the stored objects differ, so that one fault counts once. A step on which the reference answers 500 or hangs up is not
judged. The watch events of the sequences without a difference are compared at the end, and counted apart.
"""

import argparse
import json
import os
import random
import sys
import time

from cluster import Cluster, release
from sequences.kinds import KINDS, WEIGHTS, Json
from sequences.servers import Server
from sequences.steps import Sequence

ABSENT = "(absent)"


def difference(wanted: Json, got: Json, path: str = "") -> str | None:
    if isinstance(wanted, dict) and isinstance(got, dict):
        keys = sorted({*wanted, *got}, key=lambda key: (key != "code", key == "metadata", key))
        members = [(wanted.get(key, ABSENT), got.get(key, ABSENT), f"{path}.{key}") for key in keys]
    elif isinstance(wanted, list) and isinstance(got, list) and len(wanted) == len(got):
        members = [(*pair, f"{path}[{index}]") for index, pair in enumerate(zip(wanted, got))]
    else:
        return None if wanted == got else f"{path}: expected {json.dumps(wanted)[:110]}, got {json.dumps(got)[:110]}"
    return next(filter(None, (difference(*member) for member in members)), None)


def compare(reference: Server, wherry: Server, sequence: Sequence, is_verbose: bool) -> list[bool | None]:
    """For each step that was run, whether the two agree. None where the reference failed."""
    verdicts: list[bool | None] = []
    for number, step in enumerate(sequence.steps, 1):
        wanted, got = (server.perform(sequence.kind, sequence.name, step) for server in (reference, wherry))
        if is_verbose:
            print(json.dumps(step))
        found = difference(wanted, got)
        verdicts.append(None if found and wanted["answer"]["code"] in (0, 500) else not found)
        if verdicts[-1] is False:
            print(f"{sequence.kind_name} {sequence.name}, step {number}, {step['verb']}: {found}")
        if wanted["stored"] != got["stored"]:
            break
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("wherry")
    add("--release", default=release(), metavar="1.N", help="the release of both servers; see tools/cluster.py")
    add("--seed", type=int, default=1, metavar="N")
    add("--count", type=int, default=600, metavar="N", help="how many sequences (default 600)")
    add("--kind", nargs="+", default=list(KINDS), choices=KINDS, metavar="K", help="only these kinds")
    add("--only", type=int, metavar="N", help="only the sequence named sN, with its steps printed")
    add("--min", type=float, default=99.8, metavar="PERCENT", help="exit 1 if fewer steps agree (default 99.8)")
    args = parser.parse_args()
    os.environ["WHERRY_KUBERNETES_VERSION"] = args.release

    verdicts: dict[str, list[bool | None]] = {}
    with Cluster("reference") as first, Cluster(os.path.abspath(args.wherry)) as second:
        reference, wherry = Server(first), Server(second)
        for kind in args.kind:
            reference.follow(kind)
            wherry.follow(kind)
        for index in range(args.count) if args.only is None else [args.only]:
            rng = random.Random(f"{args.seed}/{index}")
            kind = rng.choices(args.kind, [WEIGHTS.get(kind, 1) for kind in args.kind])[0]
            sequence = Sequence(rng, kind, f"s{index}")
            verdicts[sequence.name] = compare(reference, wherry, sequence, args.only is not None)
        time.sleep(2)  # for the last events
    clean = [name for name, steps in verdicts.items() if all(steps)]
    unlike = {name: found for name in clean if (found := difference(reference.events[name], wherry.events[name]))}
    for name, found in unlike.items():
        print(f"the watch events of {name} differ at {found}")
    judged = [verdict for steps in verdicts.values() for verdict in steps if verdict is not None]
    percent = 100 * sum(judged) / len(judged)
    print(f"watch events agree in {len(clean) - len(unlike)} of {len(clean)} sequences")
    print(f"steps that agree: {sum(judged)} of {len(judged)} ({percent:.2f}%)")
    return int(percent < args.min)


if __name__ == "__main__":
    sys.exit(main())
