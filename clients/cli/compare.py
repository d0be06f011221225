"""`manylayer compare`: every supervised learner on the rows of one file."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from clients import AgentError
from clients.cli import output, reading
from clients.cli.lesson import kind_of, labelled_rows
from clients.cli.options import Address
from clients.cli.output import AsJson, Mistake, say
from clients.words import count, error_text
from streams.files import Batch, Order, Spelling, Survey, Table

if TYPE_CHECKING:
    from clients.experiments.contest import Examples, Run

FEWEST_ROWS, MOST_ROWS = 20, 1_000_000


@reading.spelled
def compare(
    spelling: Spelling,
    file: reading.File,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    kind: Annotated[Literal["number", "class"] | None, typer.Option(help="Of the target.")] = None,
    learner: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this learner. Repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out. Repeatable.")
    ] = None,
    rows: Annotated[
        int,
        typer.Option(min=FEWEST_ROWS, max=MOST_ROWS, metavar="N", help="The most rows to use."),
    ] = 2000,
    shuffle: Annotated[
        bool,
        typer.Option("--shuffle", help="Draw the rows from the whole file, in a random order."),
    ] = False,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="S", help="For the shuffle and learners.")
    ] = 0,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Compare the learners on a column of a file: error, examples needed and time.

    Each learner predicts each row and then learns it. No daemon is needed, and nothing is kept.
    """
    from clients.experiments import contest

    if target in (ignore := ignore or []):
        raise typer.BadParameter(f"{target!r} is also the target", param_hint="--ignore")
    types, required = {target: kind or "target"}, [target, *ignore]
    table = Table(file, spelling, types=types, ignore=ignore, required=required)
    survey = Survey([target])
    total, batches = reading.start(table, survey.watch)
    order = Order("shuffled") if shuffle else survey.order()
    kept = _labelled(order.arrange(batches, seed), target, rows)
    if (used := sum(map(len, kept))) < FEWEST_ROWS:
        found = f"{count(used, 'row')} with a value for {target!r}"
        raise Mistake(f"{table.title} has {found}, and a comparison needs {FEWEST_ROWS}.")
    settled = kind or kind_of(target, table.columns[target])
    known = contest.contestants(settled)
    if unknown := [name for name in learner or () if name not in known]:
        message = f"{unknown[0]!r} learns no {settled}; choose from {', '.join(known)}"
        raise typer.BadParameter(message, param_hint="--learner")
    for note in filter(None, [*table.notes, order.remark]):
        say(note, output.err)

    examples = [(reading.inputs_of(batch, [target]), batch.values[target]) for batch in kept]
    try:
        runs = _runs(list(dict.fromkeys(learner or known)), settled, examples, seed, address)
    except AgentError as error:
        raise reading.placed(error, table, [n for batch in kept for n in batch.lines]) from None
    constant = contest.baseline(settled, examples)
    goal, standings = contest.standings(runs, constant)
    ranked = sorted(standings.items(), key=lambda pair: pair[1].error)
    report: dict[str, Any] = {
        "target": target,
        "kind": settled,
        "rows": used,
        "baseline": constant,
        "goal": goal if goal == goal else None,
        "learners": [
            {"learner": name, **s._asdict(), "needed": int(s.needed) if s.needed >= 0 else None}
            for name, s in ranked
        ],
    }
    if as_json:
        output.print_json(report)
        return
    among = f" of {total:,} (see --rows)" if total and total > used == rows else ""
    say(f"Predicting {target} in {table.title}: {count(used, 'row')}{among}", style="bold")
    _show(report)


def _labelled(batches: Iterable[Batch], target: str, room: int) -> list[Batch]:
    kept = []
    for batch in batches:
        if rows := labelled_rows(batch, target)[:room]:
            kept.append(batch.take(rows))
        if not (room := room - len(rows)):
            break
    return kept


def _runs(
    names: list[str], kind: str, examples: "Examples", seed: int, address: str | None
) -> dict[str, "Run"]:
    from clients.experiments.contest import race
    from clients.experiments.lab import processes

    runs: dict[str, Run] = {}
    with processes(1, address) as spread, output.progress_bar() as bar:
        task = bar.add_task("", total=len(names))
        results = iter(spread(partial(race, kind=kind, examples=examples, seed=seed), names))
        for name in names:
            bar.update(task, completed=len(runs), description=name)
            runs[name] = next(results)
    return runs


def _show(report: dict[str, Any]) -> None:
    def text(error: float) -> str:
        return error_text(error, report["kind"])

    error = ">error rate" if report["kind"] == "class" else ">mean absolute error"
    headings = ["learner", error, ">last quarter", ">examples needed", ">seconds"]
    cells = (
        (s["learner"], text(s["error"]), text(s["late_error"]), s["needed"], f"{s['seconds']:.2f}")
        for s in report["learners"]
    )
    output.show(output.table(headings, cells))
    say(f"The best constant answer has an error of {text(report['baseline'])}.")
    if report["goal"] is None:
        say("No learner ends below that.")
    else:
        say(f"Examples needed are those before the error is down to {text(report['goal'])}.")
