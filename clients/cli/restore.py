"""`manylayer restore`: make a state folder from a backup."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from agent.wire import endpoints
from clients.cli.output import count, say
from clients.cli.serve import State


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `manylayer backup` wrote.")],
    state: State = None,
) -> None:
    """Make a state folder from a backup. A folder that holds an agent is refused."""
    from agent.store import store

    state = state or endpoints.state()
    say(f"Restored {count(store.restore(file, state), 'concept')} to {state}")
    say(f"  to serve: manylayer serve --state {shlex.quote(str(state))}")
