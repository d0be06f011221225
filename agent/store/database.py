"""The SQLite file: its tables, its checksums and its lock."""

import contextlib
import fcntl
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from agent.wire import files
from agent.wire.errors import AgentError

FORMAT = 1  # Of the tables, of what the pieces hold, and of backups.
FILE = "agent.sqlite"

_HEADER_BYTES = 100
_APPLICATION = int.from_bytes(b"MnyL")
_SCHEMA = f"""
    PRAGMA page_size = 16384;
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {FORMAT};
    CREATE TABLE pieces (key TEXT PRIMARY KEY, checksum INTEGER, data BLOB);
    CREATE TABLE journal (number INTEGER PRIMARY KEY, whole INTEGER, checksum INTEGER, frame BLOB);
    CREATE TABLE skipped (number INTEGER PRIMARY KEY, frame BLOB);
"""
_SETTINGS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = OFF;
    PRAGMA journal_size_limit = 33554432;
"""

Piece = tuple[str, bytes]


class Damage(Exception):
    """What was read is not what was written."""


class Database:
    """One connection, which one thread at a time may use."""

    def __init__(self, path: Path, options: str = "mode=rw") -> None:
        uri = f"{path.absolute().as_uri()}?{options}"
        self._sql = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
        self._sql.execute("PRAGMA locking_mode = EXCLUSIVE")  # So the log needs no shared memory.

    @classmethod
    def for_writing(cls, path: Path) -> "Database":
        database = cls(path)
        database._sql.executescript(_SETTINGS)
        return database

    @classmethod
    def for_reading(cls, path: Path) -> "Database":
        """An ordinary connection would fold the log into the file, even into a damaged one."""
        if not path.exists() or path.stat().st_size < _HEADER_BYTES:  # SQLite would delete the log.
            raise Damage("it is empty or missing")
        return cls(path, "mode=ro&vfs=unix-none" if _log(path).exists() else "immutable=1")

    @classmethod
    @contextlib.contextmanager
    def creating(cls, path: Path, pieces: Iterable[Piece]) -> Iterator["Database"]:
        """A new file, which gets its name only if the block succeeds."""
        try:
            with files.new(path) as draft, contextlib.closing(cls(draft)) as database:
                database._sql.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
                with database.transaction():
                    database.put(pieces)
                yield database
                database._sql.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            raise AgentError("storage", f"cannot write {path}: {error}") from None

    def close(self) -> None:
        self._sql.close()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._sql:
            self._sql.execute("BEGIN")
            yield

    def check(self, path: Path) -> None:
        if self._sql.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
            raise Damage("it does not start as an agent's state does")
        check_format(self._sql.execute("PRAGMA user_version").fetchone()[0], path)
        (verdict,) = self._sql.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise Damage(" ".join(verdict.split()))

    def keys(self) -> list[str]:
        return [key for (key,) in self._sql.execute("SELECT key FROM pieces")]

    def piece(self, key: str) -> bytes:
        row = self._sql.execute("SELECT checksum, data FROM pieces WHERE key = ?", [key]).fetchone()
        if row is None:
            raise Damage(f"{key} is missing")
        return verified(key, *row)

    def put(self, pieces: Iterable[Piece]) -> None:
        rows = ((key, checksum(key, data), data) for key, data in pieces)
        self._sql.executemany("REPLACE INTO pieces VALUES (?, ?, ?)", rows)

    def drop(self, keys: Iterable[str]) -> None:
        self._sql.executemany("DELETE FROM pieces WHERE key = ?", ([key] for key in keys))

    def entries(self, after: int) -> Iterator[tuple[int, bool, bytes]]:
        """Each journalled write: its number, whether all of it was applied, and its frame."""
        rows = self._sql.execute("SELECT * FROM journal WHERE number > ? ORDER BY number", [after])
        for expected, (number, whole, *stored) in enumerate(rows, after + 1):
            if number != expected:
                raise Damage(f"write {expected} is missing")
            yield number, bool(whole), verified(f"write {number}", *stored)

    def append(self, number: int, whole: bool, frame: bytes) -> None:
        row = number, whole, checksum(f"write {number}", frame), frame
        self._sql.execute("INSERT INTO journal VALUES (?, ?, ?, ?)", row)

    def set_aside(self, numbers: Iterable[int]) -> None:
        statement = "REPLACE INTO skipped SELECT number, frame FROM journal WHERE number = ?"
        self._sql.executemany(statement, ([number] for number in numbers))

    def trim(self, through: int) -> None:
        self._sql.execute("DELETE FROM journal WHERE number <= ?", [through])


def holds_agent(folder: Path) -> bool:
    return (folder / FILE).exists() or _log(folder / FILE).exists()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Have a state folder to ourselves. The system frees the lock however the process ends."""
    with files.reporting(f"use {folder} as a state folder"):
        files.make_folder(folder)
        lock = os.fdopen(os.open(folder / "lock", os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600))
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = f"another agent is using {folder}; stop it, or choose another state folder"
            raise AgentError("conflict", message) from None
        owner = os.getpid()
        try:
            yield
        finally:
            if os.getpid() == owner:  # Closing is not enough while a forked child lives.
                fcntl.flock(lock, fcntl.LOCK_UN)


def check_format(found: int, path: Path) -> None:
    if found > FORMAT:
        message = f"{path} has format {found}, from a newer manylayer; this one reads {FORMAT}"
        raise AgentError("storage", f"{message}. Upgrade manylayer; the file is unchanged")
    if found != FORMAT:
        raise Damage(f"there is no format {found}")


def _log(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def checksum(key: str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(key.encode()))


def verified(key: str, expected: int, data: bytes) -> bytes:
    if not isinstance(data, bytes) or checksum(key, data) != expected:
        raise Damage(f"{key!r} fails its checksum")
    return data
