"""The `manylayer` command."""

import sys

import typer

from agent import AgentError
from clients.cli.serve import serve

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(serve)


@app.callback()
def _about() -> None:
    """A continual-learning agent that builds each concept on what it already knows."""


def main() -> None:
    try:
        app(prog_name="manylayer")
    except AgentError as error:
        sys.exit(f"error: {error}")
