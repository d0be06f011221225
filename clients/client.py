"""The blocking client of a daemon."""

import itertools
import secrets
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import msgpack
import zmq

from agent import endpoints, protocol
from agent.api import Api
from agent.errors import AgentError, quote
from agent.protocol import Message

WINDOW = 4  # Requests of one batch that are in flight together.
CONNECT_SECONDS = 2.0


class Client(Api):
    """Talks to the daemon at `endpoint`, and waits `timeout` seconds at most for each reply.

    The default endpoint is MANYLAYER_ENDPOINT, or else the socket that `manylayer serve` binds.
    Threads may share a client; their calls take turns.
    """

    def __init__(self, endpoint: str | None = None, timeout: float = 30) -> None:
        self.endpoint, self.timeout = endpoints.resolve(endpoint), timeout
        self._id, self._numbers = secrets.token_hex(12), itertools.count(1)
        self._replies: dict[int, Message | None] = {}  # Of the requests in flight.
        self._lock = threading.RLock()
        context: zmq.Context = zmq.Context.instance()
        self._socket: zmq.Socket = context.socket(zmq.DEALER)
        self._socket.immediate = True  # Or a request would wait for a later daemon.
        self._socket.linger = 0
        self._socket.ipv6 = "[" in self.endpoint
        self._socket.sndtimeo = int(1000 * min(timeout, CONNECT_SECONDS))
        try:
            self._socket.connect(self.endpoint)
        except zmq.ZMQError as error:
            self._socket.close()
            message = f"{quote(self.endpoint)} is no endpoint ({error.strerror})"
            raise AgentError(
                "bad_request", f"{message}; use ipc://PATH or tcp://HOST:PORT"
            ) from None

    def call(self, request: Message) -> Any:
        with self._lock:
            return self._receive(self._send(request, None))

    def call_each(self, requests: Iterable[Message]) -> Iterator[Any]:
        flying: deque[int] = deque()
        source, last = iter(requests), None
        with self._lock:
            try:
                while True:
                    try:
                        last = self._send(next(source), last)
                    except Exception as end:  # Earlier requests have their say first.
                        while flying:
                            yield self._receive(flying.popleft())
                        if isinstance(end, StopIteration):
                            return
                        raise
                    flying.append(last)
                    if len(flying) == WINDOW:
                        yield self._receive(flying.popleft())
            finally:
                for seq in flying:
                    del self._replies[seq]

    def close(self) -> None:
        self._socket.close()

    def _send(self, request: Message, after: int | None) -> int:
        seq = next(self._numbers)
        chain = {} if after is None else {"after": after}
        frame = protocol.pack(
            {"v": protocol.VERSION, "client": self._id, "seq": seq, **chain, **request}
        )
        try:
            self._socket.send(seq.to_bytes(8), zmq.SNDMORE)
            self._socket.send(frame)
        except zmq.Again:
            message = f"no daemon answers at {self.endpoint}; start one with `manylayer serve`"
            raise AgentError("unreachable", message) from None
        self._replies[seq] = None
        return seq

    def _receive(self, seq: int) -> Any:
        deadline = time.monotonic() + self.timeout
        try:
            while (reply := self._replies[seq]) is None:
                if not self._socket.poll(max(0, int(1000 * (deadline - time.monotonic())))):
                    message = f"no reply from {self.endpoint} in {self.timeout:g} s"
                    raise AgentError("timeout", f"{message}; a write may or may not have applied")
                tag, body = int.from_bytes(self._socket.recv()), self._socket.recv()
                if tag in self._replies:
                    self._replies[tag] = msgpack.unpackb(body)
        finally:
            del self._replies[seq]
        return protocol.result(reply)
