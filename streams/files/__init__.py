"""Users' files as batches of typed columns.

A source (`delimited`, `records`) only splits a file into cells of text. `inference` decides what
they mean, in the same way for every format, and `table` joins the two.
"""

from streams.base import FileError
from streams.files.column import Column, Spelling
from streams.files.inference import TYPES, read_value
from streams.files.numbers import Numbers
from streams.files.shuffle import shuffled
from streams.files.table import Batch, Table

__all__ = [
    "TYPES",
    "Batch",
    "Column",
    "FileError",
    "Numbers",
    "Spelling",
    "Table",
    "read_value",
    "shuffled",
]
