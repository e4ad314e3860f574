from typing import Any

from django.core.management.base import CommandParser

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import NotFound
from workbench.apps.projects.management.base import CommandResult, ServerCommand
from workbench.apps.projects.models import Plan, Project
from workbench.apps.projects.services.first_start import server_admin
from workbench.apps.projects.services.set_plan import set_plan
from workbench.infra.fields import storable


class SetPlanCommand(ServerCommand):
    help = "Set a project's plan, which limits the cases of each automation."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("project")
        parser.add_argument("plan", choices=Plan.values)

    def answer(self, options: dict[str, Any]) -> CommandResult:
        name, plan = options["project"], options["plan"]
        project = Project.objects.filter(name=storable(name)).first()
        if project is None:
            raise NotFound(f"There is no project named {name}.")
        admin = server_admin()
        if admin is None:
            raise NotFound("This server has no admin. `manage createsuperuser` makes one.")
        set_plan(Actor(admin), project, plan)
        return CommandResult(f"{name} is now on the {plan} plan.", {"project": name, "plan": plan})


Command = SetPlanCommand
