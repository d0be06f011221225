"""A batch as it came off the wire, in one form."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agent import limits
from agent.errors import AgentError, quote
from agent.protocol import describe, is_array, to_array


@dataclass
class Table:
    """The columns that came as arrays are in `matrix`. All other values are in `records`."""

    size: int
    records: list[Any] = field(default_factory=list)  # Empty, or an unchecked x for each row.
    names: tuple[Any, ...] = ()
    matrix: np.ndarray | None = None
    booleans: frozenset[Any] = frozenset()  # The names whose arrays held booleans.

    @classmethod
    def parse(cls, X: Any) -> "Table":
        if isinstance(X, list):
            return cls(len(X), X)
        if not isinstance(X, dict):
            message = f"X must be a 2-D array, a map of columns or a list of rows: {describe(X)}"
            raise AgentError("bad_request", message)
        if not is_array(X):
            return cls._of_columns(X)
        matrix = to_array(X)
        if matrix.ndim != 2 or not matrix.shape[1]:
            raise AgentError("bad_request", f"X needs rows and columns, not shape {matrix.shape}")
        names = positional_names(matrix.shape[1])
        return cls(len(matrix), [], names, matrix, frozenset(names if matrix.dtype == bool else ()))

    @classmethod
    def _of_columns(cls, X: dict[Any, Any]) -> "Table":
        limits.require(len(X), limits.INPUTS, "columns")
        columns = {name: column(values, f"column {quote(name)}") for name, values in X.items()}
        sizes = {len(values) for values in columns.values()}
        if len(sizes) > 1:
            raise AgentError("bad_request", f"X's columns differ in length: {quote(sorted(sizes))}")
        lists = {name: values for name, values in columns.items() if isinstance(values, list)}
        arrays = {name: values for name, values in columns.items() if name not in lists}
        rows = zip(*lists.values(), strict=True)
        return cls(
            max(sizes, default=0),
            [dict(zip(lists, row, strict=True)) for row in rows],
            tuple(arrays),
            np.column_stack(list(arrays.values())) if arrays else None,
            frozenset(name for name, values in arrays.items() if values.dtype == bool),
        )

    def row(self, index: int) -> dict[Any, Any]:
        x = named(self.records[index]) if self.records else {}
        if self.matrix is None:
            return x
        cells = zip(self.names, self.matrix[index].astype(float).tolist(), strict=True)
        return x | {name: bool(value) if name in self.booleans else value for name, value in cells}


def column(values: Any, what: str) -> Any:
    """A list, or a 1-D array from the wire."""
    if isinstance(values, list):
        return values
    if is_array(values) and (array := to_array(values)).ndim == 1:
        return array
    raise AgentError("bad_request", f"{what} must be a list or a 1-D array, a value for each row")


def named(x: Any) -> dict[Any, Any]:
    """One example's values by name."""
    if is_array(x) and "dtype" in x:
        x = column(x, "x").tolist()
    if isinstance(x, list):
        return dict(zip(positional_names(len(x)), x, strict=True))
    if not isinstance(x, dict):
        raise AgentError("bad_request", f"x must be a map or a sequence, not {describe(x)}")
    return x


@functools.lru_cache(maxsize=16)
def positional_names(count: int) -> tuple[str, ...]:
    limits.require(count, limits.INPUTS, "inputs")
    return tuple(f"x{index}" for index in range(count))
