"""Tests that are suggested to a person. Nothing here runs one."""

from datetime import datetime
from typing import Any
from uuid import UUID

from msgspec.structs import asdict, replace

from workbench.api.action_views import ActionRun
from workbench.api.chat_views import Chat
from workbench.api.views import ApiView, Page, operation
from workbench.api.wire import Wire
from workbench.apps.projects.models import Project
from workbench.apps.runs.queries.chats import turns_of
from workbench.apps.suggestions import models
from workbench.apps.suggestions.queries import chats_of, list_suggestions, runs_of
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
    def of(cls, row: models.Suggestion) -> "Suggestion":
        return cls.copy_of(row, started_at=row.created_at, runs=None, chats=None)


class SuggestionsView(ApiView):
    @operation("listSuggestions")
    def get(self, project: Project) -> Page[Suggestion]:
        """The suggestions that nobody has dismissed, newest first."""
        return self.page(list_suggestions(self.actor, project), Suggestion.of)

    @operation("suggestTest", status=201)
    def post(self, project: Project, body: NewSuggestion) -> Suggestion:
        """Leave inputs in the Test output strip. An unknown item is 404, with the nearest names."""
        return Suggestion.of(suggest_test(self.actor, project, **asdict(body)))


class SuggestionView(ApiView):
    @operation("getSuggestion")
    def get(self, row: models.Suggestion) -> Suggestion:
        """One suggestion, and what happened when a person ran it."""
        actor = self.actor
        runs = [ActionRun.of(run) for run in runs_of(actor, row)[:_MOST_RUNS]]
        chats = [Chat.of(chat, turns_of(actor, chat)) for chat in chats_of(actor, row)[:_MOST_RUNS]]
        return replace(Suggestion.of(row), runs=runs, chats=chats or None)
