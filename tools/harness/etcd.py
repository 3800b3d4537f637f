"""A throwaway etcd cluster on loopback, and a relay in front of a member whose connections can be cut."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cluster import free_port, tools


def program() -> str:
    return os.environ.get("REFERENCE_ETCD", str(tools() / "etcd"))


class Etcd:
    def __init__(self, members: int = 1, *flags: str, scheme: str = "http") -> None:
        self.dir = Path(tempfile.mkdtemp(prefix="etcd-"))
        self.ports = [free_port() for _ in range(members)]
        self.urls = [f"{scheme}://127.0.0.1:{port}" for port in self.ports]
        self.flag = f"--etcd-servers={','.join(self.urls)}"
        self.peers = [f"http://127.0.0.1:{free_port()}" for _ in range(members)]
        self.flags = flags
        self.processes: dict[int, subprocess.Popen] = {}

    def __enter__(self) -> "Etcd":
        for member in range(len(self.urls)):
            self.start(member)
        return self

    def __exit__(self, *_: object) -> None:
        for member in list(self.processes):
            self.kill(member)
        shutil.rmtree(self.dir, ignore_errors=True)

    def start(self, member: int) -> None:
        url, peer = self.urls[member], self.peers[member]
        everyone = ",".join(f"m{number}={address}" for number, address in enumerate(self.peers))
        command = [program(), f"--name=m{member}", f"--initial-cluster={everyone}", f"--listen-client-urls={url}",
                   f"--advertise-client-urls={url}", f"--listen-peer-urls={peer}",
                   f"--initial-advertise-peer-urls={peer}", "--heartbeat-interval=50", "--election-timeout=500"]
        with open(self.dir / f"m{member}.log", "ab") as log:
            self.processes[member] = subprocess.Popen([*command, *self.flags], cwd=self.dir, stdout=log, stderr=log)

    def kill(self, member: int) -> None:
        process = self.processes.pop(member)
        process.kill()
        process.wait()

    @contextlib.contextmanager
    def paused(self, member: int = 0) -> Iterator[None]:
        self.processes[member].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.processes[member].send_signal(signal.SIGCONT)

    def ctl(self, *words: str) -> Any:
        """What etcdctl answers, once the cluster does."""
        command = [str(tools() / "etcdctl"), f"--endpoints={','.join(self.urls)}", "--write-out=json", *words]
        deadline = time.monotonic() + 60
        while (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
            if time.monotonic() > deadline:
                raise RuntimeError(done.stderr)
        return json.loads(done.stdout) if done.stdout.startswith(("{", "[")) else done.stdout

    def leader(self) -> int:
        while True:
            for member in self.ctl("endpoint", "status"):
                if member["Status"].get("leader") == member["Status"]["header"]["member_id"]:
                    return self.urls.index(member["Endpoint"])

    def compact(self) -> None:
        self.ctl("compact", str(self.ctl("put", "compacted", "")["header"]["revision"]))


class Relay:
    def __init__(self, port: int, bytes_per_second: float = float("inf")) -> None:
        self.bytes_per_second = bytes_per_second
        # The connections are cut in place of passing on an answer that holds this.
        self.cuts_at: bytes | None = None
        self.target = ("127.0.0.1", port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.is_open = True
        self.sockets: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        """Ends every connection, and refuses new ones until `is_open` is set again."""
        self.is_open = False
        for each in list(self.sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while True:
            threading.Thread(target=self._join, args=(self.listener.accept()[0],), daemon=True).start()

    def _join(self, near: socket.socket) -> None:
        with near, contextlib.suppress(OSError), socket.create_connection(self.target) as far:
            self.sockets.add(near)
            if self.is_open:
                threading.Thread(target=self._copy, args=(far, near), daemon=True).start()
                self._copy(near, far)
        self.sockets.discard(near)

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if self.cuts_at and self.cuts_at in data and source not in self.sockets:
                    return self.cut()
                sink.sendall(data)
                time.sleep(len(data) / self.bytes_per_second)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
