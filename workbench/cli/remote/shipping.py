"""The commands that take a draft to production. Each imports its work only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.output import AsJson
from workbench.cli.remote.errors import failing_clearly

InProject = Annotated[Path, typer.Argument(help="The project, or any path in it.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Kept with it, for others to read.")]
AskReview = Annotated[
    bool, typer.Option("--ask-review", help="Only ask for a review, and print its link.")
]


def register(app: typer.Typer) -> None:
    for command in (publish, release, promote):
        app.command(rich_help_panel="With a server")(command)


def publish(
    path: Annotated[Path, typer.Argument(help="An automation's folder, or the project.")] = Path(),
    ask_review: AskReview = False,
    confirm_red: Annotated[
        bool,
        typer.Option("--confirm-red", help="Publish though tests fail, where none are required."),
    ] = False,
    note: Note = "",
    as_json: AsJson = False,
) -> None:
    """Publish the server's draft, if its gate is open and it is what this folder holds."""
    from workbench.cli.remote import publishing

    with failing_clearly(as_json):
        publishing.publish(
            path, ask_review=ask_review, confirm_red=confirm_red, note=note, as_json=as_json
        )


def release(path: InProject = Path(), note: Note = "", as_json: AsJson = False) -> None:
    """Make a release of the project. It leaves out what was never published."""
    from workbench.cli.remote import publishing

    with failing_clearly(as_json):
        publishing.release(path, note=note, as_json=as_json)


def promote(
    environment: Annotated[str, typer.Option("--env", "--to", help="Where it is to be served.")],
    path: InProject = Path(),
    number: Annotated[
        int | None, typer.Option("--release", min=1, metavar="N", help="By default, the newest.")
    ] = None,
    ask_review: AskReview = False,
    note: Note = "",
    as_json: AsJson = False,
) -> None:
    """Serve a release in an environment. To roll back, name an older one."""
    from workbench.cli.remote import publishing

    with failing_clearly(as_json):
        publishing.promote(
            path, environment, number, ask_review=ask_review, note=note, as_json=as_json
        )
