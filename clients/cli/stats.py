"""`manylayer stats`: examples and errors."""

import time
from typing import Annotated, Any

import typer
from rich.console import Group, RenderableType

from clients import Client
from clients.cli import output
from clients.cli.connection import connected
from clients.cli.output import AsJson, Watch
from clients.cli.pictures import NOTHING
from clients.words import count, error_text, shown


@connected
def stats(
    client: Client,
    concept: Annotated[
        str | None, typer.Argument(metavar="[CONCEPT]", help="One concept, in detail.")
    ] = None,
    watch: Watch = False,
    as_json: AsJson = False,
) -> None:
    """Show each concept's examples and errors.

    An error is the share of wrong classes or the mean absolute error, measured before learning.
    """
    render = _all if concept is None else _one
    if watch and output.out.is_terminal and not as_json:
        from rich.live import Live

        with Live(console=output.out, auto_refresh=False) as live:
            while True:
                live.update(render(client.stats(concept)), refresh=True)
                time.sleep(output.WATCH_SECONDS)
    printed = None
    while watch or printed is None:
        if printed is not None:
            time.sleep(output.WATCH_SECONDS)
        if (current := client.stats(concept)) != printed:
            output.print_json(current) if as_json else output.show(render(current))
            printed = current


def _all(stats: dict[str, Any]) -> RenderableType:
    if not stats["concepts"]:
        return NOTHING
    headings = ["concept", "kind", "learner", ">examples", ">error", ">recent error"]
    rows = (
        [name, one["kind"], one["learner"], one["examples"]]
        + [error_text(one[key], one["kind"]) for key in ("error", "recent_error")]
        for name, one in stats["concepts"].items()
    )
    totals = f"{count(len(stats['concepts']), 'concept')}, {count(stats['examples'], 'example')}"
    return Group(output.table(headings, rows), totals)


def _one(stats: dict[str, Any]) -> RenderableType:
    def text(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return ", ".join(f"{name} ({shown(detail)})" for name, detail in value.items())
        if isinstance(value, list):
            return ", ".join(map(shown, value))
        return error_text(value, stats["kind"]) if key.endswith("error") else value

    rows = (
        (key.replace("_", " "), text(key, value)) for key, value in stats.items() if value != []
    )
    return output.table(["", ""], rows)
