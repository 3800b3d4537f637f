"""List the functions that a server runs until it is idle, for the linker to put side by side: cargo xtask startup

Name the binary of `cargo xtask dist` after that, since it inlines other functions.
"""

import platform
import re
import sys
import time
from pathlib import Path

from cluster import Cluster
from harness import ROOT

LIST = ROOT / "crates/wherry/startup.txt"
SECONDS_UNTIL_IDLE = 5


class Traced(Cluster):
    """The emulator logs each block of code that it translates, under its function's name."""

    def _spawn(self, name: str, command: list) -> None:
        super()._spawn(name, [f"qemu-{platform.machine()}", "-d", "in_asm", "-D", self.dir / "trace", *command])


def executed(binary: str, profile: str) -> set[str]:
    with Traced(binary, f"--profile={profile}") as cluster:
        time.sleep(SECONDS_UNTIL_IDLE)
        return set(re.findall(r"^IN: (\S+)", (cluster.dir / "trace").read_text(), re.MULTILINE))


def main(binaries: list[str]) -> None:
    names = {name for binary in binaries for profile in ("bare", "standard") for name in executed(binary, profile)}
    # A name's hash changes with every update of a dependency. The standard library's own code is together anyway.
    patterns = {re.sub(r"17h[0-9a-f]{16}E.*", "17h*", name) for name in names if not name.startswith("_R")}
    LIST.write_text("".join(f"{pattern}\n" for pattern in sorted(patterns)))


if __name__ == "__main__":
    main([str(Path(binary).resolve()) for binary in sys.argv[1:]])
