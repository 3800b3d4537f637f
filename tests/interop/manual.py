"""Finds the commands in the manual, and checks the names in those that are not run."""

import fnmatch
import functools
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from cluster import tools
from support import ROOT, WHERRY

FENCE = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")
NOT_SHELL = ("json", "python", "rust", "text", "toml", "yaml")
FLAG = re.compile(r"(?<![\w-])--?[a-zA-Z][\w*-]*")
XTASK = (ROOT / "xtask/src/main.rs").read_text()
MODULES = dict(re.findall(r'"(\w+)" => with_binary\(tool\("([^"]+)"', XTASK))
NAMED_FILES = {"record": "tests/scenarios/{}.yaml", "interop": "tests/interop/test_{}.py"}


def pages() -> list[Path]:
    patterns = ("*.md", "docs/*.md", "examples/**/*.md", "tests/*/*.md")
    return sorted(page for pattern in patterns for page in ROOT.glob(pattern))


def commands(page: Path) -> list[str]:
    """The lines of its shell blocks, with their comments."""
    blocks = (text for language, text in FENCE.findall(page.read_text()) if language not in NOT_SHELL)
    return [line.strip() for text in blocks for line in text.replace("\\\n", "").splitlines() if line.strip()]


def mentions(page: Path) -> list[str]:
    """What stands between backticks in its prose and tables."""
    spans = re.findall(r"`([^`]+)`", FENCE.sub("", page.read_text()))
    return [" ".join(span.replace("\\|", "|").split()) for span in spans]


@functools.cache
def help_of(*words: str) -> str:
    """Empty if they are refused."""
    env = {**os.environ, "PYTHONPATH": str(ROOT / "tools")}
    done = subprocess.run([*words, "--help"], cwd=ROOT, env=env, capture_output=True, text=True, check=False)
    return "" if done.returncode else done.stdout


def own_flags() -> set[str]:
    """Those of all of wherry's commands, and of the scripts."""

    def helps(*words: str) -> Iterator[str]:
        yield (text := help_of(WHERRY, *words))
        listed = re.findall(r"(?m)^  (\w+)", text.partition("\nCommands:\n")[2].partition("\n\n")[0])
        for name in set(listed) - {"help"}:
            yield from helps(*words, name)

    return set(FLAG.findall("\n".join([*helps(), *(script.read_text() for script in ROOT.glob("tools/**/*.py"))])))


def unknown_flags(words: list[str], known: set[str]) -> list[str]:
    flags = (found[0] for found in map(FLAG.match, words) if found)
    return [flag for flag in flags if not fnmatch.filter(known, flag)]


def unknown_names(line: str) -> list[str]:
    """The subcommands, tasks, scripts, flags and files in it that do not exist. Upper case stands for a value."""
    unknown = []
    for command in re.split(r"&&|\|", line.partition(" #")[0]):
        match shlex.split(re.sub(r"^([A-Z_]+=\S+ )+", "", command)):
            case ["cargo", "xtask", task, *words]:
                unknown += _unknown_to_task(task, words)
            case ["wherry" | "cargo" | "kubectl" as program, *words]:
                unknown += _unknown_to_program(program, words)
            case [script, *words] if re.fullmatch(r"tools/[\w/]+\.py|\.ci/run", script):
                is_usable = os.access(ROOT / script, os.X_OK if words else os.R_OK)
                unknown += unknown_flags(words, _flags_in(ROOT / script)) if is_usable else [script]
    return unknown


def _unknown_to_program(program: str, words: list[str]) -> list[str]:
    path = {"wherry": WHERRY, "kubectl": str(tools() / "kubectl")}.get(program, program)
    names = words[: next((at for at, word in enumerate(words) if not word.isalpha() or word.isupper()), None)]
    if not (text := help_of(path, *names)):
        return names
    files = [word for word in words if word.startswith(("crates/", "examples/")) and not (ROOT / word).exists()]
    return unknown_flags(words[: words.index("--") if "--" in words else None], set(FLAG.findall(text))) + files


def _unknown_to_task(task: str, words: list[str]) -> list[str]:
    if f'"{task}" =>' not in XTASK:
        return [task]
    if task in NAMED_FILES:
        names = (name for name in words if name.islower() and name != "sweep")
        files = {name: f"tests/{name}.yaml" if "/" in name else NAMED_FILES[task].format(name) for name in names}
        return [name for name, file in files.items() if not (ROOT / file).exists()]
    return _unknown_to_module(MODULES[task], [WHERRY, *words]) if task in MODULES else []


def _unknown_to_module(module: str, words: list[str]) -> list[str]:
    path = ROOT / "tools" / module.replace(".", "/")
    source = path / "__main__.py" if path.is_dir() else path.with_suffix(".py")
    # argparse checks each value before it comes to --help.
    can_ask = "argparse" in source.read_text() and not any(word.isalpha() and word.isupper() for word in words)
    if can_ask and not help_of(sys.executable, "-m", module, *words):
        return words
    return unknown_flags(words, _flags_in(source))


def _flags_in(source: Path) -> set[str]:
    return set(FLAG.findall(source.read_text()))
