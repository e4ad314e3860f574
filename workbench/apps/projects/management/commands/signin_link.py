from typing import Any

from django.core.management.base import CommandParser

from workbench.apps.accounts.services.signin import issue_signin_link
from workbench.apps.projects.management.base import CommandResult, ServerCommand, user_named
from workbench.infra.data_folder import server_address


class SigninLinkCommand(ServerCommand):
    help = "Print a link that signs a user in once, within 24 hours."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("user")

    def answer(self, options: dict[str, Any]) -> CommandResult:
        link = server_address() + issue_signin_link(user_named(options["user"]))
        return CommandResult(link, {"signinLink": link})


Command = SigninLinkCommand
