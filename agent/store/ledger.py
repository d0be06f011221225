"""The replies to each client's last writes, so that a write that is sent again is applied once."""

import time
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import NamedTuple

from agent import limits
from agent.errors import AgentError
from agent.requests import Request


class Receipt(NamedTuple):
    ok: bool
    reply: bytes  # Empty once it has made room for others.


@dataclass
class Account:
    time: float = 0.0  # Of the last write.
    receipts: dict[int, Receipt] = field(default_factory=dict)  # By seq, in order.

    def export(self) -> list:
        return [self.time, [[seq, *receipt] for seq, receipt in self.receipts.items()]]


class Ledger:
    """Bounded: the clients that wrote longest ago lose their replies, and then their accounts."""

    def __init__(self) -> None:
        self.accounts: OrderedDict[str, Account] = OrderedDict()
        self.horizon = 0.0  # Every client that wrote after this time has an account.
        self.changed: set[str] = set()  # Accounts, since the last checkpoint.
        self._sizes: OrderedDict[str, int] = OrderedDict()  # Of the accounts that have replies.
        self._bytes = 0

    def has_seen(self, request: Request) -> bool:
        """Whether the write's turn has passed, so that it must not be applied now."""
        if request.client is None:
            return False
        if account := self.accounts.get(request.client):
            return request.seq <= max(account.receipts)
        return request.retry is not None and time.time() - request.retry <= self.horizon

    def reply(self, request: Request) -> bytes:
        """What a write that has been seen was told."""
        receipt = self._receipt(request.client, request.seq)
        if not (receipt and receipt.reply):
            message = (
                f"the reply to write {request.seq} is no longer kept; it was not applied again"
            )
            raise AgentError("expired", message)
        return receipt.reply

    def check_chain(self, request: Request) -> None:
        if request.after is not None:
            receipt = self._receipt(request.client, request.after)
            if not (receipt and receipt.ok):
                raise AgentError("conflict", f"skipped, as request {request.after} did not succeed")

    def _receipt(self, client: str | None, seq: int) -> Receipt | None:
        account = self.accounts.get(client or "")
        return account.receipts.get(seq) if account else None

    def record(self, client: str, seq: int, receipt: Receipt) -> None:
        account = self.accounts.pop(client, None) or Account()
        account.time, account.receipts[seq] = time.time(), receipt
        if len(account.receipts) > limits.REPLIES:
            del account.receipts[min(account.receipts)]
        self._enter(client, account)
        self.changed.add(client)
        while self._bytes > limits.REPLY_BYTES and len(self._sizes) > 1:
            self._drop_replies(next(iter(self._sizes)))
        if len(self.accounts) > limits.CLIENTS:
            oldest = next(iter(self.accounts))
            self._drop_replies(oldest)
            self.horizon = max(self.horizon, self.accounts.pop(oldest).time)
            self.changed.remove(oldest)

    def restore(self, client: str, saved: list) -> None:
        self._enter(client, Account(saved[0], {seq: Receipt(*rest) for seq, *rest in saved[1]}))

    def _enter(self, client: str, account: Account) -> None:
        self.accounts[client] = account
        size = sum(len(receipt.reply) for receipt in account.receipts.values())
        self._bytes += size - self._sizes.pop(client, 0)
        self._sizes[client] = size

    def _drop_replies(self, client: str) -> None:
        account = self.accounts[client]
        account.receipts = {seq: Receipt(ok, b"") for seq, (ok, _) in account.receipts.items()}
        self._bytes -= self._sizes.pop(client, 0)
        self.changed.add(client)
