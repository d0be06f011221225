"""What a source delivers, and how it complains."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

MAX_COLUMNS = 20_000


@dataclass
class Block:
    """Consecutive rows as columns of text, with the line on which each row starts."""

    lines: Sequence[int]
    cells: dict[str, Sequence[str]]

    def head(self, rows: int) -> "Block":
        return Block(self.lines[:rows], {name: cells[:rows] for name, cells in self.cells.items()})


def tidy(text: str) -> str:
    """One spelling for text that looks the same: accents composed, no padding, ordinary spaces."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def quoted(text: str) -> str:
    """A cell or name for a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 40 else text[:40] + "...")
