"""What a source delivers, and how it complains."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

MAX_COLUMNS = 20_000
BLOCK_CELLS = 200_000
CELL_CHARACTERS = 1 << 26  # Past this, a quote or bracket is taken to be left open.


@dataclass
class Block:
    """Consecutive rows as columns of text, with the line on which each row starts."""

    lines: Sequence[int]
    cells: dict[str, Sequence[str]]
    types: dict[str, str] = field(default_factory=dict)
    """Of the columns that the file itself types: number, time, list, category or string."""

    def head(self, rows: int) -> "Block":
        cells = {name: cells[:rows] for name, cells in self.cells.items()}
        return Block(self.lines[:rows], cells, self.types)


def tidy(text: str) -> str:
    """One spelling for text that looks the same: accents composed, no padding, ordinary spaces."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def quoted(text: str) -> str:
    """A cell or name for a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def holders(name: str) -> list[str]:
    """The maps and lists that a dotted name lies in: a and a.b, for a.b.c."""
    return [name[:at] for at, character in enumerate(name) if character == "."]
