"""Bytes from a file or a pipe, and their lines in batches."""

import bz2
import gzip
import io
import lzma
import queue
import re
import threading
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from streams.base import FileError

BATCH_CHARACTERS = 1 << 21
FIRST_WAIT = 1.0
"""Seconds for which a pipe's first lines are gathered, since they decide the columns' types."""
LATER_WAIT = 0.05
JSON_ARRAY = re.compile(r"\ufeff?\s*\[\s*[{\]]")

DAMAGE = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
"""What reading a missing, truncated or corrupt file can raise."""


def _unzip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise FileError(f"the archive holds {len(names)} files. Unpack the one you want.")
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # Encrypted, or packed by a method that Python lacks.
            raise FileError(f"{error}. Unpack it first.") from None


UNPACK: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _unzip}


def format_suffix(path: Path) -> str:
    """The suffix that names the format: ".csv" for "Sales.CSV.gz"."""
    return (Path(path.stem) if path.suffix.lower() in UNPACK else path).suffix.lower()


def is_pipe(path: Path) -> bool:
    """Whether `path` can be read only once. "-" is standard input."""
    return str(path) == "-" or (path.exists() and not path.is_file() and not path.is_dir())


def open_bytes(path: Path) -> IO[bytes]:
    if str(path) == "-":
        # Not sys.stdin, whose lock Python needs at exit, while a thread may still wait on it.
        return open(0, "rb", closefd=False)
    unpack = UNPACK.get(path.suffix.lower())
    return unpack(path) if unpack else path.open("rb")


def line_batches(path: Path, encoding: str) -> Iterator[list[str]]:
    """The lines of `path`, in batches of bounded size. A pipe's lines come as they arrive."""
    seen = 0
    for lines in (_from_pipe if is_pipe(path) else _from_file)(path, encoding):
        if not seen:
            lines[0] = lines[0].removeprefix("\ufeff")
        for at, line in enumerate(() if all(map(str.isascii, lines)) else lines):
            if re.search("[\udc80-\udcff]", line):
                if seen:
                    yield lines[:at]
                raise FileError(
                    f"line {seen + at + 1} is not {encoding} text. If this is a text file, name "
                    "its encoding, such as --encoding cp1252 or --encoding utf-16."
                )
        seen += len(lines)
        yield lines


def _open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    """Bytes that do not decode become lone surrogates, so that their line can be named."""
    try:
        "".encode(encoding)
    except LookupError:
        raise FileError(f"there is no encoding named {encoding!r}") from None
    return io.TextIOWrapper(open_bytes(path), encoding, errors="surrogateescape")


def _from_file(path: Path, encoding: str) -> Iterator[list[str]]:
    """A JSON array is often one long line, so it is cut anywhere."""
    with _open_text(path, encoding) as text:
        first = text.readline(BATCH_CHARACTERS)
        if not first.endswith("\n") and JSON_ARRAY.match(first):
            while first:
                yield [first]
                first = text.read(BATCH_CHARACTERS)
        lines = [first if first.endswith("\n") else first + text.readline()] if first else []
        lines += text.readlines(BATCH_CHARACTERS)
        while lines:
            yield lines
            lines = text.readlines(BATCH_CHARACTERS)


def _from_pipe(path: Path, encoding: str) -> Iterator[list[str]]:
    arrived: queue.Queue[str | Exception | None] = queue.Queue(256)

    def listen() -> None:
        try:
            with _open_text(path, encoding) as text:
                for line in text:
                    arrived.put(line)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=listen, daemon=True).start()
    lines: list[str] = []
    size, due, wait = 0, 0.0, FIRST_WAIT
    while True:
        try:
            line = arrived.get(timeout=max(0, due - time.monotonic()) if lines else None)
        except queue.Empty:
            line = ""
        if not isinstance(line, str):
            break
        if not lines:
            due = time.monotonic() + wait
        if line:
            lines.append(line)
            size += len(line)
        if not line or size >= BATCH_CHARACTERS:
            yield lines
            lines, size, wait = [], 0, LATER_WAIT
    if lines:
        yield lines
    if line is not None:
        raise line
