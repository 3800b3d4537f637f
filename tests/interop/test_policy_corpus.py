"""Other projects' policy tests, from WHERRY_CORPUS or ../shared/corpus."""

import unittest

from corpora import known_failures, policy_tests
from support import WHERRY, corpus


class PolicyCorpus(unittest.TestCase):
    def check(self, folder, listed):
        faults = policy_tests.run(WHERRY, corpus(self) / folder)
        passed = {test: fault is None for test, fault in faults.items()}
        known = known_failures.read(known_failures.FOLDER / listed)
        details = "\n".join(f"{test}: {fault}" for test, fault in faults.items() if fault)
        self.assertEqual(known_failures.surprises(passed, known), [], details)

    def test_the_policy_library(self):
        self.check("kyverno/policies", "policies.txt")

    def test_the_tests_of_the_kyverno_cli(self):
        self.check("kyverno/cli", "cli.txt")

    def test_the_tests_of_the_kyverno_cli_1_19(self):
        self.check("kyverno-1.19/cli", "cli-1.19.txt")

    def test_any_difference_from_the_list_is_a_surprise(self):
        for passed, known, expected in (
            ({"a": True, "b": False}, {"b"}, []),
            ({"a": False}, set(), ["a fails, and is not listed"]),
            ({"a": True}, {"a"}, ["a passes now: take it off the list"]),
            ({"a": True}, {"b"}, ["b is listed, but the corpus has no such case"]),
            ({}, set(), ["no case was run"]),
        ):
            self.assertEqual(known_failures.surprises(passed, known), expected)
