"""Run seeded pairs of a classic policy and a resource through `wherry policy apply` and the kyverno CLI 1.19.

    cargo xtask pairs PATH/TO/kyverno [OPTION...]

A pair agrees if each rule has the same verdict and the final objects are equal. A difference that known.py does not
account for is printed, and fails the run. Nothing is dialled.
"""

import argparse
import json
import os
import sys
from collections import Counter
from random import Random

from pairs import known, policies, resources, runs
from pairs.resources import Json

RESOURCES_PER_POLICY = 5
# Each policy is held against every resource of its batch, so a larger one costs more than a new process.
POLICIES_PER_BATCH = 20


def draw(seed: int, index: int) -> tuple[str, Json, list[Json]]:
    """A family's name, a policy, and the resources in the namespace that it alone matches."""
    rng = Random(f"{seed}/{index}")
    family = rng.choices(list(policies.FAMILIES), list(policies.FAMILIES.values()))[0]
    make = resources.widget if family in policies.ON_WIDGETS else resources.workload
    policy, drawn = policies.policy(rng, family, f"n{index}"), [make(rng) for _ in range(RESOURCES_PER_POLICY)]
    for number, resource in enumerate(drawn):
        resource["metadata"] |= {"name": f"n{index}-{number}", "namespace": f"n{index}"}
    return family.__name__, policy, drawn


def compare(kyverno: str, wherry: str, drawn: list[tuple[str, Json, list[Json]]]) -> list[known.Pair]:
    inputs = [(family, policy, resource) for family, policy, own in drawn for resource in own]
    rules, objects = [policy for _, policy, _ in drawn], [resource for _, _, resource in inputs]
    doubted = [index for index, (_, policy, it) in enumerate(inputs) if known.faults_of_autogen(policy, it)]
    theirs = runs.apply([kyverno], rules, objects + [resources.pod_of(objects[index]) for index in doubted])
    ours = runs.apply([wherry, "policy"], rules, objects)
    for_pods = dict(zip(doubted, theirs[len(objects):]))
    return [known.Pair(*it, theirs[index], ours[index], for_pods.get(index)) for index, it in enumerate(inputs)]


def show(pair: known.Pair) -> None:
    print(f"{pair.resource['metadata']['name']} ({pair.family}) differs")
    print(f"  policy:   {json.dumps(pair.policy)}\n  resource: {json.dumps(pair.resource)}")
    for name, answer in (("kyverno", pair.theirs), ("wherry", pair.ours)):
        final = json.dumps(answer.final, sort_keys=True) if pair.theirs.final != pair.ours.final else ""
        print(f"  {name}: {answer.verdicts} {answer.messages} {final}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("wherry")
    add("kyverno")
    add("--seed", type=int, default=1, metavar="N")
    add("--count", type=int, default=5000, metavar="N", help="how many pairs (default 5000)")
    add("--only", type=int, metavar="N", help="only the policy named nN, with its known differences printed too")
    args = parser.parse_args()

    indexes = range(-(-args.count // RESOURCES_PER_POLICY)) if args.only is None else [args.only]
    tally: Counter[str] = Counter()
    meant: Counter[str] = Counter()
    verdicts: Counter[str] = Counter()
    for start in range(0, len(indexes), POLICIES_PER_BATCH):
        drawn = [draw(args.seed, index) for index in indexes[start:start + POLICIES_PER_BATCH]]
        for pair in compare(os.path.abspath(args.kyverno), os.path.abspath(args.wherry), drawn):
            verdicts.update(list(pair.theirs.verdicts.values()) or ["no result"])
            reasons = known.reasons(pair)
            tally["unknown" if reasons is None else "meant" if reasons else "equal"] += 1
            meant.update(reasons or [])
            if reasons is None or reasons and args.only is not None:
                show(pair)
    print("the verdicts of kyverno:", ", ".join(f"{count} {name}" for name, count in verdicts.most_common()))
    for reason, count in meant.most_common():
        print(f"{count:5}  {reason}")
    print(f"of {tally.total()} pairs, {tally['equal']} agree, {tally['meant']} differ for these reasons, "
          f"and {tally['unknown']} for no known one")
    return int(tally["unknown"] > 0)


if __name__ == "__main__":
    sys.exit(main())
