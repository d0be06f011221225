"""Imports run one way."""

import re
import subprocess
import sys

import pytest

from tests.daemons import ROOT


@pytest.mark.parametrize(
    ("package", "others"), [("agent", "clients|streams"), ("streams", "agent|clients")]
)
def test_a_package_does_not_import_the_others(package, others):
    paths = list((ROOT / package).rglob("*.py"))
    pattern = re.compile(rf"^\s*(from|import) ({others})\b", re.MULTILINE)
    assert paths and not [path for path in paths if pattern.search(path.read_text())]


def test_clients_load_neither_numba_nor_a_learner():
    script = "import sys, clients, clients.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "clients" in modules and not {"numba", "agent.learners"} & set(modules)
