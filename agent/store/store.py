"""A state folder in use: each write goes to the journal, or into a checkpoint."""

import contextlib
import sqlite3
import time
from pathlib import Path

import structlog

from agent import protocol
from agent.errors import AgentError
from agent.requests import Request
from agent.store.contents import Contents
from agent.store.database import FILE, Database, holds_agent, locked
from agent.store.jobs import Job, finish, timed
from agent.store.recovery import Recovered, reading, recover
from agent.store.writer import Commit, Writer

# The journal never holds more than would take this long to replay. Where checkpoints are slow, the
# allowance grows towards the second figure, so that they take about a fifth of the time.
REPLAY_SECONDS, LONGEST_REPLAY_SECONDS = 2.0, 5.0
# Reading and decoding a write, at a pessimistic rate. This also bounds the journal's size.
SECONDS_A_WRITE, SECONDS_A_BYTE = 30e-6, 1 / (32 << 20)

log = structlog.get_logger()


class Store:
    """Memory runs ahead of the disk. Whenever the two may disagree, the disk is right."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        with contextlib.ExitStack() as stack:
            stack.enter_context(locked(folder))
            if not holds_agent(folder):
                create(folder, Contents())
            with reading(self._path):
                with contextlib.closing(Database.for_reading(self._path)) as untouched:
                    untouched.check(self._path)
                    self._adopt(recover(untouched))
                self._database = Database.for_writing(self._path)
            stack.callback(self._database.close)
            self._writer = Writer(self._database)
            stack.callback(self._writer.close)
            self._resources = stack.pop_all()
        self._allowance = REPLAY_SECONDS
        self._on_probation = bool(self._skipped)  # No write is tried until a checkpoint succeeds.

    def _adopt(self, recovered: Recovered) -> None:
        self._contents, self._keys, self._replay_seconds, self._skipped = recovered
        self._torn = False  # Whether a write stopped half way.

    @property
    def contents(self) -> Contents:
        """Without any write that failed, in the learner or on its way to the disk."""
        if self._torn or self._writer.failure:
            self._torn = self._on_probation = True
            if failure := self._writer.latest.exception():
                log.error("the state could not be written", cause=repr(failure))
            self._writer.reset()
            with reading(self._path):
                self._adopt(recover(self._database))
        return self._contents

    def flush(self) -> Job[None]:
        """Wait until each write so far is on disk, or has failed."""
        yield self._writer.latest

    def write(self, request: Request, contents: Contents) -> Job[tuple[bytes, Commit | None]]:
        """Apply a write to the contents that it was checked against. The commit may yet fail."""
        try:
            if self._on_probation and (failure := (yield from self._prove())):
                return protocol.failure(unwritten(failure)), None
            outcome, seconds = yield from timed(contents.apply(request))
            if contents is not self._contents:  # An earlier write failed, and a read noticed.
                return protocol.failure(unwritten(None)), None
            if not outcome.changed:
                return outcome.reply, None
            self._replay_seconds += seconds + SECONDS_A_WRITE + len(request.frame) * SECONDS_A_BYTE
            if self._replay_seconds > self._allowance:
                return outcome.reply, (yield from self._checkpoint())
            entry = contents.writes, outcome.ok, request.frame
            return outcome.reply, self._writer.submit(lambda: self._database.append(*entry))
        except BaseException:
            self._torn = True
            raise

    def _prove(self) -> Job[BaseException | None]:
        """Try a checkpoint. While the disk stays full, writes fail here, and need no reload."""
        if failure := (yield from self._checkpoint()).exception():
            self._writer.reset()
        self._on_probation = failure is not None
        return failure

    def _checkpoint(self) -> Job[Commit]:
        """Writes wait, and reads go on, while the writer's thread stores what has changed."""
        contents, database, began = self._contents, self._database, time.perf_counter()
        keys, writes = set(contents.exporters()), contents.writes

        def save() -> None:
            database.drop(self._keys - keys)
            database.put(contents.pieces(self._keys))
            database.set_aside(self._skipped)

        commit = self._writer.submit(save)
        yield commit
        if not commit.exception() and contents is self._contents:
            contents.settle()
            self._keys, self._replay_seconds, self._skipped = keys, 0.0, set()
            seconds = time.perf_counter() - began
            self._allowance = min(max(REPLAY_SECONDS, 4 * seconds), LONGEST_REPLAY_SECONDS)
            self._writer.submit(lambda: database.trim(writes))
        return commit

    def close(self) -> None:
        """End with a checkpoint. If that fails, the journal still has every write."""
        with self._resources:
            if not self._torn and (failure := finish(self._checkpoint()).exception()):
                log.warning("the last checkpoint could not be written", cause=repr(failure))


def create(folder: Path, contents: Contents) -> None:
    """Start the file of a locked folder."""
    try:
        Database.create(folder / FILE, contents.pieces())
    except sqlite3.Error as error:
        raise AgentError("storage", f"cannot write {folder / FILE}: {error}") from None


def unwritten(failure: BaseException | None) -> AgentError:
    cause = f" ({failure})" if failure else ""
    message = f"the state could not be written{cause}, so this write was not applied"
    return AgentError("storage", f"{message}; check that its disk has room, then try again")
