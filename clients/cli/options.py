"""Options that several commands share."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Command = Callable[..., None]
Address = Annotated[
    str | None, typer.Option(metavar="RAY_ADDRESS", help="Spread the work over this Ray cluster.")
]


def options_of(make: Callable[..., Any]) -> Callable[[Command], Command]:
    """Replace a command's first parameter by the options from which `make` builds its value.

    A value that is a context manager is open while the command runs.
    """
    options = inspect.signature(make).parameters

    def decorate(command: Command) -> Command:
        first, *own = inspect.signature(command).parameters.values()

        @functools.wraps(command)
        def run(**given: Any) -> None:
            value = make(**{name: given.pop(name) for name in options})
            with value if hasattr(value, "__exit__") else contextlib.nullcontext():
                command(**{first.name: value}, **given)

        run.__signature__ = inspect.Signature([*own, *options.values()])  # type: ignore[attr-defined]
        run.__annotations__ = command.__annotations__ | make.__annotations__
        return run

    return decorate
