"""What the server's own commands share: --json, and a message in place of a traceback."""

import json
from typing import Any

import msgspec
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import Error as DatabaseError

from workbench.apps.accounts.errors import NotFound, Refusal
from workbench.apps.accounts.models import User
from workbench.apps.accounts.names import find_user

_COULD_NOT_START = 3


class CommandResult(msgspec.Struct, frozen=True):
    text: str
    document: dict[str, str | int | None]


class ServerCommand(BaseCommand):
    """One of the server's commands. Django looks for it as `Command` in its module."""

    # The checks import every page, which would triple the time that these take.
    requires_system_checks: tuple[str, ...] = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print only JSON.")

    def answer(self, options: dict[str, Any]) -> CommandResult:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> str:
        try:
            answer = self.answer(options)
        except Refusal as refusal:
            raise CommandError(refusal.message, returncode=_COULD_NOT_START) from None
        except DatabaseError as error:
            advice = "If this is a new server, run `casewright manage prepare` first."
            message = f"Cannot use the database: {error}. {advice}"
            raise CommandError(message, returncode=_COULD_NOT_START) from None
        return json.dumps(answer.document) if options["json"] else answer.text


def user_named(name: str) -> User:
    user = find_user(name)
    if user is None or not user.is_active:
        raise NotFound(f"There is no user named {name}. `manage add_member` makes one.")
    return user
