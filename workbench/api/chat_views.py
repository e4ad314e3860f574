"""Conversations with an assistant."""

from datetime import datetime
from typing import Any
from uuid import UUID

from msgspec.structs import asdict

from workbench.api.views import ApiView, Page, operation
from workbench.api.wire import Wire
from workbench.apps.projects.models import Automation
from workbench.apps.runs import models
from workbench.apps.runs.queries import chats
from workbench.apps.runs.services.freeze_result import freeze_result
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


class NewPlayedCase(Wire, frozen=True):
    """A case to make of a result. `ofCase` is the case whose user a model played, and `automation`
    its assistant, if several have a case of that id."""

    case_id: str
    of_case: str
    automation: str | None = None
    suite: str = "saved"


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
        return cls.copy_of(
            chat,
            automation=chat.automation.name,
            revision=chat.revision.number,
            scripted=chat.case.is_scripted,
            started_by=chat.started_by.username,
            started_at=chat.created_at,
            turns=None if turns is None else [Turn.of(turn) for turn in turns],
        )


class ChatsView(ApiView):
    @operation("listChats")
    def get(self, automation: Automation) -> Page[Chat]:
        """The chats with this assistant, newest first."""
        return self.page(chats.list_chats(self.actor, automation.project, automation), Chat.of)

    @operation("startChat", status=201)
    def post(self, automation: Automation, body: NewChat) -> Chat:
        """Open a conversation with the newest draft of an assistant."""
        opening = Opening(body.actor, body.context, body.mocks, body.fixtures, body.as_of)
        chat = start_chat(self.actor, automation, opening, body.environment)
        self.headers["Location"] = self.link(f"/api/v1/chats/{chat.pk}")
        return Chat.of(chat, [])


class ChatView(ApiView):
    @operation("getChat")
    def get(self, chat: models.Chat) -> Chat:
        """One chat, with its turns."""
        return Chat.of(chat, chats.turns_of(self.actor, chat))


class TurnsView(ApiView):
    @operation("sayInChat")
    def post(self, chat: models.Chat, body: NewTurn) -> Turn:
        """Say something, and wait for the assistant. Only the chat's starter can."""
        return Turn.of(say(self.actor, chat, body.message, body.answers, body.approvals))


class RunCasesView(ApiView):
    @operation("savePlayedCaseAsTest", status=201)
    def post(self, run: models.TestRun, body: NewPlayedCase) -> SavedCase:
        """Write what a simulated user said in this run into the draft, as a case's steps."""
        saved = freeze_result(
            self.actor, run, body.of_case, body.case_id, body.automation, body.suite
        )
        return SavedCase.copy_of(saved)


class ChatCasesView(ApiView):
    @operation("saveChatAsTest", status=201)
    def post(self, chat: models.Chat, body: NewChatCase) -> SavedCase:
        """Write the chat into the draft as a case. Nothing is said again."""
        picks = ChatPicks(**asdict(body.expect)) if body.expect else None
        saved = save_chat(self.actor, chat, body.case_id, picks, body.suite, body.pin_inputs)
        return SavedCase.copy_of(saved)
