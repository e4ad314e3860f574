from typing import Any

from workbench.apps.projects.management.base import CommandResult, ServerCommand
from workbench.apps.projects.models import Project
from workbench.apps.projects.services.rebuild_index import rebuild_index


class ReindexCommand(ServerCommand):
    help = "Rebuild every project's lists of cases, mocks and problems from its files."

    def answer(self, options: dict[str, Any]) -> CommandResult:
        for project in Project.objects.all():
            rebuild_index(project)
        return CommandResult("Rebuilt the index of every project.", {})


Command = ReindexCommand
