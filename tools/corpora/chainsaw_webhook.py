"""Run Kyverno's end-to-end tests with the real chainsaw, against kube-apiserver with `wherry policy serve`.

    cargo xtask webhook PATH/TO/chainsaw CORPUS... [--only REGEX] [--every N] [--need PERCENT] [--logs FOLDER]

It takes the same tests as `cargo xtask chainsaw`. Tests that need the same set-up share a
cluster, one after the other, until one fails. Those that name another server are left out, and count as failed.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cluster import Cluster, tools
from corpora import chainsaw
from harness.api import Api
from harness.definitions import CRDS
from harness.webhook import Installation, housekeeping

OTHER_SERVERS = re.compile(rb"\burl:|clientConfig:|kind: APIService")
ONLY_FOR_WHERRY = ("--in-memory", "--profile", "--emulated-version")


@dataclass(frozen=True)
class Setup:
    server_flags: tuple[str, ...]
    engine_flags: tuple[str, ...]
    grants: str


def text_of(corpus: Path, test: str) -> bytes:
    folder = (corpus / test).parent if test.startswith("policies/") else corpus / test
    return b"".join(file.read_bytes() for file in folder.rglob("*.yaml"))


def setup_for(test: str, text: bytes) -> Setup:
    """The flags of wherry as a server, shared out between the two programs."""
    flags = [it for it in chainsaw.flags_for(test, text) if not it.startswith(ONLY_FOR_WHERRY)]
    server = [it for it in flags if it.startswith(("--feature-gates", "--runtime-config"))]
    engine = [it for it in flags if it not in server] + ["--httpAllowlist=127.0.0.1"]
    grants = "stock" if "/rbac/" in test else "library" if test.startswith("policies/") else "conformance"
    return Setup(tuple(server), tuple(engine), grants)


@contextlib.contextmanager
def installed(model: Cluster, wherry: str, setup: Setup) -> Iterator[Installation]:
    with (
        chainsaw.SharedKeys(model, *setup.server_flags) as cluster,
        housekeeping(cluster, "serviceaccount", "root-ca-cert-publisher"),
        Installation(cluster, wherry) as engine,
    ):
        engine.install("crds,accounts,rbac", *setup.engine_flags)
        admin = Api(cluster)
        chainsaw.grant(admin, {"library": chainsaw.LIBRARY, "conformance": chainsaw.CONFORMANCE}.get(setup.grants, {}))
        settings = {"data": {"generateSuccessEvents": "true"}}
        path = "/api/v1/namespaces/kyverno/configmaps/kyverno"
        admin.must("PATCH", path, settings, content_type="application/merge-patch+json")
        admin.must("POST", "/apis/apps/v1/namespaces/kube-system/deployments", chainsaw.DNS)
        engine.wait_until_aggregated()
        engine.start(*setup.engine_flags).wait_until_ready()
        engine.wait_until_registered()
        yield engine


def run(engine: Installation, program: str, corpus: Path, test: str, patience: int) -> str:
    """What went wrong, or nothing."""
    text, cluster = text_of(corpus, test), engine.cluster
    for group, document in chainsaw.library_definitions(corpus) if test.startswith("policies/") else []:
        if group in text and b"clientConfig:" not in document:
            Api(cluster).raw("POST", CRDS, document, content_type="application/yaml")
    # A schedule comes round once a minute.
    patience += 60 if b"schedule:" in text else 0
    timeouts = [f"--{step}-timeout={patience}s" for step in ("apply", "assert", "error", "delete", "cleanup", "exec")]
    environment = {**os.environ, "KUBECONFIG": str(cluster.kubeconfig), "PATH": f"{tools()}:{os.environ['PATH']}"}
    options = ["--template=false"] if test.startswith("chainsaw/") and chainsaw.ENCLOSED.search(text) else []
    folder = chainsaw.unskipped(corpus, test, Path(tempfile.mkdtemp(dir=cluster.dir)))
    command = [program, "test", "--no-color", *timeouts, *options, str(folder)]
    try:
        done = subprocess.run(
            command,
            env=environment,
            cwd=cluster.dir,
            text=True,
            timeout=600,
            check=False,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except subprocess.TimeoutExpired:
        return "timed out"
    if done.returncode == 0 and re.search(r"Passed +tests [1-9]", done.stdout):
        return ""
    pending = Api(cluster).must("GET", "/apis/kyverno.io/v2/updaterequests")["items"]
    return f"{done.stdout}\n{json.dumps([it.get('status') for it in pending])}\n{engine.logs()}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("wherry", "chainsaw"):
        parser.add_argument(name, type=os.path.abspath)
    parser.add_argument("corpora", nargs="+", type=lambda path: Path(path).resolve(), metavar="corpus")
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only every Nth test")
    parser.add_argument("--need", type=float, default=97, metavar="PERCENT", help="how many must pass")
    parser.add_argument("--patience", type=int, default=20, help="seconds that a step may wait")
    parser.add_argument("--logs", type=Path, help="where to keep the output of each test that fails")
    args = parser.parse_args()
    corpora = chainsaw.api_only_tests(args.corpora)
    tests = [test for test in corpora if re.search(args.only, test)][:: args.every]
    waiting: dict[Setup, list[str]] = defaultdict(list)
    for test in tests:
        text = text_of(corpora[test], test)
        if chainsaw.REACHES_OUTSIDE.search(text) or OTHER_SERVERS.search(text):
            print("LEFT OUT", test)
        else:
            waiting[setup_for(test, text)].append(test)

    passed = 0
    with Cluster("reference") as model:
        model.kill()
        for setup, left in waiting.items():
            while left:
                with installed(model, args.wherry, setup) as engine:
                    while left and not (
                        problem := run(engine, args.chainsaw, corpora[left[0]], left[0], args.patience)
                    ):
                        passed += 1
                        print("ok", left.pop(0), flush=True)
                if left:
                    test = left.pop(0)
                    print("FAIL", test, flush=True)
                    if args.logs:
                        args.logs.mkdir(parents=True, exist_ok=True)
                        (args.logs / test.replace("/", "_")).write_text(problem)
    print(f"chainsaw: {passed} of {len(tests)} passed")
    return 0 if tests and 100 * passed >= args.need * len(tests) else 1


if __name__ == "__main__":
    sys.exit(main())
