"""Holds the results of a corpus to an exact list of the cases that are known to fail."""

from collections.abc import Mapping
from pathlib import Path

from harness import ROOT

FOLDER = ROOT / "tests/known-failures"


def read(file: Path) -> set[str]:
    """One case a line. A line that starts with # gives the reason for those below it."""
    lines = (line.strip() for line in file.read_text().splitlines())
    return {line for line in lines if line and not line.startswith("#")}


def surprises(passed: Mapping[str, bool], known: set[str]) -> list[str]:
    """Each way in which the results differ from the list."""
    found = [f"{case} is listed, but the corpus has no such case" for case in sorted(known - passed.keys())]
    for case, has_passed in passed.items():
        if has_passed and case in known:
            found.append(f"{case} passes now: take it off the list")
        elif not has_passed and case not in known:
            found.append(f"{case} fails, and is not listed")
    if not passed:
        found.append("no case was run")
    return found


def report(passed: Mapping[str, bool], known: set[str]) -> int:
    """Prints the surprises, and returns the exit code."""
    found = surprises(passed, known)
    for surprise in found:
        print("UNEXPECTED:", surprise)
    return 1 if found else 0
