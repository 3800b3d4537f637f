"""A test case with a server of its own, and the stock programs to drive it."""

import os
import subprocess
import unittest
from pathlib import Path

from cluster import Cluster, tools

ROOT = Path(__file__).resolve().parents[2]
WHERRY = os.environ["WHERRY"]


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
