"""Cells that hold a list or a map, as JSON, Python or NumPy prints one."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from streams.files.column import Column

LONGEST_LITERAL = 1 << 20  # Python's parser takes a hundred times the text's size in memory.


class Lists(Column):
    """A cell that opens with no bracket is a single tag."""

    type = "list"

    def parse(self, text: str) -> Any:
        if not text.startswith(("[", "{")):
            return text
        if (value := _literal(text)) is None:
            raise self.stray("a whole list or map")
        return value


def has_fields(text: str) -> bool:
    """Whether a cell is a map or a vector. Tags need no parsing, since they are read as text."""
    value = _literal(text) if text.startswith(("[", "{")) else None
    return isinstance(value, dict) or (value is not None and str not in map(type, value))


def _literal(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    spelt = text if "," in text else re.sub(r"(?<=[\d.])\s+(?=[-\d])", ",", text)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        if len(text) <= LONGEST_LITERAL:
            return json.loads(json.dumps(ast.literal_eval(spelt)))
    return None
