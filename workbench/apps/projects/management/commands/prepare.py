from typing import Any

from workbench.apps.projects.management.base import CommandResult, ServerCommand
from workbench.apps.projects.services.prepare_database import prepare_database


class PrepareCommand(ServerCommand):
    help = "Migrate the database. On a new one, also make the user admin and the example project."
    requires_system_checks = ("casewright",)

    def answer(self, options: dict[str, Any]) -> CommandResult:
        prepare_database()
        return CommandResult(
            "Ready. `casewright manage signin_link admin` prints a link to sign in.", {}
        )


Command = PrepareCommand
