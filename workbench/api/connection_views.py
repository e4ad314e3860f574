"""Testing a connection, and connecting an assistant. Both are for owners."""

from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.project_views import Automation
from workbench.api.wire import Wire, body_of
from workbench.apps.projects.queries import get_project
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


class ConnectionTestsView(APIView):
    @operation("testConnection", Checked, body=ConnectionTest)
    def post(self, request: Request, name: str) -> Response:
        """Try a connection. One that does not work is 200, with `ok` false and the reason."""
        actor = actor_of(request)
        project = get_project(actor, name)
        new = body_of(request, ConnectionTest)
        return Response(
            check_connection(
                actor, project, new.connection, new.environment, new.settings, new.secrets
            )
        )


class AssistantsView(APIView):
    @operation("connectAssistant", Automation, body=NewAssistant, status=201)
    def post(self, request: Request, name: str) -> Response:
        """Write a connection, its secrets and an assistant that uses it, in one save."""
        actor = actor_of(request)
        project = get_project(actor, name)
        new = body_of(request, NewAssistant)
        assistant = connect_assistant(
            actor,
            project,
            new.name,
            new.settings,
            new.secrets,
            connection=new.connection,
            description=new.description,
            instructions=new.instructions,
        )
        return Response(Automation.of(standing(actor, assistant)), 201)
