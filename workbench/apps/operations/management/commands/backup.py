import sqlite3
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import Error as DatabaseError

from workbench.apps.accounts.errors import Invalid
from workbench.apps.operations.backups.backing_up import back_up
from workbench.apps.projects.management.base import CommandResult, ServerCommand
from workbench.apps.projects.vault import count_unreadable


class BackupCommand(ServerCommand):
    help = "Write the database and the secret key to one file. The server can go on running."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path)

    def answer(self, options: dict[str, Any]) -> CommandResult:
        file = options["file"]
        try:
            back_up(file)
        except (OSError, sqlite3.Error, DatabaseError) as error:
            why = getattr(error, "strerror", None) or error
            raise Invalid(f"No backup was written to {file}: {why}.") from None
        if unreadable := count_unreadable():
            self.stderr.write(
                f"This key does not open {unreadable} of the secrets, nor will a restore. "
                "Back up with the server's own CASEWRIGHT_SECRET_KEY or data folder."
            )
        text = (
            f"Backed up to {file}. It holds the key that opens every secret, so only you can read "
            "it (mode 600). Keep it as safe as the server."
        )
        return CommandResult(text, {"file": str(file.resolve())})


Command = BackupCommand
