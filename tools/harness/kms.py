"""The KMS plugin of go/peers, which can be stopped and started again."""

import contextlib
import functools
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from cluster import installing
from harness import ROOT


@functools.cache
def program() -> str:
    path = str(ROOT / "target/peers")
    with installing(Path(path)):
        subprocess.run(["go", "-C", str(ROOT / "go"), "build", "-o", path, "./peers"], check=True)
    return path


class Kms:
    """`flag` has a server encrypt the resources through it. Any such plugin decrypts what another has encrypted."""

    def __init__(self, *resources: str) -> None:
        self.dir = Path(tempfile.mkdtemp(prefix="kms-"))
        self.socket = self.dir / "kms.sock"
        self.flag = f"--encryption-provider-config={self.dir / 'configuration.json'}"
        provider = {"kms": {"apiVersion": "v2", "name": "test", "endpoint": f"unix://{self.socket}", "timeout": "1s"}}
        (self.dir / "key-id").write_text("key")
        (self.dir / "configuration.json").write_text(json.dumps({
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "EncryptionConfiguration",
            "resources": [{"resources": resources, "providers": [provider]}],
        }))

    def __enter__(self) -> "Kms":
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()
        shutil.rmtree(self.dir, ignore_errors=True)

    @contextlib.contextmanager
    def away(self) -> Iterator[None]:
        self._kill()
        try:
            yield
        finally:
            self._start()

    def _start(self) -> None:
        self.process = subprocess.Popen([program(), "kms", self.dir])
        while not self.socket.exists() and self.process.poll() is None:
            time.sleep(0.005)

    def _kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.socket.unlink(missing_ok=True)
