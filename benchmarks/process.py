"""A real daemon in a process of its own, for the benchmarks and the tests."""

import json
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "clients.cli"]


class Daemon:
    """`manylayer serve` in a process of its own, with its state, log and socket in `folder`."""

    def __init__(self, folder, *arguments, endpoint=None, command="serve"):
        self.folder, self.state = Path(folder), Path(folder) / "state"
        self.endpoint = endpoint or f"ipc://{folder}/socket"
        self._command = [*COMMAND, command, "--state", self.state, *arguments]
        self.start()

    def start(self):
        with (self.folder / "log").open("w") as log:
            command = [*self._command, "--bind", self.endpoint]
            self.process = subprocess.Popen(command, cwd=ROOT, stderr=log)
        while not (ready := [line for line in self.log if line["event"] == "ready"]):
            assert self.process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.02)
        self.endpoint = ready[0]["endpoint"]

    @property
    def log(self):
        lines = (self.folder / "log").read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.startswith("{") and line[-1] == "\n"]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.wait(timeout=30)
