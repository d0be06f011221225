"""The manual's learners are the real ones, and its own learner can be installed."""

import os
import re
import subprocess
import sys
import tomllib

import pytest

from agent.learners import registry
from tests.daemons import ROOT


@pytest.mark.parametrize("learner", registry.LEARNERS)
def test_the_manual_names_each_learner_and_option(learner):
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    assert [
        name for name in (learner, *registry.find(learner).options) if f"`{name}`" not in manual
    ] == []


def test_another_package_adds_the_manuals_learner(tmp_path):
    page = (ROOT / "docs/learners.md").read_text()
    first, module, toml, checks = re.findall(r"^```\w+\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    ((group, points),) = tomllib.loads(toml)["project"]["entry-points"].items()
    (tmp_path / "fading.py").write_text(module)
    (installed := tmp_path / "fading-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: fading\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nfading = {points['fading']}\n")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", first + checks], cwd=ROOT, env=environment, check=True)
