"""A shut gate, as the commands report it: its reasons, and exit 1."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import typer

from workbench.cli.output import Exit, print_json, say
from workbench.cli.remote.errors import RemoteError
from workbench.cli.remote.scope import Json


def reasons_in(error: RemoteError) -> list[Json]:
    """Any other refusal is raised again."""
    if isinstance(error.answer, dict) and error.answer.get("code") == "gate-shut":
        return list(error.answer["reasons"])
    raise error


def show_reasons(heading: str, reasons: Sequence[Json]) -> None:
    say(heading, "red", bold=True)
    for reason in reasons:
        say(f"  {reason['code']}: {reason['message']}")


def stop(heading: str, reasons: Sequence[Json], as_json: bool) -> NoReturn:
    if as_json:
        print_json({"reasons": reasons})
    else:
        show_reasons(heading, reasons)
    raise typer.Exit(Exit.FAILED)


@contextmanager
def stopping_if_shut(heading: str, as_json: bool) -> Iterator[None]:
    try:
        yield
    except RemoteError as error:
        stop(heading, reasons_in(error), as_json)
