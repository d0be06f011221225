"""The one kind of refusal."""

import difflib
import reprlib
from collections.abc import Iterable
from typing import Any, Literal

Code = Literal[
    "bad_request",
    "unknown_concept",
    "ambiguous_kind",
    "type_mismatch",
    "conflict",
    "unknown_id",
    "expired",
    "limit",
    "denied",
    "storage",
    "unreachable",
    "timeout",
]


class AgentError(Exception):
    """A refusal. In a batch, `row` is the index of the bad row: all before it were learned."""

    def __init__(self, code: Code, message: str, row: int | None = None) -> None:
        super().__init__(code, message, row)
        self.code, self.message, self.row = code, message, row

    def __str__(self) -> str:
        return self.message if self.row is None else f"row {self.row}: {self.message}"

    def at(self, offset: int) -> "AgentError":
        """The same refusal, in a longer batch that has `offset` more rows before it."""
        return AgentError(self.code, self.message, offset + (self.row or 0))


_brief = reprlib.Repr()
_brief.maxstring, _brief.maxlevel = 80, 2


def quote(value: Any) -> str:
    """A client's value as it may stand in a message: short, with control characters escaped."""
    return _brief.repr(value)


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the known ones that are close to it."""
    close = difflib.get_close_matches(name[:80], known)
    return f"; did you mean {' or '.join(map(quote, close))}?" if close else ""
