"""The servers in go/peers, for tests of what wherry calls."""

import contextlib
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any

from harness.kms import program as program


@contextlib.contextmanager
def running(*command: object, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError("what the test waits for has not happened")
        time.sleep(0.05)


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
