"""The experiments of `manylayer reproduce`, at full size."""

from functools import partial

from benchmarks.bench import Bench, Rows
from clients.experiments import EXPERIMENTS, reproduce
from clients.experiments.lab import Lab, processes
from clients.experiments.report import HEADINGS


def _rows(name: str, lab: Lab) -> Rows:
    return [HEADINGS, *(figure.cells() for figure in reproduce(name, lab).figures)]


def run(bench: Bench) -> None:
    with processes(None) as spread:
        lab = Lab(seeds=bench.seeds, data=bench.data, map=spread)
        for name in EXPERIMENTS:
            page = "taxonomy" if name == "rules" else "papers"
            bench.table(page, f"`{name}`", partial(_rows, name, lab))
