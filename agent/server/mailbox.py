"""The ROUTER socket: requests in, and replies out without ever waiting for a client."""

from collections import deque
from typing import NamedTuple

import zmq

from agent.wire import limits

ENVELOPE_FRAMES = 8
BACKLOG_BYTES = 256 << 20  # Of unread replies. Past it, the client with the most loses them.
# What ZeroMQ has been given cannot be taken back, and it counts messages, not bytes. So long ones
# are followed until they have left, and a connection has few on their way.
LONG_BYTES, TRANSIT_BYTES = 128 << 10, 4 << 20
_OVERHEAD = 256  # About what holding one reply costs beyond its bytes.

Envelope = list[bytes]  # The client's routing id, then any frames that it sent before the body.


class Parcel(NamedTuple):
    peer: bytes
    size: int
    tracker: zmq.MessageTracker


class Mailbox:
    def __init__(self, context: zmq.Context) -> None:
        self.socket = context.socket(zmq.ROUTER)
        self.socket.router_mandatory = True  # Or a full queue drops replies silently.
        self.socket.maxmsgsize = 4 * limits.MESSAGE_BYTES  # Below this, too big gets its reply.
        self.socket.rcvhwm = self.socket.sndhwm = 64
        self.socket.linger = 1000
        self.socket.tcp_keepalive = 1  # A machine that has vanished is dropped within a minute.
        self.socket.tcp_keepalive_idle, self.socket.tcp_keepalive_intvl = 30, 5
        self.socket.tcp_keepalive_cnt = 5
        self._backlogs: dict[bytes, deque[list[bytes]]] = {}
        self._bytes: dict[bytes, int] = {}
        self._transit: list[Parcel] = []

    @property
    def has_backlog(self) -> bool:
        return bool(self._backlogs)

    def receive(self) -> tuple[Envelope, zmq.Frame] | None:
        """The next request, if one is waiting."""
        try:
            frames = [self.socket.recv(zmq.NOBLOCK, copy=False)]
        except zmq.Again:
            return None
        while frames[-1].more:
            frames.append(self.socket.recv(copy=False))
            del frames[ENVELOPE_FRAMES:-1]
        return [frame.bytes for frame in frames[:-1]], frames[-1]

    def send(self, envelope: Envelope, body: bytes) -> None:
        peer, frames = envelope[0], [*envelope, body]
        if peer in self._backlogs or not self._try(frames):
            self._backlogs.setdefault(peer, deque()).append(frames)
            self._bytes[peer] = self._bytes.get(peer, 0) + _size(frames)
            if sum(self._bytes.values()) + self._in_transit(peer) > BACKLOG_BYTES:
                self._drop(max(self._bytes, key=self._bytes.__getitem__))

    def flush(self) -> None:
        """Send what slow readers now have room for."""
        for peer, backlog in list(self._backlogs.items()):
            while backlog and self._try(backlog[0]):
                self._bytes[peer] -= _size(backlog.popleft())
            if not backlog:
                self._drop(peer)

    def _drop(self, peer: bytes) -> None:
        del self._backlogs[peer], self._bytes[peer]

    def _in_transit(self, peer: bytes) -> int:
        self._transit = [parcel for parcel in self._transit if not parcel.tracker.done]
        return sum(parcel.size for parcel in self._transit if parcel.peer == peer)

    def _try(self, frames: list[bytes]) -> bool:
        """False if the client's queue is full. A client that has gone needs no reply."""
        peer, body = frames[0], frames[-1]
        if (long := len(body) > LONG_BYTES) and self._in_transit(peer) > TRANSIT_BYTES:
            return False
        try:
            for frame in frames[:-1]:
                self.socket.send(frame, _MORE)
            if tracker := self.socket.send(body, zmq.NOBLOCK, copy=not long, track=long):
                self._transit.append(Parcel(peer, len(body), tracker))
        except zmq.Again:
            return False
        except zmq.ZMQError as error:
            if error.errno != zmq.EHOSTUNREACH:
                raise
        return True


_MORE = int(zmq.NOBLOCK | zmq.SNDMORE)


def _size(frames: list[bytes]) -> int:
    return sum(map(len, frames)) + _OVERHEAD
