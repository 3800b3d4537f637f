#!/usr/bin/env python3
"""Drive wherry with stock clients: run.py PATH/TO/wherry [MODULE[.CLASS[.TEST]]...]

With `reference` in place of the path, the tests check their own expectations against kube-apiserver.
"""

import os
import sys
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(binary: str, *names: str) -> int:
    os.environ["WHERRY"] = binary if binary == "reference" else os.path.abspath(binary)
    sys.path.insert(0, str(HERE.parents[1] / "tools"))
    loader = unittest.TestLoader()
    suite = loader.loadTestsFromNames([f"test_{name}" for name in names]) if names else loader.discover(str(HERE))
    return int(not unittest.TextTestRunner(verbosity=2).run(suite).wasSuccessful())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
