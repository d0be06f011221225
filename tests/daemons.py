"""Real daemons for the tests, started as the benchmarks start theirs."""

from benchmarks.process import COMMAND, ROOT, Daemon

__all__ = ["COMMAND", "ROOT", "Daemon"]
