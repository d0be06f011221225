"""`manylayer restore`: make a state folder from a backup."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from agent.store.folder import reserved
from agent.wire import endpoints
from clients.cli.output import count, say
from clients.cli.serve import State


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `manylayer backup` wrote.")],
    state: State = None,
) -> None:
    """Make a state folder from a backup. A folder that holds an agent is refused."""
    state = state or endpoints.state()
    if file.is_file():
        with reserved(state):  # At once, since loading the learners is a good part of the time.
            pass
    from agent.store import store

    say(f"Restored {count(store.restore(file, state), 'concept')} to {state}")
    say(f"  to serve: manylayer serve --state {shlex.quote(str(state))}")
