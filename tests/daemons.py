"""Real daemons for the tests."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "clients.cli"]


class Daemon:
    """`manylayer serve` in a process of its own, on a socket in `folder`."""

    def __init__(self, folder, *arguments, endpoint=None):
        self.folder = Path(folder)
        bind = ["--bind", endpoint or f"ipc://{folder}/socket"]
        self.process = subprocess.Popen(
            [*COMMAND, "serve", *bind, *arguments], cwd=ROOT, stderr=subprocess.PIPE, text=True
        )
        self.log = []
        for line in self.process.stderr:
            assert line.startswith("{"), line + self.process.stderr.read()
            self.log.append(json.loads(line))
            if self.log[-1]["event"] == "ready":
                self.endpoint = self.log[-1]["endpoint"]
                return
        raise AssertionError(f"the daemon did not start: {self.log}")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.communicate(timeout=30)
