"""Run the experiments, and put their tables into docs/papers.md.

python -m benchmarks.papers [NAME...] [--data DIR] [--jobs N]
"""

import re
from pathlib import Path
from typing import Annotated

import typer

from clients.experiments import EXPERIMENTS, reproduce
from clients.experiments.lab import Lab, processes
from clients.experiments.report import HEADINGS

PAGE = Path(__file__).parent.parent / "docs" / "papers.md"


def main(
    names: Annotated[list[str] | None, typer.Argument()] = None,
    data: Path | None = None,
    jobs: int | None = None,
) -> None:
    with processes(jobs) as spread:
        for name in names or EXPERIMENTS:
            figures = reproduce(name, Lab(data=data, map=spread)).figures
            rows = [HEADINGS, ["---"] * len(HEADINGS), *(figure.cells() for figure in figures)]
            table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
            page = PAGE.read_text(encoding="utf-8")
            old = re.compile(r"(^\|.*\n)+", re.MULTILINE).search(page, page.index(f"## `{name}`"))
            assert old, f"the section on {name} has no table"
            PAGE.write_text(page[: old.start()] + table + page[old.end() :], encoding="utf-8")
            print(table, flush=True)


if __name__ == "__main__":
    typer.run(main)
