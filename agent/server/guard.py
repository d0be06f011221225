"""Who may connect, and who may write."""

import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path

import structlog
import zmq
from zmq.auth.thread import ThreadAuthenticator

from agent.store.requests import Request
from agent.wire import keys
from agent.wire.errors import AgentError

FRESH_SECONDS = 1.0  # A key that is removed stops working this soon, on open connections too.

log = structlog.get_logger()


class Guard:
    def __init__(self, folder: Path) -> None:
        self._folder, self._key = folder, keys.of_server(folder)
        self._read_list()

    @contextlib.contextmanager
    def protecting(self, socket: zmq.Socket) -> Iterator[None]:
        """Encrypt a socket that is not bound yet, and admit only the keys on the list."""
        socket.curve_secretkey, socket.curve_server = self._key.secret.encode(), True
        socket.zap_domain = b"manylayer"
        socket.setsockopt(zmq.ZAP_ENFORCE_DOMAIN, 1)  # With no authenticator, admit nobody.
        authenticator = ThreadAuthenticator(socket.context)
        authenticator.configure_curve_callback("manylayer", self)
        authenticator.start()
        try:
            yield
        finally:
            authenticator.stop()

    def callback(self, domain: str, public: bytes) -> bool:
        """What the authenticator asks at each handshake."""
        if public.decode() not in self._read_only:  # It may be newer than our copy of the list.
            self._read_list()
        admitted = self._is_read_only(public.decode()) is not None
        if not admitted:
            log.warning("refused a key that is not on the list", key=public.decode())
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
        found = {}
        for path in self._folder.glob("clients/*.json"):
            try:
                entry = json.loads(path.read_bytes())
                found[entry["public"]] = entry["read_only"] is not False
            except (OSError, ValueError, KeyError, TypeError) as error:
                log.warning("ignored a client's entry", file=str(path), cause=repr(error))
        self._read_only, self._read_at = found, time.monotonic()
