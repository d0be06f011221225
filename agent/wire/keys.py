"""CURVE keys. A daemon's key folder holds its own pair, and a file for each client it admits."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

import zmq

from agent.wire import files
from agent.wire.errors import AgentError, quote

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")
_Z85_KEY = re.compile(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")


class Key(NamedTuple):
    """One end's pair, and the daemon's public key, in Z85."""

    public: str
    secret: str
    server: str

    @classmethod
    def load(cls, path: Path) -> "Key":
        try:
            key = cls(**json.loads(path.read_bytes()))
            valid = all(map(_Z85_KEY.fullmatch, key))
            valid = valid and zmq.curve_public(key.secret.encode()).decode() == key.public
        except OSError as error:
            message = f"cannot read the key {path}: {error.strerror}"
            raise AgentError("denied", f"{message}; `manylayer keygen` makes keys") from None
        except (ValueError, TypeError, zmq.ZMQError):
            valid = False
        if not valid:
            raise AgentError("denied", f"{path} is not a key file that `manylayer keygen` wrote")
        return key

    @classmethod
    def new(cls, server: str | None = None) -> "Key":
        public, secret = (half.decode() for half in zmq.curve_keypair())
        return cls(public, secret, server or public)


def of_server(folder: Path) -> Key:
    """Whoever could read this key could pose as the daemon, or could admit themselves."""
    key = Key.load(folder / "server.key")
    for path, forbidden in ((folder / "server.key", 0o077), (folder / "clients", 0o022)):
        if path.exists() and path.stat().st_mode & forbidden:
            raise AgentError("denied", f"{path} is open to other users; run `chmod go= {path}`")
    return key


def issue(folder: Path, name: str, destination: Path, read_only: bool) -> Path:
    """Write a new client's key to `destination`, and return the file that admits it."""
    if not _NAME.fullmatch(name):
        message = f"{quote(name)} cannot name a key; use up to 64 letters, digits and _.@-"
        raise AgentError("bad_request", message)
    entry = folder / "clients" / f"{name}.json"
    for path in (entry, destination):
        files.refuse_existing(path)
    with files.reporting(f"use {folder} as a key folder"):
        files.make_folder(entry.parent)
    if not os.path.lexists(folder / "server.key"):
        _write(folder / "server.key", Key.new()._asdict())
    key = Key.new(of_server(folder).public)
    _write(destination, key._asdict())
    _write(entry, {"public": key.public, "read_only": read_only})
    return entry


def _write(path: Path, fields: dict[str, object]) -> None:
    with files.new(path) as draft:
        draft.write_text(json.dumps(fields, indent=2) + "\n")
