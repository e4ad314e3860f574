"""The `casewright` command."""

import io
import sys
from typing import Annotated

import typer

from workbench.cli import (
    authoring,
    exporting,
    importing,
    mcp,
    mutating,
    remote,
    server,
    testing,
    transcripts,
    trying,
    verifying,
)
from workbench.cli.output import Exit, fail, print_json, stop_on_problems
from workbench.cli.remote import shipping
from workbench.cli.safety import safety
from workbench.core.model.problems import ProblemsError

app = typer.Typer(
    help="Prove an automation before it ships.",
    epilog="Exit codes: 0 green, 1 failed, 2 no proof, 3 could not start.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (
    authoring.init,
    authoring.validate,
    testing.test,
    trying.run,
    trying.what_if,
    mutating.mutate,
    mutating.generate,
    verifying.verify,
    safety,
    exporting.export,
    authoring.schema,
):
    app.command(rich_help_panel="On a folder")(command)
app.command("import", help=importing.HELP, rich_help_panel="On a folder")(importing.import_)
app.add_typer(transcripts.app, name="transcripts", rich_help_panel="On a folder")
server.register(app)
remote.register(app)
shipping.register(app)
app.command(rich_help_panel="With a server")(mcp.mcp)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("casewright"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal that lacks ✓ still works
    try:
        return _dispatch(arguments, "--json" in arguments)
    except typer.Exit as stop:
        return stop.exit_code


def _dispatch(arguments: list[str], as_json: bool) -> int:
    """Typer's standalone mode exits with 2 on wrong usage, which here means "no proof"."""
    try:
        return int(app(arguments, prog_name="casewright", standalone_mode=False) or 0)
    except ProblemsError as error:
        stop_on_problems(error.problems, as_json)
    except typer.Abort:
        return 130
    except OSError as error:
        fail(f"Cannot use {error.filename or 'a file'}: {error.strerror}.", as_json)
    except typer.TyperException as error:
        if as_json:
            print_json({"error": error.format_message()})
        if message := error.format_message():  # with no arguments, the help has been shown
            typer.echo(f"{message}\nAdd --help to see what the command takes.", err=True)
    return Exit.CANNOT_START
