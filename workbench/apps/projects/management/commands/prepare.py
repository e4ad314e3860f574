from typing import Any

from workbench.apps.projects.management.base import Answer, ServerCommand
from workbench.apps.projects.services.prepare_database import prepare_database


class Command(ServerCommand):
    help = "Migrate the database. On a new one, also make the user admin and the example project."
    requires_system_checks = ("casewright",)

    def answer(self, options: dict[str, Any]) -> Answer:
        prepare_database()
        return Answer("Ready. `casewright manage signin_link admin` prints a link to sign in.", {})
