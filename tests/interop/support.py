"""A test case with a server of its own, and the stock programs to drive it."""

import os
import subprocess
import sys
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from cluster import Cluster, tools
from harness.etcd import Etcd

ROOT = Path(__file__).resolve().parents[2]
WHERRY = os.environ["WHERRY"]
CORPUS = Path(os.environ.get("WHERRY_CORPUS", ROOT.parent / "shared/corpus"))


def corpus(test: unittest.TestCase) -> Path:
    """Other projects' files, which are no part of this one. Without them the test is skipped, loudly."""
    if not CORPUS.is_dir():
        test.assertNotIn("WHERRY_CORPUS", os.environ, f"{CORPUS} is not a folder")
        print(f"\n*** NO CORPUS at {CORPUS}: {test.id()} was NOT run. Set WHERRY_CORPUS. ***", file=sys.stderr)
        test.skipTest("no corpus")
    return CORPUS


def eventually(holds: Callable[[], bool], seconds: float = 60) -> bool:
    deadline = time.monotonic() + seconds
    while not (held := holds()) and time.monotonic() < deadline:
        time.sleep(0.005)
    return held


class ServerTest(unittest.TestCase):
    flags: tuple[str, ...] = ()

    def setUp(self) -> None:
        self.cluster = self.enterContext(Cluster(WHERRY, *self.flags))
        self.env = {
            **os.environ,
            "KUBECONFIG": str(self.cluster.kubeconfig),
            "KUBECACHEDIR": str(self.cluster.dir / "cache"),
            "PATH": f"{tools()}{os.pathsep}{os.environ['PATH']}",
        }

    def run_tool(self, *command: str, stdin: str = "", code: int = 0) -> str:
        """Everything that the command printed."""
        done = subprocess.run(command, input=stdin, env=self.env, text=True, timeout=900, check=False,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, code, f"{' '.join(command)}\n{done.stdout}")
        return done.stdout

    def kubectl(self, words: str, *more: str, stdin: str = "", code: int = 0) -> str:
        return self.run_tool("kubectl", *words.split(), *more, stdin=stdin, code=code)

    def etcd_with_tls(self) -> Etcd:
        """One that shows the cluster's `tls.crt`, and demands it of its clients."""
        certificate, key = self.cluster.ca, self.cluster.dir / "tls.key"
        flags = (f"--cert-file={certificate}", f"--key-file={key}", f"--trusted-ca-file={certificate}")
        return self.enterContext(Etcd(1, *flags, "--client-cert-auth", scheme="https"))
