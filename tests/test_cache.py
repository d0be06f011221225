"""The cache of compiled kernels, on a small package of its own."""

import functools
import importlib
import sys

import numba
import pytest

from agent import cache

OUTER = """
from agent.kernels import kernel
from .inner import step

@kernel
def outer(x):
    return step(x)
"""
INNER = """
from agent.kernels import part

@part
def step(x):
    return x + {}
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Install the package and load it afresh. Gives its answer, and whether it was compiled."""
    (tmp_path / "plugin").mkdir()
    (tmp_path / "plugin" / "outer.py").write_text(OUTER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "chosen"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "chosen"))

    def start(step=1):
        (tmp_path / "plugin" / "inner.py").write_text(INNER.format(step))
        for name in ("source", "fingerprint", "_imports", "_announce"):
            monkeypatch.setattr(cache, name, functools.cache(getattr(cache, name).__wrapped__))
        outer = importlib.import_module("plugin.outer").outer
        answer = outer(1)
        for name in ("plugin", "plugin.outer", "plugin.inner"):
            del sys.modules[name]
        return answer, bool(outer.stats.cache_misses)

    return start


def test_a_damaged_kernel_is_compiled_again_and_that_is_said(start, tmp_path, caplog):
    assert start() == (2, True) and "compiling" in caplog.text
    (path,) = (tmp_path / "chosen" / "kernels").iterdir()
    whole = path.read_bytes()
    for damaged in (b"", whole[:-9], whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]):
        path.write_bytes(damaged)
        assert start() == (2, True)
    caplog.clear()
    assert start() == (2, False) and not caplog.text


@pytest.mark.parametrize("blocked", [[], ["chosen"], ["chosen", "plugin/__pycache__"]])
def test_a_kernel_is_never_stale_wherever_it_is_kept(start, tmp_path, blocked):
    for name in blocked:
        (tmp_path / name).write_text("not a folder")
    assert [start(), start(), start(5)] == [(2, True), (2, len(blocked) == 2), (6, True)]
