from typing import Any

from django.core.management.base import CommandParser

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.services.keys import revoke_key
from workbench.apps.projects.management.base import CommandResult, ServerCommand, user_named


class RevokeKeyCommand(ServerCommand):
    help = "Revoke one of a user's API keys."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("user")
        parser.add_argument("prefix", help="The key up to its second underscore.")

    def answer(self, options: dict[str, Any]) -> CommandResult:
        prefix = options["prefix"]
        revoke_key(Actor(user_named(options["user"])), prefix)
        return CommandResult(f"Revoked {prefix}.", {"prefix": prefix})


Command = RevokeKeyCommand
