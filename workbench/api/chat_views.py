"""Conversations with an assistant."""

from datetime import datetime
from typing import Any
from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of, link_to
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.wire import Wire, body_of
from workbench.apps.projects.queries import get_automation_by_id
from workbench.apps.runs import models
from workbench.apps.runs.queries import chats
from workbench.apps.runs.services.save_chat import save_chat
from workbench.apps.runs.services.say import say
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.core.testing.capture_chat import ChatPicks


class NewChat(Wire, frozen=True):
    """What a conversation starts from. As in a case. They hold for every turn."""

    actor: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    mocks: list[Any] | None = None
    fixtures: dict[str, Any] | None = None
    as_of: str | None = None
    environment: str | None = None


class NewTurn(Wire, frozen=True):
    """What is said next. Without a `message`, the turn that is waiting goes on from these
    entries."""

    message: str = ""
    answers: list[dict[str, Any]] = []
    approvals: list[dict[str, Any]] = []


class ChatExpectations(Wire, frozen=True):
    """What a saved conversation is to expect. With `scripted`, what the model said is saved as a
    script in its place."""

    tools: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    contains: tuple[str, ...] = ()
    scripted: bool = False


class NewChatCase(Wire, frozen=True):
    """A request to save a conversation as a case. Without `expect`, the case expects the tools,
    topics and citations that were seen, and denies the other tools that change things. `pinInputs`
    names tools whose inputs must not change."""

    case_id: str
    suite: str = "saved"
    expect: ChatExpectations | None = None
    pin_inputs: tuple[str, ...] = ()


class SavedCase(Wire, frozen=True):
    case_id: str
    path: str
    revision: int


class Turn(Wire, frozen=True, omit_defaults=True):
    """One turn of a conversation. One with an `error` could not run, and is no part of the
    conversation."""

    number: int
    message: str
    observed: dict[str, Any] | None
    error: str = ""
    missing_mock: dict[str, Any] | None = None

    @classmethod
    def of(cls, turn: chats.TakenTurn) -> "Turn":
        observed = turn.observed.report() if turn.observed else None
        message = turn.step.input.message or ""
        return cls(turn.number, message, observed, turn.error, turn.missing_mock)


class Chat(Wire, frozen=True, omit_defaults=True):
    """A conversation with an assistant. Lists leave out `turns`."""

    id: UUID
    automation: str
    environment: str
    revision: int
    scripted: bool
    started_by: str
    started_at: datetime
    turns: list[Turn] | None = None

    @classmethod
    def of(cls, chat: models.Chat, turns: list[chats.TakenTurn] | None = None) -> "Chat":
        return cls(
            id=chat.pk,
            automation=chat.automation.name,
            environment=chat.environment,
            revision=chat.revision.number,
            scripted=chat.case.is_scripted,
            started_by=chat.started_by.username,
            started_at=chat.created_at,
            turns=None if turns is None else [Turn.of(turn) for turn in turns],
        )


class ChatsView(APIView):
    @operation("listChats", Page[Chat], parameters=PAGING)
    def get(self, request: Request, id: str) -> Response:
        """The chats with this assistant, newest first."""
        actor = actor_of(request)
        automation = get_automation_by_id(actor, id)
        rows, following = page_of(request, chats.list_chats(actor, automation.project, automation))
        return Response(Page([Chat.of(row) for row in rows], following))

    @operation("startChat", Chat, body=NewChat, status=201)
    def post(self, request: Request, id: str) -> Response:
        """Open a conversation with the newest draft of an assistant."""
        actor = actor_of(request)
        automation = get_automation_by_id(actor, id)
        new = body_of(request, NewChat)
        opening = Opening(new.actor, new.context, new.mocks, new.fixtures, new.as_of)
        chat = start_chat(actor, automation, opening, new.environment)
        location = link_to(request, f"/api/v1/chats/{chat.pk}")
        return Response(Chat.of(chat, []), 201, headers={"Location": location})


class ChatView(APIView):
    @operation("getChat", Chat)
    def get(self, request: Request, id: str) -> Response:
        """One chat, with its turns."""
        actor = actor_of(request)
        chat = chats.get_chat(actor, id)
        return Response(Chat.of(chat, chats.turns_of(actor, chat)))


class TurnsView(APIView):
    @operation("sayInChat", Turn, body=NewTurn)
    def post(self, request: Request, id: str) -> Response:
        """Say something, and wait for the assistant. Only the chat's starter can."""
        actor = actor_of(request)
        chat = chats.get_chat(actor, id)
        new = body_of(request, NewTurn)
        return Response(Turn.of(say(actor, chat, new.message, new.answers, new.approvals)))


class ChatCasesView(APIView):
    @operation("saveChatAsTest", SavedCase, body=NewChatCase, status=201)
    def post(self, request: Request, id: str) -> Response:
        """Write the chat into the draft as a case. Nothing is said again."""
        actor = actor_of(request)
        chat = chats.get_chat(actor, id)
        new = body_of(request, NewChatCase)
        e = new.expect
        picks = ChatPicks(e.tools, e.topics, e.citations, e.contains, e.scripted) if e else None
        saved = save_chat(actor, chat, new.case_id, picks, new.suite, new.pin_inputs)
        return Response(SavedCase(saved.case_id, saved.path, saved.revision), 201)
