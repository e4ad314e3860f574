from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.rights import Role
from workbench.apps.accounts.services.addresses import set_address
from workbench.apps.accounts.services.users import ensure_user
from workbench.apps.projects.management.base import CommandResult, ServerCommand
from workbench.apps.projects.models import Member
from workbench.apps.projects.services.members import add_member, change_role


class AddMemberCommand(ServerCommand):
    help = "Give a user a role in a project, making the user if need be."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("project")
        parser.add_argument("user")
        parser.add_argument("--role", choices=Role.values, default=Role.EDITOR.value)
        parser.add_argument("--email", help="where their notices go")

    @transaction.atomic
    def answer(self, options: dict[str, Any]) -> CommandResult:
        name, role = options["project"], options["role"]
        members = Member.objects.filter(project__name=name)
        owners = members.filter(role=Role.OWNER, user__is_active=True)
        # One given by hand comes first, since a group's role may have lapsed.
        owner = owners.order_by("group", "pk").first()
        if owner is None:
            raise NotFound(f"There is no project named {name}.")
        user = ensure_user(options["user"])
        if options["email"] is not None:
            set_address(Actor(user), options["email"])
        grant = change_role if members.filter(user=user).exists() else add_member
        grant(Actor(owner.user), owner.project, user.username, role)
        return CommandResult(
            f"{user.username} is now {role} of {name}.",
            {"project": name, "user": user.username, "role": role},
        )


Command = AddMemberCommand
