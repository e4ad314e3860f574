import math
from typing import Any

from django.db import connection

from workbench.apps.accounts.errors import Conflict
from workbench.apps.projects.management.base import CommandResult, ServerCommand
from workbench.infra.scrubbing import scrub


class CompactCommand(ServerCommand):
    help = "Rebuild the database's files without what was erased. Every write waits meanwhile."

    def answer(self, options: dict[str, Any]) -> CommandResult:
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("VACUUM (FULL, ANALYZE)")
        elif not scrub(math.inf):
            raise Conflict("The database is busy, or its disk is full. Try again in a moment.")
        return CommandResult("The database was rebuilt.", {"database": connection.vendor})


Command = CompactCommand
