"""Run `wherry policy test` on every kyverno-test.yaml below a folder.

    cargo xtask corpus FOLDER [--known-failures FILE]

A file counts when it passes as written and fails once its expected results are turned around,
so an engine that matches nothing, or a runner that cannot fail, scores zero. Files that
needs-network.txt lists, in a folder above or in a `kyverno` beside one, are left out. The files that do
not count must be exactly those that --known-failures lists.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from corpora import known_failures

NEEDS_NETWORK = "needs-network.txt"
TURNED = {"pass": "fail", "fail": "pass", "skip": "pass"}


def failed_count(wherry: str, test: Path) -> tuple[int | None, str]:
    """How many results failed, or None where the run gave no verdict; and its last line."""
    try:
        done = subprocess.run([wherry, "policy", "test", str(test.parent)],
                              capture_output=True, text=True, timeout=20, check=False)
    except subprocess.TimeoutExpired:
        return None, "no answer in 20 s"
    summary = re.search(r"Test Summary: (\d+) tests passed and (\d+) tests failed", done.stdout)
    last = ((done.stdout + done.stderr).strip().splitlines() or ["no output"])[-1]
    if not summary or done.returncode != min(int(summary[2]), 1):
        return None, last
    return int(summary[2]), last


def fault(wherry: str, test: Path) -> str | None:
    failed, last = failed_count(wherry, test)
    if failed != 0:
        return last
    original = test.read_text()
    for expected, other in TURNED.items():
        written = rf"^([\s-]*result:\s*)['\"]?{expected}['\"]?[ \t]*$"
        turned, changes = re.subn(written, rf"\g<1>{other}", original, flags=re.MULTILINE)
        if changes:
            test.write_text(turned)
            failed, _ = failed_count(wherry, test)
            test.write_text(original)
            if not failed:
                return f"no failure is reported when '{expected}' is changed to '{other}'"
    return None


def run(wherry: str, corpus: Path) -> dict[str, str | None]:
    """The fault of each test file, by its path in the corpus."""
    # The list of one release covers the later ones beside it.
    lists = (listed for folder in corpus.resolve().parents
             for listed in (folder / NEEDS_NETWORK, folder / "kyverno" / NEEDS_NETWORK))
    offline_misses = tuple(name for listed in lists if listed.is_file() for name in listed.read_text().split())
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / corpus.resolve().name
        shutil.copytree(corpus, copy, copy_function=shutil.copyfile)
        for folder in [copy, *copy.glob("**/")]:
            folder.chmod(0o755)
        tests = [test for test in sorted(copy.rglob("kyverno-test.yaml"))
                 if "test-fail" not in test.parts and not str(test).endswith(offline_misses)
                 and "result:" in test.read_text()]
        return {str(test.relative_to(copy)): fault(wherry, test) for test in tests}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wherry")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--known-failures", type=Path, metavar="FILE", help="without it, every file must count")
    args = parser.parse_args()
    known = known_failures.read(args.known_failures) if args.known_failures else set()

    faults = run(args.wherry, args.folder)
    for test, found in faults.items():
        if found:
            print(f"{test}: {found[:160]}")
    passed = {test: found is None for test, found in faults.items()}
    print(f"policy corpus: {sum(passed.values())} of {len(passed)} files right")
    return known_failures.report(passed, known)


if __name__ == "__main__":
    sys.exit(main())
