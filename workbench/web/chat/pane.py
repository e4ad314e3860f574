"""The Runner of an assistant: a conversation, one message at a time.

Its setup is what the conversation starts from: who is speaking, the context and the mocks.
"""

from contextlib import suppress
from datetime import timedelta
from hashlib import sha256

import msgspec
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_POST

from workbench.adapters.variables import Variables
from workbench.apps.accounts.errors import Conflict, Invalid, NotFound
from workbench.apps.projects.queries import get_case
from workbench.apps.projects.vault import Vault
from workbench.apps.runs.models import Chat
from workbench.apps.runs.queries.chats import (
    Reconnection,
    TakenTurn,
    connection_now,
    get_chat,
    list_chats,
    turns_of,
    turns_so_far,
)
from workbench.apps.runs.services import say as saying
from workbench.apps.runs.services.sandbox_run import sandbox_run
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.core.formats.documents import case_document
from workbench.core.language.codec import pack
from workbench.core.language.values import Context, Value, ValueType
from workbench.core.model.definitions import Assistant
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Observation, State, Waiting, total_usage
from workbench.core.model.problems import ProblemsError
from workbench.core.model.results import Verdict
from workbench.core.yaml.nodes import parse_value
from workbench.web import conversation
from workbench.web.bench.whatif import saved_document
from workbench.web.chat.setup import chat_scenario, known_roles, read_speaker, require_assistant
from workbench.web.place import Place, in_place
from workbench.web.scenario.form import ScenarioForm, read_scenario
from workbench.web.scenario.sheet import carried

PREFIX = "chat"


class Setup(msgspec.Struct, frozen=True):
    scenario: ScenarioForm
    actor: str
    roles: str
    known_roles: list[str]
    fixtures: str
    message: str
    recorded: str  # the chosen case, if it is answered from its recording


def setup_form(place: Place, chat: Chat | None, latest: Chat | None, case_id: str) -> Setup:
    """That of the conversation on show, or of the chosen case, or as it was last time."""
    source = chat or latest
    document, message = _document_of(source) if source else {}, ""
    if case_id and not chat:
        with suppress(NotFound, ProblemsError):
            document = saved_document(place, case_id)
            document |= document.get("steps", [{}])[0]
            message = document.get("input", {}).get("message", "")
    elif not chat:
        # A script fits one conversation only.
        document["mocks"] = [mock for mock in document.get("mocks", ()) if "model" not in mock]
    actor = document.get("input", {}).get("actor", {})
    return Setup(
        scenario=chat_scenario(place, document, PREFIX),
        actor=actor.get("id", ""),
        roles=", ".join(actor.get("roles", ())),
        known_roles=known_roles(place),
        fixtures=pack(document["fixtures"]) if "fixtures" in document else "",
        message=message,
        recorded=case_id if not chat and document.get("replay") else "",
    )


def _document_of(chat: Chat) -> Context:
    document, as_of = case_document(chat.case), chat.case.as_of
    if as_of and abs(as_of - chat.created_at) < timedelta(minutes=1):
        del document["asOf"]  # nobody chose it: it was "now"
    return document


def read_opening(form: QueryDict) -> Opening:
    scenario = read_scenario(form, PREFIX)
    fixtures = form.get("fixtures")
    return Opening(
        actor=read_speaker(form) or None,
        context=scenario.get("input", {}).get("context"),
        mocks=scenario.get("mocks"),
        fixtures=carried(fixtures, dict) if fixtures else None,
        as_of=scenario.get("asOf"),
    )


def lacking(place: Place, environment: str) -> str:
    """What has to be set before the assistant can answer; empty if nothing does."""
    assert isinstance(place.definition, Assistant)
    name = place.definition.connection
    connection = place.loaded.connection(name, environment)
    if connection is None:
        return (
            f"There is no connection named {name} in {environment}. Add it in Settings."
            if name
            else "It has no connection. Add one in Settings, and choose it under Definition."
        )
    try:
        Variables(Vault(place.project).read).fill(name, connection)
    except CannotRun as unset:
        return str(unset)
    return ""


def named_chat(place: Place, given: QueryDict) -> Chat:
    return place.named(get_chat, given, "chat", "conversation")


def observed_in(turns: list[TakenTurn]) -> list[Observation]:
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


@in_place
@require_POST
def say(request: HttpRequest, place: Place) -> HttpResponse:
    require_assistant(place)
    form = request.POST
    if case_id := form.get("recorded"):
        return _play(request, place, case_id)
    decides = form.get("do") in ("approve", "reject", "answer")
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


def _play(request: HttpRequest, place: Place, case_id: str) -> HttpResponse:
    """A case's recorded conversation. It is no chat, so the next message begins one."""
    case = get_case(place.actor, place.automation, case_id)
    if not case.replay:
        raise Invalid(f"{case_id} is not answered from a recording. Give it replay: true.")
    result = sandbox_run(
        place.actor, place.automation, case, request.POST.get("env") or None
    ).result
    if result.verdict in (Verdict.ERROR, Verdict.SKIPPED):
        raise Invalid(result.message)
    played = {"turns": conversation.turns_of(result.turns), "played": case_id}
    return render(request, "chat/said.html", _drawn(place, None) | played)


def _going_on(place: Place, form: QueryDict) -> Chat | None:
    """Another speaker, context, mock, environment or bot makes another conversation."""
    if not form.get("chat") or form.get("afresh"):
        return None
    chat = named_chat(place, form)
    is_same = _is_own(place, chat) and form.get("env", chat.environment) == chat.environment
    return chat if is_same and connection_now(chat) is not Reconnection.LOST else None


def _is_own(place: Place, chat: Chat) -> bool:
    return chat.started_by_id == place.actor.user.pk and not chat.by_ai


def _decision(place: Place, turns: list[TakenTurn], form: QueryDict) -> Value:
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
