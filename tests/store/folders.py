"""What the tests do to state folders. A copy of one in use is what a crash would leave."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent import AgentError
from agent.store.database import FILE

FORMAT_1 = Path(__file__).parent / "samples" / "format-1.tar.xz"


def crashed(folder):
    return shutil.copytree(folder, folder.with_name(f"{folder.name}-crashed"))


def bytes_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def change(folder, statement):
    with closing(sqlite3.connect(folder / FILE, isolation_level=None)) as sql:
        return sql.execute(statement).fetchall()


def refusal(call, *arguments):
    with pytest.raises(AgentError) as caught:
        call(*arguments)
    return caught.value


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def written(agent, client, seq, **fields):
    request = {"op": "learn", "concept": "c", "x": [seq], "y": float(seq)}
    return agent.call({**request, "client": client, "seq": seq, **fields})
