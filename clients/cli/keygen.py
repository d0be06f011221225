"""`manylayer keygen`: make a key with which a remote client can reach the daemon."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from agent.wire import endpoints
from agent.wire.keys import issue
from clients.cli.output import say


def keygen(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="Whose key it is.")] = "client",
    read_only: Annotated[
        bool, typer.Option("--read-only", help="It may predict and look, not teach or back up.")
    ] = False,
    keys: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The daemon's key folder. By default, in your data folder."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where the key goes. By default, NAME.key.")
    ] = None,
) -> None:
    """Make a client's key, and put it on the daemon's list. Run this on the daemon's machine."""
    keys, out = keys or endpoints.home() / "keys", out or Path(f"{name}.key")
    entry = issue(keys, name, out, read_only)
    folder, file = shlex.quote(str(keys)), shlex.quote(str(out))
    say(f"Wrote the {'read-only ' * read_only}key {out}. Give it to its user, and to nobody else.")
    say(f"  to serve:   manylayer serve --bind tcp://0.0.0.0:7350 --keys {folder}")
    say(f"  to connect: manylayer stats --endpoint tcp://HOST:7350 --key {file}")
    say(f"  to revoke:  rm {shlex.quote(str(entry))}")
