"""Inject faults under concurrent clients, and check what they saw.

    cargo xtask robustness [--backend folder|etcd] [--faults N] [--seed N]

`folder` kills one server on its data folder, fills its disk and damages its log. `etcd` has two replicas and a
kube-apiserver on three members: it kills a replica, kills or pauses etcd's leader, cuts a replica's connections,
compacts what a replica has not seen, and takes a replica's KMS plugin away. It needs Go, for the plugin.
"""

import argparse
import collections
import contextlib
import http.client
import itertools
import json
import os
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from cluster import ADMIN_TOKEN, Cluster
from harness.api import Api
from harness.etcd import Etcd, Relay
from harness.kms import Kms
from robustness import disk
from robustness.charges import Charges
from robustness.history import History, Read, Version, Watch, Write

MAPS = "/api/v1/namespaces/default/configmaps"
NAMES = ("a", "b", "c")
CLIENTS = 4
LOST = (OSError, http.client.HTTPException, json.JSONDecodeError)

# A fault may say how it turned out.
Faults = dict[str, Callable[[random.Random], str | None]]
Work = Callable[[Api, random.Random, dict], None]


def version(item: Any) -> Version:
    return Version(int(item["metadata"]["resourceVersion"]), item["metadata"]["name"], item["data"]["value"])


class Load:
    """Clients that each pick a server at random, for as long as the context lasts."""

    def __init__(self, servers: list[Cluster], seed: int, reference: Cluster | None = None) -> None:
        self.servers, self.values, self.stop = servers, itertools.count(), threading.Event()
        bodies = ({"metadata": {"name": name}, "data": {"value": name}} for name in NAMES)
        self.history = History([version(Api(servers[0]).must("POST", MAPS, body)) for body in bodies])
        self.acknowledged = 0
        clients: list[tuple[Work, list[Cluster]]] = [(self._request, servers)] * CLIENTS
        clients += [(self._watch, servers)] * 2
        self.charges = Charges(Api(servers[0])) if reference else None
        if reference and self.charges:
            clients += [(self._watch, [reference]), (self.charges.watch, [reference])]
            clients += [(self.charges.create, servers)] * 2
        self.threads = [
            threading.Thread(target=self._repeat, args=(*client, random.Random(f"{seed} {number}")))
            for number, client in enumerate(clients)
        ]

    def __enter__(self) -> "Load":
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop.set()
        for thread in self.threads:
            thread.join()
        for server in self.servers:
            self._list(Api(server))
        if self.charges:
            self.history.found_elsewhere += self.charges.violations(Api(self.servers[0]))

    def wait_for_writes(self, count: int) -> None:
        goal, deadline = self.acknowledged + count, time.monotonic() + 60
        while self.acknowledged < goal:
            if time.monotonic() > deadline:
                raise RuntimeError("no write succeeds any more")
            time.sleep(0.005)

    def _repeat(self, work: Work, servers: list[Cluster], rng: random.Random) -> None:
        memory: dict = {}
        while not self.stop.wait(0.01):
            api = Api(rng.choice(servers), timeout=30)
            with contextlib.suppress(*LOST), contextlib.closing(api.connection):
                work(api, rng, memory)

    def _request(self, api: Api, rng: random.Random, seen: dict) -> None:
        """`seen` holds revisions that may have come from another server."""
        for name in rng.choices(NAMES, k=20):
            began, choice = time.monotonic(), rng.random()
            if choice < 0.1:
                self._list(api)
            elif choice < 0.5 or name not in seen:
                code, item = api.call("GET", f"{MAPS}/{name}")
                if code == 200:
                    self.history.reads.append(Read(began, time.monotonic(), [version(item)]))
                    seen[name] = version(item).revision
            else:
                write = Write(began, float("inf"), name, seen.pop(name), str(next(self.values)), 0)
                self.history.writes.append(write)
                metadata = {"name": name, "resourceVersion": str(write.replaces)}
                write.code, item = api.call(
                    "PUT", f"{MAPS}/{name}", {"metadata": metadata, "data": {"value": write.value}}
                )
                if write.code == 200:
                    write.ended, write.revision = time.monotonic(), version(item).revision
                    seen[name] = write.revision
                    self.acknowledged += 1
            time.sleep(0.005)

    def _list(self, api: Api) -> int:
        began = time.monotonic()
        code, listed = api.call("GET", MAPS)
        if code != 200:
            raise OSError(listed["message"])
        revision = int(listed["metadata"]["resourceVersion"])
        self.history.reads.append(Read(began, time.monotonic(), [version(it) for it in listed["items"]], revision))
        return revision

    def _watch(self, api: Api, _: random.Random, memory: dict) -> None:
        if not memory:
            memory["watch"] = Watch(self._list(api))
            self.history.watches.append(memory["watch"])
        watch = memory["watch"]
        after = watch.events[-1].revision if watch.events else watch.after
        api.connection.request(
            "GET",
            f"{MAPS}?watch=1&resourceVersion={after}&timeoutSeconds=1",
            headers={"Authorization": f"Bearer {ADMIN_TOKEN}"},
        )
        for event in map(json.loads, api.connection.getresponse()):
            if event.get("type") == "MODIFIED":
                watch.events.append(version(event["object"]))
            elif event.get("object", event).get("code") == 410:
                memory.clear()


def restart(server: Cluster) -> None:
    server.kill()
    server.start()


@contextlib.contextmanager
def on_folder(wherry: str, seed: int) -> Iterator[tuple[Load, Faults]]:
    with Cluster(wherry) as server, Load([server], seed) as load:
        yield (
            load,
            {
                "killed server": lambda _: restart(server),
                "full disk": lambda rng: disk.fill(server, rng),
                "damaged log": lambda rng: disk.damage_log(server, rng),
            },
        )


@contextlib.contextmanager
def on_etcd(wherry: str, seed: int) -> Iterator[tuple[Load, Faults]]:
    def kill_leader(_: random.Random) -> None:
        leader = etcd.leader()
        etcd.kill(leader)
        load.wait_for_writes(3)
        etcd.start(leader)

    def pause_leader(rng: random.Random) -> None:
        with etcd.paused(etcd.leader()):
            time.sleep(rng.choice((0.2, 1, 1, 2.5)))

    def cut(rng: random.Random, meanwhile: Callable[[], None]) -> None:
        own = rng.choice(relays)
        for relay in own:
            relay.cut()
        meanwhile()
        for relay in own:
            relay.is_open = True

    def fail_plugin(rng: random.Random) -> None:
        """A replica that starts writes with a new seed, which the other one needs its plugin for."""
        failing, other = rng.sample(range(2), 2)
        with plugins[failing].away():
            restart(servers[other])
            time.sleep(rng.choice((0.3, 2)))
        deadline = time.monotonic() + 60
        while Api(servers[failing]).raw("GET", MAPS)[0] != 200:
            if time.monotonic() > deadline:
                raise RuntimeError("a replica has not recovered although its plugin is back")
            time.sleep(0.05)

    with contextlib.ExitStack() as stack:
        etcd = stack.enter_context(Etcd(3))
        relays = [[Relay(port) for port in etcd.ports] for _ in range(2)]
        flags = [f"--etcd-servers={','.join(relay.url for relay in own)}" for own in relays]
        plugins = [stack.enter_context(Kms("configmaps")) for _ in range(3)]
        servers = [stack.enter_context(Cluster(wherry, flags[number], plugins[number].flag)) for number in range(2)]
        reference = stack.enter_context(Cluster("reference", etcd.flag, plugins[2].flag))
        load = stack.enter_context(Load(servers, seed, reference))
        yield (
            load,
            {
                "killed replica": lambda rng: restart(rng.choice(servers)),
                "killed leader": kill_leader,
                "paused leader": pause_leader,
                "cut connection": lambda rng: cut(rng, lambda: time.sleep(rng.random() / 5)),
                "compaction": lambda rng: cut(rng, etcd.compact),
                "failing KMS plugin": fail_plugin,
            },
        )


def run(wherry: str, backend: str, count: int, seed: int) -> tuple[History, collections.Counter]:
    rng, injected = random.Random(seed), collections.Counter[str]()
    with (on_etcd if backend == "etcd" else on_folder)(wherry, seed) as (load, faults):
        while injected.total() < count:
            for name in rng.sample(sorted(faults), len(faults)):
                load.wait_for_writes(rng.randint(3, 12))
                outcome = faults[name](rng)
                injected[f"{name}, {outcome}" if outcome else name] += 1
        load.wait_for_writes(10)
    return load.history, injected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wherry", type=os.path.abspath)
    parser.add_argument("--backend", choices=("folder", "etcd"), default="etcd")
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    history, injected = run(args.wherry, args.backend, args.faults, args.seed)
    violations = history.violations()
    print(*violations[:20], f"faults: {dict(injected)}", sep="\n")
    print(f"writes by status: {dict(collections.Counter(write.code for write in history.writes))}")
    print(
        f"{len(history.reads)} reads, {sum(len(watch.events) for watch in history.watches)} events in "
        f"{len(history.watches)} watches, {len(violations)} violations"
    )
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
