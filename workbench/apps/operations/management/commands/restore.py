import sqlite3
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import Error as DatabaseError

from workbench.apps.accounts.errors import Invalid, Refusal
from workbench.apps.operations.backups.archive import Manifest
from workbench.apps.operations.backups.restoring import Restored, restore
from workbench.apps.projects.management.base import CommandResult, ServerCommand


class RestoreCommand(ServerCommand):
    help = "Replace all data with a backup's, keeping a copy. The server can go on running."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--no-input", "--noinput", action="store_true", help="Do not ask, even on a terminal."
        )
        parser.add_argument(
            "--keep-waiting",
            action="store_true",
            help="Let live executions go on waiting for a person: nobody has answered one since.",
        )

    def answer(self, options: dict[str, Any]) -> CommandResult:
        file = options["file"]
        asks = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
        confirm = _ask if asks and not (options["no_input"] or options["json"]) else lambda _: None
        try:
            done = restore(file, confirm, options["keep_waiting"])
        except Refusal as refusal:
            raise Invalid(f"{refusal.message} Nothing was restored.") from None
        except (OSError, sqlite3.Error, DatabaseError) as error:
            why = getattr(error, "strerror", None) or error
            raise Invalid(f"Cannot restore {file}: {why}. Nothing was restored.") from None
        return CommandResult(
            _told(done),
            {
                "madeAt": done.made_at.isoformat(),
                "interrupted": done.interrupted,
                "replaced": str(done.replaced) if done.replaced else None,
            },
        )


def _ask(manifest: Manifest) -> None:
    question = f"Replace all data with that of {manifest.made_at:%Y-%m-%d %H:%M} UTC? [y/N] "
    print(question, end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Invalid("Cancelled.")


def _told(done: Restored) -> str:
    lines = [f"Restored the backup of {done.made_at:%Y-%m-%d %H:%M} UTC."]
    if done.was_damaged:
        lines.append("The database was damaged. If the server is running, restart it now.")
    if done.replaced:
        lines.append(f"What it replaced is in {done.replaced}.")
    if done.interrupted:
        lines.append(f"Under way in it, and now marked interrupted: {done.interrupted}.")
    lines.append("Everyone signs in again. `casewright manage signin_link admin` prints a link.")
    return "\n".join(lines)


Command = RestoreCommand
