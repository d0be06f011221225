import importlib
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.bench import Bench

USUAL = ("files", "generated", "speed", "sizes")
NAMES = (*USUAL, "cards", "papers", "scaling")


def main(
    names: Annotated[
        list[str] | None,
        typer.Argument(help=f"Of {', '.join(NAMES)}. By default, the first {len(USUAL)}."),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(exists=True, help="CSV files, in it or in streams/; MNIST in mnist/."),
    ] = None,
    only: Annotated[str, typer.Option(help="Only the tables whose heading has this.")] = "",
    seeds: Annotated[int | None, typer.Option(min=1, help="Each has a default.")] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Timings to take the median of.")] = 3,
) -> None:
    """Measure, print the tables, and put them into the docs."""
    if unknown := set(names or ()) - set(NAMES):
        raise typer.BadParameter(f"{min(unknown)!r} is none of {', '.join(NAMES)}")
    for name in names or USUAL:
        importlib.import_module(f"benchmarks.{name}").run(Bench(data, only, seeds, rounds))


if __name__ == "__main__":
    typer.run(main)
