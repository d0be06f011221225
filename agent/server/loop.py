"""Serve many clients: writes in order and in slices, and reads between the slices."""

import contextlib
import socket
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

import zmq

from agent import limits, protocol
from agent.core import Core, Reply
from agent.errors import AgentError
from agent.requests import Request
from agent.server.mailbox import Envelope, Mailbox
from agent.store.jobs import Job, finish
from agent.store.writer import Commit

QUEUE_BYTES = 64 << 20  # Past either, new requests wait in their clients' sockets.
QUEUE_LENGTH = 4096
BURST = 64  # Requests taken in between two slices.
IDLE_MS, BACKLOG_MS = 200, 2


class Queued(NamedTuple):
    envelope: Envelope
    size: int
    job: Job[Reply]


class Server:
    """A request waits in `_queue` for its turn, and its reply waits in `_held` for its commit."""

    def __init__(self, find: Callable[[str | None], Core], mailbox: Mailbox) -> None:
        """`find` gives the core of the agent that a request names."""
        self._find, self._mailbox = find, mailbox
        self._queue: deque[Queued] = deque()
        self._held: deque[tuple[Queued, Reply]] = deque()
        self._unanswered: Counter[bytes] = Counter()  # By connection.
        self._bytes = 0
        self._awaited: Commit | None = None  # By the first job in the queue.
        self._watched: Commit | None = None
        self._stopping = False
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._poller = zmq.Poller()
        self._poller.register(self._bell, zmq.POLLIN)

    def stop(self) -> None:
        """Take no more requests, and finish those that were taken. Safe in a signal handler."""
        self._stopping = True

    def close(self) -> None:
        self._ringer.close()
        self._bell.close()

    def run(self) -> None:
        while self._unanswered or not self._stopping:
            if not self._can_advance:
                self._sleep()
            for _ in range(BURST):
                if not (self._has_room and (received := self._mailbox.receive())):
                    break
                self._take(*received)
            if self._can_advance:
                self._advance()
            self._release()
            self._mailbox.flush()

    @property
    def _has_room(self) -> bool:
        full = self._bytes > QUEUE_BYTES or len(self._queue) + len(self._held) > QUEUE_LENGTH
        return not (full or self._stopping)

    @property
    def _can_advance(self) -> bool:
        return bool(self._queue) and (self._awaited is None or self._awaited.done())

    def _sleep(self) -> None:
        """Wait for a request, or for a commit to ring the bell."""
        self._poller.register(self._mailbox.socket, zmq.POLLIN if self._has_room else 0)
        ready = self._poller.poll(BACKLOG_MS if self._mailbox.has_backlog else IDLE_MS)
        if self._bell.fileno() in dict(ready):
            self._bell.recv(4096)

    def _watch(self, commit: Commit | None) -> None:
        if commit and commit is not self._watched:
            self._watched = commit
            commit.add_done_callback(self._ring)

    def _ring(self, _: Commit) -> None:
        with contextlib.suppress(OSError):  # It is ringing already, or the server has closed.
            self._ringer.send(b".")

    def _take(self, envelope: Envelope, frame: bytes) -> None:
        """Answer a short read at once, unless its own connection has earlier requests waiting."""
        try:
            limits.require(len(frame), limits.MESSAGE_BYTES, "bytes in one request")
            request = Request.parse(frame)
            job = self._find(request.agent).run(request)
            waits = request.writes or request.operation.sliced
        except AgentError as error:
            job, waits = _refusal(error), False
        if waits or envelope[0] in self._unanswered:
            self._queue.append(Queued(envelope, len(frame), job))
            self._bytes += len(frame)
            self._unanswered[envelope[0]] += 1
        else:
            self._mailbox.send(envelope, finish(job).body)

    def _advance(self) -> None:
        """Run one slice of the first job."""
        try:
            self._awaited = next(self._queue[0].job)
            self._watch(self._awaited)
        except StopIteration as end:
            self._awaited = None
            self._held.append((self._queue.popleft(), end.value))
            self._watch(end.value.commit)

    def _release(self) -> None:
        while self._held:
            (envelope, size, _), reply = self._held[0]
            if reply.commit and not reply.commit.done():
                return
            self._held.popleft()
            self._mailbox.send(envelope, reply.final())
            self._bytes -= size
            self._unanswered[envelope[0]] -= 1
            if not self._unanswered[envelope[0]]:
                del self._unanswered[envelope[0]]


def _refusal(error: AgentError) -> Job[Reply]:
    yield from ()
    return Reply(protocol.failure(error))
