"""What the agent answers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agent.wire.protocol import Message, is_array, to_array

Label = str | bool | int | float


@dataclass(slots=True)
class Prediction:
    """`value` is None until the concept has seen an example."""

    value: Any = None
    probabilities: dict[Label, float] | None = None  # For classes.
    interval: tuple[float, float] | None = None  # For numbers: holds the label 90% of the time.

    @classmethod
    def from_reply(cls, reply: Message) -> "Prediction":
        pairs, interval = reply.get("probabilities"), reply.get("interval")
        return cls(reply["value"], dict(pairs) if pairs else None, interval and tuple(interval))


class Predictions:
    """The answers to a batch. `values` has NaN or None where there was no answer yet.

    For numbers, `intervals` has a row of (low, high) for each answer. For classes, `probabilities`
    has a column for each of `classes`, with NaN in the rows before that class first appeared.
    """

    def __init__(self, replies: Sequence[Message]) -> None:
        self.values: np.ndarray = np.concatenate([_values(reply["values"]) for reply in replies])
        self.classes: list[Label] = replies[-1].get("classes", [])
        self.intervals = _stack(replies, "intervals")
        self.probabilities = _stack(replies, "probabilities")

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: int) -> Prediction:
        value = self.values[row]
        if self.probabilities is not None:
            shares = zip(self.classes, self.probabilities[row].tolist(), strict=True)
            return Prediction(value, {c: p for c, p in shares if not math.isnan(p)} or None)
        if value is None or np.isnan(value).all():
            return Prediction()
        if self.intervals is None:
            return Prediction(value.tolist())
        low, high = self.intervals[row].tolist()
        return Prediction(float(value), interval=(low, high))

    def __iter__(self) -> Iterator[Prediction]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"Predictions(values={self.values!r})"


def stack(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Put blocks of rows under one another. NaN fills the columns that a block lacks."""
    if len(blocks) == 1:
        return blocks[0]
    whole = np.full((sum(map(len, blocks)), max(block.shape[1] for block in blocks)), np.nan)
    start = 0
    for block in blocks:
        whole[start : start + len(block), : block.shape[1]] = block
        start += len(block)
    return whole


def _values(values: Any) -> np.ndarray:
    return to_array(values) if is_array(values) else np.array(values, dtype=object)


def _stack(replies: Sequence[Message], field: str) -> np.ndarray | None:
    if not all(field in reply for reply in replies):
        return None
    return stack([to_array(reply[field]) for reply in replies])
