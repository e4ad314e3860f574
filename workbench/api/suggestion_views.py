"""Tests that are suggested to a person. Nothing here runs one."""

from datetime import datetime
from typing import Any
from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.action_views import ActionRun
from workbench.api.authentication import actor_of
from workbench.api.chat_views import Chat
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.wire import Wire, body_of
from workbench.apps.projects.queries import get_project
from workbench.apps.runs.queries.chats import turns_of
from workbench.apps.suggestions import models
from workbench.apps.suggestions.queries import chats_of, get_suggestion, list_suggestions, runs_of
from workbench.apps.suggestions.services.suggest_test import suggest_test

_MOST_RUNS = 20


class NewSuggestion(Wire, frozen=True):
    """A test to suggest. `type` is `action-type` or `tool` (both mean an action), `ruleset` or
    `assistant`."""

    type: str
    name: str
    inputs: dict[str, Any] = {}
    reason: str = ""


class Suggestion(Wire, frozen=True, omit_defaults=True):
    """A suggested test. `runs`, or an assistant's `chats`, is what a person made of it. Lists leave
    them out."""

    id: UUID
    status: str
    author: str
    type: str
    name: str
    inputs: dict[str, Any]
    started_at: datetime
    reason: str = ""
    case: dict[str, Any] | None = None
    saved_as: str = ""
    dismissed_at: datetime | None = None
    runs: list[ActionRun] | None = None
    chats: list[Chat] | None = None

    @classmethod
    def of(
        cls,
        row: models.Suggestion,
        runs: list[ActionRun] | None = None,
        chats: list[Chat] | None = None,
    ) -> "Suggestion":
        return cls(
            id=row.pk,
            status=row.status,
            author=row.author,
            type=row.type,
            name=row.name,
            inputs=row.inputs,
            started_at=row.created_at,
            reason=row.reason,
            case=row.case,
            saved_as=row.saved_as,
            dismissed_at=row.dismissed_at,
            runs=runs,
            chats=chats,
        )


class SuggestionsView(APIView):
    @operation("listSuggestions", Page[Suggestion], parameters=PAGING)
    def get(self, request: Request, name: str) -> Response:
        """The suggestions that nobody has dismissed, newest first."""
        actor = actor_of(request)
        rows, following = page_of(request, list_suggestions(actor, get_project(actor, name)))
        return Response(Page([Suggestion.of(row) for row in rows], following))

    @operation("suggestTest", Suggestion, body=NewSuggestion, status=201)
    def post(self, request: Request, name: str) -> Response:
        """Leave inputs in the Test output strip. An unknown item is 404, with the nearest names."""
        actor = actor_of(request)
        project = get_project(actor, name)
        new = body_of(request, NewSuggestion)
        row = suggest_test(actor, project, new.type, new.name, new.inputs, new.reason)
        return Response(Suggestion.of(row), 201)


class SuggestionView(APIView):
    @operation("getSuggestion", Suggestion)
    def get(self, request: Request, id: str) -> Response:
        """One suggestion, and what happened when a person ran it."""
        actor = actor_of(request)
        row = get_suggestion(actor, id)
        runs = [ActionRun.of(run) for run in runs_of(actor, row)[:_MOST_RUNS]]
        chats = [Chat.of(chat, turns_of(actor, chat)) for chat in chats_of(actor, row)[:_MOST_RUNS]]
        return Response(Suggestion.of(row, runs, chats or None))
