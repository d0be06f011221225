"""What each expert of `auto` gives and costs: the learner without it, beside the whole."""

import time
from functools import partial
from typing import NamedTuple

import numpy as np

import streams
from agent import Agent
from agent.learners.auto import experts
from benchmarks import scores
from benchmarks.bench import Bench, Rows, figure, ratio
from benchmarks.data import Data
from benchmarks.field import LEARNED
from benchmarks.specialities import loss
from clients.experiments.lab import processes

SEED = 0  # This table shapes the learner, so it keeps away from the seeds that are reported.
WHOLE, WARM_UP = "", 2000


class Outcome(NamedTuple):
    live: float
    frozen: float
    seconds: float  # Of the CPU, for learning.


def _run(data: Data, without: str) -> Outcome:
    agent, cut = Agent(), int(LEARNED * len(data))
    agent.define("y", without=[without] if without else [])
    first, rest = data.part(0, cut), data.part(cut)
    began = time.process_time()
    early = agent.learn_many("y", first.columns, first.y)
    seconds = time.process_time() - began
    frozen = agent.predict_many("y", rest.columns)
    late = agent.learn_many("y", rest.columns, rest.y)
    live = np.concatenate([scores.points(early), scores.points(late)])
    return Outcome(data.error(live), rest.error(scores.points(frozen)), seconds)


def measure(data: Data) -> dict[str, Outcome]:
    """By the expert that is left out."""
    _run(data.part(0, WARM_UP), WHOLE)
    return {name: _run(data, name) for name in (WHOLE, *experts.EXPERTS)}


def _rows(bench: Bench) -> Rows:
    generated = streams.geoff(SEED, 100_000), streams.drift(SEED, 30_000)
    sets = [*map(Data.generate, generated), *bench.files()]
    with processes(None) as spread:
        outcomes = list(spread(measure, sets))
    yield (
        *("expert", "error without it: live", "frozen"),
        *("worst file", "its ratio", "share of the CPU time", "on its speciality"),
    )
    for name in experts.EXPERTS:
        live, frozen, seconds = (
            [(found[name][field], found[WHOLE][field]) for found in outcomes] for field in range(3)
        )
        harms = [max(ratio([one]), ratio([other])) for one, other in zip(live, frozen, strict=True)]
        yield (
            *(f"`{name}`", f"{ratio(live):.3f}", f"{ratio(frozen):.3f}"),
            *(sets[np.argmax(harms)].name, f"{max(harms):.2f}", f"{1 - ratio(seconds):z.0%}"),
            figure(loss(name, [name]) / loss(name, [])),
        )


def run(bench: Bench) -> None:
    bench.table("network", "What each expert gives", partial(_rows, bench))
