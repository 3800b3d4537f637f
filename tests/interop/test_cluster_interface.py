"""The remote `Cluster`, and the housekeeping controllers on it, against kube-apiserver."""

import subprocess
import unittest

from support import ROOT


class OnReference(unittest.TestCase):
    def test_the_suite_the_outages_and_housekeeping(self) -> None:
        command = ["cargo", "test", "--locked", "--workspace", "--test=it", "--", "--ignored", "::on_reference::"]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"ok\. [1-9]\d* passed")
