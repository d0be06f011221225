"""Every peer's errors on one file."""

from importlib.metadata import version
from pathlib import Path

from benchmarks import peers
from benchmarks.cache import cached
from benchmarks.data import Data

DELAY, LEARNED = 100, 0.8
MODES = ("at once", "late", "frozen")
SOURCES = [Path(peers.__file__).read_text(), version("river"), version("vowpalwabbit")]

Errors = dict[str, float]  # By mode.


def errors(data: Data) -> dict[str, Errors]:
    """By peer. Each also runs as `+lag`, with the last known label as an input."""
    return cached("peers", [SOURCES, DELAY, LEARNED, data.rows, data.labels], lambda: _all(data))


def _all(data: Data) -> dict[str, Errors]:
    found = {}
    for lag in (False, True):
        prepared = peers.Prepared(data, lag)
        for name, make in peers.MODELS.items():
            if make(prepared) is not None and (run := _run(name, prepared, data)):
                found[name + "+lag" * lag] = run
    return found


def _run(name: str, prepared: peers.Prepared, data: Data) -> Errors:
    make, cut = peers.MODELS[name], int(LEARNED * len(data))
    try:
        online, frozen = peers.answers(make(prepared), prepared, data.labels, cut=cut)
        late, _ = peers.answers(make(prepared), prepared, data.labels, delay=DELAY)
    except Exception as error:  # A peer's crash is a result.
        print(f"{name} failed on {data.name}: {error!r}")
        return {}
    found = data.error(online), data.error(late), data.part(cut).error(frozen)
    return dict(zip(MODES, found, strict=True))
