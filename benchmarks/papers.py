"""The experiments of `manylayer reproduce`, at full size."""

from functools import cache, partial

from benchmarks.bench import Bench, Rows
from clients.experiments import EXPERIMENTS, reproduce
from clients.experiments.lab import Lab, processes
from clients.experiments.report import HEADINGS, Figure
from clients.experiments.rules import PUZZLES


def _rows(name: str, lab: Lab) -> Rows:
    return [HEADINGS, *(figure.cells() for figure in reproduce(name, lab).figures)]


def _by_learner(lab: Lab) -> Rows:
    """The figures of `rules`, with a row for each learner and a column for each puzzle."""
    cells = {tuple(f.name.split(": ")): f.cells()[3 if f.auto else 2] for f in _rules(lab)}
    yield "learner", *PUZZLES
    for learner in sorted({key[1] for key in cells if key[0] in PUZZLES}):
        yield f"`{learner}`", *(cells.get((puzzle, learner), "") for puzzle in PUZZLES)


def _by_layer(lab: Lab) -> Rows:
    yield "layer", "`backprop`", "`auto`"
    for name, _, *mistakes in (f.cells() for f in _rules(lab) if ": " not in f.name):
        yield name.rpartition(" on ")[2], *mistakes


@cache
def _rules(lab: Lab) -> list[Figure]:
    return reproduce("rules", lab).figures


def run(bench: Bench) -> None:
    with processes(None) as spread:
        lab = Lab(seeds=bench.seeds, data=bench.data, map=spread)
        for name in [name for name in EXPERIMENTS if name != "rules"]:
            bench.table("papers", f"`{name}`", partial(_rows, name, lab))
        bench.table("taxonomy", "`rules`", partial(_by_learner, lab))
        bench.table("taxonomy", "Layers under other rules", partial(_by_layer, lab))
