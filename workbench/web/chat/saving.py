"""Save as test, for a conversation: tick what matters in it."""

import re
from collections.abc import Sequence

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.runs.queries.chats import turns_of
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.save_chat import save_chat
from workbench.apps.runs.services.start_run import start_run
from workbench.core.model.conversation import Blind
from workbench.core.model.observation import Observation
from workbench.core.testing.capture_chat import ChatPicks, default_chat_picks
from workbench.web.access import page
from workbench.web.bench.save_test import show_saved
from workbench.web.chat.pane import find_assistant, named_chat, observed_in
from workbench.web.place import Place

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_LISTS = ("tools", "citations", "topics", "contains")
OFFERED_PHRASES = 8


class Group(msgspec.Struct, frozen=True):
    field: str
    title: str
    names: Sequence[str]
    is_ticked: bool = False


@page
@require_http_methods(["GET", "POST"])
def save(request: HttpRequest, project: str, automation: str) -> HttpResponse:
    place, form = find_assistant(request, project, automation), request.POST
    require(place.actor, place.project, Right.EDIT)
    chat = named_chat(place, form if request.method == "POST" else request.GET)
    seen = observed_in(turns_of(place.actor, chat))
    if not seen:
        raise Invalid("There is nothing to save yet. Send a message first.")
    is_remote = place.loaded.is_remote(automation, chat.environment)
    if request.method == "GET":
        context = {"place": place, "chat": chat, "is_remote": is_remote}
        return render(request, "chat/save.html", context | {"groups": _groups(place, seen)})
    ticked = {name: tuple(filter(str.strip, form.getlist(name))) for name in _LISTS}
    picks = ChatPicks(**ticked, scripted="scripted" in form)
    saved = save_chat(place.actor, chat, form.get("case-id", "").strip(), picks)
    # Running it would use the other side's real tools once more.
    if not is_remote:
        wanted = RunRequest(cases=(saved.case_id,), environment=chat.environment)
        start_run(place.actor, place.project, place.automation, wanted)
    return show_saved(place, saved)


def _groups(place: Place, seen: list[Observation]) -> list[Group]:
    ticked = default_chat_picks(seen)
    replies = "\n".join(each.reply or "" for each in reversed(seen))
    phrases = list(dict.fromkeys(filter(None, map(str.strip, _SENTENCE_END.split(replies)))))
    is_told = all(Blind.TOOLS not in each.unjudged for each in seen)
    idle = [name for name in place.loaded.uses(place.automation.name) if name not in ticked.tools]
    groups = (
        Group("tools", "Tools that it uses", ticked.tools, is_ticked=True),
        Group("tools", "Tools that it must not use", idle if is_told else ()),
        Group("citations", "What it cites", ticked.citations, is_ticked=True),
        Group("topics", "Topics", ticked.topics, is_ticked=True),
        Group("contains", "Phrases in its replies", phrases[:OFFERED_PHRASES]),
    )
    return [group for group in groups if group.names]
