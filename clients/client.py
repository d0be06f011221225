"""The blocking client of a daemon."""

import contextlib
import itertools
import secrets
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from agent import endpoints, protocol
from agent.api import Api
from agent.errors import AgentError
from agent.protocol import Message
from clients.connection import Connection, Lost

WINDOW = 4  # Requests of one batch that are in flight together.
CONNECT_SECONDS = 2.0  # How long to wait for a daemon that has never answered.
PAUSE_SECONDS = 0.05  # Between two attempts to connect.


@dataclass
class Flight:
    """A request whose reply has not been handed over."""

    frame: bytes
    first_sent: float | None = None
    reply: bytes | None = None


class Client(Api):
    """Talks to the daemon at `endpoint`, and waits `timeout` seconds at most for each reply.

    The default endpoint is MANYLAYER_ENDPOINT, or else the socket that `manylayer serve` binds.
    If the daemon restarts, the client sends again what was not answered, and each write is applied
    once. Threads may share a client; their calls take turns.
    """

    def __init__(self, endpoint: str | None = None, timeout: float = 30) -> None:
        self.endpoint, self.timeout = endpoints.resolve(endpoint), timeout
        self._id, self._numbers = secrets.token_hex(12), itertools.count(1)
        self._flights: dict[int, Flight] = {}  # By seq.
        self._lock = threading.RLock()
        self._connection: Connection | None = Connection(self.endpoint)
        self._has_connected = self._closed = False

    def call(self, request: Message) -> Any:
        with self._lock:
            return self._receive(self._send(request))

    def call_each(self, requests: Iterable[Message]) -> Iterator[Any]:
        flying: deque[int] = deque()
        source = iter(requests)
        with self._lock:
            try:
                while True:
                    try:
                        seq = self._send(next(source), flying[-1] if flying else None)
                    except Exception as end:  # Earlier requests have their say first.
                        while flying:
                            yield self._receive(flying.popleft())
                        if isinstance(end, StopIteration):
                            return
                        raise
                    flying.append(seq)
                    while flying and (len(flying) == WINDOW or self._needs_attention(flying[0])):
                        yield self._receive(flying.popleft())
            finally:
                for seq in flying:
                    del self._flights[seq]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def _send(self, request: Message, after: int | None = None) -> int:
        if self._closed:
            raise AgentError("unreachable", "this client has been closed")
        seq = next(self._numbers)
        names = {"v": protocol.VERSION, "client": self._id, "seq": seq}
        if after is not None and not self._has_succeeded(after):
            names["after"] = after
        flight = Flight(protocol.pack({**names, **request}))
        if self._connection and self._connection.is_open:
            with self._guarded():
                self._transmit(self._connection, seq, flight)
        self._flights[seq] = flight
        return seq

    def _has_succeeded(self, seq: int) -> bool:
        """Take the replies that have come, without waiting for any."""
        with self._guarded():
            while self._connection and self._connection.has_reply():
                self._collect(self._connection)
        return protocol.is_success(self._flights[seq].reply or b"")

    def _needs_attention(self, seq: int) -> bool:
        """Whether to see to a request now, since the source of a batch may be slow to go on."""
        return self._flights[seq].reply is not None or not self._is_open

    @property
    def _is_open(self) -> bool:
        return bool(self._connection and self._connection.is_open)

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """Give up a connection that is lost, or that an interruption left in mid-message."""
        try:
            yield
        except BaseException as error:
            self._disconnect()
            if not isinstance(error, Lost):
                raise
            time.sleep(PAUSE_SECONDS)

    def _receive(self, seq: int) -> Any:
        """Wait for a reply, through as many restarts of the daemon as the time allows."""
        flight, began = self._flights[seq], time.monotonic()
        try:
            while flight.reply is None:
                with self._guarded():
                    self._collect(self._connect(began))
                if flight.reply is None and time.monotonic() > began + self._patience:
                    self._disconnect()
                    raise self._silence(flight)
        finally:
            del self._flights[seq]
        return protocol.result(flight.reply)

    @property
    def _patience(self) -> float:
        return self.timeout if self._has_connected else min(self.timeout, CONNECT_SECONDS)

    def _connect(self, began: float) -> Connection:
        """The open connection. A new one is first sent all that has no reply, in order."""
        connection = self._connection = self._connection or Connection(self.endpoint)
        if not connection.is_open:
            connection.open(began + self._patience)
            self._has_connected = True
            for seq, flight in self._flights.items():
                if flight.reply is None:
                    self._transmit(connection, seq, flight)
        return connection

    def _transmit(self, connection: Connection, seq: int, flight: Flight) -> None:
        frame, now = flight.frame, time.monotonic()
        if flight.first_sent is not None:
            frame = protocol.with_field(frame, "retry", now - flight.first_sent)
        connection.send(seq, frame)
        flight.first_sent = flight.first_sent or now

    def _collect(self, connection: Connection) -> None:
        if (received := connection.receive()) and (flight := self._flights.get(received[0])):
            flight.reply = received[1]

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _silence(self, flight: Flight) -> AgentError:
        if flight.first_sent is None:
            message = f"no daemon answers at {self.endpoint}; start one with `manylayer serve`"
            return AgentError("unreachable", message)
        message = f"no reply from {self.endpoint} in {self.timeout:g} s"
        return AgentError("timeout", f"{message}; a write may or may not have been applied")
