"""Users' files as batches of typed columns.

A source (`delimited`, `records`, `parquet`) only splits a file into cells of text. `inference`
decides what they mean, in the same way for every format, and `table` joins the two. `order` finds
the order in which the rows are best learned.
"""

from streams.base import FileError
from streams.files.blocks import holders
from streams.files.column import Column, Spelling
from streams.files.inference import TYPES, read_value
from streams.files.numbers import Numbers
from streams.files.order import Order, Survey
from streams.files.sorting import shuffled
from streams.files.table import Batch, Table

__all__ = [
    "TYPES",
    "Batch",
    "Column",
    "FileError",
    "Numbers",
    "Order",
    "Spelling",
    "Survey",
    "Table",
    "holders",
    "read_value",
    "shuffled",
]
