"""Run Kyverno's end-to-end tests with the real chainsaw, each against a wherry of its own.

    cargo xtask chainsaw PATH/TO/chainsaw CORPUS... [--only REGEX] [--jobs N] [--logs FOLDER] [--known-failures FILE]

Each CORPUS holds `chainsaw/NEEDS.tsv`, whose rows marked `api-only` are run. Of a test that several have, the last
counts. Tests that name a registry, a transparency log or another server are left out, and count as failed. Exactly
those that --known-failures lists must fail.
"""

import argparse
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import ADMIN_TOKEN, Cluster, tools
from corpora import known_failures
from harness.api import Api
from harness.definitions import CRDS

RBAC = "/apis/rbac.authorization.k8s.io/v1"
REACHES_OUTSIDE = re.compile(
    rb"imageRegistry:|verifyImages:|[gG]etMetadata\(|rekor:|keyless:|kind: \w*ImageValidatingPolicy|http\.\w+\("
)
MUTATING_POLICY = re.compile(rb"admissionregistration.k8s.io/(v1\w+)\s+kind: MutatingAdmissionPolicy")
# chainsaw would evaluate such a CEL expression as its own, and send the server a boolean.
ENCLOSED = re.compile(rb"(?m)expression: '\([^()]*\)'$")
# A definition's webhook, which no server runs here.
CONVERSION = re.compile(rb"(?m)^  conversion:\n(?:   .*\n?)*")
SKIP = re.compile(r"(?m)^  skip: true\n")
READ, WRITE = ["get", "list", "watch"], ["create", "update", "patch", "delete"]
TOUCHED = [
    "configmaps",
    "networkpolicies",
    "resourcequotas",
    "secrets",
    "roles",
    "rolebindings",
    "limitranges",
    "namespaces",
    "nodes",
    "nodes/status",
    "pods",
    "policies",
    "policies/status",
]
# A test expects no rights on another group's resource of the same name.
ONLY_IN_GROUP = {"policies": "kyverno.io", "policies/status": "kyverno.io"}

# A kind cluster has it from the start, and a test expects scans to find it.
DNS_POD = {"metadata": {"labels": {"k8s-app": "kube-dns"}}, "spec": {"containers": [{"name": "dns", "image": "dns:1"}]}}
DNS = {
    "metadata": {"name": "coredns"},
    "spec": {"selector": {"matchLabels": {"k8s-app": "kube-dns"}}, "template": DNS_POD},
}

Grants = dict[str, tuple[list[str], list[str]]]

# What each identity may do besides its stock rights. The tests take such a set-up for granted.
CONFORMANCE: Grants = {
    "admission": (TOUCHED, READ),
    "background": (TOUCHED, READ + WRITE),
    "reports": (TOUCHED, READ),
    "cleanup": (["pods"], READ + WRITE),
}
LIBRARY: Grants = {"admission": (["*"], READ), "background": (["*"], ["*"]), "cleanup": (["*"], ["*"])}
GRANTS = {"stock": {}, "library": LIBRARY, "conformance": CONFORMANCE}


class SharedKeys(Cluster):
    """Takes its keys from another cluster, since making them costs more than most tests."""

    def __init__(self, model: Cluster, *flags: str) -> None:
        super().__init__(model.server, *flags)
        self.model = model

    def _write_credentials(self) -> None:
        for name in ("sa.key", "tls.key", "tls.crt"):
            shutil.copy(self.model.dir / name, self.dir)
        # The administrator of a kind cluster, whom some tests name.
        (self.dir / "tokens.csv").write_text(
            f'{ADMIN_TOKEN},kubernetes-admin,1,"system:masters,kubeadm:cluster-admins"\n'
        )
        self.kubeconfig.write_text(self.model.kubeconfig.read_text().replace(self.model.url, self.url))


def flags_for(test: str, text: bytes) -> list[str]:
    flags = ["--in-memory", "--profile=standard", "--omitEvents="]
    if "policy-exceptions-disabled" not in test:
        flags += ["--enablePolicyException", "--exceptionNamespace=*"]
    if "openreports" in test:
        flags.append("--openreportsEnabled")
    if "mutating-admission-policy" in test:
        flags += ["--generateMutatingAdmissionPolicy", "--mutatingAdmissionPolicyReports"]
    if older := MUTATING_POLICY.search(text):
        flags += [
            "--emulated-version=1.34",
            "--feature-gates=MutatingAdmissionPolicy=true",
            f"--runtime-config=admissionregistration.k8s.io/{older[1].decode()}=true",
        ]
    else:
        flags.append("--emulated-version=1.36")
    return flags


def rights_for(test: str) -> str:
    return "stock" if "/rbac/" in test else "library" if test.startswith("policies/") else "conformance"


def grant(admin: Api, grants: Grants) -> None:
    for identity, (resources, verbs) in grants.items():
        metadata = {"name": f"tests-{identity}"}
        rules = [{"apiGroups": [ONLY_IN_GROUP.get(it, "*")], "resources": [it], "verbs": verbs} for it in resources]
        admin.must("POST", f"{RBAC}/clusterroles", {"metadata": metadata, "rules": rules})
        admin.must(
            "POST",
            f"{RBAC}/clusterrolebindings",
            {
                "metadata": metadata,
                "roleRef": {"kind": "ClusterRole", **metadata},
                "subjects": [
                    {"kind": "ServiceAccount", "namespace": "kyverno", "name": f"kyverno-{identity}-controller"}
                ],
            },
        )


def unskipped(corpus: Path, test: str, scratch: Path) -> Path:
    """The test's folder, or a copy without the mark with which Kyverno skips it."""
    text = (corpus / test / "chainsaw-test.yaml").read_text()
    if not SKIP.search(text):
        return corpus / test
    copy = scratch / test
    copy.mkdir(parents=True)
    (scratch / "chainsaw/_step-templates").symlink_to(corpus / "chainsaw/_step-templates")
    for file in (corpus / test).iterdir():
        shutil.copyfile(file, copy / file.name)
    (copy / "chainsaw-test.yaml").write_text(SKIP.sub("", text))
    return copy


@functools.cache
def library_definitions(corpus: Path) -> list[tuple[bytes, bytes]]:
    """The CRDs that the library's tests take to be installed, each with its group."""
    files = sorted((corpus / "policies/.chainsaw/crds").glob("*.yaml"))
    documents = (document for file in files for document in re.split(rb"(?m)^---.*$", file.read_bytes()))
    return [(group[1], document) for document in documents if (group := re.search(rb"(?m)^  group: *(\S+)", document))]


def text_of(corpus: Path, test: str) -> bytes:
    folder = (corpus / test).parent if test.startswith("policies/") else corpus / test
    return b"".join(file.read_bytes() for file in folder.rglob("*.yaml"))


def prepare(cluster: Cluster, rights: str) -> None:
    """What the tests of Kyverno's own cluster take for granted."""
    admin = Api(cluster)
    grant(admin, GRANTS[rights])
    settings = {"data": {"generateSuccessEvents": "true"}}
    path = "/api/v1/namespaces/kyverno/configmaps/kyverno"
    admin.must("PATCH", path, settings, content_type="application/merge-patch+json")
    admin.must("POST", "/apis/apps/v1/namespaces/kube-system/deployments", DNS)


def run(args: argparse.Namespace, cluster: Cluster, corpus: Path, test: str, *more: str) -> str:
    """What went wrong, or nothing."""
    text, is_library = text_of(corpus, test), test.startswith("policies/")
    for group, document in library_definitions(corpus) if is_library else []:
        if group in text:
            Api(cluster).raw("POST", CRDS, CONVERSION.sub(b"", document), content_type="application/yaml")
    # A schedule comes round once a minute.
    patience = args.patience + (60 if b"schedule:" in text else 0)
    options = [f"--{step}-timeout={patience}s" for step in ("apply", "assert", "error", "delete", "cleanup", "exec")]
    if not is_library and ENCLOSED.search(text):
        options.append("--template=false")
    folder = unskipped(corpus, test, Path(tempfile.mkdtemp(dir=cluster.dir)))
    try:
        done = subprocess.run(
            [args.chainsaw, "test", "--no-color", *options, *more, str(folder)],
            env={**os.environ, "KUBECONFIG": str(cluster.kubeconfig), "PATH": f"{os.environ['PATH']}:{tools()}"},
            cwd=cluster.dir,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=600,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return "timed out"
    if done.returncode == 0 and re.search(r"Passed +tests [1-9]", done.stdout):
        return ""
    pending = Api(cluster).must("GET", "/apis/kyverno.io/v2/updaterequests")["items"]
    return f"{done.stdout}\n{json.dumps([it.get('status') for it in pending])}\n"


def run_alone(args: argparse.Namespace, model: Cluster, corpus: Path, test: str) -> str:
    text = text_of(corpus, test)
    if REACHES_OUTSIDE.search(text):
        return "left out: it names a registry or a transparency log"
    with SharedKeys(model, *flags_for(test, text)) as cluster:
        prepare(cluster, rights_for(test))
        problem = run(args, cluster, corpus, test)
        return problem and problem + (cluster.dir / "server.log").read_text()


def report_failure(args: argparse.Namespace, test: str, problem: str) -> None:
    print("FAIL", test, flush=True)
    if args.logs:
        args.logs.mkdir(parents=True, exist_ok=True)
        (args.logs / test.replace("/", "_")).write_text(problem)


def api_only_tests(corpora: list[Path]) -> dict[str, Path]:
    """Each with the last corpus that has it."""
    latest: dict[str, tuple[str, Path]] = {}
    for corpus in corpora:
        for line in (corpus / "chainsaw/NEEDS.tsv").read_text().splitlines():
            test, needs = line.split("\t")
            latest[test] = (needs, corpus)
    return {test: corpus for test, (needs, corpus) in latest.items() if needs == "api-only"}


def parser_for(description: str | None, *, jobs: int, patience: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("wherry", "chainsaw"):
        parser.add_argument(name, type=os.path.abspath)
    parser.add_argument("corpora", nargs="+", type=lambda path: Path(path).resolve(), metavar="corpus")
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--jobs", type=int, default=jobs)
    parser.add_argument("--patience", type=int, default=patience, help="seconds that a step may wait")
    parser.add_argument("--logs", type=Path, help="where to keep the output of each test that fails")
    return parser


def main() -> int:
    parser = parser_for(__doc__, jobs=12, patience=15)
    parser.add_argument("--known-failures", type=Path, default=known_failures.FOLDER / "chainsaw.txt", metavar="FILE")
    args = parser.parse_args()
    tests = {test: corpus for test, corpus in api_only_tests(args.corpora).items() if re.search(args.only, test)}
    known = {test for test in known_failures.read(args.known_failures) if re.search(args.only, test)}
    # The list is for the corpora of both releases together.
    if len(args.corpora) == 1:
        known &= tests.keys()

    results: dict[str, bool] = {}
    totals: Counter[str] = Counter()
    passed: Counter[str] = Counter()
    with Cluster(args.wherry, "--in-memory") as model, ThreadPoolExecutor(args.jobs) as pool:
        problems = pool.map(lambda test: run_alone(args, model, tests[test], test), tests)
        for test, problem in zip(tests, problems, strict=True):
            area = test.split("/")[1] if test.startswith("chainsaw/") else "policy library"
            results[test] = not problem
            for group in (area, f"corpus {tests[test].name}"):
                totals[group] += 1
                passed[group] += not problem
            if problem:
                report_failure(args, test, problem)
    for group, total in sorted(totals.items()):
        print(f"{group:46}{passed[group]:4} of {total}")
    print(f"chainsaw: {sum(results.values())} of {len(results)} passed")
    return known_failures.report(results, known)


if __name__ == "__main__":
    sys.exit(main())
