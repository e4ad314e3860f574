"""What every command shares: exit codes, JSON, and how it gives up."""

import re
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Annotated, NoReturn

import typer

from workbench.core.language.codec import to_json
from workbench.core.language.wording import count
from workbench.core.model.problems import Problem

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MOST_PROBLEMS = 200


class Exit(IntEnum):
    GREEN = 0
    FAILED = 1
    NO_PROOF = 2
    CANNOT_START = 3


def print_json(document: object) -> None:
    print_blocks([to_json(document)])


def print_blocks(blocks: Iterable[bytes]) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.writelines(blocks)
    sys.stdout.buffer.write(b"\n")
    sys.stdout.flush()


def styled(text: str, colour: str | None = None, bold: bool = False, dim: bool = False) -> str:
    """Users' text stays text: it cannot move the cursor or repaint a failure green."""
    safe = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    return typer.style(safe, fg=colour, bold=bold or None, dim=dim or None)


def say(text: str = "", colour: str | None = None, bold: bool = False, dim: bool = False) -> None:
    typer.echo(styled(text, colour, bold, dim))


def fail(message: str, as_json: bool) -> NoReturn:
    if as_json:
        print_json({"error": message})
    typer.echo(styled(message, "red"), err=True)
    raise typer.Exit(Exit.CANNOT_START)


def stop_on_problems(problems: Sequence[Problem], as_json: bool) -> None:
    if not problems:
        return
    if as_json:
        print_json({"problems": problems})
    else:
        for problem in problems[:_MOST_PROBLEMS]:
            place = styled(f"{problem.file}:{problem.line}: ", bold=True) if problem.file else ""
            typer.echo(place + styled(problem.message))
        if any(problem.file for problem in problems):
            more = "; --json lists all" if len(problems) > _MOST_PROBLEMS else ""
            say(f"\n{count(len(problems), 'problem')}{more}.", "red", bold=True)
    raise typer.Exit(Exit.CANNOT_START)


def section(heading: str, lines: Sequence[str], colour: str | None = None) -> None:
    """A heading and its indented lines, or nothing if there are none."""
    if lines:
        say(heading, colour, bold=True)
        for line in lines:
            say(f"  {line}")
