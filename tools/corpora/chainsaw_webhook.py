"""Run Kyverno's end-to-end tests with the real chainsaw, against kube-apiserver with `wherry policy serve`.

    cargo xtask webhook PATH/TO/chainsaw CORPUS... [--only REGEX] [--jobs N] [--need PERCENT] [--logs FOLDER]

It takes the same tests as `cargo xtask chainsaw`. Tests that need the same set-up share a cluster, one after the other,
until one fails. Those that name another server are left out, and count as failed.
"""

import argparse
import contextlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cluster import Cluster
from corpora import chainsaw
from harness.api import Api
from harness.webhook import Installation, housekeeping

# The `url` of a custom resource in the library's tests is only data.
OTHER_SERVERS = re.compile(rb"(?s)apiCall:.*\burl:|clientConfig:|kind: APIService")
ONLY_FOR_WHERRY = ("--in-memory", "--profile", "--emulated-version")
TESTS_PER_BATCH = 60


@dataclass(frozen=True)
class Setup:
    server_flags: tuple[str, ...]
    engine_flags: tuple[str, ...]
    rights: str


def setup_for(test: str, text: bytes) -> Setup:
    """The flags of wherry as a server, shared out between the two programs."""
    flags = [it for it in chainsaw.flags_for(test, text) if not it.startswith(ONLY_FOR_WHERRY)]
    server = [it for it in flags if it.startswith(("--feature-gates", "--runtime-config"))]
    engine = [it for it in flags if it not in server] + ["--httpAllowlist=127.0.0.1"]
    return Setup(tuple(server), tuple(engine), chainsaw.rights_for(test))


@contextlib.contextmanager
def installed(model: Cluster, wherry: str, setup: Setup) -> Iterator[Installation]:
    with (
        chainsaw.SharedKeys(model, *setup.server_flags) as cluster,
        housekeeping(cluster, "serviceaccount", "root-ca-cert-publisher", "pvc-protection", "pv-protection"),
        Installation(cluster, wherry) as engine,
    ):
        engine.install("crds,accounts,rbac", *setup.engine_flags)
        chainsaw.prepare(cluster, setup.rights)
        engine.wait_until_aggregated()
        engine.start(*setup.engine_flags).wait_until_ready()
        engine.wait_until_registered()
        yield engine


def run_batch(args: argparse.Namespace, model: Cluster, setup: Setup, tests: list[tuple[Path, str]]) -> int:
    """How many passed."""
    passed, left = 0, list(tests)
    while left:
        with installed(model, args.wherry, setup) as engine:
            while left:
                corpus, test = left.pop(0)
                # chainsaw would delete one of its own, which costs the server more than most tests.
                namespace = f"chainsaw-{len(left)}"
                Api(engine.cluster).namespace(namespace)
                if problem := chainsaw.run(args, engine.cluster, corpus, test, f"--namespace={namespace}"):
                    chainsaw.report_failure(args, test, problem + engine.logs())
                    break
                print("ok", test, flush=True)
                passed += 1
    return passed


def main() -> int:
    parser = chainsaw.parser_for(__doc__, jobs=4, patience=30)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only every Nth test")
    parser.add_argument("--need", type=float, default=97, metavar="PERCENT", help="how many must pass")
    args = parser.parse_args()
    corpora = chainsaw.api_only_tests(args.corpora)
    tests = [test for test in corpora if re.search(args.only, test)][:: args.every]
    waiting: dict[Setup, list[tuple[Path, str]]] = defaultdict(list)
    for test in tests:
        text = chainsaw.text_of(corpora[test], test)
        if chainsaw.REACHES_OUTSIDE.search(text) or OTHER_SERVERS.search(text):
            print("LEFT OUT", test)
        else:
            waiting[setup_for(test, text)].append((corpora[test], test))

    with Cluster("reference") as model, ThreadPoolExecutor(args.jobs) as pool:
        model.kill()
        batches = [
            pool.submit(run_batch, args, model, setup, alike[first : first + TESTS_PER_BATCH])
            for setup, alike in waiting.items()
            for first in range(0, len(alike), TESTS_PER_BATCH)
        ]
        passed = sum(batch.result() for batch in batches)
    print(f"chainsaw: {passed} of {len(tests)} passed")
    return 0 if tests and 100 * passed >= args.need * len(tests) else 1


if __name__ == "__main__":
    sys.exit(main())
