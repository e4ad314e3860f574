"""The Runner of an assistant: a conversation, one message at a time."""

from hashlib import sha256

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require, unseen
from workbench.apps.runs.models import Chat
from workbench.apps.runs.queries.chats import (
    Reconnection,
    Turn,
    connection_now,
    get_chat,
    list_chats,
    turns_of,
    turns_so_far,
)
from workbench.apps.runs.services import say as saying
from workbench.apps.runs.services.start_chat import start_chat
from workbench.core.formats.nodes import parse_value
from workbench.core.language.codec import pack
from workbench.core.language.values import Value, ValueType
from workbench.core.model.conversation import Waiting
from workbench.core.model.definitions import Assistant
from workbench.core.model.observation import Observation, State, total_usage
from workbench.web import conversation
from workbench.web.access import page
from workbench.web.chat.setup import lacking, read_opening, setup_form
from workbench.web.named import named_id
from workbench.web.place import Place, find_place

DECISIONS = {"approve": True, "reject": False}


def find_assistant(request: HttpRequest, project: str, automation: str) -> Place:
    place = find_place(request, project, automation)
    require(place.actor, place.project, Right.TEST)
    if not isinstance(place.definition, Assistant):
        raise Invalid(f"Only an assistant can be talked to, and {automation} is not one.")
    return place


def named_chat(place: Place, given: QueryDict) -> Chat:
    chat = get_chat(place.actor, named_id(given, "chat", "conversation"))
    if chat.automation_id != place.automation.pk:
        raise unseen("conversation")
    return chat


def observed_in(turns: list[Turn]) -> list[Observation]:
    """A turn that could not run is no part of the conversation."""
    return [turn.observed for turn in turns if turn.observed and not turn.error]


def chat_context(request: HttpRequest, place: Place) -> dict[str, object]:
    """The conversation that the address names or, failing that, one's own latest."""
    query = request.GET
    environment = query.get("env", "")
    if environment not in place.loaded.environments:
        environment = place.loaded.default_environment
    own = list_chats(place.actor, place.project, place.automation)
    latest, chat = own.filter(started_by=place.actor.user, by_ai=False).first(), None
    # The page's address says so while a first turn is on its way, and no id is known.
    if query.get("chat") == "latest":
        chat = latest
    elif query.get("chat", "new") != "new":
        chat = named_chat(place, query)
    elif latest and not (query.get("chat") or query.get("case")):
        is_current = latest.content_hash == place.automation.content_hash
        chat = latest if is_current and latest.environment == environment else None
    return _drawn(place, chat) | {
        "setup": setup_form(place, chat, latest, query.get("case", "")),
        "lacking": lacking(place, chat.environment if chat else environment),
    }


def chat_pane(request: HttpRequest, context: dict[str, object]) -> str:
    return render_to_string("chat/pane.html", context, request)


@page
@require_POST
def say(request: HttpRequest, project: str, automation: str) -> HttpResponse:
    place, form = find_assistant(request, project, automation), request.POST
    decides = form.get("do") in (*DECISIONS, "answer")
    if decides:
        chat = named_chat(place, form)
        saying.answer(place.actor, chat, _decision(place, turns_of(place.actor, chat), form))
    else:
        message = form.get("message", "").replace("\r\n", "\n").strip()
        if not message:
            raise Invalid("Type a message first.")
        chat = _going_on(place, form) or start_chat(
            place.actor, place.automation, read_opening(form), form.get("env") or None
        )
        saying.say(place.actor, chat, message)
    # A change to the setup still waits for the next message.
    afresh = decides and bool(form.get("afresh"))
    return render(request, "chat/said.html", _drawn(place, chat) | {"afresh": afresh})


def _going_on(place: Place, form: QueryDict) -> Chat | None:
    """Another speaker, context, mock, environment or bot makes another conversation."""
    if not form.get("chat") or form.get("afresh"):
        return None
    chat = named_chat(place, form)
    is_same = _is_own(place, chat) and form.get("env", chat.environment) == chat.environment
    return chat if is_same and connection_now(chat) is not Reconnection.LOST else None


def _is_own(place: Place, chat: Chat) -> bool:
    return chat.started_by_id == place.actor.user.pk and not chat.by_ai


def _decision(place: Place, turns: list[Turn], form: QueryDict) -> Value:
    seen = observed_in(turns)
    last = seen[-1] if seen else None
    wanted = State.QUESTION if form["do"] == "answer" else State.APPROVAL_REQUIRED
    # A page left open must not approve a call that it never showed.
    is_shown = form.get("shown") == _digest(seen)
    if not (is_shown and last and last.waiting and last.lifecycle_state is wanted):
        raise Conflict("This conversation has moved on. Reload the page.", code="changed-since")
    return (
        _answer(place, last.waiting, form) if wanted is State.QUESTION else form["do"] == "approve"
    )


def _digest(seen: list[Observation]) -> str:
    return sha256(pack([each.waiting for each in seen]).encode(errors="replace")).hexdigest()


def _answer(place: Place, waiting: Waiting, form: QueryDict) -> Value:
    tool = place.loaded.automations.get(waiting.key)
    declared = tool.inputs if tool else {}
    typed = {key: form.get(f"answer.{key}", "").strip() for key in waiting.missing}
    value = form.get("answer", "").strip() or {
        key: text
        if key in declared and declared[key].type is ValueType.STRING
        else parse_value(text)
        for key, text in typed.items()
        if text
    }
    if not value:
        raise Invalid("Type an answer first.")
    return value


def _drawn(place: Place, chat: Chat | None) -> dict[str, object]:
    turns, underway = turns_so_far(place.actor, chat) if chat else ([], None)
    observations = observed_in(turns)
    failed = turns[-1] if turns and turns[-1].error and not underway else None
    return {
        "place": place,
        "project": place.project,
        "chat": chat,
        "turns": conversation.turns_of(observations),
        "shown": _digest(observations),
        "failed": failed,
        "underway": underway,
        "pending": underway and not underway.is_resumed and underway.step.input.message,
        "is_cut_off": chat is not None and connection_now(chat) is Reconnection.LOST,
        "unfinished": conversation.turns_of(
            [failed.observed] if failed and failed.observed else []
        ),
        "usage": total_usage(turn.observed.usage for turn in turns if turn.observed),
        "is_own": chat is not None and _is_own(place, chat),
    }
