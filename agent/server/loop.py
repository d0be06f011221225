"""Serve many clients: writes in order and in slices, and reads between the slices."""

import contextlib
import socket
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

import zmq

from agent.core import Reply
from agent.server.guard import Guard
from agent.server.mailbox import Envelope, Mailbox
from agent.store.jobs import Errand, Job
from agent.store.requests import Request
from agent.wire import protocol
from agent.wire.errors import AgentError

QUEUE_BYTES = 256 << 20  # Past either, new requests wait in their clients' sockets.
QUEUE_LENGTH = 16_384
SHORT_BYTES = 64 << 10  # A longer request is not even decoded until its turn.
BURST = 64  # Requests taken in between two slices.
IDLE_MS, BACKLOG_MS = 200, 2


class Queued(NamedTuple):
    envelope: Envelope
    size: int
    job: Job[Reply]


class Server:
    """A request waits in `_queues` for its turn, and its reply waits in `_held` for its commit.

    Connections take turns, a request each, so that one that pipelines cannot starve the others.
    One whose job needs no turn for now is in `_aside`, and is served between the others' slices.
    """

    def __init__(
        self,
        run: Callable[[Request], Job[Reply]],
        mailbox: Mailbox,
        guard: Guard | None,
        tidy: Callable[[], None] = lambda: None,
    ) -> None:
        """`tidy` is called between slices, and several times a second when there are none."""
        self._run, self._mailbox, self._guard, self._tidy = run, mailbox, guard, tidy
        self._queues: OrderedDict[bytes, deque[Queued]] = OrderedDict()  # By connection.
        self._aside: dict[bytes, tuple[Errand, deque[Queued]]] = {}
        self._held: deque[tuple[Queued, Reply]] = deque()
        self._unanswered: Counter[bytes] = Counter()
        self._count = self._bytes = 0  # Of the unanswered.
        self._awaited: Future[Any] | None = None  # By the job whose turn it is.
        self._watched: Future[Any] | None = None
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
            if not (self._can_advance or self._ready_aside()):
                self._sleep()
            for _ in range(BURST):
                if not (self._has_room and (received := self._mailbox.receive())):
                    break
                self._take(*received)
            if self._can_advance:
                self._awaited = self._advance(*next(iter(self._queues.items())))
            if ready := self._ready_aside():
                self._advance(ready, self._aside.pop(ready)[1])
            self._release()
            self._mailbox.flush()
            self._tidy()

    @property
    def _has_room(self) -> bool:
        full = self._bytes > QUEUE_BYTES or self._count > QUEUE_LENGTH
        return not (full or self._stopping)

    @property
    def _can_advance(self) -> bool:
        return bool(self._queues) and (self._awaited is None or self._awaited.done())

    def _ready_aside(self) -> bytes | None:
        for peer, (errand, _) in self._aside.items():
            if errand.done():
                return peer
        return None

    def _sleep(self) -> None:
        """Wait for a request, or for a commit or an errand to ring the bell."""
        self._poller.register(self._mailbox.socket, zmq.POLLIN if self._has_room else 0)
        ready = self._poller.poll(BACKLOG_MS if self._mailbox.has_backlog else IDLE_MS)
        if self._bell.fileno() in dict(ready):
            self._bell.recv(4096)

    def _watch(self, future: Future[Any] | None) -> None:
        if future and future is not self._watched:
            self._watched = future
            future.add_done_callback(self._ring)

    def _ring(self, _: Future[Any]) -> None:
        with contextlib.suppress(OSError):  # It is ringing already, or the server has closed.
            self._ringer.send(b".")

    def _take(self, envelope: Envelope, frame: zmq.Frame) -> None:
        """Answer a short read at once, unless its own connection has earlier requests waiting."""
        peer, job = envelope[0], self._job(frame)
        if len(frame) > SHORT_BYTES or peer in self._unanswered:
            self._enqueue(Queued(envelope, len(frame), job))
            return
        try:
            pause = next(job)
            self._enqueue(Queued(envelope, len(frame), job))
            if isinstance(pause, Errand):
                self._set_aside(peer, pause)
        except StopIteration as end:
            self._mailbox.send(envelope, end.value.body)

    def _job(self, frame: zmq.Frame) -> Job[Reply]:
        """It pauses before anything that must wait for its turn."""
        try:
            request = Request.parse(frame.bytes)
            if self._guard:
                self._guard.check(str(frame.get("User-Id")), request)
        except AgentError as error:
            return Reply(protocol.failure(error))
        if request.writes or request.operation.exclusive:
            yield None
        return (yield from self._run(request))

    def _enqueue(self, queued: Queued) -> None:
        peer = queued.envelope[0]
        aside = self._aside.get(peer)
        (aside[1] if aside else self._queues.setdefault(peer, deque())).append(queued)
        self._unanswered[peer] += 1
        self._count, self._bytes = self._count + 1, self._bytes + queued.size

    def _advance(self, peer: bytes, queue: deque[Queued]) -> Future[Any] | None:
        """Run one slice of a connection's first job. Give what it awaits in its turn."""
        self._queues[peer] = queue  # One that was aside is now last.
        try:
            pause = next(queue[0].job)
        except StopIteration as end:
            self._held.append((queue.popleft(), end.value))
            self._watch(end.value.commit)
            self._queues.move_to_end(peer)
            if not queue:
                del self._queues[peer]
            return None
        if isinstance(pause, Errand):
            self._set_aside(peer, pause)
            return None
        self._watch(pause)
        return pause

    def _set_aside(self, peer: bytes, errand: Errand) -> None:
        self._aside[peer] = errand, self._queues.pop(peer)
        self._watch(errand)

    def _release(self) -> None:
        while self._held:
            (envelope, size, _), reply = self._held[0]
            if reply.commit and not reply.commit.done():
                return
            self._held.popleft()
            self._mailbox.send(envelope, reply.final())
            self._count, self._bytes = self._count - 1, self._bytes - size
            self._unanswered[envelope[0]] -= 1
            if not self._unanswered[envelope[0]]:
                del self._unanswered[envelope[0]]
