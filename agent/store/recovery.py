"""Read an agent back: load the checkpoint, and replay the journal."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import structlog

from agent.learners import registry
from agent.store.contents import Contents
from agent.store.database import Damage, Database
from agent.store.jobs import finish
from agent.store.requests import Request
from agent.wire.errors import AgentError

# These say nothing about a write or a file, so they are no reason to give up on either.
_CIRCUMSTANCES = (MemoryError, ImportError, OSError)

log = structlog.get_logger()


class Recovered(NamedTuple):
    contents: Contents
    seconds: float  # That the replay took.
    skipped: set[int]  # The writes that could not be replayed.


def recover(database: Database) -> Recovered:
    """A write that once succeeded may fail under another release. Then start again without it."""
    skipped: set[int] = set()
    while True:
        contents, began = Contents.load(database), time.perf_counter()
        if (failed := _replay(database, contents, skipped)) is None:
            return Recovered(contents, time.perf_counter() - began, skipped)
        skipped.add(failed)


def _replay(database: Database, contents: Contents, skipped: set[int]) -> int | None:
    """Apply the journal up to the first write that fails, and return that one's number."""
    for number, whole, frame in database.entries(after=contents.writes):
        if number in skipped:
            contents.graph.report("skipped", "", write=number)
        else:
            request = Request.parse(frame)
            registry.find(request.fields.get("learner", "auto"))  # It may need installing.
            try:
                outcome = finish(contents.apply(request))
            except _CIRCUMSTANCES:
                raise
            except Exception:
                log.exception("a journalled write failed, and is set aside", write=number)
                return number
            if whole and not outcome.ok:
                log.error("a journalled write was refused, and is set aside", write=number)
                skipped.add(number)
                contents.graph.report("skipped", "", write=number)
        contents.writes = number
    return None


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Say clearly why a file cannot be loaded."""
    try:
        yield
    except (AgentError, MemoryError, ImportError):
        raise
    except OSError as error:
        raise AgentError("storage", f"cannot read {path}: {error.strerror}") from None
    except Exception as error:
        cause = str(error) if isinstance(error, Damage | sqlite3.Error) else repr(error)
        message = f"{path} is damaged or unreadable ({cause}), and was left as it is"
        raise AgentError("storage", f"{message}; use a backup that is whole") from error
