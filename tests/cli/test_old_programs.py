"""What was written for the first release runs unchanged: its docs' examples, and its `Client`."""

import io
import os
import re
import shlex
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest

from tests.daemons import ROOT

RELEASE = "4dcbdd1"
PAGES = ["streams", "files", "command-line", "guide", "python", "protocol", "rules", "taxonomy"]
EVERY_METHOD = """
import os, clients
from agent import AgentError

assert clients.__file__.startswith(os.getcwd())
with clients.Client() as client:
    X = [{"a": row % 7, "b": row % 5} for row in range(300)]
    client.define("sum", "number")
    live = client.learn_many("sum", X, [x["a"] + x["b"] for x in X], bookmark=("file", 0))
    assert live.intervals.shape == (300, 2) and client.bookmarks("sum") == {"file": 300}
    assert client.teach(("large", x, x["a"] > 3) for x in X) == 300
    assert client.learn("large", {"a": 6, "b": 0}, True).probabilities[True] > 0.9
    assert client.predict_many("large", X).values.tolist() == [x["a"] > 3 for x in X]
    kept = client.predict("sum", {"a": 2, "b": 3}, id=7)
    assert abs(kept.value - 5) < 0.01 and kept.interval[0] <= kept.value <= kept.interval[1]
    assert client.label("sum", 7, 5.0) == kept and client.stats("sum")["examples"] == 301
    assert {"a", "b"} <= set(client.explain("sum", X[0])["contributions"])
    assert {"sum", "large"} <= {node["name"] for node in client.snapshot()["nodes"]}
    assert client.backup("backup") == os.path.getsize("backup")
    client.forget("sum")
    assert client.events()[-1]["type"] == "forgotten"
    try:
        client.predict("sum", X[0])
    except AgentError as error:
        print(error.code)
"""


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """The release's files, from the repository's history."""
    done = subprocess.run(f"git archive {RELEASE}", shell=True, cwd=ROOT, capture_output=True)
    if done.returncode:
        pytest.skip(f"needs git, and a clone whose history has the commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("old"), filter="data")
    return folder


def blocks(page):
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.DOTALL | re.M)


def python(code, cwd, path, **environment):
    environment = {**os.environ, "PYTHONPATH": str(path), **environment}
    return subprocess.check_output(
        [sys.executable, "-c", code], cwd=cwd, env=environment, text=True
    )


@pytest.mark.parametrize("page", [*PAGES, "../README"])
def test_its_examples_run(old, page, run, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    examples, names = blocks(old / "docs" / f"{page}.md"), {}
    assert examples
    for language, code in examples:
        if language == "python":
            exec(code, names)
            continue
        for command, shell in re.findall(r"manylayer (.*)\n|((?:(?!manylayer).*\n)+)", code):
            arguments, _, destination = command.partition(" > ")
            if shell:
                subprocess.run(["sh", "-ec", shell], check=True)
                continue
            result = run(*shlex.split(arguments))
            assert result.code == 0, result.err
            Path(destination or os.devnull).write_text(result.out)


def test_its_plug_in_installs_and_passes_the_checks(old, tmp_path):
    first, module, toml, checks = (code for _, code in blocks(old / "docs/learners.md"))
    ((group, points),) = tomllib.loads(toml)["project"]["entry-points"].items()
    (tmp_path / "fading.py").write_text(module)
    (installed := tmp_path / "fading-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: fading\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nfading = {points['fading']}\n")
    use = """
agent.define("y", learner="fading", rate=0.25)
agent.learn("y", {"a": 1}, 8.0)
print(agent.predict("y", {"a": 1}).value)
"""
    assert python(first + checks + use, ROOT, tmp_path) == "2.0\n"


def test_its_client_works_with_this_daemon(old, client):
    assert python(EVERY_METHOD, old, old, MANYLAYER_ENDPOINT=client.endpoint) == "unknown_concept\n"
    assert client.stats("large")["examples"] == 301
