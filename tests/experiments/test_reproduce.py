"""Each experiment's quick form shows what its paper found."""

import csv
import json
import pickle
import subprocess

import pytest

from clients.experiments import reproduce
from clients.experiments.lab import Lab
from tests.daemons import COMMAND, ROOT


def pickling_map(function, jobs):
    """As a cluster would: each job and its result must survive the trip."""
    return [pickle.loads(pickle.dumps(function(pickle.loads(pickle.dumps(job))))) for job in jobs]


def quick(name):
    """A way to look up our figures by the start of their names."""
    means = reproduce(name, Lab(quick=True, map=pickling_map)).means()
    return lambda start: next(f["ours"] for name, f in means.items() if name.startswith(start))


def test_step_sizes_from_the_command_line_on_two_processes(tmp_path):
    arguments = ["reproduce", "step-sizes", "--quick", "--jobs", "2", "--json", "--out", tmp_path]
    printed = json.loads(subprocess.check_output([*COMMAND, *arguments], cwd=ROOT))
    fixed, idbd, _, relevant, others, best, *_ = (f["ours"][0] for f in printed["figures"].values())
    assert idbd < 1.8 and fixed > 3
    assert relevant == pytest.approx(0.13, abs=0.02) and others < 0.02 and 0.1 <= best <= 0.16
    with (tmp_path / "step-sizes-quick.csv").open() as file:
        rows = {(row["figure"], row["system"]): float(row["value"]) for row in csv.DictReader(file)}
    assert rows["MSE with IDBD", "ours"] == idbd and rows["MSE with IDBD", "auto"] > 0.2
    assert (tmp_path / "step-sizes-quick.png").read_bytes().startswith(b"\x89PNG")


def test_layers():
    ours = quick("layers")
    epochs = ours("Epochs by layer: dependencies known")
    assert max(epochs) == epochs[2] and ours("Errors on the targets: known")[0] == 0
    assert ours("Errors of backprop: six-layer") == [96]
    after_column, from_nothing = ours("Epochs for bank")
    assert after_column < from_nothing / 3
    assert (ours("Gates / wires: deep"), ours("Gates / wires: flat")) == ([7, 15], [9, 25])


def test_geoff():
    ours = quick("geoff")
    assert ours("1.") == sorted(ours("1."), reverse=True)
    assert ours("2.")[1] < ours("2.")[0]
    assert max(ours("3.")[1:]) < ours("3.")[0]


def test_shifted():
    first, *later = quick("shifted")("Error in each task")
    assert first < min(later) and max(later) < 0.5


def test_id3():
    ours = quick("id3")
    assert min(ours("Accuracy: ")) > 0.9
    id3, *backprop = ours("Total work")
    assert id3 < min(backprop) and max(backprop) == backprop[1]
    assert ours("Presentations")[0] < ours("Presentations")[-1]


def test_anbncn():
    assert quick("anbncn")("Solved, staged with restarts") == [1]
