"""Faults of the disk under a server's data folder."""

import contextlib
import itertools
import random
import resource
import time
from pathlib import Path

from cluster import Cluster
from harness.api import Api

BALLAST = "/api/v1/namespaces/kube-public/configmaps"
FILE_BYTES = 10 << 20


def fill(server: Cluster, rng: random.Random) -> None:
    """A limit on the size of the server's files stands in for the disk, since that needs no privilege."""
    pid = server.processes[-1].pid
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (FILE_BYTES, usual[1]))
    api = Api(server)
    with contextlib.closing(api.connection):
        for count in itertools.count():
            ballast = {"metadata": {"generateName": "b"}, "data": {"x": "x" * rng.randint(200_000, 900_000)}}
            code, answer = api.call("POST", BALLAST, ballast)
            if code != 201 or count > 100:
                break
        probes = [api.raw("GET", path)[0] for path in ("/readyz", "/livez")]
        if "is full" not in answer.get("message", "") or probes != [500, 200]:
            raise RuntimeError(f"on a full disk, a create got {code} {answer.get('message')}, and the probes {probes}")
        time.sleep(rng.random() / 5)
        if rng.random() < 0.5:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
        else:
            api.must("DELETE", BALLAST)
        deadline = time.monotonic() + 60
        while api.raw("GET", "/readyz")[0] != 200:
            if time.monotonic() > deadline:
                raise RuntimeError("the server is not ready although there is room")
            time.sleep(0.01)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
        api.must("DELETE", BALLAST)


def damage_log(server: Cluster, rng: random.Random) -> str:
    """If the start is refused, the log is put back. If not, the history shows whether anything was lost."""
    server.kill()
    folder = server.dir / "data"
    log = folder / "store.db-wal"
    whole = log.read_bytes()
    at = rng.choice((rng.randrange(32), rng.randrange(len(whole) + 1), len(whole) - 1))
    flipped = whole[:at] + bytes(byte ^ 1 for byte in whole[at:at + 1]) + whole[at + 1:]
    if (damaged := rng.choice((flipped, flipped, whole[:at], None))) is None:
        log.unlink()
    else:
        log.write_bytes(damaged)
    before = contents(folder)
    try:
        server.start()
    except RuntimeError as refusal:
        if "has lost acknowledged writes" not in str(refusal).rsplit("error:", 1)[-1] or contents(folder) != before:
            raise
        server.kill()
        log.write_bytes(whole)
        server.start()
        return "refused"
    return "harmless"


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.iterdir()}
