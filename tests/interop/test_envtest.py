"""One operator's test suite, unchanged, on wherry and on the reference."""

import contextlib
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from cluster import tools
from support import ROOT, WHERRY


def processes_that_name(folder: str) -> list[str]:
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found.append(file.read_bytes().replace(b"\0", b" ").decode(errors="replace"))
    return [command for command in found if folder in command]


class Envtest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        # envtest passes both servers folders under TMPDIR, which tells them from any others on the machine.
        self.env = {**os.environ, "TMPDIR": self.folder, "PATH": f"{tools()}{os.pathsep}{os.environ['PATH']}"}

    def check_suite(self, assets: str) -> None:
        command = ["go", "-C", str(ROOT / "go"), "test", "-count=1", "-v", "-timeout=5m", "./operator"]
        with tempfile.TemporaryFile("w+") as log:
            env = {**self.env, "KUBEBUILDER_ASSETS": assets}
            suite = subprocess.Popen(command, env=env, stdout=log, stderr=log)
            seen: set[str] = set()
            while suite.returncode is None:
                seen.update(line.split()[0] for line in processes_that_name(self.folder))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    suite.wait(0.05)
            log.seek(0)
            output = log.read()
        self.assertEqual(suite.returncode, 0, output)
        self.assertIn("--- PASS: TestWebhookConvertsWritesReadsAndWatches", output)
        self.assertLessEqual({f"{assets}/etcd", f"{assets}/kube-apiserver"}, seen)
        self.assertEqual(processes_that_name(self.folder), [])

    def test_operator_on_wherry(self) -> None:
        env = {**self.env, "XDG_CACHE_HOME": self.folder}
        self.check_suite(subprocess.check_output([WHERRY, "envtest"], env=env, text=True).strip())

    def test_operator_on_the_openshift_profile(self) -> None:
        self.env["WHERRY_PROFILE"] = "openshift"
        self.test_operator_on_wherry()

    def test_operator_on_the_reference(self) -> None:
        self.check_suite(str(tools()))
