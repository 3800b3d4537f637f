"""The binary that users download: built once to learn a profile, and again with it. On Linux it needs no library."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import ROOT
from release.training import train

FOLDER = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "guided"


def host() -> str:
    return str(re.findall(r"host: (\S+)", subprocess.check_output(["rustc", "-vV"], text=True))[0])


def compile_with(flag: str) -> Path:
    """With a target named, the flags do not reach build scripts."""
    static = ["-Ctarget-feature=+crt-static", "-Crelocation-model=static"] if "linux" in host() else []
    environment = {**os.environ, "CARGO_ENCODED_RUSTFLAGS": "\x1f".join([flag, *static])}
    command = ["cargo", "build", "--locked", "--release", "--package=wherry", f"--target={host()}"]
    subprocess.run([*command, f"--target-dir={FOLDER}"], cwd=ROOT, env=environment, check=True)
    return FOLDER / host() / "release/wherry"


def profile_merger() -> Path:
    """It must be of the compiler's own LLVM."""
    libraries = Path(subprocess.check_output(["rustc", "--print=target-libdir"], text=True).strip())
    program = libraries.parent / "bin/llvm-profdata"
    if not program.exists():
        subprocess.run(["rustup", "component", "add", "llvm-tools"], check=True)
    return program


def build() -> Path:
    merger, counts, profile = profile_merger(), FOLDER / "counts", FOLDER / "wherry.profdata"
    counting = compile_with(f"-Cprofile-generate={counts}")
    shutil.rmtree(counts, ignore_errors=True)
    train(counting)
    subprocess.run([merger, "merge", f"--output={profile}", counts], check=True)
    return compile_with(f"-Cprofile-use={profile}")
