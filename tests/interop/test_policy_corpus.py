"""Other projects' policy tests, from WHERRY_CORPUS or ../shared/corpus."""

import subprocess
import sys
import unittest

from support import ROOT, WHERRY, corpus


class PolicyCorpus(unittest.TestCase):
    def test_kyverno_tests_pass_and_can_fail(self) -> None:
        for folder, least in (("policies", "97"), ("cli", "95")):
            score = [sys.executable, f"{ROOT}/tools/policy_corpus.py", WHERRY, f"{corpus(self)}/kyverno/{folder}"]
            self.assertEqual(subprocess.run([*score, "--min", least], check=False).returncode, 0, folder)
