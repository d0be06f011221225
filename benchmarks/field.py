"""Every peer's errors on one file. They never change, and take long, so they are cached."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

import platformdirs

from benchmarks import peers
from benchmarks.data import Data

DELAY, LEARNED = 100, 0.8
MODES = ("at once", "late", "frozen")

Errors = dict[str, float]  # By mode.


def errors(data: Data) -> dict[str, Errors]:
    """By peer. Each also runs as `+lag`, with the last known label as an input."""
    sources = [Path(peers.__file__).read_text(), version("river"), version("vowpalwabbit")]
    key = hashlib.sha256(repr([sources, DELAY, LEARNED, data.rows, data.labels]).encode())
    path = platformdirs.user_cache_path("manylayer") / "peers" / f"{key.hexdigest()[:16]}.json"
    if not path.exists():
        found = {}
        for lag in (False, True):
            prepared = peers.Prepared(data, lag)
            for name, make in peers.MODELS.items():
                if make(prepared) is not None and (run := _run(name, prepared, data)):
                    found[name + "+lag" * lag] = run
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found))
    return json.loads(path.read_text())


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
