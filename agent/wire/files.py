"""Files that are private to their user, and that appear whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from agent.wire.errors import AgentError


@contextlib.contextmanager
def reporting(action: str) -> Iterator[None]:
    """Turn what the system refuses into an error such as "cannot read FILE: no such file"."""
    try:
        yield
    except OSError as error:
        raise AgentError("storage", f"cannot {action}: {error.strerror or error}") from None


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise AgentError("conflict", f"{path} exists already; remove it, or choose another name")


@contextlib.contextmanager
def new(path: Path) -> Iterator[Path]:
    """Give a draft to fill. If the block succeeds, the draft is on disk under the name `path`."""
    refuse_existing(path)
    with reporting(f"write {path}"):
        descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
        try:
            yield Path(draft)
            os.fsync(descriptor)
            refuse_existing(path)
            Path(draft).rename(path)
            sync(path.parent)
        finally:
            os.close(descriptor)
            Path(draft).unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync(folder.parent)


def sync(folder: Path) -> None:
    """Put a folder's list of names on disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
