"""Edit each base object, and ask `wherry check --cluster` and `kubectl apply --dry-run=server` about the reference.

    cargo xtask edits [--seed N] [--only KIND...] [--min PERCENT]

It fails if they agree on fewer edits than that, under either kind of apply, or if wherry made any request but a read.
"""

import argparse
import itertools
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster import Cluster, tools
from harness.api import Api
from parity import bases
from parity.cases import Generator

OBJECTS = Path(__file__).resolve().parents[2] / "tests/parity/objects"
APPLIES = {"client-side": [], "server-side": ["--server-side"]}
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["ResponseStarted", "ResponseComplete"],
    "rules": [{"level": "Metadata", "users": ["admin"]}],
}
APPLIED = re.compile(
    r"(?m)^(\w+)[^/\n]*/(.*) (?:created|configured|unchanged|serverside-applied)(?: \(server dry run\))?$"
)


@dataclass
class Edit:
    label: str
    kind: str
    manifest: Any
    theirs: bool = False
    ours: bool = False
    said: str = ""

    @property
    def key(self) -> tuple[str, str]:
        """As kubectl prints it."""
        return str(self.manifest.get("kind")).lower(), str(self.manifest["metadata"]["name"])


def kubectl(cluster: Cluster, manifests: list[Any], *flags: str) -> str:
    command = [str(tools() / "kubectl"), f"--kubeconfig={cluster.kubeconfig}", f"--cache-dir={cluster.dir}/cache"]
    with tempfile.TemporaryDirectory() as folder:
        # A file each, since kubectl gives up on a stream at the first document that it cannot read.
        for number, manifest in enumerate(manifests):
            Path(folder, f"{number:04}.json").write_text(json.dumps(manifest))
        return subprocess.run(
            [*command, "apply", "-f", folder, *flags], capture_output=True, text=True, check=False
        ).stdout


def manifest_of(base: bases.Base) -> Any:
    place = {"namespace": base.namespace} if base.namespace else {}
    return {**base.body, "metadata": {**base.body["metadata"], **place}}


def stage(cluster: Cluster, flags: list[str], kinds: list[str], seed: int) -> list[Edit]:
    """Applies the base objects, and returns their edits."""
    api = Api(cluster)
    catalog = bases.read_catalog(lambda url: api.must("GET", url))
    stored = [it for it in bases.load(OBJECTS, catalog) if it.persisted and it.body["metadata"].get("name")]
    stored = [it for it in stored if not kinds or it.kind in kinds]
    for namespace in {it.namespace for it in stored if it.namespace}:
        api.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        api.call("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": "default"}})
    kubectl(cluster, [it.crd for it in stored if it.crd], *flags)
    kubectl(cluster, [manifest_of(it) for it in stored], *flags)
    generator, edits = Generator(catalog["schemas"], seed), []
    for base in stored:
        for case in (it for it in generator.cases(base) if it.operation == "update"):
            manifest = case.applied(manifest_of(base))
            # Without a name, kubectl's answer cannot be told from the others'.
            if isinstance(manifest.get("metadata"), dict) and manifest["metadata"].get("name"):
                edits.append(Edit(f"{base.file}: {case}", base.kind, manifest))
    return edits


def rounds(edits: list[Edit]) -> Iterator[list[Edit]]:
    """In each, no two have the same kind and name."""
    by_key = defaultdict(list)
    for edit in edits:
        by_key[edit.key].append(edit)
    return ([it for it in each if it] for each in itertools.zip_longest(*by_key.values()))


def ask_kubectl(cluster: Cluster, edits: list[Edit], flags: list[str]) -> None:
    for each in rounds(edits):
        applied = set(APPLIED.findall(kubectl(cluster, [it.manifest for it in each], "--dry-run=server", *flags)))
        for edit in each:
            edit.theirs = edit.key in applied


def ask_wherry(wherry: str, cluster: Cluster, edits: list[Edit], flags: list[str]) -> None:
    """A folder for each edit keeps them apart. One kind at a time, so that none lends another its edited definition."""
    for kind in sorted({it.kind for it in edits}):
        own = [it for it in edits if it.kind == kind]
        with tempfile.TemporaryDirectory() as folder:
            for number, edit in enumerate(own):
                Path(folder, str(number)).mkdir()
                Path(folder, str(number), "edit.json").write_text(json.dumps(edit.manifest))
            command = [wherry, "check", ".", "--cluster", f"--kubeconfig={cluster.kubeconfig}", "-o", "json", *flags]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if not done.stdout:
            raise SystemExit(done.stderr)
        for checked in json.loads(done.stdout)["objects"]:
            # A dry run tries no pod.
            errors = [it["message"] for it in checked["findings"] if it["severity"] == "error" and not it["made"]]
            edit = own[int(Path(checked["file"]).parent.name)]
            edit.ours, edit.said = not errors, "; ".join(errors)


def compare(wherry: str, flags: list[str], kinds: list[str], seed: int) -> tuple[list[Edit], set[str]]:
    """The edits with both verdicts, and the verbs of wherry's requests."""
    with tempfile.TemporaryDirectory() as folder:
        policy, log = Path(folder, "policy.json"), Path(folder, "audit.log")
        policy.write_text(json.dumps(AUDIT_POLICY))
        with Cluster("reference", f"--audit-policy-file={policy}", f"--audit-log-path={log}") as cluster:
            edits = stage(cluster, flags, kinds, seed)
            earlier = len(log.read_text().splitlines())
            ask_wherry(wherry, cluster, edits, flags)
            verbs = {json.loads(line)["verb"] for line in log.read_text().splitlines()[earlier:]}
            ask_kubectl(cluster, edits, flags)
    return edits, verbs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wherry", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", default=[], metavar="KIND")
    parser.add_argument("--min", type=float, default=99.5, metavar="PERCENT")
    options = parser.parse_args()
    has_failed = False
    for name, flags in APPLIES.items():
        edits, verbs = compare(str(options.wherry.resolve()), flags, options.only, options.seed)
        differing = [it for it in edits if it.ours != it.theirs]
        for edit in differing:
            print(f"  {edit.label}: only {'wherry' if edit.ours else 'kubectl'} admits it. {edit.said[:300]}")
        percent, refused = 100 * (1 - len(differing) / len(edits)), sum(not it.theirs for it in edits)
        print(
            f"{name}: {percent:.2f}% of {len(edits)} edits agree; kubectl refuses {refused}; verbs: {sorted(verbs)}",
            flush=True,
        )
        has_failed |= percent < options.min or not verbs <= {"get", "list", "watch"}
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
