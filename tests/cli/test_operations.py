"""`learn --resume`, `backup`, `restore` and `keygen`."""

import signal
import time
from pathlib import Path

import numpy as np
import pytest

from agent import Agent, AgentError
from agent.wire.keys import Key
from clients import Client


def write_rows(count):
    a = np.random.default_rng(0).normal(size=count).tolist()
    lines = (f"{x},{2 * x if row % 10 else ''}\n" for row, x in enumerate(a))
    Path("rows.csv").write_text("a,y\n" + "".join(lines))


@pytest.mark.parametrize("options", [[], ["--shuffle"], ["--delay", "3"]])
def test_resume_teaches_each_row_once(run, client, monkeypatch, options):
    write_rows(1000 if "--delay" in options else 40_000)
    command = ["learn", "rows.csv", "--target", "y", "--json", *options]
    client.define("whole", learner="autostep")
    client.define("y", learner="autostep")
    receive, replies = Client._receive, iter(range(500 if "--delay" in options else 1))

    def dying(self, seq):
        """The daemon has got further than the client knows."""
        if b"bookmark" in self._flights[seq].frame and next(replies, None) is None:
            receive(self, seq)
            raise AgentError("timeout", "no reply")
        return receive(self, seq)

    with monkeypatch.context() as patch:
        patch.setattr(Client, "_receive", dying)
        stopped = run(*command)
    assert stopped.code == 3 and "At least" in stopped.err and "--resume" in stopped.err
    whole = run(*command, "--concept", "whole").json
    rest = run(*command, "--resume").json
    assert 0 < rest["rows"] == whole["rows"] - rest["earlier"] < whole["rows"]
    assert client.stats("y")["examples"] == whole["rows"]
    assert client.predict("y", {"a": 1.0}) == client.predict("whole", {"a": 1.0})
    assert run(*command, "--resume").json["rows"] == 0


def test_ctrl_c_says_how_to_go_on(run, spawn, client):
    write_rows(200_000)
    client.define("y", learner="autostep")
    process = spawn("learn", Path("rows.csv").resolve(), "--target", "y")
    while not client.stats("y")["examples"]:
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate()[1]
    assert "in earlier runs" in run("learn", "rows.csv", "--target", "y", "--resume").out
    assert client.stats("y")["examples"] == 180_000


def test_resume_follows_a_moved_file_and_refuses_a_changed_one(run):
    write_rows(100)
    assert run("learn", "rows.csv", "--target", "y", "--resume", "--json").json["rows"] == 90
    assert "the same" in run("learn", "rows.csv", "--target", "y", "--resume", "--shuffle").err
    Path("rows.csv").rename("moved.csv")
    assert run("learn", "moved.csv", "--target", "y", "--resume", "--json").json["rows"] == 0
    write_rows(101)
    assert "has changed" in run("learn", "rows.csv", "--target", "y", "--resume").err


def test_backup_and_restore(run, client):
    client.learn_many("c", [[1.0], [2.0]], [1.0, 3.0])
    assert run("backup", "copy", "--json").json["bytes"] == Path("copy").stat().st_size
    assert "exists already" in run("backup", "copy").err
    assert "cannot write" in run("backup", "no/such/folder").err
    assert "cannot read" in run("restore", "none", "--state", "new").err
    assert "1 concept" in run("restore", "copy", "--state", "new").out
    assert "holds an agent" in run("restore", "copy", "--state", "new").err
    with Agent("new") as agent:
        assert agent.predict("c", [1.5]) == client.predict("c", [1.5])


def test_keygen(run):
    assert "--keys keys" in run("keygen", "ada", "--keys", "keys", "--read-only").out
    assert Key.load(Path("ada.key")).server == Key.load(Path("keys/server.key")).public
    assert "has no --keys" in run("stats", "--key", "ada.key").err
