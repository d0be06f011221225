"""Where an agent lives: its folder, and its worker. Both follow from its name alone."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from agent.wire import limits


class Places(NamedTuple):
    root: Path
    workers: int

    def folder(self, name: str) -> Path:
        """Capitals are escaped too, since a file system may ignore case."""
        limits.require(len(name.encode()), limits.AGENT_BYTES, "bytes in an agent's name")
        escaped = re.sub(rb"[^a-z0-9_-]", lambda match: b"%%%02x" % ord(match[0]), name.encode())
        return self.root / "agents" / escaped.decode()

    def names(self) -> list[str]:
        return sorted(unquote(folder.name) for folder in self.root.glob("agents/*"))

    def worker(self, name: str) -> int:
        return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) % self.workers
