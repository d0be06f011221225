"""Serve many clients: writes in order and in slices, and reads between the slices."""

from collections import Counter, deque
from typing import NamedTuple

import structlog

from agent import limits, protocol
from agent.core import Core, Job
from agent.errors import AgentError
from agent.protocol import Message
from agent.requests import Request
from agent.server.mailbox import Envelope, Mailbox

QUEUE_BYTES = 64 << 20  # Past either, new requests wait in their clients' sockets.
QUEUE_LENGTH = 4096
BURST = 64  # Requests taken in between two slices.
IDLE_MS, BACKLOG_MS = 200, 2

log = structlog.get_logger()


class Queued(NamedTuple):
    envelope: Envelope
    size: int
    job: Job


class Server:
    def __init__(self, core: Core, mailbox: Mailbox) -> None:
        self._core, self._mailbox = core, mailbox
        self._queue: deque[Queued] = deque()
        self._queued_by: Counter[bytes] = Counter()
        self._queued_bytes = 0
        self._stopping = False

    def stop(self) -> None:
        """Take no more requests, and finish those that were taken. Safe in a signal handler."""
        self._stopping = True

    def run(self) -> None:
        while self._queue or not self._stopping:
            if not self._queue:
                self._mailbox.socket.poll(BACKLOG_MS if self._mailbox.has_backlog else IDLE_MS)
            for _ in range(BURST):
                full = self._queued_bytes > QUEUE_BYTES or len(self._queue) > QUEUE_LENGTH
                if full or self._stopping or not (received := self._mailbox.receive()):
                    break
                self._take(*received)
            if self._queue and self._advance(self._queue[0]):
                done = self._queue.popleft()
                self._queued_bytes -= done.size
                self._queued_by -= Counter([done.envelope[0]])
            self._mailbox.flush()

    def _take(self, envelope: Envelope, frame: bytes) -> None:
        """Answer a short read at once, unless its own client has earlier requests in the queue."""
        try:
            limits.require(len(frame), limits.MESSAGE_BYTES, "bytes in one request")
            request = Request.parse(frame)
            job, waits = self._core.run(request), request.writes or request.operation.sliced
        except AgentError as error:
            job, waits = _answered(protocol.failure(error)), False
        queued = Queued(envelope, len(frame), job)
        if waits or envelope[0] in self._queued_by:
            self._queue.append(queued)
            self._queued_bytes += queued.size
            self._queued_by[envelope[0]] += 1
        else:
            self._advance(queued)

    def _advance(self, queued: Queued) -> bool:
        """Run one slice of a job. If that ends it, reply and return True."""
        try:
            next(queued.job)
            return False
        except StopIteration as end:
            reply = end.value
        except Exception:
            log.exception("a request failed")
            reply = protocol.failure(AgentError("storage", "the agent failed; its log says how"))
        self._mailbox.send(queued.envelope, protocol.pack_value(reply))
        return True


def _answered(reply: Message) -> Job:
    yield from ()
    return reply
