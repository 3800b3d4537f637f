"""Build the binary, and pack it with the manual and the licences of all that is in it: cargo xtask dist [FOLDER]"""

import hashlib
import io
import json
import re
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

from harness import ROOT
from release.build import build, host

LICENCE_FILE = re.compile(r"(?i)(un)?licen[cs]e|copying|copyright|notice")
C_LIBRARY = """It is linked statically. Its source and its licence are at https://www.gnu.org/software/libc/.
To link wherry with another build of it, run `cargo xtask dist` in wherry's source."""


def linked_packages(platform: str) -> list[Any]:
    command = ["cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={platform}"]
    metadata = json.loads(subprocess.check_output(command, cwd=ROOT))
    packages = {package["id"]: package for package in metadata["packages"]}
    needs = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    reached = [key for key, package in packages.items() if package["name"] == "wherry"]
    for key in reached:
        linked = (need["pkg"] for need in needs[key] if any(use["kind"] is None for use in need["dep_kinds"]))
        reached.extend(other for other in linked if other not in reached)
    return [packages[key] for key in sorted(reached) if packages[key]["source"]]


def notices(platform: str) -> str:
    """Each different text once, under the libraries that carry it. Bundled C sources have theirs further down."""
    carriers: dict[str, list[str]] = {}
    for package in linked_packages(platform):
        files = [file for file in sorted(Path(package["manifest_path"]).parent.rglob("*"))
                 if LICENCE_FILE.match(file.name) and file.is_file() and file.suffix != ".rs"]
        bare = f"Its package has no licence file. Its authors: {', '.join(package['authors']) or 'not named'}."
        for text in {file.read_text(errors="replace").strip() for file in files} or {bare}:
            carriers.setdefault(text, []).append(f"{package['name']} {package['version']} ({package['license']})")
    if "linux-gnu" in platform:
        carriers[C_LIBRARY] = ["GNU C Library (LGPL-2.1-or-later)"]
    sections = sorted(("\n".join(names), text) for text, names in carriers.items())
    return "".join(f"{'=' * 79}\n{names}\n{'-' * 79}\n{text}\n\n" for names, text in sections)


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def pack(binary: Path, folder: Path) -> Path:
    platform = host()
    name = f"wherry-{subprocess.check_output([binary, '--version'], text=True).split()[-1]}-{platform}"
    folder.mkdir(parents=True, exist_ok=True)
    archive, text = folder / f"{name}.tar.gz", notices(platform).encode()
    with tarfile.open(archive, "w:gz", compresslevel=3) as tar:
        tar.add(binary, f"{name}/wherry", filter=without_owner)
        for part in ("README.md", "LICENSE", "NOTICE", "docs", "examples"):
            tar.add(ROOT / part, f"{name}/{part}", filter=without_owner)
        entry = tarfile.TarInfo(f"{name}/THIRD-PARTY-NOTICES")
        entry.size, entry.mtime = len(text), binary.stat().st_mtime
        tar.addfile(entry, io.BytesIO(text))
    Path(f"{archive}.sha256").write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n")
    return archive


if __name__ == "__main__":
    print(pack(build(), Path(sys.argv[1]) if sys.argv[1:] else ROOT / "target/dist"))
