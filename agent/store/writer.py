"""Commit on a thread of its own, so that learning goes on while the disk works."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future

from agent.store.database import Database
from agent.store.folder import Tally

Commit = Future[None]


class Writer:
    """Changes that arrive during one commit share the next. After a failure, all later ones fail,
    since they may build on what was lost, until `reset`.
    """

    def __init__(self, database: Database, tally: Tally) -> None:
        self._database, self._tally = database, tally
        self.reset()
        self._open: list[Callable[[], None]] = []  # The changes of a commit that has not begun.
        self._writes = 0  # That the disk will hold after them.
        self._lock = threading.Lock()
        self._commits: queue.SimpleQueue[Commit | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)
        self._thread.start()

    def reset(self) -> None:
        """Forget a failure. No commit may be under way."""
        self.failure: Exception | None = None
        self.latest = Commit()  # Of the last change that was submitted.
        self.latest.set_result(None)

    def submit(self, change: Callable[[], None], writes: int) -> Commit:
        with self._lock:
            if not self._open:
                self.latest = Commit()
                self._commits.put(self.latest)
            self._open.append(change)
            self._writes = writes
            return self.latest

    def close(self) -> None:
        self._commits.put(None)
        if self._thread is not threading.current_thread():  # The collector may run on any.
            self._thread.join()

    def _run(self) -> None:
        while commit := self._commits.get():
            self._commit()
            if self.failure:
                commit.set_exception(self.failure)
            else:
                commit.set_result(None)

    def _commit(self) -> None:
        with self._lock:
            changes, writes, self._open = self._open, self._writes, []
        if not self.failure:
            try:
                self._tally.check_in_place()
                with self._database.transaction():
                    for change in changes:
                        change()
                self._tally.note(writes)
            except Exception as error:
                self.failure = error
