"""Compare the openshift profile's plugins and authorizers with OpenShift's own kube-apiserver, on generated requests.

    cargo xtask openshift PATH/TO/kube-apiserver MANIFESTS [--count N] [--seed N] [--only REGEX] [--record]

The server is MicroShift's build, on the release in WHERRY_KUBERNETES_VERSION. The folder MANIFESTS has OpenShift's
`crds`, its stock `scc` and their `rbac`. `--record` writes some of each suite's answers for `cargo test` to replay.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cluster import ADMIN_TOKEN, Cluster, release, tools
from harness.api import Api
from openshift import access, constraints, network, validators, workloads
from openshift.suite import Dice, Step, Suite

RECORDINGS = Path(__file__).resolve().parents[2] / "tests/openshift/recorded"
RECORDED_CASES = 40
# That build gives these no informers.
UNWIRED = [
    "autoscaling.openshift.io/ManagementCPUsOverride",
    "authorization.openshift.io/RestrictSubjectBindings",
    "quota.openshift.io/ClusterResourceQuota",
    "image.openshift.io/ImagePolicy",
]
PLUGIN_SETTINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "autoscaling.openshift.io/ClusterResourceOverride": (
        "ClusterResourceOverrideConfig",
        {"memoryRequestToLimitPercent": 33, "limitCPUToMemoryPercent": 200, "cpuRequestToLimitPercent": 25},
    ),
    "autoscaling.openshift.io/RunOnceDuration": ("RunOnceDurationConfig", {"activeDeadlineSecondsOverride": 60}),
    "scheduling.openshift.io/PodNodeConstraints": (
        "PodNodeConstraintsConfig",
        {"nodeSelectorLabelBlacklist": ["gpu", "rack"]},
    ),
    "network.openshift.io/ExternalIPRanger": (
        "ExternalIPRangerAdmissionConfig",
        {"externalIPNetworkCIDRs": ["192.0.2.0/24", "!192.0.2.8/29"]},
    ),
    "network.openshift.io/RestrictedEndpointsAdmission": (
        "RestrictedEndpointsAdmissionConfig",
        {"restrictedCIDRs": ["10.96.0.0/16", "10.128.0.0/14"]},
    ),
    "route.openshift.io/IngressAdmission": ("IngressAdmissionConfig", {}),
}
# The real cluster's other server takes the domain from the Ingress `cluster`.
HOSTS = {"route.openshift.io/RouteHostAssignment": ("HostAssignmentAdmissionConfig", {"domain": "apps.cluster.test"})}
# As OpenShift's operator sets it.
POD_SECURITY = {
    "apiVersion": "pod-security.admission.config.k8s.io/v1",
    "kind": "PodSecurityConfiguration",
    "defaults": {"enforce": "privileged", "audit": "restricted", "warn": "restricted"},
}
RUNS = {
    "stock": [*access.SUITES, *validators.SUITES, *network.SUITES, *workloads.SUITES, *constraints.SUITES],
    "configured": [*network.CONFIGURED_SUITES, *workloads.CONFIGURED_SUITES],
}


def configuration(run: str, **more_plugins: tuple[str, dict[str, Any]]) -> dict[str, Any]:
    plugins = {**(PLUGIN_SETTINGS if run == "configured" else {}), **more_plugins}
    embedded = {
        name: {"configuration": {"apiVersion": f"{name.partition('/')[0]}/v1", "kind": kind, **settings}}
        for name, (kind, settings) in plugins.items()
    }
    selector = {"projectConfig": {"defaultNodeSelector": "pool=apps"}} if run == "configured" else {}
    head = {"apiVersion": "kubecontrolplane.config.openshift.io/v1", "kind": "KubeAPIServerConfig"}
    return {**head, "admission": {"pluginConfig": embedded}, **selector}


@contextmanager
def openshift(run: str, manifests: Path) -> Iterator[Cluster]:
    cluster = Cluster(
        "reference",
        "--authorization-mode=Scope,SystemMasters,RBAC,Node",
        f"--disable-admission-plugins={','.join(UNWIRED)}",
    )
    settings = configuration(run, **HOSTS)
    settings["admission"]["pluginConfig"]["PodSecurity"] = {"configuration": POD_SECURITY}
    (cluster.dir / "openshift.json").write_text(
        json.dumps(
            {
                **settings,
                "servingInfo": {"bindAddress": f"127.0.0.1:{cluster.port}"},
                "servicesSubnet": "10.96.0.0/16",
                "serviceAccountPublicKeyFiles": [str(cluster.dir / "sa.key")],
            }
        )
    )
    cluster.flags.append(f"--openshift-config={cluster.dir}/openshift.json")
    with cluster:
        kubectl = [str(tools() / "kubectl"), f"--kubeconfig={cluster.kubeconfig}", f"--cache-dir={cluster.dir}/cache"]
        for words in (
            f"create --validate=false -f {manifests}/crds",
            "wait --for=condition=Established crd --all",
            f"create --validate=false -f {manifests}/scc -f {manifests}/rbac",
        ):
            subprocess.run([*kubectl, *words.split()], check=True, stdout=subprocess.DEVNULL)
        yield cluster


def value_at(node: Any, path: str) -> Any:
    for key in path.split("."):
        if isinstance(node, list):
            node = node[int(key)] if int(key) < len(node) else None
        else:
            node = node.get(key) if node else None
    return node


def answer(api: Api, step: Step, with_message: bool) -> dict[str, Any]:
    """`crates/wherry/tests/files/openshift_recordings.rs` has the same."""
    method, path = step["request"].split(" ")
    body = step.get("body")
    patch_type = "json-patch+json" if isinstance(body, list) else "merge-patch+json"
    headers = {
        "Authorization": f"Bearer {ADMIN_TOKEN}",
        "Content-Type": f"application/{patch_type if method == 'PATCH' else 'json'}",
    }
    headers |= {"Impersonate-User": step["as"]} if "as" in step else {}
    api.connection.request(method, path, None if body is None else json.dumps(body), headers)
    response = api.connection.getresponse()
    answered = json.loads(response.read())
    if response.status >= 300:
        return {"code": response.status, **({"message": answered["message"]} if with_message else {})}
    kept = {path: value_at(answered, path) for path in step.get("keep", ())}
    return {"code": response.status, "warnings": response.headers.get_all("Warning", []), "kept": kept}


def compare(suite: Suite, theirs: Api, ours: Api, options: argparse.Namespace, recording: list[Step]) -> bool:
    dice = Dice(f"{suite.name} {options.seed}")
    for step in suite.set_up(dice):
        # A pod needs the grants before it to have reached the real server's caches.
        time.sleep(0.1 * ("as" in step))
        answer(theirs, step, False)
        answer(ours, step, False)
        recording.append(step)
    if not re.search(options.only, suite.name):
        return True
    time.sleep(1)
    differing, admitted = [], 0
    for number in range(options.count):
        step = suite.case(dice)
        wanted, got = (answer(api, step, suite.compares_messages) for api in (theirs, ours))
        admitted += wanted["code"] < 300
        if wanted != got:
            differing.append((step, *(answer(api, step, True) for api in (theirs, ours))))
        elif number < RECORDED_CASES:
            recording.append({**step, "answer": wanted})
    for step, wanted, got in sorted(differing, key=lambda it: len(str(it[0])))[: options.show]:
        print(f"  {json.dumps(step)}\n    OpenShift: {json.dumps(wanted)}\n    wherry:    {json.dumps(got)}")
    percent = 100 * (1 - len(differing) / options.count)
    print(f"{suite.name}: {percent:.1f}% of {options.count} agree, {admitted} succeed", flush=True)
    return percent >= options.min


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("wherry", "server", "manifests"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    for name, default in (("count", 300), ("seed", 1), ("show", 3), ("min", 99)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    os.environ[f"REFERENCE_APISERVER_{release().replace('.', '_')}"] = str(options.server)
    outcomes = []
    for run, suites in RUNS.items():
        if not any(re.search(options.only, suite.name) for suite in suites):
            continue
        recording: list[Step] = [{"release": release(), "openshiftConfig": configuration(run)}]
        with tempfile.NamedTemporaryFile("w") as file, openshift(run, options.manifests) as theirs:
            print(json.dumps(configuration(run)), file=file, flush=True)
            with Cluster(
                str(options.wherry), "--profile=openshift", f"--openshift-config={file.name}", "--in-memory"
            ) as ours:
                outcomes += [compare(suite, Api(theirs), Api(ours), options, recording) for suite in suites]
        if options.record:
            lines = (json.dumps(step, separators=(",", ":")) + "\n" for step in recording)
            (RECORDINGS / f"{run}-{release()}.jsonl").write_text("".join(lines))
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
