"""`manylayer backup`: copy a live daemon's agent to a file."""

from pathlib import Path
from typing import Annotated

import typer

from clients import Client
from clients.cli.connection import connected
from clients.cli.output import AsJson, count, print_json, say


@connected
def backup(
    client: Client,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that does not exist yet.")],
    as_json: AsJson = False,
) -> None:
    """Copy the whole agent, as of one moment, to a file. The daemon keeps serving."""
    size = client.backup(file)
    if as_json:
        print_json({"file": str(file), "bytes": size})
    else:
        say(f"Wrote {count(size, 'byte')} to {file}")
