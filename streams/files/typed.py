"""Arrow reads plain numbers four times as fast as Python. It is never left to guess a type."""

from typing import Any

import numpy as np

FEWEST_CELLS = 50_000  # For fewer, importing Arrow costs more than it saves.


def typed(text: str, rows: int, separator: str, types: list[str | None]) -> list[Any] | None:
    """Unquoted rows as columns: arrays of floats for those with a type, and else lists of text.

    None unless each cell of a typed column is empty, or a finite number of that type.
    """
    if rows * sum(map(bool, types)) < FEWEST_CELLS:
        return None
    if any(x in text and f"0{x}" in text for x in "xX"):  # It would read 0x1F as an integer.
        return None
    import pyarrow
    import pyarrow.csv

    schema = {str(place): type or "string" for place, type in enumerate(types)}
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(column_names=list(schema)),
            pyarrow.csv.ParseOptions(delimiter=separator, quote_char=False),
            pyarrow.csv.ConvertOptions(column_types=schema, null_values=[""]),
        )
    except pyarrow.ArrowInvalid:
        return None
    columns = []
    for type, column in zip(types, table.columns, strict=True):
        values = np.array(column, float) if type else column.to_numpy().tolist()
        if len(values) != rows or (type and np.isfinite(values).sum() + column.null_count < rows):
            return None
        columns.append(values)
    return columns
