"""What the machine, or someone at its keyboard, can do to a state folder."""

import os
import shutil
import subprocess
import sys
import tarfile
import time

import pytest

from agent import Agent, checks
from agent.store import store
from agent.store.database import FILE, FORMAT, Database
from agent.wire import files
from clients import Client
from tests.daemons import ROOT, Daemon
from tests.store.folders import FORMAT_1, bytes_in, change, crashed, overwrite, refusal, written

LOG = f"{FILE}-wal"


def flip(path, share):
    place = int(share * (path.stat().st_size - 1))
    overwrite(path, place, bytes([path.read_bytes()[place] ^ 1]))


LOSSES = {
    "header": lambda path: flip(path, 0),
    "early": lambda path: flip(path, 0.1),
    "last byte": lambda path: flip(path, 1),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "removed": lambda path: path.unlink(),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_damaged_log_is_refused_with_a_way_to_go_on(agent, tmp_path, loss):
    for n in range(30):
        agent.learn("c", [1.0], float(n))
    folder = crashed(tmp_path / "state")
    LOSSES[loss](folder / LOG)
    before = bytes_in(folder)
    error = refusal(Agent, folder)
    assert error.code == "storage" and "of 31 writes" in error.message
    assert bytes_in(folder) == before and error.message.endswith(f"remove {folder / 'tally'}")
    (folder / "tally").unlink()
    with Agent(folder) as later:
        assert f"first {later.core.contents.writes} of" in error.message
        later.learn("new", [1.0], 1.0)
        with Agent(crashed(folder)) as last:
            assert checks.stored(last) == checks.stored(later)


@pytest.mark.parametrize("mishap", ["removed", "replaced", "overwritten", "log removed"])
def test_no_write_is_acknowledged_into_a_folder_that_is_gone(agent, tmp_path, mishap):
    folder = tmp_path / "state"
    older = crashed(folder)
    agent.learn("c", [1.0], 1.0)
    if mishap in ("removed", "replaced"):
        shutil.rmtree(folder)
    if mishap in ("replaced", "overwritten"):
        shutil.copytree(older, folder, dirs_exist_ok=True)
    if mishap == "log removed":
        (folder / LOG).unlink()
    for _ in range(2):
        assert refusal(agent.learn, "c", [1.0], 1.0).code == "storage"
    if mishap != "overwritten":
        agent.backup(tmp_path / "backup")
        store.restore(tmp_path / "backup", tmp_path / "saved")
        with Agent(tmp_path / "saved") as saved:
            assert saved.stats("c")["examples"] == 1
    agent.close()
    assert mishap != "replaced" or bytes_in(folder) == bytes_in(older)


def test_the_lock_holds_without_its_file(agent, tmp_path):
    (tmp_path / "state" / "lock").unlink()
    assert refusal(Agent, tmp_path / "state").code == "conflict"
    agent.learn("c", [1.0], 1.0)


FAILING_SYNC = r"""
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each failure takes one byte off the file that FAILURES names. Success needs no real sync. */
int fsync(int descriptor) {
    struct stat left;
    if (stat(getenv("FAILURES"), &left) || !left.st_size) return 0;
    errno = truncate(getenv("FAILURES"), left.st_size - 1) ? errno : EIO;
    return -1;
}
int fdatasync(int descriptor) { return fsync(descriptor); }
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_what_is_said_after_a_failed_sync_is_true(folder, monkeypatch):
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "sync.so"]
    subprocess.run(command, input=FAILING_SYNC.encode(), check=True)
    monkeypatch.setenv("LD_PRELOAD", str(folder / "sync.so"))
    monkeypatch.setenv("FAILURES", str(folder / "failures"))
    with Daemon(folder) as daemon, Client(daemon.endpoint) as client:
        client.learn("c", [1.0], 1.0)
        (folder / "failures").write_text("x")
        assert "not applied" in str(refusal(client.learn, "c", [1.0], 1.0))
        with Agent(crashed(daemon.state)) as later:
            assert later.stats("c")["examples"] == 1
        client.learn("c", [1.0], 1.0)
        (folder / "failures").write_text("x" * 1000)
        codes = [refusal(client.learn, "c", [1.0], 1.0).code for _ in range(2)]
        assert codes == ["timeout", "storage"]
        (folder / "failures").unlink()
        client.learn("c", [1.0], 1.0)
        assert client.stats("c")["examples"] == 3


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_nothing_of_a_forgotten_concept_stays_in_the_folder(tmp_path, ending):
    folder = tmp_path / "state"
    X = [{"mail": f"{'ab'[n % 2]}@secret.example"} for n in range(300)]
    for round in range(2):  # Once into a checkpoint, and once into the journal.
        agent = Agent(folder)
        agent.learn_many("people", X, ["secret a", "secret b"] * 150)
        agent.predict("people", X[0], id=f"secret {round}")
        written(agent, "one", round, concept="people", x=X[0], y="secret a")
        bad = [["people", {"mail": {"secret": 1}}, "a"]]
        refused = refusal(
            agent.call, {"op": "teach", "examples": bad, "client": "two", "seq": round}
        )
        kept = written(agent, "three", round)
        if not round:
            agent.close()
    assert "secret" in str(agent.events()) and "secret" in refused.message
    agent.forget("people")
    folder = crashed(folder) if ending == "crash" else folder
    agent.close()
    assert (b"secret" in b"".join(bytes_in(folder).values())) == (ending == "crash")
    with Agent(folder) as later:
        assert b"secret" not in b"".join(bytes_in(folder).values())
        assert written(later, "three", 1, retry=1) == kept


def test_a_restore_that_is_killed_leaves_no_empty_agent_and_can_be_repeated(agent, tmp_path):
    agent.backup(tmp_path / "backup")
    os.mkfifo(tmp_path / "pipe")
    folder, pipe = tmp_path / "new", os.open(tmp_path / "pipe", os.O_RDWR)
    os.write(pipe, (tmp_path / "backup").read_bytes()[:-1])  # Then it waits for the last byte.
    script = "import sys; from agent.store import backups; from clients.cli import main\n"
    script += "read = backups.read; backups.read = lambda file, path: read(file.raw, path); main()"
    command = [sys.executable, "-c", script, "restore", tmp_path / "pipe", "--state", folder]
    with subprocess.Popen(command, cwd=ROOT) as process:
        while not (folder / f"{FILE}.partial").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    os.close(pipe)
    assert "did not finish" in str(refusal(Agent, folder))
    assert store.restore(tmp_path / "backup", folder) == 1
    assert set(bytes_in(folder)) == {FILE, "lock", "tally"}


@pytest.mark.parametrize("unnamed", [True, False])
def test_a_draft_has_no_name_or_else_a_plain_one(tmp_path, monkeypatch, unnamed):
    if not unnamed:
        monkeypatch.delattr(os, "O_TMPFILE")
    with files.new(tmp_path / "backup") as draft:
        draft.write_text("all")
        assert [path.suffix for path in tmp_path.iterdir()] == ([] if unnamed else [".partial"])
    assert bytes_in(tmp_path) == {"backup": b"all"}


def test_an_upgrade_is_one_commit_before_any_new_write(tmp_path, monkeypatch):
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(tmp_path, filter="data")
    folder, put = tmp_path / "state", Database.put
    journal = change(before := crashed(folder), "SELECT * FROM journal")

    def failing(self, pieces):
        put(self, pieces)
        raise OSError("no room")

    with monkeypatch.context() as patch:
        patch.setattr(Database, "put", failing)
        with Agent(folder) as agent:
            stats = agent.stats()
            assert refusal(agent.learn, "new", [1.0], 1.0).code == "storage"
    assert change(folder, "PRAGMA user_version") == [(1,)]
    assert change(folder, "SELECT * FROM journal") == journal != []
    with Agent(before) as agent:
        copy, pieces = crashed(before), dict(agent.core.contents.pieces())
        assert agent.stats() == stats
    assert change(copy, "PRAGMA user_version") == [(FORMAT,)]
    assert dict(change(copy, "SELECT key, data FROM pieces")) == pieces
    assert change(copy, "SELECT * FROM journal") == []
