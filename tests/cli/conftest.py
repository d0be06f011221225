import json
import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

from clients.cli import main
from tests.daemons import COMMAND, ROOT


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(client, monkeypatch, capsys, tmp_path):
    """Run the command in this process and in an empty folder, against the shared daemon."""
    monkeypatch.setenv("MANYLAYER_ENDPOINT", client.endpoint)
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["manylayer", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Result(exit.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def spawn(client):
    """Start the command as a process of its own, with pipes at both ends."""
    started = []

    def spawn(*arguments):
        environment = {**os.environ, "MANYLAYER_ENDPOINT": client.endpoint}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [*COMMAND, *arguments]
        started.append(subprocess.Popen(command, cwd=ROOT, env=environment, text=True, **pipes))
        return started[-1]

    yield spawn
    for process in started:
        with process:
            process.kill()
