"""Let connections in while there is room, and if the guard knows their keys.

ZeroMQ accepts every connection, and aborts the process if no file is left for one on an ipc socket.
"""

import contextlib
import os
import resource
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import structlog
import zmq
from zmq.utils import z85
from zmq.utils.monitor import recv_monitor_message

from agent.server.guard import Guard
from agent.wire.endpoints import NO_ROOM

# Shares of the limit on open files. Past the first, a handshake is refused. Connections that make
# none can still pile up, so past the second an ipc socket is moved out of their reach.
ADMITTED, SHUT = 1 / 2, 5 / 8
WARNING_SECONDS = 60  # Between two.

_WELCOME, _DENIED = 200, 400  # ZAP's statuses.
_MONITOR = "inproc://door"
_EVENTS = zmq.EVENT_LISTENING | zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED

log = structlog.get_logger()


def file_limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def raise_file_limit() -> None:
    with contextlib.suppress(ValueError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


class Door:
    def __init__(self, guard: Guard | None) -> None:
        self._guard = guard
        self._connections: set[int] = set()  # Their descriptors.
        self._path: Path | None = None  # Of an ipc socket.
        self._is_shut = False
        self._quiet_until = 0.0

    @contextlib.contextmanager
    def keeping(self, socket: zmq.Socket) -> Iterator[None]:
        """Watch a socket that is not bound yet, on a thread that nothing else holds up."""
        if self._guard:
            socket.curve_secretkey, socket.curve_server = self._guard.secret, True
        socket.zap_domain = b"manylayer"
        socket.setsockopt(zmq.ZAP_ENFORCE_DOMAIN, 1)  # If nobody answers ZAP, admit nobody.
        with socket.context.socket(zmq.REP) as zap, socket.context.socket(zmq.PAIR) as monitor:
            socket.monitor(_MONITOR, _EVENTS | zmq.EVENT_MONITOR_STOPPED)
            monitor.rcvhwm = 1  # So ZeroMQ stops accepting once it is 1,001 events ahead.
            monitor.connect(_MONITOR)
            zap.bind("inproc://zeromq.zap.01")
            thread = threading.Thread(
                target=self._run, args=(zap, monitor), name="door", daemon=True
            )
            thread.start()
            try:
                yield
            finally:
                socket.disable_monitor()
                thread.join()

    def _run(self, zap: zmq.Socket, monitor: zmq.Socket) -> None:
        poller = zmq.Poller()
        for socket in (zap, monitor):
            poller.register(socket, zmq.POLLIN)
        while True:
            if monitor not in dict(poller.poll()):
                version, id, *_, key = zap.recv_multipart()
                status, user = self._verdict(key)
                zap.send_multipart([version, id, b"%d" % status, b"", user, b""])
            elif not self._note(**recv_monitor_message(monitor)):
                return

    def _note(self, event: int, value: int, endpoint: bytes) -> bool:
        """Whether more events will come."""
        if event == zmq.EVENT_ACCEPTED:
            self._connections.add(value)
        elif event == zmq.EVENT_DISCONNECTED:
            self._connections.discard(value)
        elif endpoint.startswith(b"ipc://"):
            self._path = Path(os.fsdecode(endpoint.removeprefix(b"ipc://")))
        goes_on = event != zmq.EVENT_MONITOR_STOPPED
        self._shut(goes_on and len(self._connections) > SHUT * file_limit())
        return goes_on

    def _shut(self, shut: bool) -> None:
        if self._path and shut != self._is_shut:
            self._is_shut, aside = shut, Path(f"{self._path}.full")
            with contextlib.suppress(OSError):
                self._path.rename(aside) if shut else aside.rename(self._path)

    def _verdict(self, key: bytes) -> tuple[int, bytes]:
        """A status, and the name under which the connection's requests will come."""
        if len(self._connections) > ADMITTED * file_limit():
            if time.monotonic() > self._quiet_until:
                self._quiet_until = time.monotonic() + WARNING_SECONDS
                log.warning("turning new connections away", limit_on_files=file_limit())
            return NO_ROOM, b""
        if not self._guard:
            return _WELCOME, b""
        public = z85.encode(key)
        return _WELCOME if self._guard.admits(public.decode()) else _DENIED, public
