"""What concurrent clients saw of some objects, and whether one correct server could have shown them that.

Each write has a value of its own and names the revision that it replaces. A server's revisions claim an order for all
of them, so no search is needed: the history is linearizable if that order fits real time and each object's versions.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple


class Version(NamedTuple):
    revision: int
    name: str
    value: str


@dataclass
class Write:
    began: float
    ended: float
    name: str
    replaces: int
    value: str
    code: int  # 0 if no answer came
    revision: int = 0

    @property
    def is_refused(self) -> bool:
        return 400 <= self.code < 500


@dataclass
class Read:
    began: float
    ended: float
    versions: list[Version]
    revision: int = 0  # of a list, which has every object


@dataclass
class Watch:
    """It may have moved from server to server, each time from its last event."""

    after: int
    events: list[Version] = field(default_factory=list)


@dataclass
class History:
    initial: list[Version]
    writes: list[Write] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    watches: list[Watch] = field(default_factory=list)
    found_elsewhere: list[str] = field(default_factory=list)

    def violations(self) -> list[str]:
        known = sorted({*self.initial, *(Version(w.revision, w.name, w.value) for w in self.writes if w.revision),
                        *(version for read in self.reads for version in read.versions),
                        *(version for watch in self.watches for version in watch.events)})
        revisions: dict[str, list[int]] = defaultdict(list)
        for version in known:
            revisions[version.name].append(version.revision)
        return [*self._origins(known, revisions), *self._real_time(revisions), *self._watches(known),
                *self.found_elsewhere]

    def _origins(self, known: list[Version], revisions: dict[str, list[int]]) -> Iterator[str]:
        """Each version comes from one write that was not refused, and directly follows the one that it names."""
        writes = {write.value: write for write in self.writes}
        for version, following in itertools.pairwise(known):
            if version.revision == following.revision:
                yield f"one revision has two changes: {version}, {following}"
        for version in set(known) - set(self.initial):
            write = writes.pop(version.value, None)
            if not write or write.is_refused or write.name != version.name:
                yield f"{version} was not written, or was made twice: {write}"
            elif latest(revisions[version.name], version.revision - 1) != write.replaces:
                yield f"{write} overwrote a version that it had not seen, or one that was lost"
        for write in self.writes:
            if write.code == 409 and revisions[write.name][-1] == write.replaces:
                yield f"{write} clashed with nothing"

    def _real_time(self, revisions: dict[str, list[int]]) -> Iterator[str]:
        """What begins after an answer sees all that the answer showed."""
        shown = sorted([(write.ended, write.revision) for write in self.writes] + [
            (read.ended, max(read.revision, *(version.revision for version in read.versions))) for read in self.reads])
        highest = [0, *itertools.accumulate((revision for _, revision in shown), max)]
        for write in self.writes:
            if 0 < write.revision <= highest[bisect.bisect(shown, (write.began, 0))]:
                yield f"{write} got a revision that had been shown before"
        for read in self.reads:
            floor = highest[bisect.bisect(shown, (read.began, 0))]
            if any(it.revision < latest(revisions[it.name], floor) for it in read.versions):
                yield f"{read} is stale: revision {floor} had been shown before"
            at_its_revision = {name: latest(own, read.revision) for name, own in revisions.items()}
            if read.revision and {it.name: it.revision for it in read.versions} != at_its_revision:
                yield f"{read} is not the state at its revision"

    def _watches(self, known: list[Version]) -> Iterator[str]:
        order = [version.revision for version in known]
        for watch in self.watches:
            first = bisect.bisect(order, watch.after)
            for seen, due in itertools.zip_longest(watch.events, known[first:first + len(watch.events)]):
                if seen != due:
                    yield f"a watch after {watch.after} gave {seen} where {due} was due"
                    break


def latest(revisions: list[int], at: int) -> int:
    index = bisect.bisect(revisions, at)
    return revisions[index - 1] if index else 0
