"""The commands that talk to a server. Each imports its work only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.output import AsJson
from workbench.cli.remote.errors import failing_clearly

_PANEL = "With a server"


def register(app: typer.Typer) -> None:
    auth = typer.Typer(help="Who you are signed in as.", no_args_is_help=True)
    auth.command()(status)
    app.command(rich_help_panel=_PANEL)(login)
    app.add_typer(auth, name="auth", rich_help_panel=_PANEL)
    app.command(rich_help_panel=_PANEL)(upload)
    app.command(rich_help_panel=_PANEL)(download)
    app.command(rich_help_panel=_PANEL)(copy)


def login(
    address: Annotated[str | None, typer.Argument(metavar="[URL]", help="The server.")] = None,
    url: Annotated[str | None, typer.Option(hidden=True)] = None,
    key: Annotated[str | None, typer.Option(help="An API key. Asked for if not given.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check an API key with a server, and remember both."""
    from workbench.cli.remote import signing_in

    with failing_clearly(as_json):
        signing_in.login(address or url, key, as_json)


def status(as_json: AsJson = False) -> None:
    """Ask the server who you are. Fails if you are not signed in."""
    from workbench.cli.remote import signing_in

    with failing_clearly(as_json):
        signing_in.status(as_json)


def upload(
    path: Annotated[Path, typer.Argument(help="The project, or any path in it.")] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Overwrite the server's changes.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what changes.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make the server's draft the same as this folder. Makes the project if it is new."""
    from workbench.cli.remote import uploading

    with failing_clearly(as_json):
        uploading.upload(path, force=force, dry_run=dry_run, as_json=as_json)


def download(
    project: Annotated[str, typer.Argument(help="The project's name on the server.")],
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default, the project's name.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite local changes.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what changes.")] = False,
    as_json: AsJson = False,
) -> None:
    """Bring the server's draft into a folder, keeping changes that were made only here."""
    from workbench.cli.remote import downloading

    with failing_clearly(as_json):
        downloading.download(project, folder, force=force, dry_run=dry_run, as_json=as_json)


def copy(
    reference: Annotated[
        str,
        typer.Option(metavar="ID", help="An execution, a transcript or a chat: its id or link."),
    ],
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="The project, or an automation in it.")
    ] = None,
    suite: Annotated[str, typer.Option(help="The case goes in tests/<suite>.yaml.")] = "saved",
    case: Annotated[str | None, typer.Option(help="Its caseId. By default, from the id.")] = None,
    assistant: Annotated[str | None, typer.Option(help="Whose case a transcript becomes.")] = None,
    remote: Annotated[bool, typer.Option("--remote", help="Add it to the server's draft.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the case.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a case of what really happened: in this project's folder, or else on the server."""
    from workbench.cli.remote import copying

    with failing_clearly(as_json):
        copying.copy(
            path,
            reference,
            suite,
            case_id=case,
            automation=assistant,
            remote=remote,
            dry_run=dry_run,
            as_json=as_json,
        )
