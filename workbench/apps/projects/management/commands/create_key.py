from typing import Any

from django.core.management.base import CommandParser

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import KeyAccess
from workbench.apps.accounts.services.keys import create_key
from workbench.apps.projects.management.base import CommandResult, ServerCommand, user_named
from workbench.apps.projects.queries import get_automation_by_id


class CreateKeyCommand(ServerCommand):
    help = "Make an API key for a user, and print it. It is never shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("user")
        parser.add_argument("--name", default="", help="What the key is for.")
        parser.add_argument("--ai", action="store_true", help="For an agent: it never executes.")
        parser.add_argument("--automation", metavar="ID", help="Reach only this automation.")
        access = parser.add_mutually_exclusive_group()
        access.add_argument("--read-only", action="store_true", help="Change and run nothing.")
        access.add_argument("--execute-only", action="store_true", help="For production callers.")
        access.add_argument("--answer-only", action="store_true", help="To answer human steps.")

    def answer(self, options: dict[str, Any]) -> CommandResult:
        actor = Actor(user_named(options["user"]))
        flagged = (each for each in KeyAccess if options.get(each.name.lower()))
        access = next(flagged, KeyAccess.FULL)
        scope = options["automation"]
        automation_id = None if scope is None else get_automation_by_id(actor, scope).pk
        issued = create_key(actor, options["name"], access, options["ai"], automation_id)
        return CommandResult(issued.secret, {"key": issued.secret, "prefix": issued.key.prefix})


Command = CreateKeyCommand
