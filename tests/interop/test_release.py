"""What publishes a release, and what uses one. GitHub itself is not run."""

import os
import platform
import subprocess
import tempfile
import unittest
from pathlib import Path

from cluster import conda_tools
from release import dist
from support import ROOT, WHERRY


class Release(unittest.TestCase):
    def test_the_linters_pass(self):
        actionlint, shellcheck = (conda_tools(name) / name for name in ("actionlint", "shellcheck"))
        for command in (
            [actionlint, f"-shellcheck={shellcheck}", ".github/workflows/release.yaml"],
            [shellcheck, ".github/check.sh", ".ci/run"],
        ):
            done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
            self.assertEqual((done.returncode, done.stdout), (0, ""), done.stderr)

    def test_the_action_runs_the_archive_and_refuses_a_damaged_one(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        archive = dist.pack(Path(WHERRY), folder / "published")
        (folder / "gh").write_text(f'#!/bin/bash\ncp {folder}/published/$7 "$9"')
        (folder / "gh").chmod(0o755)
        env = {
            **os.environ,
            "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
            "RUNNER_OS": platform.system().replace("Darwin", "macOS"),
            "RUNNER_ARCH": "X64" if platform.machine() == "x86_64" else "ARM64",
            "RUNNER_TEMP": str(folder),
            "GITHUB_ACTION_PATH": str(ROOT),
            "REPOSITORY": "owner/wherry",
            "ARGUMENTS": "examples/manifests\n--profile=openshift\n",
        }

        def run():
            return subprocess.run(["bash", ".github/check.sh"], cwd=ROOT, env=env, capture_output=True, text=True)

        done = run()
        self.assertEqual((done.returncode, done.stderr), (1, ""))
        self.assertRegex(done.stdout, "^::error file=examples/manifests/shop.yaml")
        archive.write_bytes(b"other")
        self.assertRegex(run().stdout, "^wherry.*FAILED\n$")
