#!/usr/bin/env python3
"""Start a throwaway control plane on loopback: the reference (kube-apiserver on etcd) or wherry.

    cluster.py tools                             install the reference and its clients, print their folder
    cluster.py reference [FLAG...] [-- CMD...]   run CMD with KUBECONFIG set; without CMD, serve until stopped
    cluster.py PATH/TO/wherry [FLAG...] [-- CMD...]

Without CMD, SIGUSR1 kills the server and starts it again on the same data.
Both servers get the same kube-apiserver flags, so the two can be compared request by request;
wherry runs with --profile=bare unless a --profile=NAME is given.
Both serve the release that WHERRY_KUBERNETES_VERSION names, by default 1.34. Only that one is packaged: for another,
REFERENCE_APISERVER_1_36 and the like name a kube-apiserver.
The packaged etcd is 3.4, on which the reference refuses streaming lists; REFERENCE_ETCD names a newer one.
REFERENCE_KINE names a kine to use in its place, on SQLite.
Other scripts import `Cluster` from here. Needs Python 3.9+, openssl and, for `tools`, micromamba.
"""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

PACKAGES = ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd", "kubernetes-helm"]
ADMIN_TOKEN = "admin-token"
TOKENS = f"""\
{ADMIN_TOKEN},admin,admin-uid,"system:masters"
alice-token,alice,alice-uid,"developers"
bob-token,bob,bob-uid,"auditors"
node-token,system:node:node-1,node-uid,"system:nodes"
"""


def tools() -> Path:
    """The folder that holds kube-apiserver, etcd, kubectl, helm and the other stock programs."""
    prefix = Path(os.environ.get("REFERENCE_PREFIX", Path.home() / ".cache/wherry-reference"))
    return _installed(prefix, PACKAGES)


def conda_tools(package: str) -> Path:
    """The folder with the programs of one more package of conda-forge."""
    return _installed(Path.home() / ".cache/wherry-tools" / package, [package])


@contextlib.contextmanager
def installing(target: Path) -> Iterator[None]:
    """Keeps tests that run at once from installing the same thing, or using half of it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{target}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _installed(prefix: Path, packages: list[str]) -> Path:
    with installing(prefix):
        if not (prefix / "bin").exists():
            create = ["micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge"]
            subprocess.run(create + packages, check=True, stdout=sys.stderr)
    return prefix / "bin"


def release() -> str:
    return os.environ.get("WHERRY_KUBERNETES_VERSION", "1.34")


def reference_program() -> Path:
    variable = f"REFERENCE_APISERVER_{release().replace('.', '_')}"
    if variable in os.environ:
        return Path(os.environ[variable])
    if release() != "1.34":
        raise SystemExit(f"set {variable} to the path of a kube-apiserver {release()}")
    return tools() / "kube-apiserver"


def free_port() -> int:
    """Left in TIME_WAIT: for a minute no one else is handed it, but a server with SO_REUSEADDR can bind it."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


class Cluster:
    """`with Cluster("reference") as c:` gives a ready server at `c.url`, removed on exit."""

    def __init__(self, server: str, *flags: str) -> None:
        self.server = server
        self.flags = list(flags)
        self.dir = Path(tempfile.mkdtemp(prefix="cluster-"))
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca = self.dir / "tls.crt"
        self.kubeconfig = self.dir / "kubeconfig"
        self.processes: list[subprocess.Popen] = []
        self.ready_seconds = 0.0

    def __enter__(self) -> "Cluster":
        try:
            self._write_credentials()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.dir, ignore_errors=True)

    def start(self) -> None:
        """Start, or after `kill` restart on the same data, and wait for /readyz."""
        stock = tools() if self.server == "reference" else None
        began = time.monotonic()
        if stock:
            command = [str(reference_program())]
            if not any(flag.startswith("--etcd-servers=") for flag in self.flags):
                command.append(f"--etcd-servers={self._start_etcd(stock)}")
        else:
            command = [self.server, "serve"]
            if not any(flag.startswith(("--etcd-servers", "--in-memory")) for flag in self.flags):
                command.append(f"--data-dir={self.dir / 'data'}")
            if not any(flag.startswith("--profile=") for flag in self.flags):
                command.append("--profile=bare")
        self._spawn("server", command + self._all_flags())
        self._wait_for(f"{self.url}/readyz", self.tls())
        self.ready_seconds = time.monotonic() - began

    def kill(self) -> None:
        """SIGKILL every process of this cluster."""
        while self.processes:
            process = self.processes.pop()
            process.kill()
            process.wait()

    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.ca)

    def _all_flags(self) -> list[str]:
        """Modes add up when their flag is repeated, and exclude a configuration file, so the usual ones give way."""
        has_own = any(flag.startswith(("--authorization-mode", "--authorization-config")) for flag in self.flags)
        return self._common_flags() + ([] if has_own else ["--authorization-mode=Node,RBAC"]) + self.flags

    def _common_flags(self) -> list[str]:
        return [
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.ca}",
            f"--tls-private-key-file={self.dir / 'tls.key'}",
            f"--token-auth-file={self.dir / 'tokens.csv'}",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.dir / 'sa.key'}",
            f"--service-account-signing-key-file={self.dir / 'sa.key'}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--allow-privileged=true",
        ]

    def _start_kine(self, program: str) -> str:
        """On a socket, as in k3s, with its default database in the cluster's folder. The server waits for it."""
        address = f"unix://{self.dir}/kine.sock"
        self._spawn("kine", [program, f"--listen-address={address}", "--metrics-bind-address=0"])
        return address

    def _start_etcd(self, stock: Path) -> str:
        if "REFERENCE_KINE" in os.environ:
            return self._start_kine(os.environ["REFERENCE_KINE"])
        client = f"http://127.0.0.1:{free_port()}"
        self._spawn("etcd", [
            os.environ.get("REFERENCE_ETCD", stock / "etcd"), f"--data-dir={self.dir / 'etcd'}",
            f"--listen-client-urls={client}", f"--advertise-client-urls={client}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        ])
        self._wait_for(f"{client}/health", None)
        return client

    def _spawn(self, name: str, command: list) -> None:
        with open(self.dir / f"{name}.log", "ab") as log:
            environment = {**os.environ, "WHERRY_KUBERNETES_VERSION": release()}
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log, cwd=self.dir, env=environment))

    def _wait_for(self, url: str, tls: "ssl.SSLContext | None") -> None:
        direct = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {ADMIN_TOKEN}"})
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and self.processes[-1].poll() is None:
            try:
                direct.open(request, timeout=5).close()
                return
            except OSError:
                time.sleep(0.003)
        logs = "".join(log.read_text(errors="replace")[-2000:] for log in self.dir.glob("*.log"))
        raise RuntimeError(f"{logs}\n{self.server} did not answer {url}")

    def _write_credentials(self) -> None:
        def openssl(*args: str) -> None:
            subprocess.run(["openssl", *args], cwd=self.dir, check=True, capture_output=True)

        openssl("genrsa", "-out", "sa.key", "2048")
        openssl("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                "-keyout", "tls.key", "-out", "tls.crt", "-days", "2", "-subj", "/CN=localhost",
                "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost",
                "-addext", "basicConstraints=critical,CA:FALSE")  # rustls refuses a CA as a server's own
        (self.dir / "tokens.csv").write_text(TOKENS)
        self.kubeconfig.write_text(json.dumps({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": str(self.ca)}}],
            "users": [{"name": "admin", "user": {"token": ADMIN_TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        }))


def main(args: list[str]) -> int:
    if not args or args[0] in ("-h", "--help"):
        print(__doc__)
        return 2
    if args == ["tools"]:
        print(tools())
        return 0
    split = args.index("--") if "--" in args else len(args)
    server, *flags = args[:split]
    command = args[split + 1:]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with Cluster(server if server == "reference" else os.path.abspath(server), *flags) as cluster:
        path = f"{tools()}{os.pathsep}{os.environ['PATH']}"
        if command:
            return subprocess.call(command, env={**os.environ, "KUBECONFIG": str(cluster.kubeconfig), "PATH": path})
        signal.signal(signal.SIGUSR1, lambda *_: None)
        while True:
            print(f"export KUBECONFIG={cluster.kubeconfig} PATH={tools()}:$PATH  # {cluster.url}", flush=True)
            signal.pause()
            cluster.kill()
            cluster.start()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
