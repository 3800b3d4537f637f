"""Measure wherry beside the reference (kube-apiserver on etcd) on the same work, in one run.

    cargo xtask bench [--pods N] [--crds N] [--profile NAME] [--runs N]
                      [--only FIGURE ...] [--need FIGURE=RATIO ...]
    cargo xtask bench --scale                 a cluster of 5,000 nodes beside one of 500
    cargo xtask bench --churn MINUTES
    cargo xtask bench --tenants [LOAD ...]    a noisy neighbour
    python3 -m bench reference                the reference alone; needs PYTHONPATH=tools

Both servers write durably to disk, serve TLS, and authorize an ordinary user through RBAC. CPU is
user plus system time of all server processes, so it holds on a busy machine where wall time does not.
A ratio is reference / wherry: above 1, wherry is ahead. The pod figures need h2load
(Debian: nghttp2-client), and `envtest` needs Go.
"""

import argparse
import os
import subprocess
import sys
import tempfile

from bench import (
    check,
    churn,
    crds,
    latency,
    operations,
    pods,
    policies,
    policy_cli,
    profiles,
    scale,
    simulation,
    tenants,
)
from bench.workload import CACHED_PODS, USER, create_pods, medians, prepare
from cluster import Cluster, tools
from harness import ROOT
from harness.etcd import Etcd
from harness.meters import cpu_seconds, memory_mib

CRD_UNITS = {
    "crds": "ms wall until all CRDs of 100 KB are served",
    "crds_rss": "MiB resident, with those CRDs",
}
UNITS = {**pods.UNITS, "envtest": "ms for envtest to start and stop", **CRD_UNITS}
UNITS |= latency.UNITS | policy_cli.UNITS
UNITS |= policies.UNITS
UNITS |= operations.UNITS | profiles.UNITS | check.UNITS | simulation.UNITS
UNITS["etcd_create"] = "us CPU of the server alone per pod created, both on the same kind of etcd"


def measure_envtest(server: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        if server != "reference":
            subprocess.run([server, "envtest", "--dir", folder], check=True, stdout=subprocess.DEVNULL,
                           env={**os.environ, "PATH": str(tools())})
        env = {**os.environ, "KUBEBUILDER_ASSETS": str(tools()) if server == "reference" else folder}
        return {"envtest": float(subprocess.check_output(["go", "run", "./startstop"], cwd=ROOT / "go", env=env))}


def measure_crds(server: str, crd_count: int) -> dict[str, float]:
    with Cluster(server) as cluster:
        figures = {"crds": crds.install(cluster, crd_count) * 1e3, "crds_rss": memory_mib(cluster)}
        crds.check_established(cluster, crd_count)
        return figures


def measure_operations(server: str) -> dict[str, float]:
    with Cluster(server) as cluster:
        prepare(cluster)
        create_pods(cluster, 2000)
        flood = operations.flood_lease(cluster, USER, CACHED_PODS)
        return {"flood_lease": flood * 1e3, "stall_read": operations.stall_read(cluster) * 1e3}


def measure_on_etcd(server: str, pod_count: int) -> dict[str, float]:
    with Etcd() as etcd, Cluster(server, etcd.flag) as cluster:
        prepare(cluster)
        cpu = cpu_seconds(cluster)
        create_pods(cluster, pod_count)
        return {"etcd_create": (cpu_seconds(cluster) - cpu) / pod_count * 1e6}


def measure(server: str, wanted: list[str], pod_count: int, crd_count: int, profile: str) -> dict[str, float]:
    """Figures that share a server are measured together, since each builds on the work before it."""
    figures: dict[str, float] = {}
    flags = [] if server == "reference" else [f"--profile={profile}"]
    if pods.UNITS.keys() & wanted:
        figures |= pods.measure(server, pod_count, *flags)
    if latency.UNITS.keys() & wanted:
        figures |= latency.measure(server, pod_count, *flags)
    if "policy_apply" in wanted:
        figures |= policy_cli.measure(server, pod_count)
    if operations.UNITS.keys() & wanted:
        figures |= measure_operations(server)
    if "envtest" in wanted:
        figures |= measure_envtest(server)
    if CRD_UNITS.keys() & wanted:
        figures |= measure_crds(server, crd_count)
    if policies.UNITS.keys() & wanted:
        figures |= policies.measure(server, pod_count)
    if profiles.UNITS.keys() & wanted:
        figures |= profiles.measure(server)
    if check.UNITS.keys() & wanted:
        figures |= check.measure(server)
    if simulation.UNITS.keys() & wanted:
        figures |= simulation.measure(server, wanted, pod_count)
    if "etcd_create" in wanted:
        figures |= measure_on_etcd(server, pod_count)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server")
    parser.add_argument("--pods", type=int, default=10_000)
    parser.add_argument("--crds", type=int, default=200)
    parser.add_argument("--profile", default="bare", help="wherry's, for the figures on pods and latency")
    parser.add_argument("--runs", type=int, default=1, help="gives the median of so many")
    parser.add_argument("--scale", action="store_true")
    parser.add_argument("--churn", type=float, metavar="MINUTES")
    parser.add_argument("--tenants", nargs="*", metavar="LOAD")
    parser.add_argument("--only", nargs="+", choices=UNITS, default=list(UNITS), metavar="FIGURE")
    parser.add_argument("--need", nargs="*", default=[], metavar="FIGURE=RATIO")
    args = parser.parse_args()
    if args.scale:
        return scale.run(os.path.abspath(args.server), args.runs)
    if args.churn:
        return churn.run(os.path.abspath(args.server), args.churn)
    if args.tenants is not None:
        return tenants.run(os.path.abspath(args.server), args.tenants)
    needs = {name: float(ratio) for name, ratio in (need.split("=") for need in args.need)}
    if unmeasured := needs.keys() - args.only:
        parser.error(f"--need names figures that are not measured: {', '.join(sorted(unmeasured))}")

    servers = ["reference"] if args.server == "reference" else [os.path.abspath(args.server), "reference"]
    runs = [[measure(it, args.only, args.pods, args.crds, args.profile) for it in servers] for _ in range(args.runs)]
    results = medians(runs)
    theirs, ours = dict.fromkeys(UNITS, float("nan")) | results.pop(), results.pop() if results else None
    print(f"{'figure':16}{'reference':>11}{'wherry':>11}{'ratio':>8}")
    for name in args.only:
        beside = f"{ours[name]:11.1f}{theirs[name] / ours[name]:7.1f}x" if ours else " " * 19
        print(f"{name:16}{theirs[name]:11.1f}{beside}  {UNITS[name]}")
    if not ours:
        return 0
    short = [f"{name} {theirs[name] / ours[name]:.1f}x<{ratio:g}x"
             for name, ratio in needs.items() if theirs[name] / ours[name] < ratio]
    print("bench: " + (", ".join(short) or "no ratio falls short"))
    return 1 if short else 0


if __name__ == "__main__":
    sys.exit(main())
