#!/usr/bin/env python3
"""Drive wherry with stock clients: run.py PATH/TO/wherry [MODULE[.CLASS[.TEST]]...]

With `reference` in place of the path, the tests check their own expectations against kube-apiserver.
Each name, or without names each module, gets a process. WHERRY_JOBS says how many run at once.
"""

import os
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The tests wait more than they compute, so one more than there are cores keeps those busy.
JOBS = int(os.environ.get("WHERRY_JOBS", min((os.cpu_count() or 1) + 1, 8)))
# They go first, so that none of them is left to run alone at the end.
LONGEST = ("policy_serve_faults", "cluster_interface", "policy_serve", "etcd_faults", "manual", "etcd")


def run_here(binary: str, name: str) -> bool:
    os.environ["WHERRY"] = binary if binary == "reference" else os.path.abspath(binary)
    sys.path.insert(0, str(HERE.parents[1] / "tools"))
    result = unittest.TextTestRunner(verbosity=2).run(unittest.TestLoader().loadTestsFromName(f"test_{name}"))
    return result.wasSuccessful()


def run_apart(binary: str, name: str) -> tuple[bool, str]:
    """Whether it passed, and what it printed."""
    began = time.monotonic()
    # A pipe would stay open for as long as any server that a test has left behind.
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        code = subprocess.call([sys.executable, __file__, binary, name], stdout=log, stderr=log)
        log.seek(0)
        return code == 0, f"=== {name}, {time.monotonic() - began:.0f} s\n{log.read()}"


def main(binary: str, *names: str) -> int:
    if len(names) == 1:
        return int(not run_here(binary, names[0]))
    modules = {file.stem.removeprefix("test_") for file in HERE.glob("test_*.py")}
    names = names or (*LONGEST, *sorted(modules.difference(LONGEST)))
    failed = []
    with ThreadPoolExecutor(JOBS) as pool:
        running = {pool.submit(run_apart, binary, name): name for name in names}
        for done in as_completed(running):
            has_passed, output = done.result()
            print(output, file=sys.stderr, flush=True)
            if not has_passed:
                failed.append(running[done])
    print(f"interop: FAILED {' '.join(failed)}" if failed else f"interop: all {len(names)} passed", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
