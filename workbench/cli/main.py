"""The `casewright` command. It imports only the subcommand that is asked for."""

import io
import sys
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from workbench.cli.output import Exit, fail, print_json, stop_on_problems
from workbench.cli.remote.errors import RemoteError
from workbench.core.model.problems import ProblemsError

# Each command's module, and its function or group there, in the order of the help.
_PANELS = {
    "On a folder": {
        "init": "authoring:init",
        "validate": "authoring:validate",
        "test": "testing:test",
        "compare": "comparing:compare",
        "run": "trying:run",
        "what-if": "trying:what_if",
        "mutate": "mutating:mutate",
        "generate": "mutating:generate",
        "verify": "verifying:verify",
        "safety": "safety:safety",
        "rename": "renaming:rename",
        "export": "exporting:export",
        "schema": "authoring:schema",
        "import": "importing:import_",
        "transcripts": "transcripts:app",
    },
    "With a server": {
        "serve": "server:serve",
        "manage": "server:manage",
        "login": "remote.signing_in:login",
        "auth": "remote.signing_in:auth",
        "upload": "remote.uploading:upload",
        "download": "remote.downloading:download",
        "copy": "remote.copying:copy",
        "publish": "remote.publishing:publish",
        "release": "remote.publishing:release",
        "promote": "remote.publishing:promote",
        "mcp": "mcp:mcp",
    },
}
# Django reads all that follows `manage`, --help included.
_HANDED_ON: dict[str, Any] = {
    "add_help_option": False,
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
}


def command_line(first: str = "") -> typer.Typer:
    """With only the command that `first` names. Help, and a misspelt name, need them all."""
    app = typer.Typer(
        help="Prove an automation before it ships.",
        epilog="Exit codes: 0 green, 1 failed, 2 no proof, 3 could not start.",
        callback=_options,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    every = [(panel, *each) for panel, commands in _PANELS.items() for each in commands.items()]
    for panel, name, place in [each for each in every if each[1] == first] or every:
        command = resolve_name(f"workbench.cli.{place}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            options = _HANDED_ON if name == "manage" else {}
            app.command(name, rich_help_panel=panel, **options)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("casewright"))
        raise typer.Exit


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
    app = command_line(*arguments[:1])
    try:
        return int(app(arguments, prog_name="casewright", standalone_mode=False) or 0)
    except ProblemsError as error:
        stop_on_problems(error.problems, as_json)
    except RemoteError as error:
        fail(str(error), as_json)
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
