"""Kill a backup, a restore and an upgrade at random moments. Each must be whole, or not there."""

import multiprocessing
import shutil
import signal
import tarfile
import time
from collections import Counter

from agent import Agent, AgentError, checks
from agent.store import store
from agent.store.database import FILE, Database
from agent.store.folder import reserved
from tests.store.folders import FORMAT_1

FORKS = multiprocessing.get_context("fork")  # So that each child has the kernels loaded.


def stored(folder):
    with Agent(folder) as agent:
        return checks.stored(agent)


class Chore:
    """`do` runs in a child, and calls `begin` before it writes. `check` says what it left."""

    def __init__(self, sample, place):
        self.sample, self.place = sample, place
        store.restore(sample / "backup", place)
        self.expected = stored(place)

    def prepare(self):
        shutil.rmtree(self.place)
        self.place.mkdir()

    def names(self):
        return {path.name for path in self.place.iterdir()}


class Backup(Chore):
    def do(self, begin):
        agent = checks.restored(self.expected)
        begin()
        agent.backup(self.place / "backup")

    def check(self):
        if not self.names():
            return "absent"
        assert self.names() == {"backup"}
        store.restore(self.place / "backup", self.place / "state")
        assert stored(self.place / "state") == self.expected
        return "whole"


class Restore(Chore):
    def do(self, begin):
        with reserved(self.place):  # The command's first step.
            begin()
        store.restore(self.sample / "backup", self.place)

    def check(self):
        try:
            outcome, found = "whole", stored(self.place)
        except AgentError as error:
            assert "did not finish" in error.message
            store.restore(self.sample / "backup", self.place)
            outcome, found = "repeated", stored(self.place)
        assert found == self.expected and self.names() == {FILE, "lock", "tally"}
        return outcome


class Upgrade(Chore):
    def __init__(self, sample, place):
        super().__init__(sample, place)
        self.prepare()
        self.expected = stored(place)

    def prepare(self):
        shutil.rmtree(self.place)
        shutil.copytree(self.sample / "state", self.place)

    def do(self, begin):
        for_writing = Database.for_writing
        Database.for_writing = lambda path: begin() or for_writing(path)
        Agent(self.place).close()

    def check(self):
        with Database.for_reading(self.place / FILE) as database:
            outcome = f"format {database.format}"
        assert stored(self.place) == self.expected
        return outcome


def attempt(chore, seconds):
    """Whether it was killed after so long, before its end, and how long it ran."""
    chore.prepare()
    hearing, telling = FORKS.Pipe(duplex=False)
    process = FORKS.Process(target=chore.do, args=(lambda: telling.send(None),))
    process.start()
    telling.close()
    hearing.recv()
    began = time.monotonic()
    process.join(seconds)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode), time.monotonic() - began


def run(folder, kills, chance):
    """So many kills of each chore, on the sample of format 1."""
    outcomes = Counter()
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(folder / "sample", filter="data")
    for kind in (Backup, Restore, Upgrade):
        chore, left = kind(folder / "sample", folder / kind.__name__), kills
        _, duration = attempt(chore, None)
        while left:
            killed, seconds = attempt(chore, chance.uniform(0, 1.2 * duration))
            outcome = chore.check()
            if killed:
                outcomes[f"{kind.__name__.lower()}: {outcome}"] += 1
                left -= 1
            else:
                duration = seconds
        print(dict(outcomes), flush=True)
    return dict(outcomes)
