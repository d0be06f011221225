"""The state folder: its lock, and a tally of its writes that does not depend on SQLite."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from agent.store.database import FILE, log_of
from agent.wire import files
from agent.wire.errors import AgentError

TALLY = "tally"

_DIGITS = 20
_WRITABLE = os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW


class Moved(Exception):
    """The files that are open are not those that the next start would find."""


class Tally:
    """SQLite takes damage in its log for the log's end. This says how far that must reach.

    It is written after each commit and never synced, so it may be behind the disk but never ahead.
    """

    def __init__(self, folder: Path, writes: int) -> None:
        self._file = (folder / FILE).absolute()
        self._log, self._identity = log_of(self._file), self._file.stat()
        self._descriptor = os.open(folder / TALLY, _WRITABLE, 0o600)
        self._text = os.pread(self._descriptor, _DIGITS, 0)
        self.note(writes)

    def note(self, writes: int) -> None:
        with contextlib.suppress(OSError):
            os.pwrite(self._descriptor, text := b"%*d" % (_DIGITS, writes), 0)
            self._text = text

    def check_in_place(self) -> None:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            same = os.path.samestat(self._file.stat(), self._identity)
            logged = os.access(self._log, os.F_OK)  # A `stat` would slow its next sync.
            if same and logged and os.pread(self._descriptor, _DIGITS, 0) == self._text:
                return
        raise Moved("its folder was removed or replaced")

    def close(self) -> None:
        os.close(self._descriptor)


def check_complete(folder: Path, writes: int) -> None:
    """Refuse a state that has fewer writes than it once had."""
    path = folder / TALLY
    text = path.read_bytes().strip() if path.exists() else b""
    if text.isdigit() and writes < int(text):
        message = (
            f"{log_of(folder / FILE)} is damaged or missing: only the first {writes:,} of"
            f" {int(text):,} writes are intact. Nothing was changed. Restore a backup to a new"
            f" folder or, to go on from those that are intact, remove {path}"
        )
        raise AgentError("storage", message)


def holds_agent(folder: Path) -> bool:
    return (folder / FILE).exists() or log_of(folder / FILE).exists()


def is_new(folder: Path) -> bool:
    """Whether an agent here starts empty. A folder that should hold one, and does not, raises."""
    if holds_agent(folder):
        return False
    if (folder / TALLY).exists():
        message = f"{folder} has no {FILE}: a restore did not finish, or the file was removed"
        hint = "Restore a backup to it or, to start an empty agent, remove the folder"
        raise AgentError("storage", f"{message}. {hint}")
    return True


@contextlib.contextmanager
def reserved(folder: Path) -> Iterator[None]:
    """Have a folder to restore to. From now on, no empty agent starts there."""
    with locked(folder):
        if holds_agent(folder):
            message = f"{folder} holds an agent already, and two cannot be merged"
            raise AgentError("conflict", f"{message}; restore to a new folder")
        with files.reporting(f"write to {folder}"):
            os.close(os.open(folder / TALLY, _WRITABLE | os.O_TRUNC, 0o600))
            files.sync(folder / TALLY)
            files.sync(folder)
        yield


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Have a folder to ourselves. The system frees the locks however the process ends.

    A file's lock holds across machines. The folder's own holds even if that file is removed.
    """
    with contextlib.ExitStack() as stack:
        with files.reporting(f"use {folder} as a state folder"):
            files.make_folder(folder)
            for path, flags in ((folder, os.O_RDONLY), (folder / "lock", _WRITABLE)):
                descriptor = os.open(path, flags, 0o600)
                stack.callback(_unlock, descriptor, os.getpid())
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    message = f"another agent is using {folder}"
                    hint = "stop it, or choose another state folder"
                    raise AgentError("conflict", f"{message}; {hint}") from None
                except OSError:
                    if path != folder:  # Some network file systems lock only files.
                        raise
        yield


def _unlock(descriptor: int, owner: int) -> None:
    if os.getpid() == owner:  # Closing is not enough while a forked child lives.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)
