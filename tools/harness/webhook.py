"""`wherry policy serve` beside a cluster, as `wherry policy install` sets it up. Processes stand in for pods."""

import contextlib
import http.client
import json
import socket
import socketserver
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from cluster import Cluster, free_port, tools
from harness.api import Api

HOUSEKEEPING = ("clusterrole-aggregation", "garbagecollector", "namespace")


def wait_until(holds: Callable[[], object], what: Callable[[], str], seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(what())
        time.sleep(0.05)


def write_kubeconfig(cluster: Cluster, account: str, file: Path) -> None:
    """For an account of the namespace `kyverno`."""
    path = f"/api/v1/namespaces/kyverno/serviceaccounts/{account}/token"
    token = Api(cluster).must("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]
    config = json.loads(cluster.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": token}
    file.write_text(json.dumps(config))


class Replica:
    def __init__(self, installation: "Installation", flags: tuple[str, ...]) -> None:
        self.port, self.metrics_port = free_port(), free_port()
        self.log = installation.cluster.dir / f"replica-{self.port}.log"
        command = [
            installation.wherry,
            "policy",
            "serve",
            f"--kubeconfig={installation.kubeconfig}",
            "--webhookServerHost=127.0.0.1",
            f"--webhookServerPort={self.port}",
            "--metricsHost=127.0.0.1",
            f"--metricsPort={self.metrics_port}",
            f"--serverIP=127.0.0.1:{installation.service.server_address[1]}",
            "--shutdownDelay=200ms",
            *flags,
        ]
        with open(self.log, "wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env={"HOSTNAME": f"replica-{self.port}"})

    def get(self, path: str) -> tuple[int, str]:
        """The status is 0 if it does not answer."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.metrics_port, timeout=10)) as connection:
            try:
                connection.request("GET", path)
                answer = connection.getresponse()
                return answer.status, answer.read().decode()
            except OSError:
                return 0, ""

    def is_ready(self) -> bool:
        return self.get("/health/readiness")[0] == 200

    def wait_until_ready(self) -> "Replica":
        wait_until(self.is_ready, self.log.read_text)
        return self

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(60)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Service(socketserver.ThreadingTCPServer):
    """Hands each connection to the next replica that is ready."""

    daemon_threads = True

    def __init__(self, replicas: list[Replica]) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.replicas = replicas
        self.turn = 0

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        ready = [it for it in list(self.replicas) if it.process.poll() is None and it.is_ready()]
        self.turn += 1
        if not ready:
            return
        with contextlib.suppress(OSError):
            with socket.create_connection(("127.0.0.1", ready[self.turn % len(ready)].port)) as replica:
                threading.Thread(target=_relay, args=(request, replica), daemon=True).start()
                _relay(replica, request)


def _relay(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


class Installation:
    """Replicas run under the installed account, and never as an administrator."""

    def __init__(self, cluster: Cluster, wherry: str) -> None:
        self.cluster, self.wherry = cluster, wherry
        self.replicas: list[Replica] = []
        self.service = Service(self.replicas)
        self.kubeconfig = cluster.dir / f"engine-{self.service.server_address[1]}.kubeconfig"

    def __enter__(self) -> "Installation":
        threading.Thread(target=self.service.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        for replica in self.replicas:
            replica.kill()
        self.service.shutdown()
        self.service.server_close()

    def manifests(self, parts: str, *flags: str) -> str:
        command = [self.wherry, "policy", "install", "--image=wherry", f"--only={parts}", "--", *flags]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def install(self, parts: str, *flags: str) -> None:
        kubectl = [str(tools() / "kubectl"), f"--kubeconfig={self.cluster.kubeconfig}", "apply", "-f", "-"]
        done = subprocess.run(kubectl, input=self.manifests(parts, *flags), capture_output=True, text=True)
        if done.returncode or done.stderr:
            raise RuntimeError(done.stderr)
        write_kubeconfig(self.cluster, "wherry", self.kubeconfig)

    def start(self, *flags: str) -> Replica:
        self.replicas.append(Replica(self, flags))
        return self.replicas[-1]

    def leader(self) -> Replica | None:
        lease = Api(self.cluster).call("GET", "/apis/coordination.k8s.io/v1/namespaces/kyverno/leases/wherry")[1]
        holder = lease.get("spec", {}).get("holderIdentity", "")
        return next((it for it in self.replicas if holder.startswith(f"replica-{it.port}_")), None)

    def wait_until_registered(self) -> None:
        """The API server then calls the probes of both configurations."""

        def is_probed(kind: str) -> bool:
            lease = {"metadata": {"name": "probe", "labels": {"wherry.io/probe": f"{kind}WebhookConfiguration"}}}
            path = "/apis/coordination.k8s.io/v1/namespaces/kyverno/leases?dryRun=All"
            return "denied the request" in Api(self.cluster).call("POST", path, lease)[1].get("message", "")

        wait_until(lambda: is_probed("Validating") and is_probed("Mutating"), self.logs)

    def wait_until_aggregated(self) -> None:
        def is_filled(role: str) -> bool:
            path = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{role}"
            return bool(Api(self.cluster).must("GET", path).get("rules"))

        wait_until(lambda: is_filled("view") and is_filled("kyverno:cleanup-controller"), lambda: "no role is filled")

    def logs(self) -> str:
        return "".join(f"--- {it.log.name}\n{it.log.read_text()[-6000:]}" for it in self.replicas)


@contextlib.contextmanager
def housekeeping(cluster: Cluster, *more: str) -> Iterator[None]:
    """The stock controllers that the engine counts on."""
    command = [
        str(tools() / "kube-controller-manager"),
        f"--kubeconfig={cluster.kubeconfig}",
        "--secure-port=0",
        "--leader-elect=false",
        f"--controllers={','.join(HOUSEKEEPING + more)}",
        "--kube-api-qps=200",
    ]
    with (
        open(cluster.dir / "controllers.log", "ab") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):
        try:
            yield
        finally:
            process.kill()
