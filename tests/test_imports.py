"""Imports run one way."""

import ast
import graphlib
import subprocess
import sys
from functools import cache

import pytest

from tests.daemons import ROOT


@cache
def imports(package):
    """What each module imports anywhere: in functions too, and only for its types."""
    found = {}
    for path in (ROOT / package).rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        found[module] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                found[module] |= {source(node.module, alias.name) for alias in node.names}
    assert found
    return found


def source(module, name):
    """The module that `from module import name` reads."""
    path = ROOT.joinpath(*module.split("."), name)
    return f"{module}.{name}" if path.is_dir() or path.with_suffix(".py").exists() else module


def within(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize(
    ("package", "others"),
    [
        ("agent", ["clients", "streams", "benchmarks", "tests"]),
        ("streams", ["agent", "clients", "benchmarks", "tests"]),
        ("clients", ["benchmarks", "tests"]),
        ("benchmarks", ["tests"]),
    ],
)
def test_a_package_does_not_import_the_others(package, others):
    pairs = [(module, name) for module, names in imports(package).items() for name in names]
    assert [(module, name) for module, name in pairs if within(name, *others)] == []


def test_no_other_learner_imports_from_auto():
    auto = "agent.learners.auto"
    users = {m for m, names in imports("agent").items() if any(within(n, auto) for n in names)}
    learners = {module for module in users if within(module, "agent.learners")}
    assert learners and [module for module in learners if not within(module, auto)] == []


def test_the_agents_modules_import_in_no_circle():
    try:
        graphlib.TopologicalSorter(imports("agent")).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_clients_load_neither_numba_nor_a_learner():
    script = "import sys, clients, clients.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "clients" in modules and not {"numba", "agent.learners"} & set(modules)
