"""The options with which `learn` and `predict` read a file."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Annotated, Any, Literal

import typer

from clients import AgentError
from clients.cli.options import options_of
from clients.cli.output import progress_bar
from clients.words import count
from streams.files import Batch, Spelling, Table

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, JSON or Parquet, compressed or not; - for standard input.",
    ),
]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The text's encoding, such as cp1252.")]
HeaderLine = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="The line that names the columns.")
]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")]
Dates = Annotated[
    str | None,
    typer.Option(metavar="HOW", help="day-first, month-first, or a format like %d.%m.%Y."),
]
Missing = Annotated[
    list[str] | None,
    typer.Option(metavar="WORD", help="Another word for a missing value. Repeatable."),
]
Literals = Annotated[
    list[str] | None,
    typer.Option(metavar="WORD", help="A word, like NA, that is a value. Repeatable."),
]


def _spelling(
    encoding: Encoding = "utf-8",
    header_line: HeaderLine = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    literal: Literals = None,
) -> Spelling:
    return Spelling(encoding, header_line, decimal, dates, missing or (), literal or ())


spelled = options_of(_spelling)


def start(table: Table, *watchers: Callable[[Batch], None]) -> tuple[int | None, Iterator[Batch]]:
    """Check a whole file, or wait for a pipe's first rows, so that the columns are known.

    Returns the number of rows, which a pipe lacks, and all the batches. The `watchers` see the
    batches of the check.
    """
    batches = iter(table)
    if table.is_pipe:
        return None, chain(list(islice(batches, 1)), batches)
    rows = 0

    def watch(batch: Batch) -> None:
        nonlocal rows
        rows += len(batch)
        for watcher in watchers:
            watcher(batch)
        bar.update(task, description=f"checked {count(rows, 'row')}")

    with progress_bar() as bar:
        task = bar.add_task("checking", total=None)
        return table.check(watch), _read_ahead(batches)


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The next batch is read while the daemon works on this one."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def inputs_of(batch: Batch, without: list[str]) -> Any:
    """The batch as an `X`. Without columns, only a list can say how many rows there are."""
    columns = {name: column for name, column in batch.values.items() if name not in without}
    return columns or [{}] * len(batch)


def placed(error: AgentError, table: Table, lines: Sequence[int]) -> AgentError:
    """A refusal of one of these rows, naming its line in the file."""
    if error.row is None:
        return error
    return AgentError(error.code, f"{table.place(lines[error.row])}: {error.message}")
