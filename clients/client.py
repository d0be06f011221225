"""The blocking client of a daemon."""

import contextlib
import itertools
import os
import re
import secrets
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.wire import endpoints, protocol
from agent.wire.api import Api
from agent.wire.errors import AgentError, quote
from agent.wire.keys import Key
from agent.wire.pipeline import Pipeline
from agent.wire.protocol import Message
from clients.connection import Connection, Crowded, Lost, Rebuffed

WINDOW = 128  # Small requests of one batch that are in flight together, and so share commits.
LARGE_WINDOW, LARGE_BYTES = 4, 1024
CONNECT_SECONDS = 2.0  # How long to wait for a daemon that has never answered.
REBUFFS = 3  # Handshakes that must fail in a row before the keys are blamed.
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
    `key`, or else MANYLAYER_KEY, is a file from `manylayer keygen`, for a daemon that has keys.
    `agent` names one of a fleet's agents, whose worker the client then finds and follows.
    If the daemon restarts, the client sends again what was not answered, and each write is applied
    once. Threads may share a client; their calls take turns.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        timeout: float = 30,
        key: str | os.PathLike[str] | None = None,
        agent: str | None = None,
    ) -> None:
        self.agent = None if agent is None else protocol.name(agent, "agent")
        self._key_file = key = key or os.environ.get("MANYLAYER_KEY")
        self._key = Key.load(Path(key).expanduser()) if key else None
        self.endpoint, self.timeout = endpoints.resolve(endpoint), timeout
        self._begin()
        self._connection = None if agent else Connection(self.endpoint, self._key)
        self._has_connected = self._closed = False
        self._rebuffs, self._crowded = 0, False

    def _begin(self) -> None:
        self._id, self._numbers = secrets.token_hex(12), itertools.count(1)
        self._flights: dict[int, Flight] = {}  # By seq.
        self._lock, self._process = threading.RLock(), os.getpid()

    @property
    def _turn(self) -> threading.RLock:
        """The lock. A forked child starts afresh, or its writes would pass for its parent's."""
        if self._process != os.getpid():
            self._connection = None
            self._begin()
        return self._lock

    def call(self, request: Message) -> Any:
        with self._turn:
            return self._receive(self._send(request))

    def _pipeline(self) -> Pipeline:
        return _Window(self)

    def agents(self) -> dict[str, Any]:
        """A fleet's workers, and its agents with their rates."""
        return self._ask_front({"op": "agents"}, self.timeout)

    def close(self) -> None:
        with self._turn:
            self._closed = True
            self._disconnect()

    def _send(self, request: Message, after: int | None = None) -> int:
        if self._closed:
            raise AgentError("unreachable", "this client has been closed")
        seq = next(self._numbers)
        names = {"v": protocol.VERSION, "client": self._id, "seq": seq}
        names["oldest"] = next(iter(self._flights), seq)
        if self.agent:
            names["agent"] = self.agent
        if after is not None and not self._has_succeeded(after):
            names["after"] = after
        flight = Flight(protocol.pack({**names, **request}))
        if self._connection and self._is_open:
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

    @property
    def _is_open(self) -> bool:
        return bool((connection := self._connection) and connection.is_open)

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """Give up a connection that is lost, or that an interruption left in mid-message."""
        try:
            yield
        except BaseException as error:
            self._disconnect()
            if not isinstance(error, Lost):
                raise
            self._rebuffs = self._rebuffs + 1 if isinstance(error, Rebuffed) else 0
            self._crowded = isinstance(error, Crowded)
            time.sleep(PAUSE_SECONDS)

    def _receive(self, seq: int) -> Any:
        """Wait for a reply, through as many restarts of the daemon as the time allows."""
        flight, began = self._flights[seq], time.monotonic()
        try:
            while flight.reply is None:
                with self._guarded():
                    self._collect(self._connect(began))
                hopeless = self._rebuffs >= REBUFFS and not self._has_connected
                if flight.reply is None and (hopeless or time.monotonic() > began + self._patience):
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
        connection = self._connection = self._connection or Connection(self._locate(), self._key)
        if not connection.is_open:
            connection.open(began + self._patience)
            self._has_connected, self._rebuffs = True, 0
            for seq, flight in self._flights.items():
                if flight.reply is None:
                    self._transmit(connection, seq, flight)
        return connection

    def _locate(self) -> str:
        """The endpoint that serves the agent now."""
        if not self.agent:
            return self.endpoint
        try:
            request = {"op": "locate", "agent": self.agent}
            worker = self._ask_front(request, min(self.timeout, CONNECT_SECONDS))
        except AgentError as error:
            raise Lost if error.code in ("unreachable", "timeout") else error from None
        self._has_connected = True
        if not worker:
            raise Lost
        host = self.endpoint.rpartition(":")[0]  # One that listens everywhere is beside the front.
        return re.sub(r"^tcp://(0\.0\.0\.0|\[::\])(?=:)", lambda _: host, worker)

    def _ask_front(self, request: Message, timeout: float) -> Any:
        with Client(self.endpoint, timeout, self._key_file) as front:
            return front.call(request)

    def _transmit(self, connection: Connection, seq: int, flight: Flight) -> None:
        frame, now = flight.frame, time.monotonic()
        if flight.first_sent is not None:
            frame = protocol.as_retry(frame, now - flight.first_sent)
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
        if flight.first_sent is None and self._rebuffs >= REBUFFS:
            self._rebuffs = 0
            if self._crowded:
                message = f"the daemon at {self.endpoint} has all the connections that it can take"
                return AgentError("limit", f"{message}; close some, or raise its limit on files")
            cause = "needs a key; pass one from `manylayer keygen` with --key or MANYLAYER_KEY"
            if self._key:
                cause = (
                    "does not take this key: it is for another daemon, or this one has no --keys"
                )
            return AgentError("denied", f"the daemon at {self.endpoint} {cause}")
        if flight.first_sent is None and self.agent and self._has_connected:
            message = f"no worker of {self.endpoint} answers for {quote(self.agent)}"
            return AgentError("unreachable", f"{message}; see `manylayer fleet status`")
        if flight.first_sent is None:
            message = f"no daemon answers at {self.endpoint}; start one with `manylayer serve`"
            return AgentError("unreachable", message)
        message = f"no reply from {self.endpoint} in {self.timeout:g} s"
        return AgentError("timeout", f"{message}; a write may or may not have been applied")


class _Window(Pipeline):
    """It has the client only to send or to receive, and never while its source is read."""

    def __init__(self, client: Client) -> None:
        self._client, self._flying = client, deque[int]()

    def feed(self, requests: Iterable[Message]) -> Iterator[Any]:
        client, flying = self._client, self._flying
        try:
            for request in requests:
                with client._turn:
                    flying.append(client._send(request, flying[-1] if flying else None))
                large = len(client._flights[flying[-1]].frame) > LARGE_BYTES
                while flying and self._is_due(LARGE_WINDOW if large else WINDOW):
                    yield self._next()
        except Exception:  # Earlier requests have their say first.
            yield from self.drain()
            raise

    def _is_due(self, window: int) -> bool:
        """Whether to see to the oldest request now, since the source may be slow to go on."""
        flights = self._client._flights  # Other threads' count too: the daemon keeps few replies.
        answered = flights[self._flying[0]].reply is not None
        return len(flights) >= window or answered or not self._client._is_open

    def drain(self) -> Iterator[Any]:
        while self._flying:
            yield self._next()

    def _next(self) -> Any:
        try:
            with self._client._turn:
                return self._client._receive(self._flying.popleft())
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        while self._flying:
            with self._client._turn:
                self._client._flights.pop(self._flying.pop(), None)
