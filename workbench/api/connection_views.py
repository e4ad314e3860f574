"""Testing a connection, and connecting an assistant. Both are for owners."""

from typing import Any

from msgspec.structs import asdict

from workbench.api.project_views import Automation
from workbench.api.views import ApiView, operation
from workbench.api.wire import Wire
from workbench.apps.projects.models import Project
from workbench.apps.projects.services.connect_assistant import connect_assistant
from workbench.apps.runs.queries.standing import standing
from workbench.apps.runs.services.check_connection import Checked, check_connection


class ConnectionTest(Wire, frozen=True):
    """A request to test a connection. With `settings`, as in project.yaml, and `secrets`, it tests
    one that is not saved."""

    connection: str
    environment: str | None = None
    settings: dict[str, Any] | None = None
    secrets: dict[str, str] = {}


class NewAssistant(Wire, frozen=True):
    """An assistant to connect. `settings` are those of its new connection, which is named after it
    by default."""

    name: str
    settings: dict[str, Any]
    secrets: dict[str, str] = {}
    connection: str = ""
    description: str = ""
    instructions: str = ""


class ConnectionTestsView(ApiView):
    @operation("testConnection")
    def post(self, project: Project, body: ConnectionTest) -> Checked:
        """Try a connection. One that does not work is 200, with `ok` false and the reason."""
        return check_connection(
            self.actor, project, body.connection, body.environment, body.settings, body.secrets
        )


class AssistantsView(ApiView):
    @operation("connectAssistant", status=201)
    def post(self, project: Project, body: NewAssistant) -> Automation:
        """Write a connection, its secrets and an assistant that uses it, in one save."""
        assistant = connect_assistant(self.actor, project, **asdict(body))
        return Automation.of(standing(self.actor, assistant))
