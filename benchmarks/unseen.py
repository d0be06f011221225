"""Errors on data that has led to no change in the learner. Run it to report, never to tune."""

from benchmarks import bundled, files
from benchmarks.bench import Bench


def run(bench: Bench) -> None:
    bench.table("benchmarks", "Unseen data", lambda: files.at_once(bundled.unseen()))
