"""Files that are private to their user, and that appear whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from agent.wire.errors import AgentError

_DESCRIPTORS = Path("/proc/self/fd")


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
    """Give a draft to fill. If the block succeeds, the draft is on disk under the name `path`.

    Where the system allows, the draft has no name, so that not even `kill -9` leaves it behind.
    """
    refuse_existing(path)
    with reporting(f"write {path}"), contextlib.ExitStack() as stack:
        if (descriptor := _unnamed(path.parent)) is not None:
            draft = _DESCRIPTORS / str(descriptor)
        else:
            descriptor, name = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
            stack.callback((draft := Path(name)).unlink, missing_ok=True)
        stack.callback(os.close, descriptor)
        yield draft
        publish(draft, path)


def _unnamed(folder: Path) -> int | None:
    with contextlib.suppress(AttributeError, OSError):  # Only Linux has them, and not on NFS.
        if _DESCRIPTORS.is_dir():
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    return None


def publish(draft: Path, path: Path) -> None:
    """Put a draft on disk under its name. After an error, no file has that name."""
    sync(draft)
    refuse_existing(path)
    if draft.parent == _DESCRIPTORS:
        os.link(draft, path, src_dir_fd=0)  # Only with some descriptor does it follow the link.
    else:
        draft.rename(path)
    try:
        sync(path.parent)
    except OSError:
        path.unlink()
        raise


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync(folder.parent)


def sync(path: Path) -> None:
    """Put a file, or a folder's list of names, on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
