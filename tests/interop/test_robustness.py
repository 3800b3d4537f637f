"""Short seeded runs of tools/robustness/faults.py, and faults that its checker must notice."""

import dataclasses
import shutil
import unittest

from cluster import Cluster
from robustness import faults
from robustness.history import Read
from support import WHERRY


class Robustness(unittest.TestCase):
    def test_two_replicas_on_three_members(self) -> None:
        self.assertEqual(faults.run(WHERRY, "etcd", 12, seed=1)[0].violations(), [])

    def test_a_data_folder(self) -> None:
        history, injected = faults.run(WHERRY, "folder", 12, seed=1)
        self.assertLessEqual({"killed server", "full disk", "damaged log, refused"}, set(injected))
        self.assertEqual(history.violations(), [])

        last, watch = history.reads[-1], max(history.watches, key=lambda watch: len(watch.events))
        stale = dataclasses.replace(history, reads=[*history.reads, Read(last.began, last.ended, history.initial)])
        self.assertIn("is stale", stale.violations()[0])
        del watch.events[len(watch.events) // 2 - 1]
        self.assertIn("was due", history.violations()[0])

    def test_the_checker_catches_a_server_that_forgets_writes(self) -> None:
        with Cluster(WHERRY) as server, faults.Load([server], seed=1) as load:
            server.kill()
            shutil.copytree(server.dir / "data", server.dir / "earlier")
            server.start()
            load.wait_for_writes(10)
            server.kill()
            shutil.rmtree(server.dir / "data")
            (server.dir / "earlier").rename(server.dir / "data")
            server.start()
            load.wait_for_writes(10)
        self.assertIn("one revision has two changes", load.history.violations()[0])
