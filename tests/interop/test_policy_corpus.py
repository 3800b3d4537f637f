"""Other projects' policy tests, from WHERRY_CORPUS or ../shared/corpus."""

import os
import subprocess
import sys
import unittest

from support import ROOT, WHERRY
from test_corpus import CORPUS


class PolicyCorpus(unittest.TestCase):
    def test_kyverno_tests_pass_and_can_fail(self) -> None:
        if not CORPUS.is_dir():
            self.assertNotIn("WHERRY_CORPUS", os.environ, f"{CORPUS} is not a folder")
            print(f"\n*** NO CORPUS at {CORPUS}: its policies were NOT tested. ***", file=sys.stderr)
            self.skipTest("no corpus")
        for folder, least in (("policies", "97"), ("cli", "95")):
            score = [sys.executable, ROOT / "tools/policy_corpus.py", WHERRY, CORPUS / "kyverno" / folder]
            self.assertEqual(subprocess.run([*score, "--min", least], check=False).returncode, 0, folder)
