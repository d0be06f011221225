"""The ROUTER socket: requests in, and replies out without ever waiting for a client."""

from collections import deque

import zmq

from agent.wire import limits

ENVELOPE_FRAMES = 8
BACKLOG_BYTES = 256 << 20  # Of unread replies. Past it, the client with the most loses them.
_OVERHEAD = 256  # About what holding one reply costs beyond its bytes.

Envelope = list[bytes]  # The client's routing id, then any frames that it sent before the body.


class Mailbox:
    def __init__(self, context: zmq.Context) -> None:
        self.socket = context.socket(zmq.ROUTER)
        self.socket.router_mandatory = True  # Or a full queue drops replies silently.
        self.socket.maxmsgsize = 4 * limits.MESSAGE_BYTES  # Below this, too big gets its reply.
        self.socket.rcvhwm = self.socket.sndhwm = 64
        self.socket.linger = 1000
        self._backlogs: dict[bytes, deque[list[bytes]]] = {}
        self._bytes: dict[bytes, int] = {}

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
            if sum(self._bytes.values()) > BACKLOG_BYTES:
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

    def _try(self, frames: list[bytes]) -> bool:
        """False if the client's queue is full. A client that has gone needs no reply."""
        try:
            for frame in frames[:-1]:
                self.socket.send(frame, _MORE)
            self.socket.send(frames[-1], zmq.NOBLOCK)
        except zmq.Again:
            return False
        except zmq.ZMQError as error:
            if error.errno != zmq.EHOSTUNREACH:
                raise
        return True


_MORE = int(zmq.NOBLOCK | zmq.SNDMORE)


def _size(frames: list[bytes]) -> int:
    return sum(map(len, frames)) + _OVERHEAD
