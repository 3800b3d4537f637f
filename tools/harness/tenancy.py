"""A tenant with a stock role, and a neighbour who renews a lease meanwhile."""

import contextlib
import multiprocessing
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

from cluster import Cluster
from harness.api import Api

RBAC = "/apis/rbac.authorization.k8s.io/v1"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/quiet/leases"


def admit(cluster: Cluster, user: str, role: str, namespace: str) -> Api:
    """Makes the namespace, and binds a stock ClusterRole to the user there."""
    admin = Api(cluster)
    admin.namespace(namespace)
    binding = {"metadata": {"name": "tenant"}, "roleRef": {"kind": "ClusterRole", "name": role},
               "subjects": [{"kind": "User", "name": user}]}
    admin.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", binding)
    own = Api(cluster, f"{user}-token")
    while any(own.raw("GET", f"/api/v1/namespaces/{namespace}/{it}")[0] != 200 for it in ("secrets", "pods")):
        time.sleep(0.05)
    return own


def _renew_until_told(cluster: Cluster, pipe: Connection) -> None:
    api = Api(cluster, "bob-token")
    lease = api.must("POST", LEASES, {"metadata": {"name": "leader"}})
    taken = []
    pipe.send("ready")
    while not pipe.poll(0.02):
        began = time.monotonic()
        lease = api.must("PUT", f"{LEASES}/leader", {**lease, "spec": {"holderIdentity": str(began)}})
        taken.append(time.monotonic() - began)
    pipe.send(taken)


@contextlib.contextmanager
def neighbour(cluster: Cluster) -> Iterator[list[float]]:
    """Afterwards the list has the seconds that each renewal took. The load's own threads cannot delay its process."""
    admit(cluster, "bob", "edit", "quiet")
    pipe, far_end = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_renew_until_told, args=(cluster, far_end))
    process.start()
    far_end.close()
    taken: list[float] = []
    try:
        pipe.recv()
        yield taken
        pipe.send("stop")
        taken.extend(pipe.recv())
    finally:
        process.kill()
        process.join()
