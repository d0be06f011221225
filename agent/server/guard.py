"""Who may connect, and who may write."""

import errno
import json
import os
import time
from pathlib import Path

import structlog

from agent.store.requests import Request
from agent.wire import keys
from agent.wire.errors import AgentError

FRESH_SECONDS = 1.0  # A key that is removed stops working this soon, on open connections too.

log = structlog.get_logger()


class Guard:
    def __init__(self, folder: Path) -> None:
        self._folder, self.secret = folder / "clients", keys.of_server(folder).secret.encode()
        self._entries: dict[Path, tuple[str, bool]] = {}
        self._read_list()

    def admits(self, public: str) -> bool:
        """What the door asks at each handshake."""
        if public not in self._read_only:  # It may be newer than our copy of the list.
            self._read_list()
        admitted = self._is_read_only(public) is not None
        if not admitted:
            log.warning("refused a key that is not on the list", key=public)
        return admitted

    def check(self, public: str, request: Request) -> None:
        read_only = self._is_read_only(public)
        if read_only is None:
            raise AgentError("denied", "this key is no longer on the daemon's list")
        if read_only and (request.writes or request.operation.privileged):
            what = "predict with an id" if request.operation.name == "predict" else None
            message = (
                f"this key is read-only, and {what or request.operation.name} needs a full one"
            )
            raise AgentError("denied", message)

    def _is_read_only(self, public: str) -> bool | None:
        if time.monotonic() > self._read_at + FRESH_SECONDS:
            self._read_list()
        return self._read_only.get(public)

    def _read_list(self) -> None:
        try:
            paths = [path for path in self._folder.iterdir() if path.suffix == ".json"]
            self._entries = {path: entry for path in paths if (entry := _entry(path))}
        except OSError:  # Perhaps no file can be opened. Seeing that one is still there needs none.
            self._entries = {p: entry for p, entry in self._entries.items() if os.path.lexists(p)}
        self._read_only, self._read_at = dict(self._entries.values()), time.monotonic()


def _entry(path: Path) -> tuple[str, bool] | None:
    """A client's key, and whether it is read-only."""
    try:
        entry = json.loads(path.read_bytes())
        return str(entry["public"]), entry["read_only"] is not False
    except (OSError, ValueError, KeyError, TypeError) as error:
        if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
            raise
        log.warning("ignored a client's entry", file=str(path), cause=repr(error))
        return None
