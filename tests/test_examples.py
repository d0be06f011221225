"""The scripts in examples/ run, and print what they promise."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.daemons import ROOT


@pytest.fixture
def numbers_from(client):
    def run(*command):
        environment = {**os.environ, "MANYLAYER_ENDPOINT": client.endpoint, "PYTHONPATH": str(ROOT)}
        out = subprocess.check_output(command, env=environment, text=True)
        return [float(number) for number in re.findall(r"\d+\.?\d*", out)]

    return run


def test_forecast(numbers_from, client):
    error, _, covered = numbers_from(sys.executable, ROOT / "examples/forecast.py")
    assert error < 4  # The noise alone costs 1.6, and the mean would cost 15.
    assert 80 <= covered <= 97
    assert client.stats("load")["pending"] == 0


def test_curriculum(numbers_from):
    assert numbers_from(sys.executable, ROOT / "examples/curriculum.py")[-2:] == [1000, 1000]


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js and npm")
def test_node_client(numbers_from, tmp_path):
    folder = shutil.copytree(ROOT / "examples/node", tmp_path / "node")
    options = ["--ignore-scripts", "--no-audit", "--prefer-offline", "--fetch-retries=0"]
    install = subprocess.run(["npm", "install", *options], cwd=folder, capture_output=True)
    if install.returncode:
        pytest.skip("npm could not fetch the example's two libraries")
    assert numbers_from("node", folder / "client.mjs") == [10, pytest.approx(23, abs=0.2)]
