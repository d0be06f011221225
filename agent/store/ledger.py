"""The replies to each client's last writes, so that a write that is sent again is applied once."""

import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agent.store.requests import Request
from agent.wire import limits, protocol
from agent.wire.errors import AgentError

PREFIX = "receipt:"
_OVERHEAD = 256  # About what keeping one reply costs beyond its bytes.


class Receipt(NamedTuple):
    time: float
    client: str
    seq: int
    ok: bool
    reply: bytes  # Empty once it has made room for others.
    concept: str = ""  # The one that the request named, if any.

    @property
    def key(self) -> str:
        return f"{PREFIX}{self.seq}:{self.client}"

    @property
    def size(self) -> int:
        return len(self.reply) + _OVERHEAD if self.reply else 0


class Ledger:
    """Bounded: the clients that wrote longest ago lose their replies, and then are forgotten."""

    def __init__(self, receipts: Iterable[Receipt] = (), horizon: float = 0.0) -> None:
        self.horizon = horizon  # No client that wrote after this time has been forgotten.
        self.added: dict[str, Receipt] = {}  # By key, since `settle`.
        self.removed: set[str] = set()
        self.count = self._bytes = 0
        self._accounts: OrderedDict[str, OrderedDict[int, Receipt]] = OrderedDict()
        self._with_replies: OrderedDict[str, None] = OrderedDict()
        for receipt in sorted(receipts, key=lambda receipt: receipt.seq):
            self._add(receipt)
        for client in sorted(self._accounts, key=lambda client: self._last(client).time):
            self._touch(client)
        self.settle()

    def __iter__(self) -> Iterator[Receipt]:
        return (receipt for account in self._accounts.values() for receipt in account.values())

    def settle(self) -> None:
        self.added, self.removed = {}, set()

    def has_seen(self, request: Request) -> bool:
        """Whether the write's turn has passed, or may have, so that it must not be applied now."""
        if request.client and request.client in self._accounts:
            return request.seq <= self._last(request.client).seq
        return request.retry is not None and time.time() - request.retry <= self.horizon

    def reply(self, request: Request) -> bytes:
        """What a write that has been seen was told."""
        receipt = self._find(request.client, request.seq)
        if not (receipt and receipt.reply):
            message = f"request {request.seq} comes too late to learn what became of it"
            raise AgentError("expired", f"{message}; it was not applied again")
        return receipt.reply

    def check_chain(self, request: Request) -> None:
        if request.after is not None:
            receipt = self._find(request.client, request.after)
            if not (receipt and receipt.ok):
                raise AgentError("conflict", f"skipped, as request {request.after} did not succeed")

    def record(self, request: Request, ok: bool, reply: bytes) -> None:
        if request.client is None:
            return
        if request.client in self._accounts and request.seq <= self._last(request.client).seq:
            self._forget_replies(request.client)  # A replay of one that had been forgotten.
        concept = name if protocol.is_name(name := request.fields.get("concept", "")) else ""
        self._add(Receipt(time.time(), request.client, request.seq, ok, reply, concept))
        self._touch(request.client)
        account, oldest = self._accounts[request.client], min(request.oldest or 0, request.seq)
        while len(account) > limits.REPLIES or next(iter(account)) < oldest:
            self._remove(account.popitem(last=False)[1])
        while self._bytes > limits.REPLY_BYTES and len(self._with_replies) > 1:
            self._add(self._forget_replies(next(iter(self._with_replies)))._replace(reply=b""))
        while self._bytes > limits.REPLY_BYTES and len(account) > limits.SURE_REPLIES:
            self._remove(account.popitem(last=False)[1])
        if len(self._accounts) > limits.CLIENTS:
            last = self._forget_replies(next(iter(self._accounts)))
            self.horizon = max(self.horizon, last.time)
            del self._accounts[last.client]

    def redact(self, concept: str) -> None:
        """Empty the replies that may quote a concept's classes or values."""
        for receipt in list(self):
            if receipt.reply and (
                receipt.concept == concept or not (receipt.concept or receipt.ok)
            ):
                self._remove(receipt)
                self._add(receipt._replace(reply=b""))

    def _find(self, client: str | None, seq: int) -> Receipt | None:
        account = self._accounts.get(client or "")
        return account.get(seq) if account else None

    def _last(self, client: str) -> Receipt:
        return next(reversed(self._accounts[client].values()))

    def _touch(self, client: str) -> None:
        self._accounts.move_to_end(client)
        self._with_replies[client] = None
        self._with_replies.move_to_end(client)

    def _add(self, receipt: Receipt) -> None:
        self._accounts.setdefault(receipt.client, OrderedDict())[receipt.seq] = receipt
        self.added[receipt.key] = receipt
        self.count, self._bytes = self.count + 1, self._bytes + receipt.size

    def _remove(self, receipt: Receipt) -> None:
        if not self.added.pop(receipt.key, None):
            self.removed.add(receipt.key)
        self.count, self._bytes = self.count - 1, self._bytes - receipt.size

    def _forget_replies(self, client: str) -> Receipt:
        """Empty a client's account, and return its last receipt."""
        last, account = self._last(client), self._accounts[client]
        while account:
            self._remove(account.popitem()[1])
        self._with_replies.pop(client, None)
        return last
