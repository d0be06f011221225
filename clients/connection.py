"""One connection to a daemon. It never reconnects, so a reply is never mistaken for another's."""

import contextlib
import functools
import os
import secrets
import time
import weakref

import zmq
from zmq.utils.monitor import recv_monitor_message

from agent.wire.endpoints import NO_ROOM
from agent.wire.errors import AgentError, quote
from agent.wire.keys import Key

GLANCE_MS = 50  # How long a wait lasts before it checks that the connection is still there.
SILENCE_SECONDS = 10  # After which a machine that does not even acknowledge packets is given up.
SOCKETS = 60_000  # Each connection takes three, and ZeroMQ's own limit is 1,023.

_FAILURES = (
    zmq.EVENT_CLOSED
    | zmq.EVENT_DISCONNECTED
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
)


class Lost(Exception):
    """The daemon is not there, or is there no longer."""


class Rebuffed(Lost):
    """The other end hung up in the handshake: the keys do not match, or it was just stopping."""


class Crowded(Rebuffed):
    """The daemon has no room for another connection."""


class Connection:
    def __init__(self, endpoint: str, key: Key | None) -> None:
        try:
            self._socket, self._monitor = _monitored(_context(os.getpid()))
        except zmq.ZMQError as error:
            message = f"this process cannot open another connection ({error.strerror})"
            raise AgentError("limit", f"{message}; share a client, or raise `ulimit -n`") from None
        self._socket.connect_timeout = self._socket.tcp_maxrt = 1000 * SILENCE_SECONDS
        self._socket.tcp_keepalive = self._socket.tcp_keepalive_intvl = 1
        self._socket.tcp_keepalive_idle = SILENCE_SECONDS // 2
        self._socket.immediate = True
        self._socket.reconnect_ivl = -1
        self._socket.linger = 0
        self._socket.ipv6 = "[" in endpoint
        self._socket.sndtimeo = self._socket.rcvtimeo = GLANCE_MS
        if key:
            self._socket.curve_serverkey = key.server.encode()
            self._socket.curve_publickey = key.public.encode()
            self._socket.curve_secretkey = key.secret.encode()
        self.close = weakref.finalize(self, _close, self._socket, self._monitor, os.getpid())
        self.close.atexit = False
        self.is_open = False
        try:
            self._socket.connect(endpoint)
        except zmq.ZMQError as error:
            self.close()
            message = f"{quote(endpoint)} is no endpoint ({error.strerror})"
            hint = "use ipc://PATH or tcp://HOST:PORT"
            raise AgentError("bad_request", f"{message}; {hint}") from None

    def open(self, deadline: float) -> None:
        """Wait for the handshake."""
        if not self._monitor.poll(max(GLANCE_MS, int(1000 * (deadline - time.monotonic())))):
            raise Lost
        report = recv_monitor_message(self._monitor)
        if (event := report["event"]) == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            if report["value"] == NO_ROOM:
                raise Crowded
            message = "the daemon does not admit this key; `manylayer keygen` there makes a new one"
            raise AgentError("denied", message)
        if event != zmq.EVENT_HANDSHAKE_SUCCEEDED:
            raise Lost if event == zmq.EVENT_CLOSED else Rebuffed
        self.is_open = True

    def send(self, tag: int, frame: bytes) -> None:
        try:
            self._socket.send(tag.to_bytes(8), zmq.SNDMORE)
            self._socket.send(frame, copy=False)
        except zmq.Again:
            raise Lost from None

    def has_reply(self) -> bool:
        return bool(self._socket.poll(0))

    def receive(self) -> tuple[int, bytes] | None:
        """The next reply and its tag, if one comes soon."""
        try:
            return int.from_bytes(self._socket.recv()), self._socket.recv()
        except zmq.Again:
            if self._monitor.poll(0):
                raise Lost from None
            return None


@functools.cache
def _context(process: int) -> zmq.Context:
    """Not the program's shared one, whose limit is fixed once it has made a socket."""
    context = zmq.Context()
    context.max_sockets = SOCKETS
    return context


def _monitored(context: zmq.Context) -> tuple[zmq.Socket, zmq.Socket]:
    """A socket and its monitor."""
    address = f"inproc://monitor-{secrets.token_hex(8)}"
    with contextlib.ExitStack() as undo:
        socket = undo.enter_context(context.socket(zmq.DEALER))
        monitor = undo.enter_context(context.socket(zmq.PAIR))
        socket.monitor(address, _FAILURES | zmq.EVENT_HANDSHAKE_SUCCEEDED)
        monitor.connect(address)
        undo.pop_all()
    return socket, monitor


def _close(socket: zmq.Socket, monitor: zmq.Socket, owner: int) -> None:
    """In this order: an event for a closed monitor would block all of ZeroMQ in this process."""
    if os.getpid() == owner and not socket.closed:
        socket.disable_monitor()
        monitor.close(linger=0)
        socket.close()
